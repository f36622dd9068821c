"""Keeps out of a job's log what only a few people have. Schedulers show logs to many."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from fairness.ads.metrics import OF_ADS
from fairness.features.groups.members import CROSS

HIDDEN = "…"
_PLAIN_WORD = re.compile(r"[a-z]+|[A-Z]").fullmatch
_NUMBER = re.compile(r"[0-9.,]+").fullmatch


def hiding_rare_names(
    measurements: pd.DataFrame, manifest: Mapping[str, Any]
) -> Callable[[str], str]:
    """A function that takes them out of a line about this run."""
    names = sorted(_rare_names(measurements, manifest), key=len, reverse=True)
    return partial(re.compile("|".join(map(_as_a_name, names))).sub, HIDDEN) if names else str


def _rare_names(rows: pd.DataFrame, manifest: Mapping[str, Any]) -> set[str]:
    rows = rows[rows["group_source"] != OF_ADS]  # Their `users` are ads.
    is_few = (rows["users"] < manifest["config"]["privacy"]["min_group_users"]).fillna(False)
    is_many = ~is_few & (rows["users"].notna() | rows["value"].notna())
    # A topic's `users` are all who were looked at, also where too few of them have it.
    is_unmeasured = rows["topic"].notna() & rows["value"].isna() & ~rows["concealed"]

    def names(where: pd.Series, *columns: str) -> set[str]:
        cells = (cell for column in columns for cell in rows.loc[where, column].dropna().unique())
        return {part for cell in cells for part in cell.split(CROSS)}

    others = "group", "campaign", "recommender"
    sizes = (manifest["inventory"] or {}).get("group_sizes", {})
    common = names(is_many, *others) | names(is_many & ~is_unmeasured, "topic")
    common |= {group for of_attribute in sizes.values() for group in of_attribute}
    return (names(is_few, *others) | names(is_few | is_unmeasured, "topic")) - common - {""}


def _as_a_name(name: str) -> str:
    """Our sentences have words and numbers too, so those count only where a name would stand."""
    if _NUMBER(name):
        return rf"(?<=[“'\"]){re.escape(name)}(?=[”'\"])"
    if _PLAIN_WORD(name):
        before = r"""(?:^|(?<=[“'"(])|(?<=[,:;×] )|(?<=\b(?:for|and) )|(?<=\b(?:of|in) ))"""
        return rf"""{before}{name}(?=[”'",.:;)]| \(| ×| and |$)"""
    return rf"(?<!\w){re.escape(name)}(?!\w)"
