"""Tonight beside earlier nights, where they measured the same thing."""

import contextlib
import datetime as dt
from dataclasses import replace
from functools import partial

import pandas as pd

from fairness.results import migration
from fairness.results.earlier_nights import EarlierNights
from fairness.results.exact import ExactResults
from fairness.results.incomplete import why_incomplete
from fairness.results.manifest import ComparedNight
from fairness.runtime.table import records
from fairness.stats.breaches import carried_over, follow_breaches, p_of_change
from fairness.stats.causes import Cause
from fairness.stats.intervals import LEVEL
from fairness.stats.notes import has_cause
from fairness.stats.verdicts import harms
from fairness.tables import BREACHES, DRIFT, KEY, SHARES, TREND

TREND_NIGHTS = 60


def compared(results: ExactResults, earlier: EarlierNights | None) -> ExactResults:
    """With the tables `drift`, `trend` and `breaches`, and a breach that must last made to wait.

    Without `earlier` nights to read, it goes by what those tables already say of them.
    """
    if earlier:
        results = earlier.archive.skipping_damage(partial(_beside, results, earlier))
    manifest, details = results.manifest, results.details
    breach_after = manifest.config["nights"].get("breach_after", 1)
    table, breaches = follow_breaches(
        results.measurements,
        details[BREACHES.name],
        manifest.date,
        breach_after,
        _has_eased(results),
    )

    def with_verdicts(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.drop(columns="verdict").merge(table[[*KEY, "verdict"]], on=KEY, how="left")

    drift, trend = with_verdicts(details[DRIFT.name]).drop(columns="status"), details[TREND.name]
    is_tonight = trend["date"] == manifest.date
    changed = {
        BREACHES.name: breaches,
        DRIFT.name: DRIFT.conform(drift.merge(breaches[[*KEY, "status"]], on=KEY, how="left")),
        TREND.name: TREND.conform(
            records(trend[~is_tonight]) + records(with_verdicts(trend[is_tonight]))
        ),
    }
    return replace(results, measurements=table, details=details | changed)


def _beside(results: ExactResults, earlier: EarlierNights) -> ExactResults:
    manifest, runs = results.manifest, earlier.runs()
    dates = [night for night in runs if night < manifest.date]
    last, recent = max(dates, default=None), dates[-TREND_NIGHTS:]
    pinned = manifest.config["nights"].get("compare_with")
    against = dt.date.fromisoformat(pinned) if pinned else last
    nights = {}
    for night in runs.keys() & {*recent, against}:
        with contextlib.suppress(FileNotFoundError):  # Being replaced by another run.
            nights[night] = _comparable_rows(results, earlier, runs[night])

    tested = results.measurements.dropna(subset="baseline")
    trend = [nights[night].merge(tested[KEY], on=KEY) for night in recent if night in nights]
    trend.append(tested.assign(date=manifest.date))
    details = {TREND.name: TREND.conform(row for t in trend for row in t.to_dict("records"))}
    if last in nights:
        breaches = earlier.table(runs[last], BREACHES).merge(nights[last][KEY], on=KEY)
        details[BREACHES.name] = carried_over(breaches)

    days = range((manifest.date - dates[0]).days if dates else 0)
    expected = [manifest.date - dt.timedelta(back + 1) for back in reversed(days[:TREND_NIGHTS])]
    comparison = ComparedNight(missed_nights=[night for night in expected if night not in runs])
    if against is None:
        comparison.reason = "there is no earlier night in this output folder"
    elif against not in nights:
        comparison.reason = f"the night of {against} is not in this output folder"
    elif nights[against].empty:
        comparison.reason = f"the settings have changed since {against}"
    else:
        exact = earlier.with_concealed_numbers(runs[against], nights[against])
        comparison.date = against
        comparison.untested = int((exact["concealed"] & exact["value"].isna()).sum())
        details[DRIFT.name] = _drift(results.measurements, nights[against], exact)
    warnings = manifest.warnings + earlier.archive.skipped(rerun=manifest.date)
    manifest = manifest.model_copy(update={"comparison": comparison, "warnings": warnings})
    return replace(results, manifest=manifest, details=results.details | details)


def _comparable_rows(results: ExactResults, earlier: EarlierNights, run_id: str) -> pd.DataFrame:
    rows = earlier.measurements(run_id)
    is_comparable = migration.has_same_definition(
        rows,
        rows["metric"].map(results.manifest.definition_of),
        partial(earlier.table, run_id, SHARES),
        lambda: results.audited.sources[SHARES.name].of_target_tables(),
    )
    return rows[is_comparable].reset_index(drop=True)


def _drift(measurements: pd.DataFrame, before: pd.DataFrame, exact: pd.DataFrame) -> pd.DataFrame:
    """`before` is a night as it was published, and `exact` the same with its concealed numbers."""
    measured = measurements[~has_cause(measurements, Cause.UNMEASURED)]
    tonight = before[KEY].merge(measured, how="left", on=KEY, indicator="found")
    drift = tonight.assign(
        previous=before["value"],
        previous_verdict=before["verdict"],
        change=tonight["value"] - before["value"],
        p_change=p_of_change(tonight, exact),
    )
    # A breach that is no longer measured has not been mended.
    return DRIFT.conform(drift[(tonight["found"] == "both") | (before["verdict"] == "breach")])


def _has_eased(results: ExactResults) -> pd.Series:
    """A pass; or no sign of a disparity, with a value that is within the limit or clearly fell."""
    table, manifest = results.measurements, results.manifest
    harm = harms(table, manifest.metrics)
    p_change = table[KEY].merge(results.details[DRIFT.name], on=KEY, how="left")["p_change"]
    looks_over = (harm["excess"] <= harm["allowed"]) | (p_change < LEVEL)
    has_eased = (table["verdict"] == "pass") | ((table["p_value"] >= LEVEL) & looks_over)
    lacking_rows = why_incomplete(table, manifest.incomplete, manifest.metrics).index
    return has_eased & ~table.index.isin(lacking_rows)
