"""One query that counts the rows of all inputs, and the refusals that follow from the counts."""

from collections.abc import Mapping
from functools import reduce

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import collect
from fairness.errors import CapacityError, InputError
from fairness.ingest.files import shown
from fairness.ingest.sources import subject
from fairness.inputs.settings import Input
from fairness.store.manifest import RowCounts

# Sound rows that the audit has no use for. They do not count toward `max_set_aside`.
_OUT_OF_SCOPE = {
    "after_date": "Check `date` and `time_format`.",
    "before_window": "No row is in the window: check `date` and `window_days`.",
    "outside_area": "Check `area`.",
    "outside_grid": "Check `centre` (latitude first) and `side_m` under recommenders.locations.",
    "zero_count": "Check the count column.",
    "duplicate_id": "",
    "duplicate_row": "",
}
_SWAP = "map them the other way round under `columns`."
_ADVICE = {
    "bad_encoding": "Some text is not valid in the declared encoding: set `encoding`.",
    "bad_time": "Set `time_format`, or map `time` to another column.",
    "bad_score": "Scores of interests are probabilities, from 0 to 1.",
    "bad_count": "Counts are whole numbers; set `decimal` if they have thousands separators.",
    "malformed_row": "Check `separator`, and quote values that hold it.",
    "unclosed_quote": "A quote runs past the end of its line. Set multiline = true if values hold "
    "line breaks, or multiline = false to set such lines aside.",
    "coordinates_out_of_range": f"They must be degrees. If lat and lon are swapped, {_SWAP}",
    "swapped_coordinates": f"Latitude and longitude look swapped, as that would put these points "
    f"in the area: {_SWAP}",
    "missing_coordinates": "These rows have only a venue: add [inputs.venues], or set "
    'recommenders.locations = { kind = "venue" }.',
    "missing_venue": "Locations are venues, so rows need one: map `venue` under `columns`.",
    "missing_rank": "Position weighting needs a rank: map `rank` under `columns`.",
    "unknown_venue": "Their venue is not in `venues`. Ids are text: 007 is not 7.",
    "conflicting_groups": "A user has two groups for one attribute. Keep one, or give weights.",
    "weights_do_not_sum_to_1": "A user's weights for one attribute must sum to 1.",
    "conflicting_places": "Rows of one venue must agree on where it is.",
    "conflicting_scores": "A user needs one score for each topic.",
}
_USUAL_ADVICE = "Check `columns`, or mend the rows."


def tally(rows: Mapping[str, DataFrame], config: Config) -> dict[str, pd.DataFrame]:
    """For each input, by reason and by the inputs that a row's user is in (`seen_in`): rows,
    users of kept rows, rows at an unknown venue (`stray`), and sums of coordinates over `points`.
    """
    by_user = reduce(DataFrame.unionByName, (_by_user(*item) for item in rows.items()))
    inputs_of_user = F.collect_set("input").over(Window.partitionBy("user"))
    seen_in = F.array_join(F.sort_array(inputs_of_user), " ")
    sums = (F.sum(name).alias(name) for name in ("rows", "stray", "points", "lat", "lon"))
    counted = (
        by_user.withColumn("seen_in", seen_in)
        .groupBy("input", "reason", "seen_in")
        .agg(F.count("user").alias("users"), *sums)
    )
    found = collect(counted, "counts of rows", config.capacity)
    return {name: found[found["input"] == name] for name in rows}


def _by_user(name: str, rows: DataFrame) -> DataFrame:
    def optional(column: str, sql_type: str) -> Column:
        return (F.col(column) if column in rows.columns else F.lit(None)).cast(sql_type)

    user = F.when(F.col("reason").isNull(), optional("user", "string"))
    by_user = rows.groupBy(user.alias("user"), "reason").agg(
        F.sum("rows").alias("rows"),
        F.sum(F.col("rows") * optional("stray", "long")).alias("stray"),
        F.count(optional("lat", "double")).alias("points"),
        F.sum(optional("lat", "double")).alias("lat"),
        F.sum(optional("lon", "double")).alias("lon"),
    )
    return by_user.withColumn("input", F.lit(name))


def kept_part(counted: pd.DataFrame) -> pd.DataFrame:
    return counted[counted["reason"].isna()]


def row_counts(counted: pd.DataFrame) -> RowCounts:
    set_aside = {str(k): int(v) for k, v in counted.groupby("reason")["rows"].sum().items()}
    read = int(counted["rows"].sum())
    return RowCounts(read=read, kept=read - sum(set_aside.values()), set_aside=set_aside)


def rejects_of(rows: DataFrame) -> DataFrame:
    """A row that was screened out after reading has no text of its own, so it shows its values."""
    own = [
        name for name in rows.columns if name not in ("source", "reason", "raw", "rows", "stray")
    ]
    raw = F.coalesce("raw", F.to_json(F.struct(*own))).alias("raw")
    return rows.where(F.col("reason") != "before_window").select("source", "reason", raw, "rows")


def judge(
    name: str, spec: Input, rows: DataFrame, counted: pd.DataFrame, config: Config, is_sample: bool
) -> list[str]:
    """Raises if the input is unfit to audit; otherwise returns its warnings."""
    counts, where = row_counts(counted), subject(name, spec)
    if counts.read == 0:
        raise InputError(f"{where}: it has no rows. Check `path`, or the job that writes it.")
    if kept_part(counted)["users"].sum() > config.capacity.max_users:
        raise CapacityError(f"{where}: distinct users", "max_users", config.capacity.max_users)
    faults = {why: n for why, n in counts.set_aside.items() if why not in _OUT_OF_SCOPE}
    # Years of sound rows before the window must not hide that tonight's are broken.
    judged = counts.read - counts.set_aside.get("before_window", 0)
    share = sum(faults.values()) / max(judged, 1)

    def refuse(reasons: Mapping[str, int], problem: str) -> InputError:
        ordered = sorted(reasons, key=lambda why: (-reasons[why], why))
        listing = ", ".join(f"{why} {reasons[why]:,}" for why in ordered)
        advice = (_OUT_OF_SCOPE | _ADVICE).get(ordered[0], _USUAL_ADVICE)
        examples = _examples(rows, ordered[0], config)
        return InputError(f"{where}: {problem} ({listing}). {advice}{examples}")

    # These two can stand for any number of rows, or for one group in particular.
    if "unclosed_quote" in faults and spec.multiline is None:
        raise refuse({"unclosed_quote": faults["unclosed_quote"]}, "rows cannot be told apart")
    if "bad_encoding" in faults and "memberships" in rows.columns:
        raise refuse({"bad_encoding": faults["bad_encoding"]}, "names cannot be read")
    if share > spec.max_set_aside:
        limit = f"max_set_aside = {spec.max_set_aside:g}"
        raise refuse(faults, f"{share:.1%} of {judged:,} rows cannot be used, more than {limit}")
    if faults.get("swapped_coordinates", 0) > counts.kept:
        raise refuse({"swapped_coordinates": faults["swapped_coordinates"]}, "few rows are kept")
    if counts.kept == 0 and not is_sample:
        raise refuse(counts.set_aside, f"none of its {counts.read:,} rows is kept")
    return [
        f"{name}: {n:,} of {counts.read:,} rows set aside as {why}. {_ADVICE[why]}"
        for why, n in faults.items()
        if why in _ADVICE
    ]


def _examples(rows: DataFrame, reason: str, config: Config) -> str:
    some = rejects_of(rows).where(F.col("reason") == reason).limit(3)
    found = collect(some, "examples", config.capacity)
    lines = (
        f"\n  {shown(source).rpartition('/')[2]}: {raw[:200]!r}"
        for source, raw in zip(found["source"], found["raw"], strict=True)
    )
    return " Examples:" + "".join(lines) if len(found) else ""
