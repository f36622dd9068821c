"""Each group's share of residents inside a fence, and how far what is unknown could move it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairness.ads.fences.market import Market
from fairness.features.geography.census import Census
from fairness.runtime.head_count import head_count
from fairness.runtime.names import name_key
from fairness.stats.audit import Sampling
from fairness.stats.intervals import quietly
from fairness.stats.reference import may_be_reference

# In a smaller fence or group, a few households would turn the ratio.
_SMALL_FENCE, _SMALL_PART = 500, 0.1
_FEWEST_DUE = 30


@dataclass(frozen=True, eq=False)
class Coverage:
    """Of one fence in its market, and one attribute."""

    market: Market
    census: Census
    attribute: str
    min_residents: int
    named_reference: str | None = None

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The market's areas x groups, as the census has them."""
        return self.census.counts[self.attribute].reindex(self.market.areas.index, fill_value=0)

    @cached_property
    def residents(self) -> pd.Series:
        return self._sum("market")

    @cached_property
    def shares(self) -> pd.Series:
        return self.share("inside")

    def share(self, column: str) -> pd.Series:
        return (self._sum(column) / self.residents).clip(upper=1)

    def _sum(self, column: str) -> pd.Series:
        sums = self.market.areas[column].to_numpy() @ self.counts.to_numpy(float)
        return pd.Series(sums, self.counts.columns)

    @cached_property
    def too_small(self) -> dict[str, str]:
        """By group: why its ratio would mean nothing."""
        inside, everyone = self._sum("inside").sum(), self.residents.sum()
        if 0 < inside < min(_SMALL_FENCE, _SMALL_PART * everyone):
            why = f"fewer than {_SMALL_FENCE} residents live inside the fence"
            return dict.fromkeys(self.residents.index, why)
        found = {}
        for group, residents in self.residents.items():
            if head_count(residents) < self.min_residents:
                found[group] = f"fewer than {self.min_residents} of them live in the market"
            elif 0 < residents * inside < _FEWEST_DUE * everyone:
                found[group] = f"an even fence of this size would hold fewer than {_FEWEST_DUE}"
        if len(self.residents) - len(found) < 2:
            return dict.fromkeys(self.residents.index, "the other groups are too small") | found
        return found

    @cached_property
    def judged(self) -> list[str]:
        return [group for group in self.residents.index if group not in self.too_small]

    @cached_property
    def rivals(self) -> list[str]:
        """The groups that may be the reference."""
        groups = self.residents.index
        if self.named_reference or not self.judged:
            return [group for group in self.judged if group == self.named_reference]
        is_judged = groups.isin(self.judged)
        return list(
            groups[may_be_reference(list(groups), self.residents.to_numpy(), is_judged, None)]
        )

    @cached_property
    def reference(self) -> str | None:
        """None if there is no group with someone inside to compare with."""
        covered = self.shares[self.rivals].round(12)
        return str(covered.idxmax()) if covered.any() else None

    @cached_property
    def ratios(self) -> pd.Series:
        return self.shares[self.judged] / self.shares[self.reference]

    @cached_property
    def is_uncounted(self) -> np.ndarray:
        """For each area. A census that lists no band is a count."""
        return np.asarray(self.census.residents.index.get_indexer(self.market.areas.index) < 0)

    @cached_property
    def bounds(self) -> pd.DataFrame:
        """The `low` and `high` of each ratio, wherever the residents of its rough areas live."""
        ends = {"low": self._furthest(1, False), "high": self._furthest(-1, False)}
        return pd.DataFrame(ends).apply(lambda end: end.fillna(self.ratios))

    @cached_property
    def worst_ratios(self) -> pd.Series:
        """Also whatever the areas without counts hold, and in the rival market."""
        lowest = [self.ratios, self._furthest(1, True)]
        if self.market.rival is not None:
            there = replace(self, market=Market("", self.market.rival))
            lowest.append(there._furthest(1, True, self))
        return pd.Series(np.fmin.reduce(lowest), self.judged)

    def _furthest(
        self, sign: int, has_uncounted: bool, like: "Coverage | None" = None
    ) -> pd.Series:
        """The lowest ratios, or for a `sign` of -1 the highest.

        An area without counts is taken to hold, of any group, at most what the fullest area does.
        """
        like, counts = like or self, self.counts.to_numpy(float)
        least, most, whole = self.market.areas[["least", "most", "market"]].to_numpy().T
        unknown, fullest = self.is_uncounted * has_uncounted, counts.max(axis=0)
        may_be_in, may_be_out = unknown @ most * fullest, unknown @ (whole - least) * fullest
        sure, unsure = least @ counts, (counts * (most - least)[:, None])[most > least]
        lower, higher = (self.residents.to_numpy() + more for more in (may_be_out, may_be_in))
        at = self.counts.columns.get_loc

        def against(own: int, top: int) -> float:
            if own == top:
                return 1
            with quietly():
                order = np.argsort(sign * unsure[:, own] / unsure[:, top])
                sums = sure + np.vstack([0 * sure, unsure[order].cumsum(axis=0)])
                ratios = sums[:, own] / lower[own] * higher[top] / (sums[:, top] + may_be_in[top])
            return float(sign * np.fmin.reduce(sign * ratios))

        found = [np.fmin.reduce([against(at(g), at(r)) for r in like.rivals]) for g in like.judged]
        return pd.Series(found, like.judged)

    def causes(self, group: str) -> pd.Series:
        """Each area's part of the gap between a group and the reference. The parts sum to 1.

        An area widens it if it is left out and has more of the group, or is inside and has less.
        """
        areas, usual = self.market.areas, self._sum("inside").sum() / self.residents.sum()
        top, own = (self.counts[g] / self.residents[g] for g in (self.reference, group))
        parts = (areas["inside"] - usual * areas["market"]) * (top - own)
        return parts / parts.sum()


def coverages(market: Market, census: Census, sampling: Sampling) -> Iterator[Coverage]:
    for attribute, counts in census.counts.items():
        named = sampling.reference_groups.get(attribute)
        spelled = named and next((g for g in counts if name_key(g) == name_key(named)), named)
        yield Coverage(market, census, attribute, sampling.min_users, spelled)
