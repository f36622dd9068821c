"""What a metric declares. The config, limits, verdicts, drift and the report all read this."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Literal


class Owner(Enum):
    """What a metric's values are about, and the key column that names it."""

    RECOMMENDER = "recommender"
    CAMPAIGN = "campaign"
    POLICY = "topic"  # An ad policy that we computed, and nobody was shown.
    DATA = None


About = Literal[
    "places",
    "quality",
    "release",
    "exposure",
    "fence",
    "delivery",
    "portfolio",
    "offer",
    "regions",
    "policy",
    "visits",
    "other",
]
"""How the report tells a finding. One system's findings about one thing are one story."""


class Form(Enum):
    """How a comparison derives from its groups' own values. That decides its null model."""

    DIVERGENCE = auto()
    """0 at parity, and positive otherwise."""
    DISTANCE = auto()
    """The size of a gap, so between just two groups both have the same."""
    RATIO = auto()
    GAP = auto()
    """The group less the other labelled users."""
    GAP_WITHIN = auto()
    """The same, among the users of each stratum."""
    GAP_ADJUSTED = auto()
    """The same, with some columns held equal by least squares."""
    CHANGE = auto()
    """Less the baseline's."""


@dataclass(frozen=True)
class Comparison:
    """What makes a metric one that is tested against chance and can carry a limit."""

    claim: str = "for {who}, {what} is off target"
    """What it says once it is beyond chance."""
    worse: Literal["higher", "lower"] = "higher"
    form: Form = Form.DIVERGENCE
    tested_by: Literal["resampling", "few shuffles", "nothing"] = "resampling"
    rate: Metric | None = None
    """The groups' own values, which show which way a disparity points."""
    about: About = "other"

    @property
    def parity(self) -> int:
        """The value with no disparity. Unless it is 0, a limit is a bound on the value."""
        return int(self.form is Form.RATIO)

    @property
    def is_signed(self) -> bool:
        """It can be better than parity too."""
        return self.form in (Form.GAP, Form.GAP_WITHIN, Form.GAP_ADJUSTED, Form.CHANGE)

    @property
    def is_symmetric(self) -> bool:
        return self.form is Form.DISTANCE

    @property
    def sign(self) -> int:
        return 1 if self.worse == "higher" else -1

    def harm(self, value: Any) -> Any:
        """How much worse than parity a value is."""
        return self.sign * (value - self.parity)

    def allowed(self, limit: Any) -> Any:
        """The harm that a limit allows."""
        return self.harm(limit) if self.parity else limit


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    sentence: str
    """What it measures, for a reader who is no statistician."""
    owner: Owner
    unit: Literal["share", "nats", "count", "revenue", "km", "number"] = "share"
    comparison: Comparison | None = None
    inputs: tuple[str, ...] = ()
    """Those without which it is not measured."""
    settings: tuple[str | tuple[str, ...], ...] = ()
    """The config keys, alone or in sets, whose change makes two nights' values incomparable."""
    reading: str = "For {who} it is {value}."
    is_diagnostic: bool = False
    """It only qualifies another metric, so summaries leave it out."""
    also_reads: tuple[str, ...] = ()
    """Inputs that it uses if they are given, groups aside. A night short of one has no pass."""
    sums_to_one: bool = False
    """Over an attribute's groups, so that the others' values give away a small group's."""
    counts_people: bool = False
    """It is a share of its `users`, so it can be told as a number of people."""
    changed: Metric | None = None
    """If it is a change from the baseline: of what."""
    is_at_most_one: bool = False
    """Though it is no share."""
    counted: str = "people"
    """What its `users` are."""

    @property
    def most(self) -> float:
        """The largest value that it can take. One that is signed can be as far below 0."""
        if self.changed:
            return self.changed.most * (
                2 if self.changed.comparison and self.changed.test.is_signed else 1
            )
        is_ratio = self.comparison is not None and self.comparison.form is Form.RATIO
        return 1 if self.is_at_most_one or (self.unit == "share" and not is_ratio) else math.inf

    @property
    def test(self) -> Comparison:
        """Its comparison, where it is known to have one."""
        assert self.comparison is not None
        return self.comparison


CHANGE = "_change"


def change_of(metric: Metric, worse: Literal["higher", "lower"]) -> Metric:
    """A recommender's value less the baseline's. Its limit is the worsening allowed."""
    title = metric.title if metric.title == metric.name else lowered(metric.title)
    claim = "for {who}, {what} does worse than the baseline in " + title
    return replace(
        metric,
        name=metric.name + CHANGE,
        title=f"Change in {title}",
        sentence=f"A recommender's {title}, less that of the baseline.",
        comparison=Comparison(claim, worse, Form.CHANGE, about="release"),
        counts_people=False,
        settings=(*metric.settings, "recommenders.compare"),
        changed=metric,
    )


def lowered(title: str) -> str:
    """For the middle of a sentence. NDCG and Gini keep their capitals."""
    return title if title.split()[0] in ("NDCG", "Gini") else title[0].lower() + title[1:]


def declared_in(module: Mapping[str, object]) -> tuple[Metric, ...]:
    """The metrics among a module's globals, so that none can be left off a list."""
    return tuple(value for value in module.values() if isinstance(value, Metric))
