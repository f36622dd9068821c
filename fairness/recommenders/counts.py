"""Each log's counts on the driver, as the matrices that a criterion's tests take."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.features.groups.members import everyone
from fairness.recommenders.by_user import ByUser
from fairness.recommenders.cube import LOG, Cube
from fairness.recommenders.settings import PLACE_AXES, Axis, Criterion, ReferenceGroup
from fairness.recommenders.strata import Stratification
from fairness.runtime.engine.driver import collect_large
from fairness.runtime.errors import CapacityError
from fairness.runtime.seeds import derive_seed
from fairness.stats.audit import AuditData
from fairness.stats.criteria import Target
from fairness.stats.divergence import Log, Slicing
from fairness.stats.from_peers import Peers
from fairness.stats.measurement import Key
from fairness.stats.strata import Strata

_TOP = ""  # No name is empty, and pandas drops null keys.
_NO_STEPS = 0

_Parts = dict[tuple[object, ...], pd.DataFrame]


@dataclass(frozen=True)
class LaidOut:
    """One log, for one criterion and attribute."""

    log: Log
    target: Target
    places: pd.Index

    def position(self, key: Key) -> int:
        """Of a slice, among the log's."""
        if self.log.slicing == "place":
            return int(self.places.get_loc(key.place))
        return self.log.members.names.index(str(key.group)) if self.log.slicing == "group" else 0


@dataclass(frozen=True)
class Counts:
    """They are collected when first needed."""

    cube: Cube
    contributed: DataFrame
    criteria: Sequence[Criterion]
    strata: Mapping[str, Stratification]
    """By criterion."""
    alpha: float
    data: AuditData

    def laid_out(self, criterion: Criterion, *logs: Key) -> list[LaidOut]:
        """For keys with one attribute. The logs get the same users and places."""
        attribute, capacity = logs[0].attribute or _TOP, self.data.capacity
        named = [(key.recommender, key.steps or _NO_STEPS) for key in logs]
        sources = (*named, *[(_TOP, _NO_STEPS)] * _resamples_history(criterion))
        tables = [self._targets.get((criterion.name, *log, attribute)) for log in named]
        wanted = frozenset(place for t in tables if t is not None for place in t["place"].unique())
        users, places, counts = self._matrices(sources, criterion.place_axis, wanted)
        members = self.data.groups.members(attribute, users) if attribute else everyone(len(users))
        names = pd.Index(members.names)
        peers = self._peers(criterion, names, users)
        width = len(places)
        if peers and peers.strata:
            width = len(np.unique(peers.strata.apart(counts[0]).indices))
        if len(names) * width > (limit := capacity.max_driver_rows):
            raise CapacityError(f"groups of {attribute} times places", "max_driver_rows", limit)

        slicing: Slicing = "place" if criterion.given in PLACE_AXES else "none"
        if criterion.given == "group":
            slicing = "group"
        sampling, history = self.data.sampling, counts[-1] if len(counts) > len(logs) else None
        seed = derive_seed(sampling.seed, "divergence", attribute)

        def one(shown: sparse.csr_array, table: pd.DataFrame | None) -> LaidOut:
            log = Log(shown, members, slicing, self.alpha, sampling.replicates, seed)
            sides = ("who", names), ("place", places)
            fixed = None if table is None else _as_matrix(table, *sides, "target").toarray()
            return LaidOut(log, Target(fixed, history, peers), places)

        return list(map(one, counts, tables))

    def recommenders(self, criterion: Criterion) -> list[str]:
        """The real logs that have any of its places."""
        cells = self._by_user.cells
        is_real = (cells["steps"] == _NO_STEPS) & (cells["axis"] == criterion.place_axis)
        return sorted(set(cells.loc[is_real, "recommender"]) - {_TOP})

    def _peers(self, criterion: Criterion, groups: pd.Index, users: pd.Index) -> Peers | None:
        within, target = self.strata.get(criterion.name), criterion.target
        strata = Strata.of(within.by_user, users) if within else None
        if isinstance(target, ReferenceGroup):
            return Peers(int(groups.get_loc(target.group)), strata)
        if target == "rest":
            return Peers("rest", strata)
        return Peers("overall", strata) if strata else None

    @cached_property
    def _by_user(self) -> ByUser:
        history_axes = {c.place_axis for c in self.criteria if _resamples_history(c)}
        axes = {c.place_axis or "location" for c in self.criteria}
        is_wanted = F.col("place").isNotNull() & F.col("axis").isin(*axes)
        is_wanted &= F.col("recommender").isNotNull() | F.col("axis").isin(*history_axes)
        rows, cells = (
            table.where(is_wanted).fillna(_NO_STEPS, ["steps"])
            for table in (self.cube.by_user, self.cube.by_group.where(F.col("who").isNull()))
        )
        return ByUser.collected(rows, cells, [*LOG, "axis", "place"], self.data.capacity)

    @cached_property
    def _matrices(self) -> Callable[..., tuple[pd.Index, pd.Index, list[sparse.csr_array]]]:
        """Each attribute in turn asks for the same."""
        return lru_cache(maxsize=1)(partial(_side_by_side, self._by_user))

    @cached_property
    def _targets(self) -> _Parts:
        fixed = {
            c.name for c in self.criteria if not (c.is_against_the_log or _resamples_history(c))
        }
        keys = ["metric", "recommender", "steps", "attribute"]
        targets = self.contributed.where(F.col("metric").isin(*fixed) & (F.col("target") > 0))
        filled = (
            targets.select(*keys, "who", "place", "target")
            .fillna(_TOP)
            .fillna(_NO_STEPS, ["steps"])
        )
        table = collect_large(filled, "targets to resample", self.data.capacity)
        rows = table.to_pandas(strings_to_categorical=True)
        return dict(iter(rows.groupby(keys, observed=True)))


def _resamples_history(criterion: Criterion) -> bool:
    return criterion.target == "history" and criterion.given == "group"


def _side_by_side(
    by_user: ByUser, logs: Sequence[tuple[str, int]], axis: Axis | None, more: Collection[str]
) -> tuple[pd.Index, pd.Index, list[sparse.csr_array]]:
    """The users and places of any of the logs, with `more` places, and each log's matrix."""
    cells = by_user.cells
    of_logs = [
        (cells["recommender"] == name)
        & (cells["steps"] == steps)
        & (cells["axis"] == (axis or "location"))
        for name, steps in logs
    ]
    place = cells["place"] if axis else pd.Series(_TOP, cells.index)
    is_wanted = np.any(of_logs, axis=0)
    places, column_of = pd.Index(sorted({*place[is_wanted], *more})), np.full(len(cells), -1)
    column_of[is_wanted] = places.get_indexer(place[is_wanted])
    counts = [by_user.summed(np.where(own, column_of, -1), len(places)) for own in of_logs]
    has_rows = np.any([np.diff(each.indptr) for each in counts], axis=0)
    return by_user.users[has_rows], places, [c if has_rows.all() else c[has_rows] for c in counts]


def _as_matrix(
    rows: pd.DataFrame, down: tuple[str, pd.Index], across: tuple[str, pd.Index], value: str
) -> sparse.csr_array:
    """Each side is a categorical column, and the names that it may hold."""
    at = tuple(
        names.get_indexer(rows[column].cat.categories)[rows[column].cat.codes]
        for column, names in (down, across)
    )
    return sparse.csr_array((rows[value].to_numpy(), at), shape=(len(down[1]), len(across[1])))
