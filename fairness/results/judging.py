"""A run's verdicts, from its evidence and the limits in its manifest."""

from dataclasses import replace

import pandas as pd

from fairness.results.exact import ExactResults
from fairness.results.incomplete import why_incomplete
from fairness.stats.breaches import WAITING
from fairness.stats.causes import Cause, Note
from fairness.stats.intervals import TIE
from fairness.stats.notes import has_cause
from fairness.stats.subgroups.confirming import FROM_SEARCH, with_confirmed
from fairness.stats.verdicts import harms, idle_limits, judge, undecided
from fairness.tables import BREACHES, COARSER_CELLS, KEY, SUBGROUPS

NOT_AT_HAND = "the exact value is in the run's private folder, which is not at hand"


def judged(results: ExactResults) -> ExactResults:
    """The same steps judge a new run, and a stored one under other limits."""
    manifest, limits = results.manifest, results.manifest.config["limits"]
    coarser = results.details[COARSER_CELLS.name]
    given = results.measurements[results.measurements["group_source"] != FROM_SEARCH]
    table = judge(given.reset_index(drop=True), limits, manifest.metrics, coarser)
    table = with_confirmed(table, results.details[SUBGROUPS.name], limits, manifest.metrics)
    warnings = list(idle_limits(table, limits))
    if (lacks_numbers := has_cause(table, Cause.CONCEALED) & table["value"].isna()).any():
        table = _as_stored_verdicts_imply(table, lacks_numbers, results)
        warnings.insert(
            0,
            f"{lacks_numbers.sum():,} values are concealed, and the run's private folder is not "
            "at hand. Their verdicts stand where the stored ones imply them, and are otherwise "
            "inconclusive. Judge the run beside its private folder to decide them.",
        )
    why = why_incomplete(table, manifest.incomplete, manifest.metrics)
    reversing = [each for each in manifest.incomplete if each.could_reverse]
    passes = why[table.loc[why.index, "verdict"] == "pass"]
    others = table[table["verdict"].isin(["breach", "inconclusive"])]
    withheld = {**passes.to_dict(), **why_incomplete(others, reversing, manifest.metrics).to_dict()}
    table = undecided(table, {row: Note(Cause.INCOMPLETE, text) for row, text in withheld.items()})
    return replace(results, manifest=manifest.with_limit_warnings(warnings), measurements=table)


def _as_stored_verdicts_imply(
    table: pd.DataFrame, lacks_numbers: pd.Series, stored: ExactResults
) -> pd.DataFrame:
    """A breach holds for any stricter limit, and a pass for any looser one."""
    metrics, statuses = stored.manifest.metrics, stored.details[BREACHES.name][[*KEY, "status"]]
    then = table[KEY].merge(stored.measurements, how="left").merge(statuses, how="left")
    eased_by = harms(table, metrics)["allowed"] - harms(then, metrics)["allowed"]
    was_past = (then["verdict"] == "breach") | (then["status"] == WAITING)
    table = table.copy()
    table.loc[lacks_numbers & was_past & (eased_by < TIE), "verdict"] = "breach"
    table.loc[lacks_numbers & (then["verdict"] == "pass") & (eased_by > -TIE), "verdict"] = "pass"
    unknown = table.index[lacks_numbers & (table["verdict"] == "inconclusive")]
    return undecided(table, dict.fromkeys(unknown, NOT_AT_HAND))
