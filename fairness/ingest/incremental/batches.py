"""An input's rows, from the stored batches and from the files that those lack."""

import datetime as dt
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fairness.ingest.checking.odd_files import FileProfiles, swapped_files
from fairness.ingest.incremental.integrity import DamagedStateError, checksums_of, verified_snapshot
from fairness.ingest.incremental.roll_ups import RollUpRule, rolled_up
from fairness.ingest.incremental.snapshots import STATE, RollUp, Snapshot, write_snapshot
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.rows import with_row_count
from fairness.ingest.reading.convert import HOUR
from fairness.ingest.reading.reader import TypedRows
from fairness.runtime.engine.driver import collect_sum, has_rows
from fairness.runtime.engine.frames import stacked
from fairness.runtime.progress import progress
from fairness.runtime.storage import Folder, SourceFile

_MOST_BATCHES = 8
_ROLL_UP_FROM_BYTES = 2**25  # Less is counted again sooner than it is summed.
_ALWAYS_SUMMED_BYTES = 2**22
_ROWS_FOR_A_SUM = 3  # On average. With fewer, summing costs more than it saves.
_MOST_LEFT_OUT = 0.1  # Of the input's bytes, before they join the roll-up.

ReadFiles = Callable[[list[SourceFile], dict[str, str]], TypedRows]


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
    without_users: str = ""
    """A fingerprint of the forgotten users, whose rows `read` leaves out."""
    roll_up: RollUpRule | None = None


@dataclass(frozen=True)
class InputRows:
    rows: DataFrame
    files_read: int
    files_reused: int = 0
    late_rows: int = 0
    warnings: list[str] = field(default_factory=list)
    profiles: FileProfiles = field(default_factory=dict)


class InputState:
    def __init__(
        self,
        spark: SparkSession,
        folder: Folder,
        kind: InputKind,
        run_id: str,
        last_night: Callable[[], dt.date | None] = lambda: dt.date.max,
    ) -> None:
        self._spark, self._folder, self._run_id = spark, folder, run_id
        self._kind, self._path = kind, f"{STATE}/{kind.name}"
        self._last_night = last_night

    def refresh(self, files: list[SourceFile], read: ReadFiles, request: StateRequest) -> InputRows:
        """The rows of exactly `files`, from the stored batches where those are still true."""
        stored, warnings = None, []
        try:
            stored = verified_snapshot(self._folder, self._path)
        except DamagedStateError as error:
            warnings.append(
                f"its stored state was damaged ({error}), so it was rebuilt from the input. Check "
                "the output's disk, and what else writes there."
            )
            # Said at once too, since a night that is then refused has no manifest to say it in.
            progress.warning("Rebuilding the state of %s: %s.", self._kind.name, error)
        if stored and stored.settings != request.settings:
            warnings.append(
                "its settings have changed, or placefair has, so it was all read again."
            )
        old = stored if stored and _serves(stored, request) else None
        current = set(files)
        batches = {
            name: [file for file in held if file in current]
            for name, held in (old.batches if old else {}).items()
        }
        batches = {name: held for name, held in batches.items() if held}
        reused = {file for held in batches.values() for file in held}
        new = [file for file in files if file not in reused]

        snapshot = Snapshot(settings=request.settings, date=request.date, batches=batches)
        if old and batches:
            snapshot.settled, snapshot.columns = old.settled, old.columns
            snapshot.forgotten_before = old.forgotten_before
            snapshot.sums_pay = old.sums_pay
            uris = {file.uri for file in reused}
            snapshot.profiles = {u: seen for u, seen in old.profiles.items() if u in uris}
        late_rows, rule = 0, request.roll_up
        reusable = _reusable_roll_up(old, snapshot, rule)
        if new:
            typed = read(new, snapshot.settled)
            snapshot.settled = typed.settled
            snapshot.profiles |= typed.profiles
            # Repeated ids can be told only among single events.
            batch = self._store(typed.rows, new, snapshot, request.by_day and not typed.has_ids)
            snapshot.batches[batch] = new
            late_rows = self._late_rows(old, snapshot, batch, current) if old else 0
            # Digests and the search for repeated ids both take a day to be whole.
            if reusable and rule and (rule.digest or typed.has_ids):
                late = self._rows(snapshot, [batch]).where(F.col("day") < reusable.before)
                reusable = None if has_rows(late.where("reason is null")) else reusable
        unsummed = _left_out(snapshot, reusable)
        self._compact(snapshot, old, request.forget_before)
        is_large = sum(file.size for file in files) >= _ROLL_UP_FROM_BYTES
        # Summed rows no longer say which file they are from.
        if rule and is_large and not swapped_files(snapshot.profiles):
            self._roll_up(snapshot, rule, reusable, unsummed)

        if old:
            snapshot.date = max(old.date, request.date)
        known = old.checksums if old else {}
        snapshot.without_users = request.without_users
        snapshot.checksums = {
            name: known.get(name) or checksums_of(self._folder, f"{self._path}/{name}")
            for name in snapshot.folders
        }
        write_snapshot(self._folder, self._path, snapshot, self._run_id)
        if late_rows:
            warnings.append(
                f"{late_rows:,} rows arrived late, for days that an earlier night audited. They "
                "count tonight; run those dates again to correct their history."
            )
        rows = self._rows(snapshot, _left_out(snapshot, snapshot.roll_up), snapshot.roll_up)
        return InputRows(rows, len(new), len(reused), late_rows, warnings, snapshot.profiles)

    def _store(
        self, typed: DataFrame, files: list[SourceFile], snapshot: Snapshot, by_day: bool
    ) -> str:
        """As a batch in which `rows` is the number of input rows that each stands for."""
        of_events = [column.name for column in self._kind.columns if by_day and column.per_event]
        blanks = {name: F.lit(None).cast(typed.schema[name].dataType) for name in of_events}
        rows = with_row_count(typed.withColumns(blanks) if blanks else typed)
        snapshot.columns = rows.schema.json()
        if not (by_day and self._kind.days.stored_as == "daily sums" and snapshot.sums_pay):
            return self._write(rows, "new")
        keys = [name for name in rows.columns if name not in ("count", "rows", HOUR, *blanks)]
        if snapshot.batches or sum(file.size for file in files) <= _ALWAYS_SUMMED_BYTES:
            return self._write(_summed(rows, keys, blanks), "new")
        # Decided once, since a sum has only its last hour, and days are compared by their hours.
        single = self._write(rows, "new")
        rows = self._rows(snapshot, [single])
        spare = F.count("*") - _ROWS_FOR_A_SUM * F.approx_count_distinct(F.xxhash64(*keys))
        snapshot.sums_pay = collect_sum(rows.agg(spare.alias("spare")), "spare") >= 0
        if not snapshot.sums_pay:
            return single
        batch = self._write(_summed(rows, keys, blanks), "daily")
        self._folder.delete(f"{self._path}/{single}")
        return batch

    def _write(self, rows: DataFrame, suffix: str) -> str:
        name = f"{self._run_id}.{suffix}"
        self._folder.write_frame(f"{self._path}/{name}", rows)
        return name

    def _rows(
        self, snapshot: Snapshot, batches: list[str], roll_up: RollUp | None = None
    ) -> DataFrame:
        """A roll-up may have more columns than the batches, where those are then null."""
        names = [roll_up.name, *batches] if roll_up else batches
        schema = StructType.fromJson(json.loads((roll_up and roll_up.columns) or snapshot.columns))
        return self._folder.read_frame(self._spark, [f"{self._path}/{n}" for n in names], schema)

    def _roll_up(
        self, snapshot: Snapshot, rule: RollUpRule, last: RollUp | None, parts: list[str]
    ) -> None:
        """Keeps the `last` one, or sums it and the newer batches, which are the `parts`."""
        sizes = {name: sum(file.size for file in held) for name, held in snapshot.batches.items()}
        if last and sizes.keys() >= set(last.batches):
            left_out = sum(size for name, size in sizes.items() if name not in last.batches)
            if left_out <= _MOST_LEFT_OUT * sum(sizes.values()):
                snapshot.roll_up = last
                return
        rows = rolled_up(self._rows(snapshot, parts if last else list(sizes), last), rule)
        snapshot.roll_up = RollUp(
            name=self._write(rows, "summed"),
            settings=rule.settings,
            before=rule.before,
            batches=list(sizes),
            columns=rows.schema.json(),
        )

    def _late_rows(
        self, old: Snapshot, snapshot: Snapshot, batch: str, current: set[SourceFile]
    ) -> int:
        """How many more rows there now are for days that an earlier night has audited."""
        # The snapshot's own date may be that of a night that failed after it had read its input.
        if (last_night := self._last_night()) is None:
            return 0
        parts = [self._rows(snapshot, [batch]).select("day", "rows")]
        again = {file.uri for file in snapshot.batches[batch]}
        for name, held in old.batches.items():
            if changed := [f.uri for f in held if f not in current and f.uri in again]:
                before = self._rows(old, [name]).where(F.col("source").isin(changed))
                parts.append(before.select("day", (-F.col("rows")).alias("rows")))
        audited = stacked(parts).where(F.col("day") <= min(old.date, last_night))
        return max(collect_sum(audited, "rows"), 0)

    def _compact(
        self, snapshot: Snapshot, old: Snapshot | None, forget_before: dt.date | None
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
        rows = stacked(parts)
        if forget_before:
            rows = _without_users_before(rows, forget_before)
            snapshot.forgotten_before = max(forget_before, snapshot.forgotten_before or dt.date.min)
        merged = self._write(rows.hint("rebalance"), "merged")
        batches[merged] = [file for name in chosen for file in batches.pop(name)]


def _serves(snapshot: Snapshot, request: StateRequest) -> bool:
    remembers = (snapshot.forgotten_before or dt.date.min) <= (request.first_day or dt.date.min)
    has_forgotten = snapshot.without_users == request.without_users
    return snapshot.settings == request.settings and remembers and has_forgotten


def _reusable_roll_up(
    old: Snapshot | None, snapshot: Snapshot, rule: RollUpRule | None
) -> RollUp | None:
    """The last night's, if it has the days that tonight needs, and no stored file has gone."""
    if not (old and (last := old.roll_up) and rule):
        return None
    is_whole = all(snapshot.batches.get(name) == held for name, held in old.batches.items())
    return (
        last if is_whole and last.settings == rule.settings and last.before <= rule.before else None
    )


def _left_out(snapshot: Snapshot, roll_up: RollUp | None) -> list[str]:
    return [name for name in snapshot.batches if not (roll_up and name in roll_up.batches)]


def _summed(rows: DataFrame, keys: list[str], blanks: dict[str, Column]) -> DataFrame:
    merged = {"count": F.sum("count"), "rows": F.sum("rows"), HOUR: F.max(HOUR)}
    values = (value.alias(name) for name, value in merged.items() if name in rows.columns)
    nothing = (blank.alias(name) for name, blank in blanks.items())
    return rows.groupBy(keys).agg(*values).select("*", *nothing)


def _without_users_before(rows: DataFrame, day: dt.date) -> DataFrame:
    """Of older rows only the tally stays, so that a manifest still accounts for every row read."""
    is_old = F.coalesce(F.col("day") < day, F.lit(False))
    key = [name for name in ("source", "day", HOUR, "reason") if name in rows.columns]
    tally = rows.where(is_old).groupBy(key).agg(F.sum("rows").alias("rows"))
    return stacked([rows.where(~is_old), tally])
