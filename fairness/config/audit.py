"""The whole config, and the sections that apply to every audit."""

import datetime as dt
from collections.abc import Iterator
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
)

from fairness.config.ads import Ads, Labels
from fairness.config.inputs import Inputs
from fairness.config.places import Area
from fairness.config.recommenders import Recommenders
from fairness.config.section import PathOrUri, Section, Zone
from fairness.config.trips import Trips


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


class Evidence(Section):
    # With fewer, a counted p-value could hardly fall under 0.05, and nothing would breach.
    replicates: Annotated[NonNegativeInt, _none_or_at_least(39)] = 999
    emd_replicates: Annotated[NonNegativeInt, _none_or_at_least(3)] = 9


class Privacy(Section):
    min_group_users: PositiveInt = 10
    min_cell_users: PositiveInt = 5


class Capacity(Section):
    max_line_length: PositiveInt = 1_000_000
    max_groups: PositiveInt = 2_000
    max_cells: PositiveInt = 5_000_000
    max_users: PositiveInt = 2_000_000
    max_driver_rows: int = Field(default=50_000_000, ge=1, le=2_000_000_000)


class Nights(Section):
    compare_with: dt.date | None = None
    retention_days: PositiveInt | None = None


class Webhook(Section):
    url: str = Field(pattern=r"^https?://")
    timeout_seconds: PositiveFloat = 10


class Config(Section):
    date: dt.date | None = None
    window_days: PositiveInt | None = None
    zone: Zone = "UTC"
    seed: int = 0
    output: PathOrUri = Field(default="placefair-output", validate_default=True)
    fail_on: list[Literal["breach", "inconclusive", "too_small"]] = Field(default=["breach"])
    area: Area | None = None
    inputs: Inputs = Inputs()
    labels: Labels = Labels()
    trips: Trips = Trips()
    recommenders: Recommenders | None = None
    ads: Ads | None = None
    evidence: Evidence = Evidence()
    limits: Limits = Field(default_factory=dict)
    privacy: Privacy = Privacy()
    capacity: Capacity = Capacity()
    nights: Nights = Nights()
    webhook: Webhook | None = None

    @property
    def today(self) -> dt.date:
        return dt.datetime.now(ZoneInfo(self.zone)).date()

    @property
    def last_day(self) -> dt.date:
        """`date`, or else the last day that is over."""
        return self.date or self.today - dt.timedelta(days=1)

    @property
    def first_day(self) -> dt.date | None:
        """Where the window of logs and deliveries starts."""
        if self.date is None or self.window_days is None:
            return None
        return self.date - dt.timedelta(days=self.window_days - 1)
