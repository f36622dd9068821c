"""The EMD between each group and the rest, beside that of random groups of the same sizes."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import sparse

from fairness.ads.settings import Ads
from fairness.config.model import Config
from fairness.evidence.inference import NO_REPLICATES, holm, weigh_few
from fairness.groups.members import Members, head_count, too_small_to_compare
from fairness.seeds import derive_seed, generator
from fairness.solvers.emd import Emd, Transport
from fairness.tables import Row


def emd_rows(profiles: sparse.csr_array, members: Members, ads: Ads, config: Config) -> list[Row]:
    labelled = members.labelled
    members = members.among(labelled)
    withheld = too_small_to_compare(members, config.privacy.min_group_users)
    rows = [
        {"metric": "emd", **members.key(group), "users": head_count(size)} | (small or {})
        for group, (size, small) in enumerate(zip(members.sizes, withheld, strict=True))
    ]
    if all(withheld):
        return rows

    transport = Transport(profiles[labelled])
    is_exact = ads.emd == "exact" or (ads.emd == "auto" and len(labelled) <= ads.emd_exact_users)
    clusters = None if is_exact else ads.emd_clusters
    is_pair = np.count_nonzero(members.sizes) == 2  # Then both groups have the same answer.
    result: Row = {}
    for group in (group for group, small in enumerate(withheld) if not small):
        if not (is_pair and result):
            seed = derive_seed(config.seed, "emd", *members.key(group).values())
            result = _measure(transport, members.column(group), clusters, config, seed)
        rows[group].update(result)
    return rows


def _measure(
    transport: Transport, inside: np.ndarray, clusters: int | None, config: Config, seed: int
) -> Row:
    def distance(weights: np.ndarray, bounds: bool) -> Emd:
        rest = np.maximum(1 - weights, 0)
        return transport.distance(weights, rest, clusters=clusters, bounds=bounds, seed=seed)

    real = distance(inside, bounds=True)
    if real.value is None:
        return {"reason": real.failure}
    row: Row = {"value": real.value, "method": real.method, "low": real.low, "high": real.high}
    rng = generator(seed, "shuffle")
    shuffles = [rng.permutation(inside) for _ in range(config.evidence.emd_replicates)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:  # POT releases the GIL.
        null = list(pool.map(partial(distance, bounds=False), shuffles))
    if not null:
        return row | {"reason": NO_REPLICATES}
    if failure := next((emd.failure for emd in null if emd.failure), None):
        return row | {"reason": f"no evidence: for random groups, {failure}"}
    row |= weigh_few(real.value, np.array([emd.value for emd in null]), real.standard_error or 0)
    if real.low is not None and real.high is not None:
        row["ci_low"] -= real.value - real.low
        row["ci_high"] += real.high - real.value
    return row


def adjust_emd(rows: list[Row]) -> None:
    """Holm's correction. The two rows of a pair of groups are one test."""
    tested = [row for row in rows if "p_value" in row]
    tests = [(row["attribute"], row["digits"], row["distance"], row["p_value"]) for row in tested]
    distinct = list(dict.fromkeys(tests))
    adjusted = dict(zip(distinct, holm(np.array([test[-1] for test in distinct])), strict=True))
    for row, test in zip(tested, tests, strict=True):
        row["p_adjusted"] = adjusted[test]
