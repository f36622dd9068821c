"""`[offers]`"""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from fairness.ingest.inputs.columns import plain
from fairness.runtime.settings import Section

Header = Annotated[str, Field(min_length=1)]


class Outcome(Section):
    worse: Literal["higher", "lower"]
    column: Header | None = None
    below: FiniteFloat | None = None
    above: FiniteFloat | None = None

    @property
    def is_yes_or_no(self) -> bool:
        return (self.below, self.above) != (None, None)

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if None not in (self.below, self.above):
            raise ValueError("give `below` or `above`, not both")
        return self


class Offers(Section):
    outcomes: dict[str, Outcome] = Field(min_length=1)
    adjust_for: list[Header] = Field(default_factory=list)
    unit: str = "offers"

    @property
    def columns(self) -> dict[str, str]:
        """By outcome."""
        return {name: outcome.column or name for name, outcome in self.outcomes.items()}

    @field_validator("outcomes")
    @classmethod
    def _names_fit_a_metric(cls, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        for name in (name for name in outcomes if not name.isidentifier()):
            raise ValueError(
                f"{name!r} becomes a metric's name, so use letters, digits and _ in it, and give "
                "the file's header as `column`"
            )
        return outcomes

    @field_validator("unit")
    @classmethod
    def _is_a_noun(cls, unit: str) -> str:
        if not re.fullmatch(r"\w[\w '’-]{0,39}", unit):
            raise ValueError('give a short plural noun, such as "addresses"')
        return unit

    @model_validator(mode="after")
    def _no_outcome_is_held_equal(self) -> Self:
        outcomes = set(map(plain, self.columns.values()))
        for header in (header for header in self.adjust_for if plain(header) in outcomes):
            raise ValueError(
                f"{header!r} is an outcome, and holding it equal would hide every gap in it. "
                "Remove it from `adjust_for`"
            )
        return self
