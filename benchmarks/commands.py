"""What a user waits for on a laptop, beside the least that any command takes."""

from collections.abc import Iterator
from pathlib import Path

import fairness
from benchmarks.harness import Row, at_most, command, require_agreement
from benchmarks.solvers import NEW_YORK

VIENNA = NEW_YORK.with_name("vienna-photos")
POLICIES = 3 * 3 * 5 * 2  # Granularities, topics and k, with and without the parity limit.


def vienna(scratch: Path) -> Iterator[Row]:
    audit = command("audit", VIENNA / "venues.toml", "--output", scratch / "vienna")
    loading = command(module="fairness.pipeline.night")
    yield at_most(
        "Vienna, from files to a stored report", "loading the libraries", audit, loading, 3
    )

    demo = command("demo", "--output", scratch / "demo")
    rows = fairness.open_run(scratch / "demo").measurements
    breached = set(rows.query("verdict == 'breach'")["group"])
    require_agreement(breached == {"Cantara", "Borovia"}, "the breaches")
    certificates = rows.query("metric == 'lp_duality_gap'")["value"].count()
    require_agreement(certificates == POLICIES, "certificates")
    yield at_most("The demo", "Vienna", demo, audit, 7)


ROWS = {"commands": vienna}
