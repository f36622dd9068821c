"""All the runs in an output folder: which one stands for each date, and what can go.

    runs/<run id>/            shareable; finished once it has a manifest
    history/<date>.parquet    each date's measurements; derived from the runs
    private/runs/<run id>/    what names users
    private/work/<run id>/    scratch, while a run lasts

A run only ever adds files under its own id. Replacing a date is finishing a newer run, and
everything after that is tidying, which the next run completes if this one is killed.
"""

import contextlib
import datetime as dt
import secrets
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from fairness.progress import progress
from fairness.storage import Folder, open_folder
from fairness.store.leases import holds_lease, lease, live_runs
from fairness.store.results import Results
from fairness.store.runs import MANIFEST, read_manifest, read_measurements, write_run
from fairness.tables import HISTORY


def new_run_id(date: dt.date) -> str:
    return f"{date}_{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S}Z-{secrets.token_hex(3)}"


def _date_of(run_id: str) -> dt.date | None:
    """None for a name that is not ours, which is never removed."""
    date, _, started = run_id.partition("_")
    with contextlib.suppress(ValueError):
        dt.datetime.strptime(started[:-6], "%Y%m%dT%H%M%SZ-")
        return dt.date.fromisoformat(date)
    return None


def private_beside(run_location: str) -> str:
    """The private folder of the run that is stored at a full path or URI."""
    output, _, run_id = run_location.rpartition("/runs/")
    above, _, audit = output.rpartition("/")
    if audit in ("recommenders", "ads") and not open_folder(output).exists("private"):
        return f"{above}/private/{audit}/runs/{run_id}"
    return f"{output or run_location}/private/runs/{run_id}"


@contextlib.contextmanager
def tidying() -> Iterator[None]:
    """A failure to tidy must hide neither a stored result nor the error that ended a run."""
    try:
        yield
    except OSError as error:
        progress.warning(
            "Warning: the next run will finish updating history and tidying up: %s", error
        )


class Archive:
    """`audit` is the subfolder of a job that runs one audit, which replaces only its own."""

    def __init__(self, folder: Folder, audit: str | None = None) -> None:
        self.folder = folder
        prefix = f"{audit}/" if audit else ""
        self._runs, self._history = f"{prefix}runs", f"{prefix}history"
        self._private = f"private/{prefix}runs"

    def run_path(self, run_id: str) -> str:
        return f"{self._runs}/{run_id}"

    def private_path(self, run_id: str) -> str:
        return f"{self._private}/{run_id}"

    def work_path(self, run_id: str) -> str:
        return f"private/work/{run_id}"

    def current(self) -> dict[dt.date, str]:
        """The run that stands for each date, in order of date."""
        return {date: self._last_to_finish(ids) for date, ids in self._finished().items()}

    def night(self, run_id: str) -> pd.DataFrame:
        """A run's rows of the history table."""
        manifest = read_manifest(self.folder, self.run_path(run_id))
        rows = read_measurements(self.folder, self.run_path(run_id))
        definition = rows["metric"].map(manifest.definition_of)
        return HISTORY.conform(
            rows.assign(date=manifest.date, run_id=run_id, definition=definition)
        )

    @contextlib.contextmanager
    def writing(self, run_id: str, keep_private_from: dt.date | None = None) -> Iterator[None]:
        """Clears up after dead runs before this one, and after this one however it ends."""
        with lease(self.folder, run_id):
            self._tidy()
            try:
                yield
            finally:
                with tidying():
                    self.folder.delete(self.work_path(run_id))
                    if not self._is_finished(run_id):
                        self._remove(run_id)
            with tidying():
                self._tidy(keep_private_from)

    def publish(self, results: Results, report: str) -> None:
        manifest = results.manifest
        if not holds_lease(self.folder, manifest.run_id):
            raise RuntimeError("Another run took this one for dead and removed its files.")
        manifest.finished = dt.datetime.now(dt.UTC)
        write_run(self.folder, self.run_path(manifest.run_id), results, report)

    def _tidy(self, keep_private_from: dt.date | None = None) -> None:
        """Brings history up to date, then removes replaced runs and what dead ones left."""
        recorded = self.folder.names(self._history)
        for date, run_ids in self._finished().items():
            if len(run_ids) > 1 or f"{date}.parquet" not in recorded:
                # If a run vanishes meanwhile, whoever replaced it records the date.
                with contextlib.suppress(FileNotFoundError):
                    self._settle(date)

        # In this order: a run takes its lease before it writes, and finishes before it lets go.
        found = {top: self._ids(top) for top in (self._runs, self._private, "private/work")}
        alive = live_runs(self.folder)
        for top, run_ids in found.items():
            for run_id in set(run_ids) - alive:
                if top == "private/work" or not self._is_finished(run_id):
                    self.folder.delete(f"{top}/{run_id}")
        for run_id in set(found[self._private]) - alive if keep_private_from else ():
            if run_id < str(keep_private_from):
                self.folder.delete(self.private_path(run_id))
        if len(alive) <= 1:
            for name in recorded:
                if name.endswith(".tmp"):
                    self.folder.delete(f"{self._history}/{name}")

    def _settle(self, date: dt.date) -> None:
        recorded = None
        # Another run of the date may finish while we write, so look again until none has.
        while run_ids := self._finished(date)[date]:
            if (winner := self._last_to_finish(run_ids)) == recorded:
                break
            table = HISTORY.to_arrow(self.night(winner))
            self.folder.write_table(f"{self._history}/{date}.parquet", table)
            recorded = winner
        for run_id in set(run_ids) - {recorded}:
            self._remove(run_id)

    def _remove(self, run_id: str) -> None:
        self.folder.delete(f"{self.run_path(run_id)}/{MANIFEST}")
        self.folder.delete(self.run_path(run_id))
        self.folder.delete(self.private_path(run_id))

    def _ids(self, top: str) -> list[str]:
        return [name for name in self.folder.names(top) if _date_of(name)]

    def _is_finished(self, run_id: str) -> bool:
        return self.folder.exists(f"{self.run_path(run_id)}/{MANIFEST}")

    def _finished(self, only: dt.date | None = None) -> dict[dt.date, list[str]]:
        by_date = defaultdict(list)
        for run_id in self.folder.names(self._runs):
            date = _date_of(run_id)
            if date and only in (None, date) and self._is_finished(run_id):
                by_date[date].append(run_id)
        return by_date

    def _last_to_finish(self, run_ids: list[str]) -> str:
        def finished(run_id: str) -> tuple[float, str]:
            with contextlib.suppress(FileNotFoundError):  # Just replaced by another run.
                manifest = read_manifest(self.folder, self.run_path(run_id))
                return manifest.finished.timestamp(), run_id
            return 0, run_id

        return run_ids[0] if len(run_ids) == 1 else max(run_ids, key=finished)
