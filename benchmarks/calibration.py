"""`python -m benchmarks.calibration`: false breaches, coverage and power over simulated nights."""

import argparse
from collections.abc import Iterable

import pandas as pd

from benchmarks.simulated_night import NAMES, Population, audit_night

DENSE, SPARSE = 40, 1000
BIASES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6)
POWER_GROUPS = (1, 2)


def simulate(population: Population, nights: int, with_emd: bool = False) -> pd.DataFrame:
    rows = pd.concat(
        audit_night(population, night, with_emd).assign(night=night) for night in range(nights)
    )
    return rows.assign(
        breach=rows["verdict"] == "breach",
        held=rows["truth"].between(rows["ci_low"] - 1e-12, rows["ci_high"] + 1e-12),
    )


def print_table(header: list[str], lines: Iterable[list[str]]) -> None:
    for line in (header, ["---"] * len(header), *lines):
        print(f"| {' | '.join(line)} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=200)
    nights = parser.parse_args().nights

    studies = {}
    for places in (DENSE, SPARSE):
        studies[f"{places:,} places, no bias"] = simulate(
            Population(places), nights, places == DENSE
        )
        studies[f"{places:,} places, bias 0.3"] = simulate(Population(places, 0.3), nights)
    print_table(
        ["Population", "Nights with a false breach"],
        (
            [name, f"{rows.groupby('night')['breach'].any().sum()} of {nights}"]
            for name, rows in studies.items()
            if "no bias" in name
        ),
    )

    held = pd.DataFrame(
        {name: rows.groupby("metric")["held"].mean() for name, rows in studies.items()}
    )
    worst = {
        name: rows.groupby(["metric", "group"], dropna=False)["held"].mean().groupby("metric").min()
        for name, rows in studies.items()
    }
    print_table(
        ["Intervals that hold the truth (worst group)", *studies],
        (
            [metric]
            + [
                f"{share:.0%} ({worst[name][metric]:.0%})" if pd.notna(share) else ""
                for name, share in shares.items()
            ]
            for metric, shares in held.iterrows()
        ),
    )

    metrics = ["parity_kl", "calibration_kl", "delivered_gap"]
    lines = []
    for group in POWER_GROUPS:
        for bias in BIASES:
            rows = simulate(Population(DENSE, bias, group), nights // 2)
            found = (
                rows[rows["group"] == NAMES[group]].groupby("metric")[["breach", "truth"]].mean()
            )
            cells = (f"{found['breach'][m]:.0%} ({found['truth'][m]:.3f})" for m in metrics)
            lines.append([NAMES[group], f"{bias:g}", *cells])
    print_table(["Users", "Bias", *(f"{m}: found (true value)" for m in metrics)], lines)


if __name__ == "__main__":
    main()
