"""The whole demo at the paper's size, which includes its full sweep, and at a tenth of that."""

import contextlib
import io
import resource
from collections.abc import Iterator
from pathlib import Path

import fairness
from benchmarks.harness import Clock, Row, measure, require_agreement
from jobs.cli import main

POLICIES = 5 * 3 * 5 * 2  # Granularities, topics and k, with and without the parity limit.


def demo(clock: Clock, users: int, output: Path) -> float:
    """Returns the peak memory of the driver's Python alone, in MB."""
    with clock.running(), contextlib.redirect_stdout(io.StringIO()):
        main(["demo", "--users", str(users), "--output", str(output)])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _require_sound(output: Path) -> None:
    rows = fairness.open_run(output).measurements
    require_agreement(list(rows.query("verdict == 'breach'")["group"]) == ["Cantara"], "the breach")
    require_agreement(
        rows.query("metric == 'lp_duality_gap'")["value"].count() == POLICIES, "certificates"
    )


def whole_demo(scratch: Path) -> Iterator[Row]:
    sides = []
    for users in (22_300, 2_230):
        sides.append(measure(demo, users, scratch / str(users)))
        _require_sound(scratch / str(users))
    large, small = sides
    ratio = large.seconds / small.seconds
    reached = f"{ratio:.1f} times; {POLICIES} policies certified, Python {large.answer:,.0f} MB"
    target = "at most 6 times, Python under 2 GB"
    yield Row(
        "The whole demo, 22,300 users",
        "2,230 users",
        large,
        small,
        target,
        reached,
        ratio <= 6 and large.answer < 2048,
    )


ROWS = {"demo": whole_demo}
