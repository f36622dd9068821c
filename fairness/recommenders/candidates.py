"""Which locations a built-in recommender chooses between."""

from typing import Literal

import pandas as pd

from fairness.config.places import Locations, SquareGrid
from fairness.config.study import Study
from fairness.errors import ConfigError
from fairness.recommenders.models import CannotTrain
from udfs.neighbours import AdjacentCells, NearestPlaces, Neighbours

CandidateRule = Literal["adjacent"] | int

_NEAREST = 20


def candidate_rule(settings: Study, locations: Locations, from_traces: bool) -> CandidateRule:
    """Walks move from cell to cell; check-ins and photos skip the cells in between."""
    has_cells = locations.kind != "venue"
    if settings.candidates == "adjacent" and not has_cells:
        raise ConfigError(
            "recommenders.study.candidates: venues have no adjacent cells. "
            "Give a number of nearest venues, or use cells as locations."
        )
    return settings.candidates or ("adjacent" if from_traces and has_cells else _NEAREST)


def find_neighbours(places: pd.DataFrame, rule: CandidateRule, locations: Locations) -> Neighbours:
    """`places` has `lat` and `lon`, and is indexed by location."""
    if len(places) < 2:
        raise CannotTrain("the history has fewer than two locations")
    names = list(places.index)
    if rule == "adjacent":
        return AdjacentCells(names, locations.cells if isinstance(locations, SquareGrid) else None)
    if unplaced := places.isna().any(axis=1).sum():
        raise CannotTrain(
            f"{unplaced:,} visited locations have no coordinates, so their nearest are unknown; "
            "list them in [inputs.venues]"
        )
    return NearestPlaces(names, places.lat.to_numpy(), places.lon.to_numpy(), rule)
