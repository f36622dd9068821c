"""The set of users that lies furthest past a limit, beside its noise. Nothing here is a verdict.

After Zhang and Neill, "Identifying Significant Predictive Bias in Classifiers", 2016.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

import numpy as np
import pandas as pd

from fairness.features.groups.members import CROSS, Members
from fairness.stats.buckets import summed
from fairness.stats.intervals import NOTHING

HOME_AREA = "home area"

_SURE = 0.9  # A user whose label is less likely is left out.
_BANDS = 10
_PAIRS_EXTENDED = 60  # All that 11 attributes have.
_FOR_EACH_NAME = 0.25  # Standard errors. So of two sets that do about as well, the simpler wins.
_MOST_NEIGHBOURS = 150


@dataclass(frozen=True)
class Scoring:
    """Of sets of users, by their sums of harm, trials, variance and people."""

    whole: np.ndarray
    allowed: float
    """The gap that the limit allows."""
    fewest: float

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        """How many standard errors the gap to all others is past the limit."""
        harm, trials, variance, people = np.moveaxis(sums, -1, 0)
        others = 1 - trials / self.whole[1]
        gap = (harm / trials - self.whole[0] / self.whole[1]) / others
        score = (gap - self.allowed) * trials * np.sqrt(others / (variance + NOTHING))
        return np.where((people >= self.fewest) & (others >= 0.5), score, -np.inf)


@dataclass(frozen=True)
class Candidate:
    attribute: str
    name: str
    score: float
    is_inside: np.ndarray
    is_labelled: np.ndarray
    areas: Sequence[str] = ()


@dataclass(frozen=True)
class Labels:
    """One attribute as the search takes it. Many numbers, such as ages, are put in bands."""

    attribute: str
    of_user: np.ndarray
    """−1 for none."""
    values: list[list[str]]
    bands: int
    """How many of the first values are bands."""
    is_of_areas: bool

    @classmethod
    def of(cls, members: Members) -> "Labels":
        entries, names = members.weights.tocoo(), members.names
        of_user, is_sure = np.full(members.weights.shape[0], -1), entries.data >= _SURE
        band, order = np.arange(len(names)), np.arange(len(names))
        numbers = pd.to_numeric(pd.Series(names, dtype=str).str.removesuffix("+"), "coerce")
        count, bands = numbers.count(), 0
        if count > _BANDS:
            order = np.argsort(numbers.to_numpy(float), kind="stable")
            sizes = members.sizes[order[:count]]
            steps = (_BANDS * (sizes.cumsum() - sizes / 2) / (sizes.sum() + NOTHING)).astype(int)
            band[order] = pd.factorize(np.r_[steps, _BANDS + np.arange(len(names) - count)])[0]
            bands = len(set(steps))
        of_user[entries.row[is_sure]] = band[entries.col[is_sure]]
        values = [[names[at] for at in own] for _, own in groupby(order, band.__getitem__)]
        return cls(members.attribute, of_user, values, bands, members.areas is not None)

    def named(self, chosen: Sequence[int]) -> str:
        """Bands that follow each other are one range."""
        steps = enumerate(sorted(chosen))
        grouped = groupby(steps, lambda pair: pair[1] - pair[0] if pair[1] < self.bands else pair)
        runs = [[at for _, at in run] for _, run in grouped]
        ends = (dict.fromkeys([self.values[run[0]][0], self.values[run[-1]][-1]]) for run in runs)
        return " or ".join(map(" to ".join, ends))


def among_attributes(
    every: Sequence[Labels], by_user: np.ndarray, scoring: Scoring, needs_areas: bool
) -> Candidate | None:
    """Tries each pair and triple of groups, and widens the best of each by further groups."""
    users = np.flatnonzero(by_user[:, 1])
    pattern = np.zeros(len(users), np.int64)
    for labels in every:
        pattern = pd.factorize(pattern * (len(labels.values) + 1) + labels.of_user[users] + 1)[0]
    first = np.zeros(pattern.max(initial=-1) + 1, np.int64)
    first[pattern] = users
    sums, codes = summed(by_user[users], pattern), [labels.of_user[first] for labels in every]

    def best_cell(attributes: tuple[int, ...]) -> tuple[float, dict[int, list[int]]]:
        cell, is_known = np.zeros(len(first), np.int64), np.ones(len(first), bool)
        for at in attributes:
            cell, is_known = cell * len(every[at].values) + codes[at], is_known & (codes[at] >= 0)
        cell, known = pd.factorize(cell[is_known])[0], np.flatnonzero(is_known)
        if not len(known) or (needs_areas and not any(every[at].is_of_areas for at in attributes)):
            return -np.inf, {}
        scores = scoring(summed(sums[known], cell))
        example = known[np.argmax(cell == scores.argmax())]
        return scores.max(), {at: [codes[at][example]] for at in attributes}

    def widened(seed: tuple[float, dict[int, list[int]]]) -> tuple[float, dict[int, list[int]]]:
        score, chosen = seed[0] - _FOR_EACH_NAME * len(seed[1]), dict(seed[1])
        for at in [*chosen, *chosen]:
            others = {other: own for other, own in chosen.items() if other != at}
            rows = np.flatnonzero(_holding(codes, others) & (codes[at] >= 0))
            by_value = summed(sums[rows], codes[at][rows])
            worst_first = np.argsort(-np.nan_to_num(by_value[:, 0] / by_value[:, 1], nan=-np.inf))
            names = sum(map(len, others.values())) + np.arange(1, len(by_value) + 1)
            scores = scoring(by_value[worst_first].cumsum(axis=0)) - _FOR_EACH_NAME * names
            if scores.max() > score:
                score, chosen[at] = scores.max(), list(worst_first[: scores.argmax() + 1])
        return score, chosen

    numbers = range(len(every))
    pairs = {pair: best_cell(pair) for pair in combinations(numbers, 2)}
    leading = sorted(pairs, key=lambda pair: -pairs[pair][0])[:_PAIRS_EXTENDED]
    triples = {tuple(sorted({*pair, at})) for pair in leading for at in numbers if at not in pair}
    bands = [best_cell((at,)) for at in numbers if every[at].bands]
    levels = bands, list(pairs.values()), list(map(best_cell, sorted(triples)))
    seeds = (max(level, key=lambda seed: seed[0]) for level in levels if level)
    found = [widened(seed) for seed in seeds if seed[0] > -np.inf]
    if not found:
        return None
    score, chosen = max(found, key=lambda each: each[0])
    of_users = [labels.of_user for labels in every]
    return Candidate(
        CROSS.join(every[at].attribute for at in chosen),
        CROSS.join(every[at].named(own) for at, own in chosen.items()),
        score,
        _holding(of_users, chosen),
        np.all([of_users[at] >= 0 for at in chosen], axis=0),
    )


def _holding(codes: Sequence[np.ndarray], chosen: dict[int, list[int]]) -> np.ndarray:
    each = (np.isin(codes[at], own) for at, own in chosen.items())
    return np.all([np.ones(len(codes[0]), bool), *each], axis=0)


def among_areas(
    homes: pd.Series, places: pd.DataFrame | None, by_user: np.ndarray, scoring: Scoring
) -> Candidate | None:
    """Tries each area with ever more of its nearest ones, as Kulldorff's scan does.

    `places` has the `name`, `lat` and `lon` of the areas that have an outline.
    """
    from scipy.spatial import KDTree  # It is slow to load.

    area, ids = pd.factorize(homes, sort=True)
    if len(ids) < 2:
        return None
    sums = summed(by_user[area >= 0], area[area >= 0])
    known = (pd.DataFrame(columns=["name", "lat", "lon"]) if places is None else places).reindex(
        ids
    )
    runs, mapped = [np.arange(len(ids))[:, None]], np.flatnonzero(known["lat"].notna())
    if len(mapped) > 2:
        lat, lon = np.radians(known[["lat", "lon"]].to_numpy(float)[mapped]).T
        points = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        runs.append(mapped[KDTree(points).query(points, min(_MOST_NEIGHBOURS, len(mapped)))[1]])
    score, chosen = -np.inf, runs[0][0]
    for run in runs:
        so_far = np.zeros((len(run), sums.shape[1]))
        for size, further in enumerate(run.T, 1):
            so_far += sums[further]
            if (scores := scoring(so_far) - _FOR_EACH_NAME * min(size, 2)).max() > score:
                score, chosen = scores.max(), run[scores.argmax(), :size]
    name = known["name"].fillna(ids.to_series()).iloc[chosen[0]]
    if len(chosen) > 1:
        name += (
            f" or one of the {len(chosen) - 1} nearest" if len(chosen) > 2 else " or the nearest"
        )
    return Candidate(HOME_AREA, name, score, np.isin(area, chosen), area >= 0, list(ids[chosen]))
