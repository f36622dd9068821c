"""A finished run, as its readers see it. None of this starts a Spark session."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairness.privacy.disclosure import disclose
from fairness.report.headline import summary
from fairness.results.archive import Archive, T, private_beside
from fairness.results.drift import compared
from fairness.results.earlier_nights import real_nights
from fairness.results.exact import ExactResults, with_exact_numbers
from fairness.results.failing import failures
from fairness.results.judging import judged
from fairness.results.limits import checked_limits
from fairness.results.migration import with_safe_upper_ends
from fairness.results.runs import MANIFEST, StoredRun
from fairness.results.shareable import Results
from fairness.runtime.crashes import traceback_without_text
from fairness.runtime.errors import ConfigError, InputError
from fairness.runtime.progress import progress
from fairness.runtime.redact import redact
from fairness.runtime.storage import Folder, naming_storage_errors, open_output
from fairness.stats.settings import Limits
from fairness.tables import CONCEALED_ROWS, HISTORY

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Run:
    """The results of one audit. Get one from `audit` or `open_run`."""

    def __init__(
        self, results: Results, path: str | None, private: Folder | Mapping[str, pa.Table]
    ) -> None:
        self._results, self._path, self._private = results, path, private

    def __repr__(self) -> str:
        return "\n".join([f"placefair run of {self._results.manifest.date}", *self.summary()])

    @property
    def path(self) -> str | None:
        """The shareable folder, or None if the run is not stored."""
        return self._path

    @property
    def measurements(self) -> pd.DataFrame:
        return self._results.flat_measurements

    @property
    def manifest(self) -> dict[str, Any]:
        return self._results.manifest.model_dump(mode="json")

    @property
    def failed(self) -> bool:
        """Whether the command would exit with 3."""
        return bool(failures(self._results))

    def summary(self) -> list[str]:
        """The report's first screen, in a few lines of plain text."""
        with despite_faults("The summary"):
            return summary(self._results)
        counts = self._results.measurements["verdict"].value_counts()
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
        outcome = "fails" if self.failed else "does not fail"
        return [f"The run {outcome}. Verdicts: {verdicts or 0}."]

    def table(self, name: str) -> pd.DataFrame:
        """A shareable detail table, such as shares, drift or breaches."""
        return _one_of(self._results.flat_details, name, "table").copy()

    def private_table(self, name: str) -> pd.DataFrame:
        """A table that names users, such as policies, reranked, shares or rejects/<input>."""
        private = self._private
        if not isinstance(private, Folder):
            return _one_of(private, name, "private table of a run without `output`").to_pandas()
        parts = [f"{name}/{part}" for part in private.names(name) if part.endswith(".parquet")]
        if not parts:
            raise InputError(f"{redact(private.location(name))}: this run has no such table.")
        return pd.concat(map(private.read_table, parts), ignore_index=True)

    def figure(self, name: str, **selection: Any) -> "Figure":
        """One of the report's figures, narrowed by key columns such as `recommender=`."""
        from fairness.report.figures import PANELS, figure

        _one_of(PANELS, name, "figure")
        if (drawn := figure(name, self._results, **selection)) is None:
            raise InputError(f"This run has no data for the figure {name!r} with {selection}.")
        return drawn

    def report(self) -> str:
        """The whole report, as HTML."""
        from fairness.report.page import render

        return render(self._results)

    def judge(self, limits: Limits, fail_on: list[str] | None = None) -> "Run":
        """The same measurements under other limits. What is stored does not change."""
        manifest, table = self._results.manifest, self._results.measurements
        fail_on = manifest.config["fail_on"] if fail_on is None else fail_on
        config = manifest.config | checked_limits(limits, fail_on, manifest.metrics)
        with suppress(ConfigError, InputError, OSError, pa.ArrowException):  # It may be gone.
            table = with_exact_numbers(table, self.private_table(CONCEALED_ROWS.name))
        manifest = manifest.model_copy(update={"config": config})
        exact = with_safe_upper_ends(ExactResults(manifest, table, self._results.details))
        disclosed = disclose(compared(judged(exact), None), None)
        return Run(disclosed.shareable, self._path, self._private)


@contextmanager
def despite_faults(what: str) -> Iterator[None]:
    """A fault in wording or drawing must not cost a night its result, or its exit code."""
    try:
        yield
    except Exception as error:
        cause = redact(traceback_without_text(error))
        progress.warning("Warning: %s could not be made. The results stand.\n%s", what, cause)


def private_file(run: Run | Folder, name: str) -> pa.Table:
    """A private table of one file, with its metadata. A folder may hold copies of such tables."""
    source = run._private if isinstance(run, Run) else run
    if isinstance(source, Folder):
        return pq.read_table(pa.BufferReader(source.read(f"{name}/part-00000.parquet")))
    return source[name]


def _one_of(known: Mapping[str, Any], name: str, kind: str) -> Any:
    if name not in known:
        raise ConfigError(f"{name!r} is no {kind}. There are: {', '.join(known) or 'none'}.")
    return known[name]


def open_run(path: str | Path, date: dt.date | str | None = None) -> Run:
    """A run's own folder, or an output folder's run of `date`, by default its latest."""
    with naming_storage_errors(path):
        return run_in(open_output(path), date)


def run_in(folder: Folder, date: dt.date | str | None) -> Run:
    if folder.exists(MANIFEST):
        return _opened(folder, "")
    archive = Archive(folder)

    def of_the_date() -> Run:
        runs = _finished_runs(archive)
        latest = max(real_nights(archive) or runs)
        day = dt.date.fromisoformat(str(date)) if date else latest
        if day not in runs:
            problem = f"{redact(folder.root)} has no run of {day}; its latest is of {latest}."
            raise InputError(" ".join([problem, *archive.skipped()]))
        return _opened(folder, archive.run_path(runs[day]))

    return _despite_damage(archive, of_the_date)


def open_history(path: str | Path) -> pd.DataFrame:
    """Every night's measurements in an output folder, with `date`, `definition` and `run_id`."""
    with naming_storage_errors(path):
        archive = Archive(open_output(path))
        nights = _despite_damage(
            archive,
            lambda: [archive.run(each).history() for each in _finished_runs(archive).values()],
        )
    return HISTORY.conform(pa.concat_tables(map(HISTORY.to_arrow, nights)).to_pandas())


def _opened(folder: Folder, path: str) -> Run:
    location = folder.location(path).rstrip("/")
    return Run(StoredRun(folder, path).results(), location, private_beside(folder.other(location)))


def _despite_damage(archive: Archive, read: Callable[[], T]) -> T:
    found = archive.skipping_damage(read)
    for warning in archive.skipped():
        progress.warning("Warning: %s", warning)
    return found


def _finished_runs(archive: Archive) -> dict[dt.date, str]:
    if runs := archive.current():
        return runs
    advice = f"Give a run's folder, which has a {MANIFEST}, or the output folder above `runs`."
    causes = " ".join(archive.skipped()) or advice
    raise InputError(f"{redact(archive.folder.root)} holds no finished run. {causes}")
