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

from fairness.engine.driver import collect_sum
from fairness.inputs.kind import InputKind
from fairness.inputs.rows import one_each
from fairness.reading.reader import TypedRows
from fairness.storage import Folder, SourceFile, literal_glob

_STATE = "private/state"
_FORMAT = 1
_MOST_BATCHES = 8

ReadFiles = Callable[[list[SourceFile], dict[str, str]], TypedRows]


class _Snapshot(BaseModel):
    format_version: int = _FORMAT
    settings: str
    date: dt.date
    forgotten_before: dt.date | None = None
    settled: dict[str, str] = Field(default_factory=dict)
    columns: str = ""
    batches: dict[str, list[SourceFile]] = Field(default_factory=dict)


@dataclass(frozen=True)
class StateRequest:
    """What tonight asks of an input's state."""

    settings: str
    """A fingerprint of all that decides how a file becomes rows."""
    date: dt.date
    first_day: dt.date | None
    forget_before: dt.date | None
    by_day: bool
    """False where single events are stored."""


@dataclass(frozen=True)
class InputRows:
    rows: DataFrame
    files_read: int
    files_reused: int = 0
    late_rows: int = 0
    settings_changed: bool = False


class InputState:
    def __init__(self, spark: SparkSession, folder: Folder, kind: InputKind, run_id: str) -> None:
        self._spark, self._folder, self._run_id = spark, folder, run_id
        self._kind, self._path = kind, f"{_STATE}/{kind.name}"

    def refresh(self, files: list[SourceFile], read: ReadFiles, request: StateRequest) -> InputRows:
        """The rows of exactly `files`, from the stored batches where those are still true."""
        _, stored = _latest(self._folder, self._path)
        old = stored if stored and _serves(stored, request) else None
        current = set(files)
        batches = {
            name: [file for file in held if file in current]
            for name, held in (old.batches if old else {}).items()
        }
        batches = {name: held for name, held in batches.items() if held}
        reused = {file for held in batches.values() for file in held}
        new = [file for file in files if file not in reused]

        snapshot = _Snapshot(settings=request.settings, date=request.date, batches=batches)
        if old and batches:
            snapshot.settled, snapshot.columns = old.settled, old.columns
            snapshot.forgotten_before = old.forgotten_before
        late_rows = 0
        if new:
            typed = read(new, snapshot.settled)
            # Repeated ids can be told only among single events.
            rows = _counted(typed.rows, self._kind, request.by_day and not typed.has_ids)
            snapshot.settled, snapshot.columns = typed.settled, rows.schema.json()
            batch = self._write(rows, "new")
            snapshot.batches[batch] = new
            late_rows = self._late_rows(old, snapshot, batch, current) if old else 0
        self._compact(snapshot, old, request.forget_before)

        if old:
            snapshot.date = max(old.date, request.date)
        name = f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S%f}_{self._run_id}.json"
        self._folder.write(f"{self._path}/{name}", snapshot.model_dump_json().encode())
        changed = stored is not None and stored.settings != request.settings
        rows = self._rows(snapshot, list(snapshot.batches))
        return InputRows(rows, len(new), len(reused), late_rows, changed)

    def _write(self, rows: DataFrame, suffix: str) -> str:
        name = f"{self._run_id}.{suffix}"
        rows.write.parquet(self._folder.spark_uri(f"{self._path}/{name}"))
        return name

    def _rows(self, snapshot: _Snapshot, batches: list[str]) -> DataFrame:
        paths = [literal_glob(self._folder.spark_uri(f"{self._path}/{name}")) for name in batches]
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
        return max(collect_sum(audited, "rows"), 0)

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


def tidy_state(folder: Folder, other_runs: Callable[[], set[str]]) -> None:
    """Removes what the newest snapshots do not list, unless another run may be reading it."""
    for name in folder.names(_STATE):
        path = f"{_STATE}/{name}"
        found = folder.names(path)
        newest, snapshot = _latest(folder, path)
        if other_runs():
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
    return (name, snapshot) if is_whole and snapshot.format_version == _FORMAT else (None, None)


def _serves(snapshot: _Snapshot, request: StateRequest) -> bool:
    remembers = (snapshot.forgotten_before or dt.date.min) <= (request.first_day or dt.date.min)
    return snapshot.settings == request.settings and remembers


def _counted(rows: DataFrame, kind: InputKind, by_day: bool) -> DataFrame:
    """Adds `rows`, the number of input rows that each stored one stands for."""
    of_events = [column.name for column in kind.columns if by_day and column.per_event]
    blanks = {name: F.lit(None).cast(rows.schema[name].dataType) for name in of_events}
    if not (by_day and kind.stored_as == "daily sums"):
        return one_each(rows.withColumns(blanks))
    summed = rows.groupBy([name for name in rows.columns if name not in ("count", *of_events)])
    count = [F.sum("count").alias("count")] if "count" in rows.columns else []
    return summed.agg(*count, F.count("*").alias("rows")).withColumns(blanks)


def _without_users_before(rows: DataFrame, day: dt.date) -> DataFrame:
    """Of older rows only the tally stays, so that a manifest still accounts for every row read."""
    is_old = F.coalesce(F.col("day") < day, F.lit(False))
    tally = rows.where(is_old).groupBy("source", "day", "reason").agg(F.sum("rows").alias("rows"))
    return rows.where(~is_old).unionByName(tally, allowMissingColumns=True)
