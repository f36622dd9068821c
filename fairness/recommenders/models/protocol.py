"""What a recommender is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from udfs.replay import TripVisits
from udfs.scorers import Scorer

if TYPE_CHECKING:  # Executors import a plug-in's module, and need not have pydantic.
    from fairness.recommenders.settings import Study


@dataclass(frozen=True)
class Training:
    """The first part of every trip. Tables by location have a spare last entry, for index -1."""

    visits: TripVisits
    user_ids: list[str]
    location_ids: list[str]
    classes: sparse.csr_array | None  # Locations by classes.
    settings: "Study"
    seed: int

    @property
    def location_slots(self) -> int:
        return len(self.location_ids) + 1

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Visits, as users by locations."""
        ones = np.ones(len(self.visits), dtype=np.float32)
        return sparse.csr_array(
            (ones, (self.visits.user, self.visits.location)),
            shape=(len(self.user_ids), self.location_slots),
        )


class Fit(NamedTuple):
    """A trained recommender at one point of its grid."""

    parameters: Mapping[str, object]
    scorer: Scorer


Recommender = Callable[[Training], Iterable[Fit]]
"""Yields a fit for each point of its grid, so that points can share work. The study picks one."""


class CannotTrain(Exception):
    """The data does not allow this recommender. The message becomes the measurement's reason."""
