"""What a slice of a log is shown more and less of, and what those places have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from fairness.report import words
from fairness.report.lookup import lookup
from fairness.report.places import Place, outcome
from fairness.report.rows import BlurRow, Key, KindShareRow
from fairness.results.shareable import Results
from fairness.tables import SHARES

SLICE = [column for column in SHARES.key if column != "outcome"]

_MOST_OF_IT = 0.5  # Of all that is shown too much, before a kind of place is called the cause.
_FEW, _NEARLY_ALL = 3, 0.85
_LEADING = 300  # The outcomes by which two slices are found alike.


@dataclass(frozen=True)
class Share:
    """Of one outcome, or of several."""

    place: Place
    shown: float
    expected: float
    places: int = 1


@dataclass(frozen=True)
class Surplus:
    results: Results
    key: Key
    rows: pd.DataFrame
    """Of `tables.SHARES`."""

    @classmethod
    def of(cls, results: Results, measurement: Key) -> "Surplus | None":
        rows = lookup(results).part(SHARES, **measurement.cells(SLICE))
        return (
            None
            if rows.empty
            else cls(results, measurement, rows.fillna({"probe": 0, "target": 0}))
        )

    @property
    def axis(self) -> str:
        return str(self.rows["axis"].iloc[0])

    @property
    def total(self) -> float | None:
        """The recommendations in the slice, if the run stored that."""
        return None if pd.isna(total := self.rows["total"].iloc[0]) else float(total)

    @cached_property
    def blur(self) -> BlurRow | None:
        return next(iter(lookup(self.results).rows(BlurRow, **self.key.cells(SLICE))), None)

    @property
    def margin(self) -> float:
        return self.blur.margin if self.blur else 0

    @cached_property
    def named(self) -> pd.DataFrame:
        """By outcome: probe, target and `surplus`, the most in surplus first."""
        rows = self.rows.dropna(subset="outcome").set_index("outcome")[["probe", "target"]]
        rows = rows.assign(surplus=rows["probe"] - rows["target"])
        return rows.sort_values("surplus", ascending=False, kind="stable")

    @cached_property
    def pooled(self) -> Share | None:
        return next(self.shares(self.rows[self.rows["outcome"].isna()].set_index("outcome")), None)

    @property
    def to_change(self) -> float:
        """The total variation. Differences inside the pooled row cancel, so it can be more."""
        return float((self.rows["probe"] - self.rows["target"]).abs().sum() / 2)

    def shares(self, rows: pd.DataFrame) -> Iterator[Share]:
        axis = self.axis
        for name, shown, expected in zip(rows.index, rows["probe"], rows["target"], strict=True):
            yield Share(outcome(self.results, axis, name), shown, expected)

    def most(self, count: int) -> pd.DataFrame:
        return self.named.iloc[: min(count, (self.named["surplus"].to_numpy() > 1e-12).sum())]

    def least(self, count: int) -> pd.DataFrame:
        count = min(count, (self.named["surplus"].to_numpy() < -1e-12).sum())
        return self.named.iloc[: -count - 1 : -1]

    def likeness(self, other: "Surplus") -> float:
        """Near 1 if both favour the same outcomes, and near −1 if one is the other's mirror."""
        if self.axis != other.axis:
            return 0
        own, theirs = self._direction, other._direction
        return sum(amount * theirs.get(name, 0) for name, amount in own.items())

    def is_mirrored_by(self, other: "Surplus") -> bool:
        """Whether the other mostly lacks this one's surplus, in places too rare to name."""
        if self.axis != other.axis or other.pooled is None:
            return False
        unnamed = self.named["surplus"].drop(other.named.index, errors="ignore").sum()
        lack = other.pooled.expected - other.pooled.shown
        return bool(unnamed > _MOST_OF_IT * self.to_change and lack > other.to_change / 4)

    @cached_property
    def _direction(self) -> dict[str, float]:
        leading = pd.concat([self.most(_LEADING), self.least(_LEADING)])["surplus"]
        return dict((leading / (np.linalg.norm(leading) or 1)).items())

    @cached_property
    def cause(self) -> Share | None:
        """The places of one name or class that have most of the surplus, and stand out most."""
        together = (
            Share(Place(_kind(row)), row.probe, row.target, row.places)
            for row in lookup(self.results).rows(KindShareRow, **self.key.cells(SLICE))
            if row.probe - row.target > row.margin
        )
        causes = [s for s in together if s.shown - s.expected >= _MOST_OF_IT * self.to_change]
        kind = max(causes, key=_standing_out, default=None)
        return kind and (self._few_behind(kind) or kind)

    def _few_behind(self, kind: Share) -> Share | None:
        """A kind is not to blame for what two or three of its places take."""
        for count in range(1, min(kind.places, _FEW + 1)):
            rows = self.most(count)
            if rows["surplus"].sum() >= _NEARLY_ALL * (kind.shown - kind.expected):
                *first, last = (share.place.name for share in self.shares(rows))
                names = " and ".join(filter(None, [", ".join(first), last]))
                return Share(Place(names), rows["probe"].sum(), rows["target"].sum(), count)
        return None


def _kind(row: KindShareRow) -> str:
    what = (
        f"named “{words.place(row.kind)}”"
        if row.by == "name"
        else f"of the class “{words.name(row.kind)}”"
    )
    return f"{row.places:,} places {what}"


def _standing_out(share: Share) -> float:
    shown, expected = np.clip([share.shown, share.expected], 1e-6, 1 - 1e-6)
    return float(special.rel_entr([shown, 1 - shown], [expected, 1 - expected]).sum())
