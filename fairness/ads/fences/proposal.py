"""A change to a fence that meets its limit, and that an ad team would know again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from fairness.ads.fences.circles import other_circles
from fairness.ads.fences.coverage import Coverage, coverages
from fairness.ads.fences.market import market_of
from fairness.ads.fences.pieces import grown_from_middles
from fairness.ads.settings import Fences
from fairness.features.geography.atlas import Atlas
from fairness.features.geography.fence import Fence, Side
from fairness.features.geography.terrain import ground
from fairness.features.places.area_map import respelled_as
from fairness.runtime.errors import ConfigError
from fairness.runtime.names import name_key, some_names
from fairness.runtime.table import Row
from fairness.solvers.clock import Clock, UnsolvedError
from fairness.solvers.smallest_fence import Choices, Floor, NoListError, smallest_fence
from fairness.stats.audit import Sampling

_MOST_SLACK = 0.05  # More than this is not spent on areas whose counts are missing.
_ATTEMPTS = 3
_SHORTEST_REACH_KM = 2
_OUT_OF_TIME = "larger fences have used up ads.fences.solver_seconds"


@dataclass(frozen=True)
class Proposal:
    summary: Row = field(default_factory=dict)
    """Its columns of `tables.FENCES`."""
    fence: Fence | None = None
    worst_ratio: float = 0


class Proposer:
    """For all of a run's fences, which share its time."""

    def __init__(self, atlas: Atlas, sampling: Sampling, settings: Fences) -> None:
        assert atlas.census is not None
        self._atlas, self._census, self._sampling = atlas, atlas.census, sampling
        self._settings, self._left = settings, settings.most_proposals
        self._forbidden = self._areas_named(settings.forbid)
        self._made: dict[object, Proposal] = {}

    @cached_property
    def _clock(self) -> Clock:
        return Clock("Proposals", self._settings.solver_seconds)

    def _areas_named(self, names: list[str]) -> pd.Index:
        """By id, by name or by region."""
        known = self._atlas.known_areas
        if not names:
            return known[:0]
        labels = [known.to_series(), self._atlas.neighbourhoods, self._census.where["region"]]
        keys = pd.concat([each.dropna().map(name_key) for each in labels])
        wanted = respelled_as(known, pd.Series(names)).map(name_key)
        if len(unknown := pd.Series(names)[~wanted.isin(keys)]):
            raise ConfigError(
                f"ads.fences.forbid: no area has the id, name or region {some_names(unknown)}. "
                "Check its spelling."
            )
        return keys.index[keys.isin(wanted)].unique()

    def propose(self, fence: Fence, compared: Sequence[Coverage], limit: float) -> Proposal:
        """In an export, many ads have the same fence."""
        key = *((each.included, each.excluded) for each in (fence, fence.market) if each), limit
        if key not in self._made:
            self._made[key] = self._propose(fence, compared, limit)
        return self._made[key]

    def _propose(self, fence: Fence, compared: Sequence[Coverage], limit: float) -> Proposal:
        """For all attributes at once: other circles for circles, or else a list of whole areas."""
        self._left -= 1
        if self._left < 0:
            return Proposal({"reason": "larger fences have used up ads.fences.most_proposals"})
        if self._clock.left <= 0:
            return Proposal({"reason": _OUT_OF_TIME})
        self._clock.tell(f"{self._settings.most_proposals - self._left:,} begun")
        reach, remark = self._reach_km(fence), None
        fewest = self._settings.min_audience * self._audience(fence, compared[0].market.areas.index)
        is_round = fence.excluded.circles or fence.excluded.shape.is_empty
        if fence.included.circles and not fence.included.areas and is_round:
            for new in other_circles(fence, compared, limit, reach, fewest, self._forbidden):
                found = self._audited(new)
                is_large = self._audience(new, new.touched) >= fewest
                if found.summary["proposed_ratio"] >= limit and is_large:
                    return found
            remark = f"no circle within {reach:.2g} km is enough"
        try:
            found = self._as_a_list(fence, compared, limit, reach, fewest)
        except NoListError:
            is_bounded = self._atlas.terrain and fence.included
            near = f"within {reach:.2g} km" if is_bounded else "in its market"
            why = f"no change {near} meets the limit and keeps enough of the audience"
            further = "; ads.fences.reach_km lets it look further" if is_bounded else ""
            return Proposal({"reason": why + further})
        except UnsolvedError as error:
            return Proposal({"reason": _OUT_OF_TIME if self._clock.left <= 0 else str(error)})
        return replace(found, summary=found.summary | {"reason": remark})

    def _audience(self, fence: Fence, ids: pd.Index) -> float:
        residents = self._census.residents.reindex(ids, fill_value=0)
        return float(fence.shares(ids)["inside"] @ residents)

    def _reach_km(self, fence: Fence) -> float:
        """By default the radius of its largest circle, or of one with as much ground as it has."""
        if self._settings.reach_km or not self._atlas.terrain:
            return self._settings.reach_km or np.inf
        if fence.included.circles:
            return max(_SHORTEST_REACH_KM, *(c.radius_m / 1000 for c in fence.included.circles))
        size = ground(self._atlas.terrain.shapes(fence.touched)).sum()
        return float(max(np.sqrt(size / np.pi), _SHORTEST_REACH_KM))

    def _audited(self, new: Fence) -> Proposal:
        """As the next run would, in the market that the new fence has."""
        market = market_of(new, self._settings.market_km)
        after = list(coverages(market, self._census, self._sampling)) if market else []
        after = [coverage for coverage in after if coverage.reference]
        lowest = min((coverage.ratios.min() for coverage in after), default=0)
        worst = min((coverage.worst_ratios.min() for coverage in after), default=0)
        return Proposal({"proposed_ratio": lowest}, new, worst)

    def _as_a_list(
        self, fence: Fence, compared: Sequence[Coverage], limit: float, reach: float, fewest: float
    ) -> Proposal:
        """A campaign for everywhere may have to take back a whole island that it excludes."""
        solve = partial(self._smallest, fence, compared, limit, fewest)
        try:
            return solve(self._choices(fence, compared[0], reach, may_leap=False))
        except NoListError:
            if fence.included:
                raise
        return solve(self._choices(fence, compared[0], reach, may_leap=True))

    def _smallest(
        self,
        fence: Fence,
        compared: Sequence[Coverage],
        limit: float,
        fewest: float,
        choices: Choices,
    ) -> Proposal:
        """It aims a little higher if that lets the new fence pass."""
        ids = compared[0].market.areas.index
        beyond = fence.touched.difference(ids)  # These play no part, and so stay.
        beyond = beyond[fence.shares(beyond)["inside"] >= 0.5]
        aim, fewest_changed = limit, None
        found: list[Proposal] = []
        for _ in range(_ATTEMPTS):
            floors = [_floor(coverage, aim) for coverage in compared]
            try:
                listed = smallest_fence(choices, floors, fewest, self._clock.left)
            except UnsolvedError:
                if not found:
                    raise
                break
            fewest_changed = listed.fewest_changed if aim == limit else fewest_changed
            areas = frozenset(ids[listed.is_inside].union(beyond))
            new = Fence(self._atlas, Side(areas), market=fence.market)
            found.append(last := self._audited(new))
            shortfall = limit - last.worst_ratio
            if shortfall <= 0 or (aim := aim + 1.2 * shortfall) > min(limit + _MOST_SLACK, 1):
                break
        if not (found := [each for each in found if each.summary["proposed_ratio"] >= limit]):
            raise NoListError
        best = found[-1] if found[-1].worst_ratio >= limit else found[0]
        return replace(best, summary=best.summary | {"fewest_changed": fewest_changed})

    def _choices(self, fence: Fence, coverage: Coverage, reach: float, may_leap: bool) -> Choices:
        """With `may_leap`, it can add areas that no land joins to the fence."""
        areas, terrain = coverage.market.areas, self._atlas.terrain
        ids, inside = areas.index, (areas["inside"] / areas["market"]).to_numpy()
        residents = self._census.residents.reindex(ids, fill_value=0).to_numpy() * areas["market"]
        is_barred = ids.isin(self._forbidden) | coverage.is_uncounted
        may_be_in = np.where(is_barred, inside >= 0.5, True)
        # A campaign for everywhere but some places is mended by leaving out fewer.
        must_be_in = (inside >= 0.5) & (coverage.is_uncounted | (not fence.included))
        parents = np.full(len(ids), -1)
        if terrain:
            if fence.included:
                named = fence.touched[fence.touched.isin(fence.included.areas)]
                may_be_in &= (inside > 0) | ids.isin(terrain.near(named, fence.drawn, reach))
            parents, is_middle, is_joined = grown_from_middles(
                terrain, ids, inside, may_be_in, must_be_in
            )
            may_be_in &= is_joined | (inside >= 0.5) | may_leap
            must_be_in |= is_middle
        # A fence that left a region would have another market.
        regions = self._census.where["region"].reindex(ids).reset_index(drop=True)[inside > 0]
        needed = [] if fence.market else list(regions.groupby(regions).groups.values())
        return Choices(inside, residents.to_numpy(), must_be_in, may_be_in, parents, needed)


def _floor(coverage: Coverage, ratio: float) -> Floor:
    counts = coverage.counts.mul(coverage.market.areas["market"], axis=0)
    spread, tops = (counts / coverage.residents)[coverage.judged], coverage.rivals
    return Floor(spread.to_numpy().T, ratio, [coverage.judged.index(top) for top in tops])
