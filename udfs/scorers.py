"""Fitted recommenders, as plain arrays that travel to the executors.

Locations and users are indexes. The index -1 stands for no location, or one that the history
does not know, so each table by location has a spare last row for it.

Products use `einsum`, not BLAS, whose rounding depends on how many requests share a batch.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse, special


@dataclass(frozen=True)
class Requests:
    """A batch of n requests for a next location."""

    users: np.ndarray
    """Shape (n,)."""

    recent: np.ndarray
    """Shape (n, 8): the current location, then the one before it, and so on."""

    candidates: np.ndarray
    """Shape (n, c)."""

    noise: np.ndarray
    """Shape (n, c): uniform on [0, 1), and fixed by the seed. It also breaks ties."""


class Scorer(Protocol):
    def __call__(self, requests: Requests, /) -> np.ndarray:
        """Finite scores in the shape of `requests.candidates`; higher is better."""


def at_random(requests: Requests) -> np.ndarray:
    return requests.noise


@dataclass(frozen=True)
class Popularity:
    shares: np.ndarray

    def __call__(self, requests: Requests) -> np.ndarray:
        return self.shares[requests.candidates]


@dataclass(frozen=True)
class Transitions:
    chances: sparse.csr_array

    def __call__(self, requests: Requests) -> np.ndarray:
        current = np.repeat(requests.recent[:, 0], requests.candidates.shape[1])
        return self.chances[current, requests.candidates.ravel()].reshape(requests.noise.shape)


@dataclass(frozen=True)
class Factors:
    """A user's vector times a location's. `row_of` maps a location to its row of `locations`."""

    users: np.ndarray
    locations: np.ndarray
    row_of: np.ndarray

    def __call__(self, requests: Requests) -> np.ndarray:
        candidates = self.locations[self.row_of[requests.candidates]]
        return np.einsum("nh,nch->nc", self.users[requests.users], candidates)


@dataclass(frozen=True)
class NextLocation:
    """A linear network from the recent locations to the next, as a softmax over candidates."""

    embeddings: np.ndarray  # (context, rows, hidden)
    hidden_bias: np.ndarray
    outputs: np.ndarray  # (rows, hidden)
    output_bias: np.ndarray
    row_of: np.ndarray

    def __call__(self, requests: Requests) -> np.ndarray:
        slots = np.arange(len(self.embeddings))
        context = self.embeddings[slots, self.row_of[requests.recent[:, slots]]]
        hidden = context.sum(axis=1) + self.hidden_bias
        rows = self.row_of[requests.candidates]
        logits = np.einsum("nh,nch->nc", hidden, self.outputs[rows]) + self.output_bias[rows]
        return special.softmax(logits.astype(float), axis=1)


@dataclass(frozen=True)
class NextClasses:
    """The cosine between a candidate's classes and those that a network expects next."""

    classes: sparse.csr_array
    context: int
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def __call__(self, requests: Requests) -> np.ndarray:
        inputs = side_by_side(self.classes, requests.recent[:, : self.context])
        hidden = np.maximum(inputs @ self.weights[0] + self.biases[0], 0)
        expected = np.einsum("nh,hk->nk", hidden, self.weights[1]) + self.biases[1]
        offered = self.classes[requests.candidates.ravel()].toarray()
        offered = offered.reshape(*requests.candidates.shape, -1)
        return np.einsum("nk,nck->nc", _unit(expected), _unit(offered))


def side_by_side(features: sparse.csr_array, recent: np.ndarray) -> sparse.csr_array:
    """A network's input: for each request, the features of its recent locations in one row."""
    return sparse.hstack([features[locations] for locations in recent.T], format="csr")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
