"""Which measurements rest on what a night lacks, going by what each metric declares."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fairness.features.groups.members import CROSS
from fairness.ingest.completeness.records import Shortfall
from fairness.ingest.inputs import BY_NAME
from fairness.ingest.inputs.kind import ANY_HISTORY
from fairness.runtime.table import Row, records
from fairness.stats.metric import Metric

_WOULD_DECIDE = {
    "days": "the missing rows",
    "rows": "the missing rows",
    "columns": "files with that column",
    "labels": "the missing labels",
}


def why_incomplete(
    measurements: pd.DataFrame, shortfalls: Sequence[Shortfall], metrics: Mapping[str, Metric]
) -> pd.Series:
    """For the affected rows alone: the first cause, and what would decide them."""
    why, rows = {}, measurements if shortfalls else measurements[:0]
    for index, row in zip(rows.index, records(rows), strict=True):
        sources = _sources(row, metrics[row["metric"]])
        if cause := next((each for each in shortfalls if _reaches(each, row, sources)), None):
            why[index] = (
                f"the night is incomplete ({cause.cause}); "
                f"{_WOULD_DECIDE[cause.check]} would decide it"
            )
    return pd.Series(why, pd.Index(why, dtype=int), object)


def _sources(row: Row, metric: Metric) -> set[str]:
    sources = {*metric.inputs, *metric.also_reads}
    if row["steps"] is not None:  # A replay is made from history, and stands in for the log.
        logs = {name for name, kind in BY_NAME.items() if kind.is_windowed}
        sources = sources - logs | {ANY_HISTORY}
    if row["attribute"] is not None:
        sources.add(f"{row['group_source']} groups")
        if CROSS in row["attribute"]:  # It counts as inferred if just one part is.
            sources.add("declared groups")
        if row["group_source"] == "platform":
            return {"breakdowns"}
    return sources


def _reaches(shortfall: Shortfall, row: Row, sources: set[str]) -> bool:
    if shortfall.attribute is not None:
        attribute = row["attribute"] or ""
        return shortfall.attribute in (attribute, *attribute.split(CROSS))
    if sources.isdisjoint(shortfall.feeds):
        return False
    if not shortfall.systems:
        return True
    system = row.get(str(BY_NAME[str(shortfall.input)].names.column))
    return system is None or system in shortfall.systems
