"""The report's tables of computed ad policies."""

import pandas as pd

from fairness.ads import metrics as ads
from fairness.report import words
from fairness.report.listings.listing import Cell, Listing, listing
from fairness.report.lookup import lookup
from fairness.report.rows import Key, ValuedRow
from fairness.report.selecting import leading_policies, measured, split
from fairness.report.telling.policies import targeted
from fairness.results.shareable import Results

_ROUNDING = 1e-6


def price(results: Results) -> Listing:
    found = lookup(results)

    def cells(row: ValuedRow) -> list[Cell]:
        revenues = (
            found.value(row, ads.GENERIC_REVENUE, digits=None, k=None, distance=None),
            found.value(row, ads.EXPECTED_REVENUE),
            found.value(row, ads.EXPECTED_REVENUE, k=float("inf")),
        )
        return [
            f"{words.name(row.topic)}\n{words.sentence(row.reason or '')}".strip(),
            words.setting(row),
            *map(words.count, revenues),
            words.percent(row.value),
            targeted(results, row),
        ]

    rows = ValuedRow.read(results, leading_policies(results))
    columns = ["#No targeting", "#This policy", "#No bound", "#Price of fairness"]
    return listing(["Topic", "Policy", *columns, "It would target"], map(cells, rows), about=rows)


def other_prices(results: Results) -> Listing:
    rows = measured(results, ads.PRICE_OF_FAIRNESS, epsilon=None)
    rows = rows[rows["k"] < float("inf")]
    ks = sorted(rows["k"].unique())

    def cells(key: Key, part: pd.DataFrame) -> list[str]:
        prices = part.set_index("k")["value"]
        return [words.name(key.topic), words.setting(key), *map(words.percent, map(prices.get, ks))]

    columns = ["Topic", "Cells", *(f"#k = {words.number(k)}" for k in ks)]
    lines = (cells(*pair) for pair in split(results, rows, ["topic", "digits", "distance"]))
    return listing(columns, lines, note=_certificate(results))


def _certificate(results: Results) -> str:
    violation, gap = (
        measured(results, each)["value"] for each in (ads.LP_VIOLATION, ads.DUALITY_GAP)
    )
    if violation.empty:
        return ""
    checked = f"All {len(violation):,} policies were checked over every pair of people."
    if max(violation.max(), gap.max()) < _ROUNDING:
        return f"{checked} Rounding aside, each keeps its bound, and none could earn more."
    return (
        f"{checked} None breaks its bound by more than {words.number(violation.max())}, and none "
        f"could earn more than {words.number(gap.max())} above what it does."
    )
