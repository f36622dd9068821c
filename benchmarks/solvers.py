"""The LP and the EMD beside their all-pairs forms, or a budget. Compilation is not timed."""

import os
import resource
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil

import fairness
from benchmarks.dense import all_pairs_gain, dense_emd, distances
from benchmarks.harness import Clock, Row, Side, measure, require_agreement
from benchmarks.populations import new_york, synthetic_city
from fairness.solvers.emd import Transport
from fairness.solvers.lp import solve_policies

KS = (0.5, 1.0, 2.0)  # k = 0 and k = inf need no solver, so they would flatter us.
PAPER_USERS, PAPER_LP_USERS = 22_300, 902

_DATA = os.environ.get("PLACEFAIR_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
NEW_YORK = Path(_DATA) / "new-york-checkins"


def _load_kernels() -> None:
    for users in (50, 10_000):  # The search is compiled apart for many users.
        town = synthetic_city(users)
        solve_policies(town.profiles(2), town.scores, KS)


def _our_sweep(
    clock: Clock, users: int, digits: int, ks: Sequence[float] = KS
) -> list[float | None]:
    _load_kernels()
    city = synthetic_city(users)
    profiles = city.profiles(digits)
    with clock.running():
        policies = solve_policies(profiles, city.scores, ks)
    for policy in policies:
        require_agreement(not (policy.failure or policy.shortfall), f"no optimum at k = {policy.k}")
    return [policy.expected_revenue for policy in policies]


def _all_pairs_sweep(clock: Clock, users: int, digits: int) -> list[float]:
    city = synthetic_city(users)
    profiles = city.profiles(digits)
    with clock.running():
        apart = distances(profiles, profiles)
        return [users + all_pairs_gain(apart, 2 * city.scores - 1, k) for k in KS]


def lp_2000(scratch: Path) -> Iterator[Row]:
    ours, theirs = measure(_our_sweep, 2_000, 2), measure(_all_pairs_sweep, 2_000, 2)
    require_agreement(np.allclose(ours.answer, theirs.answer, rtol=1e-7), "revenue")
    ratio = theirs.seconds / ours.seconds
    yield Row(
        work="LP sweep, 2,000 users, 2 digits",
        beside="HiGHS with a row per pair",
        ours=ours,
        theirs=theirs,
        target="100 times faster",
        reached=f"{ratio:,.0f} times faster, same optimum",
        met=ratio >= 100,
    )


def lp_22300(scratch: Path) -> Iterator[Row]:
    for digits in (2, 3):
        ours = measure(_our_sweep, PAPER_USERS, digits)
        theirs = measure(_all_pairs_sweep, PAPER_LP_USERS, digits)
        yield Row(
            work=f"LP sweep, 22,300 users, {digits} digits",
            beside="the all-pairs sweep at 902 users",
            ours=ours,
            theirs=theirs,
            target="no slower",
            reached=f"{ours.seconds / theirs.seconds:.2f} of the time, certified",
            met=ours.seconds <= theirs.seconds,
        )


def _budgeted(work: str, ours: Side, seconds: float, reached: str, holds: bool = True) -> Row:
    met = holds and ours.seconds <= seconds and ours.peak_mb <= 8 * 1024
    return Row(work, "a budget", ours, None, f"{seconds:g} s and 8 GB", reached, met)


def _large_lp(users: int, seconds: float) -> Iterator[Row]:
    for digits in (2, 3):
        ours = measure(_our_sweep, users, digits, [1.0])
        yield _budgeted(
            f"LP at k = 1, {users:,} users, {digits} digits", ours, seconds, "certified"
        )


def _emd(clock: Clock, dense: bool, digits: int) -> tuple[float | None, float]:
    """The distance, and the bytes by which the peak exceeds the process with its input loaded."""
    _load_kernels()
    city = new_york(NEW_YORK, having="gender")
    problem = (city.profiles(digits), city.group * 1.0, ~city.group * 1.0)
    loaded = psutil.Process().memory_info().rss
    with clock.running():
        value = dense_emd(*problem) if dense else Transport(problem[0]).distance(*problem[1:]).value
    unit = 1 if sys.platform == "darwin" else 1024
    return value, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit - loaded


def _exact_rows() -> Iterator[Row]:
    for digits in (2, 3, 4):
        ours, theirs = (measure(_emd, dense, digits) for dense in (False, True))
        (value, memory), (dense_value, dense_memory) = ours.answer, theirs.answer
        require_agreement(abs(value - dense_value) < 1e-8, f"{value} and {dense_value}")
        ratio, share = theirs.seconds / ours.seconds, memory / dense_memory
        yield Row(
            work=f"Exact EMD, New York, {digits} digits",
            beside="dense POT, distances included",
            ours=ours,
            theirs=theirs,
            target="10 times faster, a tenth of the memory",
            reached=f"{ratio:.1f} times faster, {share:.1%} of the memory beyond imports and input",
            met=ratio >= 10 and share <= 0.1,
        )


def emd_new_york(scratch: Path) -> Iterator[Row]:
    if NEW_YORK.is_dir():
        yield from _exact_rows()
    else:
        print("Skipped New York: set PLACEFAIR_DATA to the public data sets.", file=sys.stderr)


def _emd_bounds(clock: Clock, users: int, digits: int) -> tuple[float, float]:
    _load_kernels()
    city = synthetic_city(users)
    profiles = city.profiles(digits)
    with clock.running():
        distance = fairness.earth_movers_distance(profiles, city.group)
    return distance.low, distance.high


def _large_emd(users: int, seconds: float, width: float) -> Iterator[Row]:
    for digits in (2, 3):
        ours = measure(_emd_bounds, users, digits)
        low, high = ours.answer
        reached = f"bounds {high - low:.4f} apart, of {width:g} allowed" if low < high else "exact"
        work = f"EMD, {users:,} users, {digits} digits"
        yield _budgeted(work, ours, seconds, reached, high - low <= width)


ROWS = {
    "lp-2000": lp_2000,
    "lp-22300": lp_22300,
    "lp-160000": lambda scratch: _large_lp(160_000, 10),
    "lp-million": lambda scratch: _large_lp(1_000_000, 85),
    "emd-new-york": emd_new_york,
    "emd-160000": lambda scratch: _large_emd(160_000, 45, 0),
    "emd-million": lambda scratch: _large_emd(1_000_000, 600, 0.02),
}
