"""Brings each log's counts to the driver and weighs every divergence against chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.engine.driver import collect_large
from fairness.errors import CapacityError
from fairness.evidence.criteria import Target, weigh_slices
from fairness.evidence.divergence import DivergenceTest, Slicing
from fairness.evidence.inference import NO_REPLICATES
from fairness.groups.members import Members
from fairness.measuring.audit import AuditData
from fairness.measuring.measurement import Measurement
from fairness.places.scheme import PlaceScheme
from fairness.recommenders.cube import Cube
from fairness.recommenders.settings import PLACE_AXES, Criterion, Recommenders
from fairness.seeds import derive_seed
from fairness.settings import Capacity

_TOP = ""  # No name is empty, and pandas drops null keys.
_NO_STEPS = 0


@dataclass(frozen=True)
class _Counts:
    """Long tables with categorical text, split by their keys."""

    logs: dict[tuple[object, ...], pd.DataFrame]
    targets: dict[tuple[object, ...], pd.DataFrame]


def weigh_divergences(
    measurements: list[Measurement],
    criteria: Sequence[Criterion],
    cube: Cube,
    contributed: DataFrame,
    places: pd.DataFrame,
    settings: Recommenders,
    data: AuditData,
) -> list[Measurement]:
    """The same measurements, with evidence for each that is a criterion's value."""
    by_name = {criterion.name: criterion for criterion in criteria}
    blocks: dict[tuple[str, str, int, str], list[Measurement]] = defaultdict(list)
    result = []
    for measured in measurements:
        key = measured.key
        if measured.metric.name not in by_name or measured.reason:
            result.append(measured)
        elif not data.sampling.replicates:
            result.append(replace(measured, reason=NO_REPLICATES))
        else:
            log = str(key.recommender), int(key.steps or _NO_STEPS)
            blocks[measured.metric.name, *log, key.attribute or _TOP].append(measured)
    if not blocks:
        return result

    counts = _collect(cube, contributed, [by_name[block[0]] for block in blocks], data.capacity)
    for block in sorted(blocks):
        result += _weighed(blocks[block], by_name[block[0]], block, counts, places, settings, data)
    return result


def _resamples_history(criterion: Criterion) -> bool:
    return criterion.target == "history" and criterion.given == "group"


def _collect(
    cube: Cube, contributed: DataFrame, criteria: list[Criterion], capacity: Capacity
) -> _Counts:
    def in_parts(frame: DataFrame, keys: list[str]) -> dict[tuple[object, ...], pd.DataFrame]:
        filled = frame.fillna(_TOP).fillna(_NO_STEPS, ["steps"])
        table = collect_large(filled, "counts to resample", capacity)
        rows = table.to_pandas(strings_to_categorical=True)
        return dict(iter(rows.groupby(keys, observed=True)))

    history_axes = {c.place_axis for c in criteria if _resamples_history(c)}
    by_user = cube.by_user.where(F.col("place").isNotNull()).where(
        F.col("recommender").isNotNull() | F.col("axis").isin(*history_axes)
    )
    fixed = {c.name for c in criteria if c.target != "overall" and not _resamples_history(c)}
    keys = ["metric", "recommender", "steps", "attribute"]
    targets = contributed.where(F.col("metric").isin(*fixed) & (F.col("target") > 0))
    return _Counts(
        in_parts(by_user, ["recommender", "steps", "axis"]),
        in_parts(targets.select(*keys, "who", "place", "target"), keys),
    )


def _weighed(
    slices: list[Measurement],
    criterion: Criterion,
    block: tuple[str, str, int, str],
    counts: _Counts,
    described: pd.DataFrame,
    settings: Recommenders,
    data: AuditData,
) -> Iterator[Measurement]:
    _, recommender, steps, attribute = block
    axis = criterion.place_axis or "location"
    parts = [counts.logs[recommender, steps, axis]]
    if _resamples_history(criterion):
        parts.append(counts.logs[_TOP, _NO_STEPS, axis])
    if criterion.place_axis is None:
        parts = [part.assign(place=pd.Categorical([_TOP] * len(part))) for part in parts]
    target = counts.targets.get(block)

    users = _used(parts, "user")
    places = _used(parts if target is None else [*parts, target], "place")
    everyone = Members(_TOP, [_TOP], sparse.csr_array(np.ones((len(users), 1))))
    members = data.groups.members(attribute, users) if attribute else everyone
    names = pd.Index(members.names)
    if len(users) > data.capacity.max_users:
        raise CapacityError(f"users of {recommender}", "max_users", data.capacity.max_users)
    if len(names) * len(places) > (limit := data.capacity.max_driver_rows):
        raise CapacityError(f"groups of {attribute} times places", "max_driver_rows", limit)

    log, *history = (_matrix(part, "user", users, places, "weight") for part in parts)
    slicing: Slicing = "place" if criterion.given in PLACE_AXES else "none"
    if criterion.given == "group":
        slicing = "group"
    seed = derive_seed(data.sampling.seed, "divergence", attribute)
    test = DivergenceTest(
        log, members.weights, slicing, settings.alpha, data.sampling.replicates, seed
    )
    fixed = None if target is None else _matrix(target, "who", names, places, "target").toarray()
    index = {"group": names, "place": places, "none": pd.Index([_TOP])}[slicing]
    by_position = {index.get_loc(m.key.group or m.key.place or _TOP): m for m in slices}
    has_cells = "location" in criterion.of and steps == _NO_STEPS
    coarser = _coarser(places, described, settings.locations) if has_cells else ()
    return weigh_slices(by_position, test, Target(fixed, *history), members, coarser)


def _coarser(
    locations: pd.Index, described: pd.DataFrame, scheme: PlaceScheme
) -> Iterator[tuple[str, np.ndarray]]:
    """Each choice that merges many more locations than the one before, but not all in one."""
    places = described.set_index("location").reindex(locations).reset_index(names="location")
    count = len(places)
    for name, cells in scheme.coarser(places):
        cell_of = cells.groupby(list(cells), dropna=False).ngroup().to_numpy()
        if 1 < cell_of.max() + 1 < 0.8 * count:
            count = cell_of.max() + 1
            yield name, cell_of


def _used(parts: list[pd.DataFrame], column: str) -> pd.Index:
    first, *others = (pd.Index(part[column].unique().astype(object)) for part in parts)
    return first.append(others).unique().sort_values()


def _matrix(
    rows: pd.DataFrame, side: str, names: pd.Index, places: pd.Index, value: str
) -> sparse.csr_array:
    def positions(index: pd.Index, column: pd.Series) -> np.ndarray:
        return index.get_indexer(column.cat.categories)[column.cat.codes]

    at = positions(names, rows[side]), positions(places, rows["place"])
    return sparse.csr_array((rows[value].to_numpy(), at), shape=(len(names), len(places)))
