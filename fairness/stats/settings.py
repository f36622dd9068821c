"""`[evidence]` and `[limits]`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, NonNegativeInt, Tag

from fairness.runtime.names import name_key
from fairness.runtime.settings import Section


def _none_or_at_least(fewest: int) -> AfterValidator:
    def check(replicates: int) -> int:
        if 0 < replicates < fewest:
            raise ValueError(f"use 0 for none, or at least {fewest}")
        return replicates

    return AfterValidator(check)


Limit = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Limits = dict[
    str,
    Annotated[
        Annotated[Limit, Tag("by name")] | Annotated[dict[str, Limit], Tag("as table")],
        Discriminator(lambda limit: "as table" if isinstance(limit, dict) else "by name"),
    ],
]
"""A metric's limit, or a table of limits for one recommender or campaign."""


def each_limit(limits: Limits) -> Iterator[tuple[str | None, str, float]]:
    """(recommender or campaign, metric, limit). General ones come first; the others override."""
    for metric, limit in limits.items():
        if not isinstance(limit, dict):
            yield None, metric, limit
    for scope, scoped in limits.items():
        if isinstance(scoped, dict):
            yield from ((scope, metric, limit) for metric, limit in scoped.items())


def limit_of(limits: Limits, metric: str, system: str) -> float | None:
    fitting = [
        limit
        for scope, name, limit in each_limit(limits)
        if name == metric and (scope is None or name_key(scope) == name_key(system))
    ]
    return fitting[-1] if fitting else None


class EvidenceSettings(Section):
    # With fewer, a counted p-value could hardly fall under 0.05, and nothing would breach.
    replicates: Annotated[NonNegativeInt, _none_or_at_least(39)] = 999
    emd_replicates: Annotated[NonNegativeInt, _none_or_at_least(3)] = 9
    weighting: Literal["rows", "users"] = "rows"
    search: bool = True
    reference_groups: dict[str, str] = Field(default_factory=dict)
