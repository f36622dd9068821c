"""Every input of a config, read, screened and counted."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import Keep
from fairness.errors import CapacityError, InputError
from fairness.ingest import screen
from fairness.ingest.columns import EVENTS, kind_of
from fairness.ingest.files import cause_of, shown
from fairness.ingest.joins import judge_places, judge_users
from fairness.ingest.read import read_frame, read_input
from fairness.ingest.sources import files_of, sources_of, subject
from fairness.ingest.survey import ranks_from_one, respell, survey
from fairness.ingest.tally import judge, rejects_of, row_counts, tally
from fairness.inputs.settings import Input
from fairness.store.manifest import RowCounts

Fetch = Callable[[str, Input], DataFrame]
"""Gives an event input's rows from elsewhere, with `rows`: how many each one stands for."""

_BOOKKEEPING = ("source", "reason", "raw", "rows", "stray")
_BROADCAST_VENUES = 2_000_000


@dataclass(frozen=True)
class CheckedInputs:
    tables: dict[str, DataFrame]  # Check-ins and photos include their rows outside the grid.
    counts: dict[str, RowCounts]
    rejects: dict[str, DataFrame]  # source, reason, raw, rows
    warnings: list[str]  # Free of ids and rows, so they can be shared.
    venue_classes: DataFrame | None  # venue, class, weight; a venue's weights sum to 1
    memberships: DataFrame | None  # user, attribute, group, weight
    reference: DataFrame | None  # As memberships.
    targets: dict[str, DataFrame]  # outcome, weight, group; by criterion
    births: DataFrame | None  # name, sex, births


def load_inputs(
    spark: SparkSession,
    config: Config,
    keep: Keep,
    fetch: Fetch | None = None,
    frames: Mapping[str, DataFrame] | None = None,
) -> CheckedInputs:
    """`frames` are inputs that the caller already has, by name."""
    frames = frames or {}
    sources = sources_of(config, frames)
    rows, files_read = {}, {}
    for name, spec in sources.items():
        with reading_errors(name, spec, config):
            if name in frames:
                reading = read_frame(frames[name], name, spec, config)
            elif fetch and name in EVENTS and spec.path:
                rows[name] = fetch(name, spec)
                continue
            else:
                files = files_of(spark, name, spec) if spec.path else []
                reading = read_input(spark, name, spec, config, files)
                files_read[name] = len(files)
            rows[name] = keep(reading.rows.withColumn("rows", F.lit(1).cast("long")))
    rows = screened(rows, sources, config, keep)
    tallies = tally(rows, config)
    warnings = [
        warning
        for name, spec in sources.items()
        for warning in judge(name, spec, rows[name], tallies[name], config, is_sample=False)
    ]
    warnings += [*judge_users(tallies, sources), *judge_places(tallies, sources, config)]
    counts = {
        name: row_counts(counted).model_copy(update={"files_read": files_read.get(name, 0)})
        for name, counted in tallies.items()
    }
    return _assembled(rows, counts, warnings)


@contextmanager
def reading_errors(name: str, spec: Input, config: Config) -> Iterator[None]:
    """Turns Spark's failure to read a file into a message. Any other failure is a crash."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        text = str(error)
        if "exceeds the maximum number of characters" in text:
            what = f"{subject(name, spec)}: characters on a line, or after an unclosed quote"
            raise CapacityError(what, "max_line_length", config.capacity.max_line_length) from None
        blamed = "FAILED_READ_FILE|CANNOT_READ_FILE|PARQUET_TYPE|UnsupportedCharset|lineSep option"
        if not re.search(blamed, text) or "OutOfMemoryError" in text:
            raise
        file = re.search(r"reading file (\S+?)\.?\s", text)
        where = f"{name}: {shown(file[1])}" if file else subject(name, spec)
        raise InputError(f"{where}: cannot be read: {cause_of(error)}. Replace the file.") from None


def screened(
    read: Mapping[str, DataFrame], sources: Mapping[str, Input], config: Config, keep: Keep
) -> dict[str, DataFrame]:
    """The same rows, with merged names, coordinates from venues, and every remaining reason."""
    dated = {
        n: screen.by_date(n, rows, config) if n in EVENTS else rows for n, rows in read.items()
    }
    found = survey(dated, config.capacity)
    done: dict[str, DataFrame] = {}
    for name, spec in sources.items():
        rows = ranks_from_one(dated[name], found[name])
        rows = respell(name, rows, found[name], spec, config.capacity)
        if name != "venues" and "venues" in done and found[name]["venues"].sum():
            rows = screen.at_venues(rows, _for_joining(done["venues"], found["venues"]))
        if "lat" in rows.columns:
            rows = screen.by_place(name, rows, config)
        if found[name]["ids"].sum():
            rows = keep(screen.without_repeated_ids(rows))
        consistent = screen.consistent(kind_of(name), rows)
        done[name] = rows if consistent is rows else keep(consistent)
    return done


def _for_joining(venue_rows: DataFrame, found: pd.DataFrame) -> DataFrame:
    venues = _one_row_a_venue(_kept(venue_rows))
    return F.broadcast(venues) if found["rows"].sum() <= _BROADCAST_VENUES else venues


def _kept(rows: DataFrame, *also: str) -> DataFrame:
    return rows.where(F.col("reason").isNull() | F.col("reason").isin(*also)).drop(*_BOOKKEEPING)


def _one_row_a_venue(venues: DataFrame) -> DataFrame:
    return venues.groupBy("venue").agg(*(F.min(c).alias(c) for c in ("lat", "lon", "name")))


def _as_shares(rows: DataFrame, key: list[str], name: str) -> DataFrame:
    summed = (
        rows.where(F.col("weight") > 0).groupBy(*key, name).agg(F.sum("weight").alias("weight"))
    )
    return summed.withColumn(
        "weight", F.col("weight") / F.sum("weight").over(Window.partitionBy(*key))
    )


def _memberships(groups: DataFrame) -> DataFrame:
    members = groups.select("user", F.inline("memberships")).distinct()
    return _as_shares(members, ["user", "attribute"], "group")


def _assembled(
    rows: Mapping[str, DataFrame], counts: dict[str, RowCounts], warnings: list[str]
) -> CheckedInputs:
    tables = {
        name: _kept(frame, "outside_grid") if name in ("checkins", "photos") else _kept(frame)
        for name, frame in rows.items()
    }
    classes = None
    if "venues" in tables:
        classes = _as_shares(tables["venues"].dropna(subset="class"), ["venue"], "class")
        tables["venues"] = _one_row_a_venue(tables["venues"])
    targets = {
        name.partition(".")[2]: tables.pop(name) for name in rows if kind_of(name) == "target"
    }
    reference, births = tables.pop("reference", None), tables.pop("births", None)
    return CheckedInputs(
        tables=tables,
        counts=counts,
        rejects={
            name: rejects_of(rows[name])
            for name, counted in counts.items()
            if counted.set_aside.keys() - {"before_window"}
        },
        warnings=warnings,
        venue_classes=classes,
        memberships=_memberships(tables["groups"]) if "groups" in tables else None,
        reference=None if reference is None else _memberships(reference),
        targets=targets,
        births=None if births is None else births.withColumnRenamed("count", "births"),
    )
