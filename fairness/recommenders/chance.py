"""Tests every divergence against chance."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fairness.features.places.scheme import PlaceScheme
from fairness.recommenders.counts import Counts
from fairness.stats.causes import Cause
from fairness.stats.criteria import estimate_slices
from fairness.stats.estimator import NO_REPLICATES
from fairness.stats.measurement import Key, Measurement


def with_evidence_on_divergences(
    measurements: list[Measurement],
    counts: Counts,
    places: pd.DataFrame | None,
    scheme: PlaceScheme,
) -> list[Measurement]:
    """The same measurements, with evidence for each that is a criterion's value."""
    criteria = {criterion.name: criterion for criterion in counts.criteria}
    blocks: dict[tuple[str, Key], list[Measurement]] = defaultdict(list)
    result = []
    for measured in measurements:
        if measured.metric.name not in criteria or measured.notes:
            result.append(measured)
        elif not counts.data.sampling.replicates:  # The counts then need not come to the driver.
            result.append(measured.noting(Cause.NO_EVIDENCE, NO_REPLICATES))
        else:
            whole = replace(measured.key, group=None, place=None)
            blocks[measured.metric.name, whole].append(measured)
    for name, key in sorted(blocks, key=repr):
        [laid] = counts.laid_out(criteria[name], key)
        by_position = {laid.position(measured.key): measured for measured in blocks[name, key]}
        has_cells = "location" in criteria[name].of and key.steps is None and places is not None
        coarser = _coarser(laid.places, places, scheme) if has_cells else ()
        result += estimate_slices(by_position, laid.log, laid.target, counts.data.sampling, coarser)
    return result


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
