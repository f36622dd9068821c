"""P-values that hold the chance of any false alarm in a run to 5%."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairness.evidence.inference import TIE
from fairness.measuring.measurement import Measurement


def corrected(measurements: Sequence[Measurement]) -> list[Measurement]:
    """Each with `p_adjusted`, among those that were tested in the same way."""
    result = list(measurements)
    for tested_by, correct in (("resampling", _max_t), ("few shuffles", _holm_once_a_pair)):
        family = {
            index: (measured, measured.evidence)
            for index, measured in enumerate(measurements)
            if measured.evidence
            and (test := measured.metric.comparison)
            and test.tested_by == tested_by
        }
        if not family:
            continue
        adjusted = correct([measured for measured, _ in family.values()])
        for (index, (measured, evidence)), p in zip(family.items(), adjusted, strict=True):
            evidence = replace(evidence, p_adjusted=max(p, evidence.p_value))
            result[index] = replace(measured, evidence=evidence)
    return result


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def _holm_once_a_pair(family: list[Measurement]) -> np.ndarray:
    """The two rows of a pair of groups are one test."""
    tests = [(replace(m.key, group=None), m.evidence.p_value) for m in family if m.evidence]
    distinct = list(dict.fromkeys(tests))
    return holm(np.array([p for _, p in distinct]))[[distinct.index(test) for test in tests]]


def _max_t(family: list[Measurement]) -> np.ndarray:
    """Westfall and Young's step-down max-T.

    Holm would multiply the smallest possible p-value, 1 / (replicates + 1), by the number of
    tests. Comparing with the largest standardised statistic of each replicate has no such floor.
    """
    harms = np.round([measured.by_chance for measured in family], 10)
    # Square roots make divergences and gaps about normal, so no one long tail rules.
    roots = np.sign(harms) * np.sqrt(np.abs(harms))
    spread = np.nanstd(roots, axis=1, keepdims=True)
    scores = (roots - np.nanmean(roots, axis=1, keepdims=True)) / np.where(
        spread > TIE, spread, np.nan
    )
    scores = np.nan_to_num(scores, nan=-1e9)
    weakest_first = np.argsort(scores[:, 0], kind="stable")
    scores = scores[weakest_first]
    # Stepping down: each test competes only with itself and the weaker ones.
    shares = (np.maximum.accumulate(scores, axis=0) >= scores[:, :1] - TIE).mean(axis=1)
    return np.maximum.accumulate(shares[::-1])[::-1][np.argsort(weakest_first)]
