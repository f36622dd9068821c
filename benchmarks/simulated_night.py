"""A synthetic population whose true disparities are known, and one night's audit of a sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.ads.disparity import emd_by_group
from fairness.ads.metrics import DELIVERED_GAP
from fairness.ads.settings import Ads
from fairness.evidence.correction import corrected
from fairness.evidence.divergence import DivergenceTest, divergence
from fairness.evidence.inference import Replicates, weigh
from fairness.evidence.rates import RateTest
from fairness.evidence.verdicts import judge
from fairness.groups.members import Members
from fairness.measuring.audit import Sampling
from fairness.measuring.measurement import Key, Measurement
from fairness.metrics import metrics_by_name
from fairness.seeds import generator
from fairness.solvers.distance import visit_shares
from fairness.tables import MEASUREMENTS

SIZES = np.array([600, 200, 60, 26, 12])
UNLABELLED = 300
NAMES = [str(size) for size in SIZES]
CLASSES = 8
ALPHA = 0.001
METRICS = ("popularity_kl", "parity_kl", "calibration_kl", "delivered_gap", "emd")

_TASTE_CONCENTRATION = 20
_AD_RATE, _AD_CONCENTRATION = 0.3, 5


@dataclass(frozen=True)
class Population:
    """A share `bias` of what group `biased` is shown comes from one class of places only."""

    places: int
    bias: float = 0.0
    biased: int = 1

    @property
    def popularity(self) -> np.ndarray:
        weights = 1 / np.arange(1, self.places + 1)
        return weights / weights.sum()

    @property
    def classes(self) -> np.ndarray:
        return np.eye(CLASSES)[np.arange(self.places) % CLASSES]

    @property
    def biases(self) -> np.ndarray:
        """By group, and last for users without one."""
        return self.bias * (np.arange(len(SIZES) + 1) == self.biased)

    def shown(self, tastes: np.ndarray, biases: np.ndarray) -> np.ndarray:
        pushed = self.popularity * self.classes[:, -1]
        return (1 - biases[:, None]) * tastes + biases[:, None] * pushed / pushed.sum()

    def ad_rates(self) -> np.ndarray:
        return _AD_RATE + self.biases * (1 - _AD_RATE)

    def truth(self) -> dict[tuple[str, str | None], float]:
        by_group = self.shown(self.popularity[None], self.biases)
        overall = np.average(by_group, axis=0, weights=[*SIZES, UNLABELLED])
        rates = self.ad_rates()[:-1]
        rest = ((rates * SIZES).sum() - rates * SIZES) / (SIZES.sum() - SIZES)
        by_metric = {
            "parity_kl": _kl(by_group[:-1], overall),
            "calibration_kl": _kl(by_group[:-1] @ self.classes, self.popularity @ self.classes),
            "delivered_gap": np.abs(rates - rest),
            "emd": np.zeros(len(SIZES)),  # The bias is in what is shown, not in where people go.
        }
        return {("popularity_kl", None): _kl(overall[None], self.popularity)[0]} | {
            (metric, name): value
            for metric, values in by_metric.items()
            for name, value in zip(NAMES, values, strict=True)
        }


def _kl(probes: np.ndarray, target: np.ndarray) -> np.ndarray:
    return divergence(probes[None], target[None, None], ALPHA)[0]


def _activity(rng: np.random.Generator, users: int) -> np.ndarray:
    """Median 8 rows; the busiest hundredth of users have about a sixth of all."""
    return np.ceil(rng.lognormal(2, 1.4, users)).astype(int)


def audit_night(population: Population, seed: int, with_emd: bool = False) -> pd.DataFrame:
    """Judged at a limit of 0, the strictest, with each row's `truth`."""
    rng = generator(seed, "night", population)
    group = np.repeat(np.arange(len(SIZES) + 1), [*SIZES, UNLABELLED])
    users = len(group)
    members = Members("size", NAMES, sparse.csr_array(np.eye(len(SIZES) + 1)[group][:, :-1]))
    tastes = rng.dirichlet(_TASTE_CONCENTRATION * population.popularity, users)
    history = rng.multinomial(_activity(rng, users), tastes)
    log = rng.multinomial(_activity(rng, users), population.shown(tastes, population.biases[group]))

    metrics, sampling, found = metrics_by_name(), Sampling(seed), []

    def add(metric: str, names: list[str], values: np.ndarray, replicates: Replicates) -> None:
        for index, value in enumerate(values):
            key = Key(group=names[index] if names else None)
            found.append(weigh(Measurement(metrics[metric], key, value), replicates, index))

    def test(counts: np.ndarray, weights: sparse.csr_array) -> DivergenceTest:
        return DivergenceTest(sparse.csr_array(counts), weights, "group", ALPHA, 999, seed)

    everyone, weights = sparse.csr_array(np.ones((users, 1))), members.weights
    popularity, overall = population.popularity, log.sum(axis=0).astype(float)
    replicates = test(log, everyone).against_fixed(popularity[None])
    add("popularity_kl", [], _kl(overall[None], popularity), replicates)
    add("parity_kl", NAMES, _kl(weights.T @ log, overall), test(log, weights).against_overall())
    shown, visited = log @ population.classes, history @ population.classes
    values = divergence((weights.T @ shown)[None], (weights.T @ visited)[None], ALPHA)[0]
    add(
        "calibration_kl",
        NAMES,
        values,
        test(shown, weights).against_history(sparse.csr_array(visited)),
    )

    rate, impressions = population.ad_rates()[group], _activity(rng, users)
    own_rate = rng.beta(_AD_CONCENTRATION * rate, _AD_CONCENTRATION * (1 - rate))
    hits = rng.binomial(impressions, own_rate)[:, None].astype(float)
    found += RateTest(members, hits, impressions, [Key()], sampling).gaps(DELIVERED_GAP)

    if with_emd:
        pair = np.eye(2)[(group != 1).astype(int)] * (group < len(SIZES))[:, None]
        halves = Members("pair", [NAMES[1], "rest"], sparse.csr_array(pair))
        found += emd_by_group(Key(), visit_shares(history), halves, Ads(), sampling)[:1]

    rows = MEASUREMENTS.conform(measured.as_row() for measured in corrected(found))
    judged = judge(rows, dict.fromkeys(METRICS, 0.0), metrics).dropna(subset="value")
    truth = population.truth()
    return judged.assign(
        truth=[truth[key] for key in zip(judged["metric"], judged["group"], strict=True)]
    )
