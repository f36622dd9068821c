"""A run's summary on the terminal."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table

from fairness.privacy.log_screen import hiding_rare_names


def _console() -> Console:
    # Without markup, a group named [red] stays text.
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_run(summary: list[str], measurements: pd.DataFrame, manifest: Mapping[str, Any]) -> None:
    console, screened = _console(), hiding_rare_names(measurements, manifest)
    summary = list(map(screened, summary))
    console.print(f"{manifest['date']}: {summary[0]}", style="bold", end="\n\n")
    console.print(*summary[1:], sep="\n\n")
    print_row_counts(manifest["rows"])
    for warning in manifest["warnings"]:
        console.print(f"Warning: {screened(warning)}", style="yellow")


def print_row_counts(counts: Mapping[str, Mapping[str, Any]]) -> None:
    numbers = (Column(name, justify="right") for name in ("Read", "Kept"))
    table = Table("Input", *numbers, "Set aside", box=box.SIMPLE_HEAD)
    for name, rows in counts.items():
        set_aside = ", ".join(f"{count:,} {reason}" for reason, count in rows["set_aside"].items())
        table.add_row(name, f"{rows['read']:,}", f"{rows['kept']:,}", set_aside)
    _console().print(table)
