"""The stored tables of fences: their markets, the places behind each gap, and proposals."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from fairness import tables
from fairness.ads.fences.coverage import Coverage
from fairness.ads.fences.market import Market
from fairness.ads.fences.proposal import Proposal
from fairness.features.geography.atlas import Atlas
from fairness.features.geography.fence import Fence, for_maps
from fairness.runtime.table import Row, Table
from fairness.stats.intervals import TIE

_FOUR_FIFTHS = 0.8  # Without a limit, the gaps under this are explained.
_CAUSES = 10
_NEIGHBOURHOODS = 300


class Describer:
    def __init__(self, atlas: Atlas) -> None:
        assert atlas.census is not None
        self._atlas, self._residents = atlas, atlas.census.residents
        self._fences: list[Row] = []
        self._parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._outlines: dict[tuple[str, ...], bytes] = {}

    def tables(self) -> dict[str, pd.DataFrame | list[Row]]:
        stacked = {name: pd.concat(parts, ignore_index=True) for name, parts in self._parts.items()}
        return {tables.FENCES.name: self._fences, **stacked}

    def add(
        self,
        campaign: str,
        fence: Fence,
        market: Market,
        compared: Sequence[Coverage],
        limit: float | None,
        proposal: Proposal | None,
    ) -> None:
        new = proposal.fence if proposal else None
        ids = market.areas.index.union(fence.touched).union(new.touched if new else [])
        areas = market.areas[["market"]].reindex(ids, fill_value=0)
        # A fence counts in full where it runs past its market, unless it has no edge of its own.
        most = 1 if fence.included else areas["market"]
        areas["inside"] = fence.shares(ids)["inside"].clip(upper=most)
        areas["residents"] = self._residents.reindex(ids)
        whole, audience = (areas[name] @ areas["residents"].fillna(0) for name in areas.columns[:2])
        is_left_out = not fence.included or 2 * audience > whole
        for coverage in compared:
            for group, ratio in coverage.ratios.items():
                if ratio < max(limit or 0, _FOUR_FIFTHS) - TIE:
                    key = {"campaign": campaign, "attribute": coverage.attribute, "group": group}
                    self._add_causes(key, coverage, is_left_out)
        row = {
            "campaign": campaign,
            "market": whole,
            "market_name": market.name,
            "market_outline": self._outline(market.areas.index),
            "audience": audience,
            "lowest_ratio": min((coverage.ratios.min() for coverage in compared), default=None),
            "limit": limit,
            "inside_elsewhere": float(not (fence.included or fence.market)),
            "outline": fence.outline,
        }
        is_listed = areas["inside"] != row["inside_elsewhere"]
        areas = areas.assign(proposed=np.nan)
        if new:
            areas["proposed"] = new.shares(ids)["inside"].clip(upper=most)
            is_listed |= areas["proposed"] + areas["inside"] > 0
            change = areas["residents"] * (areas["proposed"] - areas["inside"])
            row |= {
                "proposed_audience": (areas["residents"] * areas["proposed"]).sum(),
                "proposed_outline": new.outline,
                "residents_added": change.clip(lower=0).sum(),
                "residents_dropped": -change.clip(upper=0).sum() + 0.0,
            }
            self._add_circles(campaign, new)
        self._fences.append(row | (proposal.summary if proposal else {}))
        areas = areas[is_listed].reset_index(names="area")
        names = areas["area"].map(self._atlas.neighbourhoods)
        self._add(tables.FENCE_AREAS, areas, {"campaign": campaign, "neighbourhood": names})

    def _add(self, table: Table, rows: pd.DataFrame, key: Row) -> None:
        if len(rows):
            self._parts[table.name].append(rows.assign(**key))

    def _add_causes(self, key: Row, coverage: Coverage, is_left_out: bool) -> None:
        """By area, and by neighbourhood for whichever is smaller: the outside or the inside."""
        areas, counts = coverage.market.areas, coverage.counts.to_numpy(float)
        people = {"residents": counts.sum(axis=1), "group_residents": coverage.counts[key["group"]]}
        rows = pd.DataFrame(people | {"inside": areas["inside"]})
        parts = coverage.causes(key["group"]).nlargest(_CAUSES)[lambda parts: parts > 0]
        gaps = rows.loc[parts.index].assign(part=parts, name=self._atlas.names(parts.index))
        self._add(tables.FENCE_GAPS, gaps.reset_index(names="area"), key)

        share = areas["market"] - areas["inside"] if is_left_out else areas["inside"]
        rows = rows[list(people)].mul(share, axis=0).assign(areas=1)[share > 0]
        each = rows.groupby(self._atlas.neighbourhoods[rows.index].to_numpy())
        sums = each.sum().assign(area=each["residents"].idxmax())
        sums = sums.sort_values("group_residents" if is_left_out else "residents", ascending=False)
        sums = sums.assign(neighbourhoods=1).reset_index(names="neighbourhood")
        if len(sums) > _NEIGHBOURHOODS + 1:
            rest = sums[_NEIGHBOURHOODS:].sum(numeric_only=True).to_frame().T
            sums = pd.concat([sums[:_NEIGHBOURHOODS], rest])
        self._add(tables.FENCE_NEIGHBOURHOODS, sums, key | {"is_left_out": is_left_out})

    def _add_circles(self, campaign: str, new: Fence) -> None:
        if new.included.circles:
            sides = {False: new.included, True: new.excluded}
            rows = [c._asdict() | {"exclude": out} for out in sides for c in sides[out].circles]
            rows += [{"area": area, "exclude": True} for area in sorted(new.excluded.areas)]
            numbered = pd.DataFrame(rows).reset_index(names="position")
            self._add(tables.PROPOSED_CIRCLES, numbered, {"campaign": campaign})

    def _outline(self, ids: pd.Index) -> bytes | None:
        """None for a market that is the whole map."""
        terrain, key = self._atlas.terrain, tuple(ids)
        if terrain is None or len(shapes := terrain.shapes(ids)) in (0, len(terrain.areas.ids)):
            return None
        if key not in self._outlines:
            # A little wider, so that no sliver between neighbours is drawn as an edge.
            width = 0.05 * np.sqrt(shapely.area(shapes))
            widened = shapely.buffer(shapely.simplify(shapes, width / 2), width, quad_segs=1)
            self._outlines[key] = for_maps(shapely.union_all(widened))
        return self._outlines[key]
