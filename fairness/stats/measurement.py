"""One metric's value for one key, and how it becomes a stored row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fairness.features.groups.members import Members
from fairness.runtime.table import Row
from fairness.stats.causes import Cause, Note, reason_of
from fairness.stats.metric import Metric
from fairness.tables import MEASUREMENTS

TOO_SMALL = "too_small"


@dataclass(frozen=True)
class Key:
    """What was measured, for whom and at which setting. What does not apply is None."""

    recommender: str | None = None
    steps: int | None = None
    campaign: str | None = None
    topic: str | None = None
    attribute: str | None = None
    group: str | None = None
    place: str | None = None
    """The class or location that a criterion is given."""
    digits: float | None = None
    distance: str | None = None
    k: float | None = None
    epsilon: float | None = None

    def as_row(self) -> Row:
        row = dict(vars(self))
        # Stored tables have one column for both, since no metric has both.
        row["topic"] = row.pop("place") or self.topic
        return row


@dataclass(frozen=True)
class Evidence:
    """What chance alone gives, and a 95% interval for the true value's distance from parity."""

    by_chance: float
    ci_low: float
    ci_high: float
    p_value: float
    p_adjusted: float | None = None
    harms: np.ndarray | None = field(default=None, repr=False, compare=False)
    """The harm, then that of each replicate of chance, for the correction across a run."""

    def as_row(self) -> Row:
        stored = {name: value for name, value in vars(self).items() if name in MEASUREMENTS.values}
        return stored | {"baseline": self.by_chance}


@dataclass(frozen=True, eq=False)
class Population:
    """Some users, whose outcomes several measurements add up. One can then give another away."""

    members: Sequence[Members]
    """Their groups, for each attribute."""
    has_overall_rate: bool = False
    """Its measurements without an attribute are rates too."""


@dataclass(frozen=True)
class Measurement:
    metric: Metric
    key: Key = Key()
    value: float | None = None
    users: int | None = None
    notes: tuple[Note, ...] = ()
    is_approximate: bool = False
    low: float | None = None
    high: float | None = None
    highest: float = math.inf
    """The most that it can be, where its metric does not say."""
    group_source: str | None = None
    direction: str | None = None
    """Of a gap: whether the group's rate is "higher" or "lower" than that of the rest."""
    evidence: Evidence | None = None
    coarser: tuple[tuple[str, float], ...] = ()
    """Ever coarser cells, each with the lowest limit that a fair system would pass there."""
    among: Population | None = field(default=None, repr=False, compare=False)

    @property
    def reason(self) -> str | None:
        return reason_of(self.notes)

    def has(self, cause: Cause) -> bool:
        return any(note.cause is cause for note in self.notes)

    def noting(self, cause: Cause, text: str | None) -> "Measurement":
        return replace(self, notes=(*self.notes, Note(cause, text))) if text else self

    def withheld(self, why_too_small: str | None) -> "Measurement":
        """Without its value, if there is a reason."""
        if why_too_small is None:
            return self
        blank = Measurement(
            self.metric,
            self.key,
            users=self.users,
            group_source=self.group_source,
            among=self.among,
        )
        return blank.noting(Cause.TOO_SMALL, why_too_small)

    def _possible_ends(self) -> Row:
        """Bounds and intervals stay among the values that the metric can take."""
        if self.evidence is None:
            return {}
        most, parity = min(self.highest, self.metric.most), self.metric.test.parity
        least = -most if self.metric.test.is_signed else 0
        ends = np.clip([self.evidence.ci_low, self.evidence.ci_high], least - parity, most - parity)
        low, high = (end and min(max(end, least), most) for end in (self.low, self.high))
        return {"ci_low": ends[0], "ci_high": ends[1], "low": low, "high": high}

    def as_row(self) -> Row:
        method = "approximate" if self.is_approximate else "exact"
        return {
            "metric": self.metric.name,
            **self.key.as_row(),
            **{name: value for name, value in vars(self).items() if name in MEASUREMENTS.values},
            **(self.evidence.as_row() if self.evidence else {}),
            **self._possible_ends(),
            "method": None if self.value is None else method,
            "verdict": TOO_SMALL if self.has(Cause.TOO_SMALL) else None,
            "reason": self.reason,
            "notes": self.notes,
        }


def unmeasured(metric: Metric, key: Key, why: str | None, users: int | None = None) -> Measurement:
    return Measurement(metric, key, users=users).noting(Cause.NO_VALUE, why)
