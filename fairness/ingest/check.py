"""`placefair check`: how each input is understood, from a sample of it."""

from collections.abc import Iterator, Mapping
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import collect
from fairness.ingest.columns import ATTRIBUTE, EVENTS
from fairness.ingest.files import SourceFile
from fairness.ingest.joins import judge_places, judge_users, user_matches
from fairness.ingest.load import reading_errors, screened
from fairness.ingest.read import Part, Reading, read_input
from fairness.ingest.sources import files_of, sources_of, subject
from fairness.ingest.tally import judge, kept_part, row_counts, tally
from fairness.inputs.settings import Input

_EVENT_FILES = 40
_EVENT_ROWS = 50_000
_SIDE_ROWS = 300_000
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "a space"}
_FORMAT_NAMES = {"json": "JSON Lines", "parquet": "Parquet", "table": "a catalog table"}


def check_inputs(spark: SparkSession, config: Config) -> str:
    """Raises what a run would raise, as far as the samples show it."""
    sources = sources_of(config)
    if not sources:
        return "The config names no input."
    files, readings, rows, limits = {}, {}, {}, {}
    for name, spec in sources.items():
        files[name] = files_of(spark, name, spec) if spec.path else []
        chosen = _spread(files[name]) if name in EVENTS else files[name]
        # Part of the venues would make visits to the others look like mistakes.
        limits[name] = {"venues": config.capacity.max_cells}.get(
            name, _EVENT_ROWS if name in EVENTS else _SIDE_ROWS
        )
        with reading_errors(name, spec, config):
            readings[name] = read_input(spark, name, spec, config, chosen)
            # With one partition, Spark stops reading at the limit.
            first = readings[name].rows.coalesce(1).limit(limits[name])
            rows[name] = first.withColumn("rows", F.lit(1).cast("long")).localCheckpoint()
    rows = screened(rows, sources, config, lambda frame: frame.localCheckpoint())
    tallies = tally(rows, config)
    partial = {
        name
        for name, counted in tallies.items()
        if counted["rows"].sum() >= limits[name]
        or (name in EVENTS and len(files[name]) > _EVENT_FILES)
    }
    warnings = [
        warning
        for name, spec in sources.items()
        for warning in judge(name, spec, rows[name], tallies[name], config, name in partial)
    ]
    warnings += [*judge_users(tallies, sources, partial), *judge_places(tallies, sources, config)]
    extents = _extents(rows, config)
    sections = [
        [
            subject(name, spec),
            *_how_read(files[name], readings[name], spec),
            *_what_found(tallies[name], extents.loc[name], name in partial),
        ]
        for name, spec in sources.items()
    ]
    matches = [f"{match.rate:.0%}: {match}" for match in user_matches(tallies)]
    sections += [[title, *lines] for title, lines in (("matches", matches), ("warnings", warnings))]
    return "\n\n".join("\n  ".join(lines) for lines in sections if len(lines) > 1)


def _spread(files: list[SourceFile]) -> list[SourceFile]:
    if len(files) <= _EVENT_FILES:
        return files
    step = (len(files) - 1) / (_EVENT_FILES - 1)
    return [files[round(step * at)] for at in range(_EVENT_FILES)]


def _line(label: str, text: str) -> str:
    return f"{label:<9}{text}"


def _how_read(files: list[SourceFile], reading: Reading, spec: Input) -> Iterator[str]:
    if files:
        yield _line("files", f"{len(files):,}, {sum(file.size for file in files) / 1e6:,.1f} MB")
    for part in reading.parts[:5]:
        yield _line("layout", _layout(part, spec))
        pairs = (
            (ours.removeprefix(ATTRIBUTE), ".".join(part.shape.paths[at]) or f"column {at + 1}")
            for ours, at in part.shape.mapping
        )
        yield _line("columns", ", ".join(f"{ours} = {theirs}" for ours, theirs in pairs))
        if part.forms.time:
            yield _line("times", str(part.forms.time))
    if len(reading.parts) > 5:
        yield _line("layout", f"and {len(reading.parts) - 5} more")
    if "tags" in reading.settled:
        yield _line("tags", f"separated by {spec.tag_separator or reading.settled['tags']}")


def _layout(part: Part, spec: Input) -> str:
    shape = part.shape
    if shape.dialect is None:
        facts = [_FORMAT_NAMES[shape.format]]
    else:
        separator = _SEPARATOR_NAMES.get(shape.dialect.separator, shape.dialect.separator)
        has_header = any(path[0] for path in shape.paths[: len(shape.paths) - shape.partitions])
        facts = [f"{spec.encoding} text separated by {separator}"]
        facts.append("a header" if has_header else "no header")
    return ", ".join(facts + ["Hive-style partitions"] * bool(shape.partitions))


def _extents(rows: Mapping[str, DataFrame], config: Config) -> pd.DataFrame:
    def extent(name: str, frame: DataFrame) -> DataFrame:
        ends = [
            end(column).cast("string").alias(f"{end.__name__}_{column}")
            for column in ("day", "lat", "lon")
            for end in (F.min, F.max)
            if column in frame.columns
        ]
        usable = frame.where(F.col("reason").isNull())
        return usable.agg(F.count("*").alias("kept"), *ends).withColumn("input", F.lit(name))

    together = reduce(
        lambda a, b: a.unionByName(b, allowMissingColumns=True),
        (extent(*item) for item in rows.items()),
    )
    return collect(together, "extents", config.capacity).set_index("input")


def _what_found(counted: pd.DataFrame, extent: pd.Series, is_partial: bool) -> Iterator[str]:
    counts = row_counts(counted)
    facts = [f"{counts.read:,} {'sampled' if is_partial else 'read'}", f"{counts.kept:,} kept"]
    yield _line("rows", ", ".join(facts + [f"{n:,} {why}" for why, n in counts.set_aside.items()]))
    if users := kept_part(counted)["users"].sum():
        yield _line("users", f"{users:,}")
    if extent.get("min_day"):
        yield _line("days", f"{extent['min_day']} to {extent['max_day']}")
    if extent.get("min_lat"):
        south, north, west, east = map(float, extent[["min_lat", "max_lat", "min_lon", "max_lon"]])
        yield _line("area", f"lat {south:.4f} to {north:.4f}, lon {west:.4f} to {east:.4f}")
