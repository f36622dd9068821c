"""Brings each log's counts to the driver and weighs every divergence against chance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.config.model import Config
from fairness.engine.driver import collect_large
from fairness.errors import CapacityError
from fairness.evidence.divergence import DivergenceTest, Slicing
from fairness.evidence.inference import NO_REPLICATES, Family, Replicates
from fairness.groups.members import Groups, Members
from fairness.recommenders.cube import Cube
from fairness.recommenders.measure import slice_column
from fairness.recommenders.settings import PLACE_AXES, Criterion
from fairness.seeds import derive_seed
from fairness.tables import Row

_TOP = ""  # No name is empty, and pandas drops null keys.
_NO_STEPS = 0


@dataclass(frozen=True)
class _Counts:
    """Long tables with categorical text, split by their keys."""

    logs: dict[tuple[object, ...], pd.DataFrame]
    targets: dict[tuple[object, ...], pd.DataFrame]


def weigh_divergences(
    rows: list[Row],
    criteria: Sequence[Criterion],
    cube: Cube,
    contributed: DataFrame,
    groups: Groups,
    alpha: float,
    config: Config,
    family: Family,
) -> None:
    """Adds the evidence to those `rows` that are a criterion's value."""
    by_name = {criterion.name: criterion for criterion in criteria}
    blocks: dict[tuple[str, str, int, str], list[Row]] = defaultdict(list)
    for row in rows:
        if row["metric"] not in by_name or row["reason"]:
            continue
        if not config.evidence.replicates:
            row["reason"] = NO_REPLICATES
        else:
            log = row["recommender"], int(row["steps"] or _NO_STEPS)
            blocks[row["metric"], *log, row["attribute"] or _TOP].append(row)
    if not blocks:
        return

    counts = _collect(cube, contributed, [by_name[block[0]] for block in blocks], config)
    for block in sorted(blocks):
        criterion = by_name[block[0]]
        names, replicates = _replicate(criterion, block, counts, groups, alpha, config)
        for row in blocks[block]:
            family.add(row, replicates, names.get_loc(row[slice_column(criterion)] or _TOP))


def _resamples_history(criterion: Criterion) -> bool:
    return criterion.target == "history" and criterion.given == "group"


def _collect(
    cube: Cube, contributed: DataFrame, criteria: list[Criterion], config: Config
) -> _Counts:
    def in_parts(frame: DataFrame, keys: list[str]) -> dict[tuple[object, ...], pd.DataFrame]:
        filled = frame.fillna(_TOP).fillna(_NO_STEPS, ["steps"])
        table = collect_large(filled, "counts to resample", config.capacity)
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


def _replicate(
    criterion: Criterion,
    block: tuple[str, str, int, str],
    counts: _Counts,
    groups: Groups,
    alpha: float,
    config: Config,
) -> tuple[pd.Index, Replicates]:
    """The names of the block's slices, and their replicates."""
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
    members = groups.members(attribute, users) if attribute else everyone
    names = pd.Index(members.names)
    if len(users) > config.capacity.max_users:
        raise CapacityError(f"users of {recommender}", "max_users", config.capacity.max_users)
    if len(names) * len(places) > (limit := config.capacity.max_driver_rows):
        raise CapacityError(f"groups of {attribute} times places", "max_driver_rows", limit)

    log, *history = (_matrix(part, "user", users, places, "weight") for part in parts)
    slicing: Slicing = "place" if criterion.given in PLACE_AXES else "none"
    if criterion.given == "group":
        slicing = "group"
    seed = derive_seed(config.seed, "divergence", attribute)
    test = DivergenceTest(log, members.weights, slicing, alpha, config.evidence.replicates, seed)
    if history:
        replicates = test.against_history(history[0])
    elif target is None:
        replicates = test.against_overall()
    else:
        replicates = test.against_fixed(_matrix(target, "who", names, places, "target").toarray())
    return {"group": names, "place": places, "none": pd.Index([_TOP])}[slicing], replicates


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
