"""What a user waits for on a laptop, beside the first release."""

from collections.abc import Iterator
from pathlib import Path

import fairness
from benchmarks.harness import Row, faster, require_agreement
from benchmarks.release import RELEASE, command, released, require_same_values
from benchmarks.solvers import NEW_YORK

VIENNA = NEW_YORK.with_name("vienna-photos")
POLICIES = 5 * 3 * 5 * 2  # Granularities, topics and k, with and without the parity limit.


def _beside_release(work: str, times: float, output: Path, *arguments: object) -> Row:
    theirs = command(*arguments, "--output", output / "theirs", source=released())
    return faster(work, RELEASE, command(*arguments, "--output", output / "ours"), theirs, times)


def vienna(scratch: Path) -> Iterator[Row]:
    config = VIENNA / "venues.toml"
    row = _beside_release("Vienna, files to a stored report", 5, scratch, "audit", config)
    require_same_values(scratch / "ours", scratch / "theirs")
    yield row
    yield _beside_release("`check` on Vienna", 5, scratch / "check", "check", config)
    files = [path for path in VIENNA.glob("*.csv") if "expected" not in path.name]
    yield _beside_release("`init` on Vienna", 5, scratch / "init", "init", *files)


def demo(scratch: Path) -> Iterator[Row]:
    row = _beside_release("The demo", 3, scratch, "demo")
    rows = fairness.open_run(scratch / "ours").measurements
    require_agreement(
        set(rows.query("verdict == 'breach'")["group"]) == {"Cantara", "Borovia"}, "the breaches"
    )
    certificates = rows.query("metric == 'lp_duality_gap'")["value"].count()
    require_agreement(certificates == POLICIES, "certificates")
    # The release had Spark's own matrix factorisation.
    require_same_values(scratch / "ours", scratch / "theirs", "recommender != 'mf'")
    yield row


ROWS = {"vienna": vienna, "demo": demo}
