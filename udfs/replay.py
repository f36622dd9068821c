"""Asking a scorer for next locations: along real trips to validate it, and on its own advice."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.neighbours import NOWHERE, Neighbours
from udfs.scorers import Requests, Scorer

RECENT = 8
_CANDIDATES_PER_BATCH = 16_384  # Bounds a batch's memory, whatever the number of candidates.

REPLAYED = pa.schema(
    {
        "recommender": pa.string(),
        "user": pa.string(),
        "trip": pa.int64(),
        "step": pa.int32(),
        "location": pa.string(),
    }
)
CANDIDATES = pa.schema(
    {
        "recommender": pa.string(),
        "user": pa.string(),
        "request": pa.string(),
        "location": pa.string(),
        "score": pa.float64(),
        "relevant": pa.bool_(),
    }
)


@dataclass(frozen=True)
class TripVisits:
    """Trips laid end to end, a row for each visit. Users and locations are indexes."""

    user: np.ndarray
    trip: np.ndarray
    position: np.ndarray
    location: np.ndarray

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, rows: np.ndarray) -> "TripVisits":
        return TripVisits(
            self.user[rows], self.trip[rows], self.position[rows], self.location[rows]
        )

    def before(self, rows: np.ndarray, depth: int = RECENT) -> np.ndarray:
        """The locations that led up to each row, latest first, and -1 before its trip began."""
        back = np.arange(1, depth + 1)
        earlier = self.location[(rows[:, None] - back).clip(min=0)]
        return np.where(back <= self.position[rows, None], earlier, -1)


@dataclass(frozen=True)
class ValidationTrips:
    """The trips on which recommenders are tried, and the moves that are open to them."""

    visits: TripVisits
    held_out: np.ndarray  # The rows that validate.
    starts: np.ndarray  # Of those, each trip's first.
    user_ids: pa.Array
    neighbours: Neighbours
    seed: int

    def mean_reciprocal_rank(self, scorer: Scorer) -> float:
        """A true location that is not among the candidates counts as 0."""
        total = 0.0
        for rows in self._batches(self.held_out):
            _, _, relevant = self._validate(scorer, rows)
            total += (1 / (np.nonzero(relevant)[1] + 1)).sum()
        return total / len(self.held_out)

    def candidates(
        self, batches: Iterable[pa.RecordBatch], scorers: Mapping[str, Scorer]
    ) -> Iterator[pa.RecordBatch]:
        """Rows of `CANDIDATES`, from batches of indexes into `held_out`."""
        for rows in self._rows(batches, self.held_out):
            trips, positions = (
                pa.array(part[rows]).cast(pa.string())
                for part in (self.visits.trip, self.visits.position)
            )
            users = self.user_ids.take(self.visits.user[rows])
            requests = pc.binary_join_element_wise(users, trips, positions, "/")
            for name, scorer in scorers.items():
                spots, scores, relevant = self._validate(scorer, rows)
                offered = spots != NOWHERE
                each = np.nonzero(offered)[0]
                columns = [
                    pa.repeat(name, len(each)),
                    users.take(each),
                    requests.take(each),
                    self.neighbours.names(spots[offered]),
                    scores[offered],
                    relevant[offered],
                ]
                yield pa.record_batch(columns, schema=CANDIDATES)

    def replay(
        self, batches: Iterable[pa.RecordBatch], scorers: Mapping[str, Scorer], steps: int
    ) -> Iterator[pa.RecordBatch]:
        """Rows of `REPLAYED`, from batches of indexes into `starts`."""
        for rows in self._rows(batches, self.starts):
            each = np.tile(rows, steps)
            for name, scorer in scorers.items():
                columns = [
                    pa.repeat(name, len(each)),
                    self.user_ids.take(self.visits.user[each]),
                    self.visits.trip[each],
                    np.repeat(np.arange(1, steps + 1, dtype=np.int32), len(rows)),
                    self.neighbours.names(np.concatenate(list(self._follow(scorer, rows, steps)))),
                ]
                yield pa.record_batch(columns, schema=REPLAYED)

    def _follow(self, scorer: Scorer, rows: np.ndarray, steps: int) -> Iterator[np.ndarray]:
        recent = self.visits.before(rows)
        here = self.neighbours.spots[recent[:, 0]]
        for step in range(steps):
            here = self._rank(scorer, rows, step, here, recent)[0][:, 0]
            recent = np.column_stack([self.neighbours.locations(here), recent[:, :-1]])
            yield here

    def _validate(
        self, scorer: Scorer, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        recent = self.visits.before(rows)
        spots, scores = self._rank(scorer, rows, 0, self.neighbours.spots[recent[:, 0]], recent)
        return spots, scores, spots == self.neighbours.spots[self.visits.location[rows], None]

    def _rank(
        self, scorer: Scorer, rows: np.ndarray, step: int, here: np.ndarray, recent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The spots around `here` and their scores, best first."""
        spots = self.neighbours.around(here)
        noise = _uniform(self.seed, rows[:, None], step, np.arange(spots.shape[1]))
        requests = Requests(self.visits.user[rows], recent, self.neighbours.locations(spots), noise)
        scores = np.asarray(scorer(requests), dtype=float)
        if scores.shape != spots.shape or not np.isfinite(scores[spots != NOWHERE]).all():
            raise BadScores("it must give one finite score for each candidate")
        order = np.lexsort((-noise, -scores, spots == NOWHERE))
        return np.take_along_axis(spots, order, axis=1), np.take_along_axis(scores, order, axis=1)

    def _rows(self, batches: Iterable[pa.RecordBatch], among: np.ndarray) -> Iterator[np.ndarray]:
        for batch in batches:
            yield from self._batches(among[batch.column(0).to_numpy()])

    def _batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        size = _CANDIDATES_PER_BATCH // self.neighbours.around(self.neighbours.spots[:1]).size
        return (rows[first : first + size] for first in range(0, len(rows), size))


class BadScores(ValueError):
    """A scorer broke its protocol, or its training diverged."""


def _uniform(seed: int, *keys: np.ndarray | int) -> np.ndarray:
    """A draw that depends on its keys alone, not on its batch: SplitMix64's mixer as a hash."""
    state = np.full(1, seed, dtype=np.uint64)
    for key in keys:
        state = state + np.asarray(key, dtype=np.uint64) + 0x9E3779B97F4A7C15
        state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
        state = (state ^ (state >> 27)) * 0x94D049BB133111EB
        state ^= state >> 31
    return (state >> 11) / 2**53
