"""The names that the release gave, and what its tests share.

`two_nights` is an output folder as the release wrote it, from the synthetic `walking_town`. Its
reports and checksum files are left out. Never write it again: it stands for what users hold.
"""

import datetime as dt
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

HERE = Path(__file__).parent
STORED = HERE / "two_nights"
DATES = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]

KEY = [
    *("metric", "recommender", "attribute", "group", "topic", "digits", "k"),
    *("campaign", "steps", "epsilon", "distance"),
]
TABLES = ["shares", "places", "funnel", "tuning", "rerank_curve", "drift", "trend"]
PRIVATE_TABLES = ["policies", "reranked", "user_slices", "shares", "rejects/recommendations"]
FIGURES = [
    *("heat_maps", "recommender_maps", "kl_by_group", "kl_by_length", "class_mixes"),
    *("rerank_curve", "revenue", "targeting_rates", "parity_cost", "auc", "emd"),
    *("delivered_ads", "violating_pairs", "trend", "funnel"),
]


def run_folder(output, date):
    [folder] = (output / "runs").glob(f"{date}_*")
    return folder


def private_folder(output, date):
    return output / "private" / "runs" / run_folder(output, date).name


def leaves(tree, path=()):
    """Nested tables and arrays of tables, as values by their path."""
    if isinstance(tree, list) and tree and isinstance(tree[0], dict):
        tree = dict(enumerate(tree))
    if not (isinstance(tree, dict) and tree):
        return {path: tree}
    return {at: leaf for key in tree for at, leaf in leaves(tree[key], (*path, key)).items()}


def without_defaults(reference):
    """A reference config's headings, paths and examples. Every other value in it is a default."""
    default = r"(?m)^(?!path |url )\w+ = (?!.*# Example).*$"
    return "".join(
        section if re.match(r"\[.*# Example", section) else re.sub(default, "", section)
        for section in re.split(r"(?m)^(?=\[)", reference)
    )


def python(*arguments, cwd, **environment):
    """On this checkout, whichever one is installed."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT), **environment},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
