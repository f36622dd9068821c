"""The runs that count as nights, and what tonight reads of them."""

import contextlib
import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import pandas as pd
import pyarrow as pa

from fairness.ingest.completeness.nights import EarlierNight
from fairness.results import migration
from fairness.results.archive import Archive
from fairness.results.exact import with_exact_numbers
from fairness.runtime.table import Table
from fairness.tables import CONCEALED_ROWS, DAILY_ROWS, name_columns


def real_nights(archive: Archive) -> dict[dt.date, str]:
    """The current runs, without those that ran before their date had come."""

    def ran_early(date: dt.date, run_id: str) -> bool:
        # A run's id holds the day that it began in UTC, which spares reading most manifests.
        if f"{date:%Y%m%d}" < run_id.partition("_")[2][:8]:
            return False
        with contextlib.suppress(FileNotFoundError):  # Being replaced by another run.
            return archive.run(run_id).manifest.is_dated_ahead
        return False

    return {date: id_ for date, id_ in archive.current().items() if not ran_early(date, id_)}


@dataclass(frozen=True)
class EarlierNights:
    """What a run reads of the others in its output, with the names that tonight's inputs have."""

    archive: Archive
    real_names: Callable[[str], str] = str
    """Turns the stand-ins in a stored text back into names."""

    def runs(self) -> dict[dt.date, str]:
        return real_nights(self.archive)

    def measurements(self, run_id: str) -> pd.DataFrame:
        """As rows of the history."""
        return self._renamed(self.archive.run(run_id).history())

    def table(self, run_id: str, table: Table) -> pd.DataFrame:
        return self._renamed(self.archive.run(run_id).table(table))

    def with_concealed_numbers(self, run_id: str, measurements: pd.DataFrame) -> pd.DataFrame:
        """As they are, once the night's private folder has gone."""
        path = f"{self.archive.private_path(run_id)}/{CONCEALED_ROWS.name}/part-00000.parquet"
        if measurements["concealed"].any():
            with contextlib.suppress(OSError, pa.ArrowException):
                exact = self._renamed(self.archive.folder.read_table(path))
                return with_exact_numbers(measurements, exact)
        return measurements

    def counts_before(self, date: dt.date) -> list[EarlierNight]:
        """Those of the last night, after the nights that its shortfalls were found against."""
        return self.archive.skipping_damage(lambda: self._counts_before(date))

    def _counts_before(self, date: dt.date) -> list[EarlierNight]:
        runs = self.runs()
        for night in sorted((night for night in runs if night < date), reverse=True):
            if last := self._counts(runs[night]):
                against = runs.keys() & {each.against for each in last.shortfalls}
                older = (self._counts(runs[each]) for each in sorted(against))
                return [*filter(None, older), last]
        return []

    def _counts(self, run_id: str) -> EarlierNight | None:
        try:
            manifest, daily_rows = self.archive.run(run_id).manifest, self.table(run_id, DAILY_ROWS)
        except FileNotFoundError:  # Being replaced by another run.
            return None
        renamed = manifest.renamed(lambda name, _: self.real_names(name), self.real_names)
        return migration.earlier_night(renamed, daily_rows)

    def _renamed(self, rows: pd.DataFrame) -> pd.DataFrame:
        real, names = cache(self.real_names), name_columns(rows)
        return rows.assign(
            **{name: rows[name].map(real, "ignore").astype(object) for name in names}
        )
