"""Daily counts kept between nights, so that a night reads only new or changed files.

    private/state/<input>/<time>.json      a snapshot: which batch holds which files
    private/state/<input>/<batch>/         Parquet, with the source file on every row

Batches never change, and a snapshot is written after those that it lists. They follow arrival and
not the calendar, so years of sparse history are a few files. The input can rebuild all of it.
"""

import datetime as dt
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from pydantic import BaseModel, Field, ValidationError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fairness.ingest.files import SourceFile
from fairness.ingest.read import Reading
from fairness.store.folder import Folder
from fairness.store.leases import live_runs
from fairness.store.manifest import FORMAT_VERSION

_STATE = "private/state"
_MOST_BATCHES = 8
_OF_ONE_EVENT = ("time", "request", "score")

ReadFiles = Callable[[list[SourceFile], dict[str, str]], Reading]


class _Snapshot(BaseModel):
    format_version: int = FORMAT_VERSION
    settings: str
    date: dt.date
    forgotten_before: dt.date | None = None
    settled: dict[str, str] = Field(default_factory=dict)
    columns: str = ""
    batches: dict[str, list[SourceFile]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Need:
    """What tonight asks of an input's state."""

    settings: str
    """A fingerprint of all that decides how a file becomes rows."""
    date: dt.date
    first_day: dt.date | None
    forget_before: dt.date | None
    by_day: bool
    """False where a stage needs single events."""
    repeats: bool = True
    """False where a day's rows seldom agree, so that summing them is not worth a shuffle."""


@dataclass(frozen=True)
class Refreshed:
    rows: DataFrame
    files_read: int
    files_reused: int
    late_rows: int
    settings_changed: bool


class InputState:
    def __init__(self, spark: SparkSession, folder: Folder, name: str, run_id: str) -> None:
        self._spark, self._folder, self._run_id = spark, folder, run_id
        self._path = f"{_STATE}/{name}"

    def refresh(self, files: list[SourceFile], read: ReadFiles, need: Need) -> Refreshed:
        """The rows of exactly `files`, from the stored batches where those are still true."""
        _, stored = _latest(self._folder, self._path)
        old = stored if stored and _serves(stored, need) else None
        current = set(files)
        batches = {
            name: [file for file in held if file in current]
            for name, held in (old.batches if old else {}).items()
        }
        batches = {name: held for name, held in batches.items() if held}
        reused = {file for held in batches.values() for file in held}
        new = [file for file in files if file not in reused]

        snapshot = _Snapshot(settings=need.settings, date=need.date, batches=batches)
        if old and batches:
            snapshot.settled, snapshot.columns = old.settled, old.columns
            snapshot.forgotten_before = old.forgotten_before
        late_rows = 0
        if new:
            reading = read(new, snapshot.settled)
            # Repeated ids can be told only among single events.
            rows = _counted(reading.rows, need.by_day and not reading.has_ids, need.repeats)
            snapshot.settled, snapshot.columns = reading.settled, rows.schema.json()
            batch = self._write(rows, "new")
            snapshot.batches[batch] = new
            late_rows = self._late_rows(old, snapshot, batch, current) if old else 0
        self._compact(snapshot, old, need.forget_before)

        if old:
            snapshot.date = max(old.date, need.date)
        self._folder.write(
            f"{self._path}/{self._snapshot_name()}", snapshot.model_dump_json().encode()
        )
        changed = stored is not None and stored.settings != need.settings
        rows = self._rows(snapshot, list(snapshot.batches))
        return Refreshed(rows, len(new), len(reused), late_rows, changed)

    def _snapshot_name(self) -> str:
        return f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S%f}_{self._run_id}.json"

    def _write(self, rows: DataFrame, kind: str) -> str:
        name = f"{self._run_id}.{kind}"
        rows.write.parquet(self._folder.spark_uri(f"{self._path}/{name}"))
        return name

    def _rows(self, snapshot: _Snapshot, batches: list[str]) -> DataFrame:
        paths = [self._folder.spark_glob(f"{self._path}/{name}") for name in batches]
        schema = StructType.fromJson(json.loads(snapshot.columns))
        return self._spark.read.schema(schema).parquet(*paths)

    def _late_rows(
        self, old: _Snapshot, snapshot: _Snapshot, batch: str, current: set[SourceFile]
    ) -> int:
        """How many more rows there now are for days that an earlier night has audited."""
        parts = [self._rows(snapshot, [batch]).select("day", "rows")]
        again = {file.uri for file in snapshot.batches[batch]}
        for name, held in old.batches.items():
            if changed := [f.uri for f in held if f not in current and f.uri in again]:
                before = self._rows(old, [name]).where(F.col("source").isin(changed))
                parts.append(before.select("day", -F.col("rows")))
        audited = reduce(DataFrame.union, parts).where(F.col("day") <= old.date)
        [(total,)] = audited.agg(F.sum("rows")).take(1)
        return max(total or 0, 0)

    def _compact(
        self, snapshot: _Snapshot, old: _Snapshot | None, forget_before: dt.date | None
    ) -> None:
        """Rewrites as one the batches that are too many, or that hold rows which must go."""
        batches = snapshot.batches
        was = old.batches if old else {}
        gone = {name: set(was.get(name, ())) - set(held) for name, held in batches.items()}
        chosen = [name for name in batches if gone[name]]
        if len(batches) > _MOST_BATCHES:
            sizes = {name: sum(file.size for file in held) for name, held in batches.items()}
            largest = max(sizes, key=lambda name: sizes[name])
            # Years of history are rewritten only once the newer rows outweigh them.
            spared = not gone[largest] and 2 * sizes[largest] > sum(sizes.values())
            chosen = [name for name in batches if not (spared and name == largest)]
        if forget_before:
            chosen = list(batches)
        if not chosen:
            return
        parts = [
            self._rows(snapshot, [name]).where(~F.col("source").isin([f.uri for f in gone[name]]))
            for name in chosen
        ]
        rows = reduce(DataFrame.union, parts)
        if forget_before:
            rows = _without_users_before(rows, forget_before)
            snapshot.forgotten_before = max(forget_before, snapshot.forgotten_before or dt.date.min)
        merged = self._write(rows.hint("rebalance"), "merged")
        batches[merged] = [file for name in chosen for file in batches.pop(name)]


def tidy_state(folder: Folder, run_id: str) -> None:
    """Removes what the newest snapshots do not list, unless another run may be reading it."""
    for name in folder.names(_STATE):
        path = f"{_STATE}/{name}"
        found = folder.names(path)
        newest, snapshot = _latest(folder, path)
        if live_runs(folder) - {run_id}:
            return
        for entry in set(found) - {newest, *(snapshot.batches if snapshot else ())}:
            folder.delete(f"{path}/{entry}")


def _latest(folder: Folder, path: str) -> tuple[str | None, _Snapshot | None]:
    name = max((name for name in folder.names(path) if name.endswith(".json")), default=None)
    if name is None:
        return None, None
    try:
        snapshot = _Snapshot.model_validate_json(folder.read(f"{path}/{name}"))
    except ValidationError:  # Damaged, or of another format. The input rebuilds it.
        return None, None
    is_whole = all(folder.exists(f"{path}/{batch}") for batch in snapshot.batches)
    return (
        (name, snapshot) if is_whole and snapshot.format_version == FORMAT_VERSION else (None, None)
    )


def _serves(snapshot: _Snapshot, need: Need) -> bool:
    remembers = (snapshot.forgotten_before or dt.date.min) <= (need.first_day or dt.date.min)
    return snapshot.settings == need.settings and remembers


def _counted(rows: DataFrame, by_day: bool, repeats: bool) -> DataFrame:
    """Adds `rows`, the number of input rows that each stored one stands for."""
    of_events = [name for name in rows.columns if by_day and name in _OF_ONE_EVENT]
    blanks = {name: F.lit(None).cast(rows.schema[name].dataType) for name in of_events}
    if not (by_day and repeats):
        return rows.withColumns(blanks | {"rows": F.lit(1).cast("long")})
    summed = rows.groupBy([name for name in rows.columns if name not in ("count", *of_events)])
    return summed.agg(F.sum("count").alias("count"), F.count("*").alias("rows")).withColumns(blanks)


def _without_users_before(rows: DataFrame, day: dt.date) -> DataFrame:
    """Of older rows only the tally stays, so that a manifest still accounts for every row read."""
    is_old = F.coalesce(F.col("day") < day, F.lit(False))
    tally = rows.where(is_old).groupBy("source", "day", "reason").agg(F.sum("rows").alias("rows"))
    return rows.where(~is_old).unionByName(tally, allowMissingColumns=True)
