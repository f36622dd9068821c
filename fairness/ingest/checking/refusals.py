"""Whether an input is fit to audit, given how many of its rows were set aside and why."""

from collections.abc import Mapping

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.ingest.checking.counts import kept_part, row_counts
from fairness.ingest.checking.row_counts import FORGOTTEN
from fairness.ingest.inputs.kind import IN_DOUBT, InputSource
from fairness.ingest.reading.convert import FILE_COLUMNS, HOUR, ORIGIN
from fairness.ingest.reading.placeholders import PLACEHOLDER_USER
from fairness.ingest.reading.repeated_hours import LATER, POSITION, UNDECIDED
from fairness.runtime.engine.driver import collect
from fairness.runtime.errors import InputError
from fairness.runtime.redact import shown
from fairness.runtime.settings import Capacity

BOOKKEEPING = (*ORIGIN, FILE_COLUMNS, HOUR, "rows", "stray", LATER, POSITION, UNDECIDED)

# Sound rows that the audit has no use for. They do not count toward `max_set_aside`.
OUT_OF_SCOPE = {
    "after_date": "Check `date` and `time_format`.",
    "before_window": "No row is in the window: check `date` and `window_days`.",
    "outside_area": "Check `area`.",
    "outside_grid": "Check `centre` (latitude first) and `side_m` under recommenders.locations.",
    "in_no_area": "Its points lie in none of [inputs.areas]. Check that both are of one place.",
    "other_country": "Check `country`.",
    "no_home": "Map `area`, or `lat` and `lon`, under `columns`.",
    "second_header": "",
    "total_row": "",
    "zero_count": "Check the count column.",
    "empty_list": "",
    "padding": "Its venues are all marks such as -1, which stand for none.",
    PLACEHOLDER_USER: "",
    "duplicate_id": "",
    "duplicate_row": "",
    FORGOTTEN: "Its users have been forgotten.",
}
_SWAP = "map them the other way round under `columns`."
_ADVICE = {
    "bad_encoding": "Some text is not valid in the declared encoding: set `encoding`.",
    "bad_time": "Set `time_format`, or map `time` to another column.",
    "bad_count": "Counts are whole numbers, without a unit. If they are written like 1,250 or "
    '1.250, set decimal = "." or "," to say which mark is the decimal one.',
    "rounded_id": "Long ids were written as floats, which rounded them, so different ids may have "
    "become one. Export the column as text.",
    "stray_list": "These rows hold a list where the first rows of their file hold one value. Set "
    'list_separator = "," to read lists everywhere.',
    "bad_list": "A list is cut short or not closed. NumPy and pandas shorten long ones with `...`.",
    "uneven_lists": "The lists of one row must be equally long.",
    "empty_list": "These users were recommended nothing, which no measurement here shows.",
    "total_row": "They look like a report's totals or last lines.",
    PLACEHOLDER_USER: "Their user is a mark for nobody, such as the all-zero advertising id.",
    "bad_geometry": "Geometries must be points, as WKT, WKB or GeoJSON.",
    "bad_shape": "Geometries must be polygons, as WKT, WKB or GeoJSON.",
    "unread_column": "A column that is not read seems to change what these rows mean. "
    "`placefair check` lists the unused columns: map that one, or name it under `ignore`.",
    "malformed_row": "Check `separator`, and quote values that hold it.",
    "unclosed_quote": "A quote runs past the end of its line. Set multiline = true if values hold "
    "line breaks, or multiline = false to set such lines aside.",
    "coordinates_out_of_range": "They must be degrees; set `crs` if they are projected. If lat "
    f"and lon are swapped, {_SWAP}",
    "swapped_coordinates": "Latitude and longitude look swapped. Mend the files that have them so, "
    f"or if all do, {_SWAP}",
    "missing_coordinates": "These rows have only a venue: add [inputs.venues], or set "
    'recommenders.locations = { kind = "venue" }.',
    "missing_venue": "Locations are venues, so rows need one: map `venue` under `columns`.",
    "missing_rank": "`top_k` and position weights need a `rank` or a `score`: see `columns`.",
    "unknown_venue": "Their venue is not in `venues`. Ids are text: 007 is not 7.",
    "venue_without_place": "Their venue is in `venues`, but has no usable coordinates there.",
    "venue_set_aside": "Their venue is in `venues`, but was set aside there. Mend its row.",
}
_USUAL_ADVICE = "Check `columns`, or mend the rows."


NOT_REJECTS = ("before_window", FORGOTTEN)


class RefusedRowsError(InputError):
    """Its message gives the place and the cause. The rows themselves are personal data."""

    def __init__(self, message: str, source: InputSource, reason: str, rows: DataFrame) -> None:
        super().__init__(message)
        self.input, self.reason, self.rejects = source.name, reason, rejects_of(rows)

    def examples(self, capacity: Capacity) -> str:
        some = self.rejects.where(F.col("reason") == self.reason).limit(3)
        found = collect(some, "examples", capacity)
        return "\n".join(
            f"{_file_name(source)}: {raw[:200]!r}"
            for source, raw in zip(found["source"], found["raw"], strict=True)
        )


def rejects_of(rows: DataFrame) -> DataFrame:
    """A row that was screened out after reading has no text of its own, so it shows its values."""
    own = [name for name in rows.columns if name not in (*BOOKKEEPING, "ties", IN_DOUBT)]
    raw = F.coalesce("raw", F.to_json(F.struct(*own))).alias("raw")
    return rows.where(~F.col("reason").isin(*NOT_REJECTS)).select("source", "reason", raw, "rows")


def judge_rows(
    source: InputSource, rows: DataFrame, counted: pd.DataFrame, capacity: Capacity, is_sample: bool
) -> list[str]:
    """Raises if the input is unfit to audit; otherwise returns its warnings."""
    counts, spec, advice = row_counts(counted), source.spec, {**_ADVICE, **source.kind.advice}
    if counts.read == 0:
        raise InputError(f"{source}: it has no rows. Check `path`, or the job that writes it.")
    faults = {why: n for why, n in counts.set_aside.items() if why not in OUT_OF_SCOPE}
    # Years of sound rows before the window must not hide that tonight's are broken.
    judged = counts.read - counts.set_aside.get("before_window", 0)
    share = sum(faults.values()) / max(judged, 1)

    def refuse(reasons: Mapping[str, int], problem: str) -> InputError:
        ordered = sorted(reasons, key=lambda why: (-reasons[why], why))
        numbers = ", ".join(f"{why} {reasons[why]:,}" for why in ordered)
        remedy = (OUT_OF_SCOPE | advice).get(ordered[0], _USUAL_ADVICE)
        message = f"{source}: {problem} ({numbers}). {remedy}{_places(rows, ordered[0], capacity)}"
        if ordered[0] in NOT_REJECTS:
            return InputError(message)
        return RefusedRowsError(message, source, ordered[0], rows)

    # These two can stand for any number of rows, or for one group in particular.
    if "unclosed_quote" in faults and spec.multiline is None:
        raise refuse({"unclosed_quote": faults["unclosed_quote"]}, "rows cannot be told apart")
    if "bad_encoding" in faults and source.kind.names.are_all_needed:
        raise refuse({"bad_encoding": faults["bad_encoding"]}, "names cannot be read")
    if share > spec.max_set_aside:
        limit = f"max_set_aside = {spec.max_set_aside:g}"
        raise refuse(faults, f"{share:.1%} of {judged:,} rows cannot be used, more than {limit}")
    if faults.get("swapped_coordinates", 0) > counts.kept:
        raise refuse({"swapped_coordinates": faults["swapped_coordinates"]}, "few rows are kept")
    if counts.kept == 0 and not is_sample:
        raise refuse(counts.set_aside, f"none of its {counts.read:,} rows is kept")
    warnings = [
        f"{source.name}: {n:,} of {counts.read:,} rows set aside as {why}. {advice[why]}"
        for why, n in counts.set_aside.items()
        if why in advice
    ]
    if undecided := kept_part(counted)[UNDECIDED].sum():
        warnings.append(
            f"{source.name}: {undecided:,.0f} rows lie in an hour that the clocks showed twice, "
            "and their order does not say in which. They count in the first, where some may be "
            "dropped as duplicates. Export times in UTC, or with their offset."
        )
    return warnings


def _places(rows: DataFrame, reason: str, capacity: Capacity) -> str:
    by_file = rows.where(F.col("reason") == reason).groupBy("source").agg(F.sum("rows").alias("n"))
    found = collect(by_file.orderBy(F.desc("n"), "source").limit(3), "files", capacity)
    files = (f"{_file_name(source)} ({n:,})" for source, n in found.itertuples(index=False))
    return f" Most rows with {reason} are in {', '.join(files)}."


def _file_name(source: str) -> str:
    return shown(source).rpartition("/")[2]
