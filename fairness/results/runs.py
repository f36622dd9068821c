"""One run's shareable folder: how it is written and read."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from fairness.results import migration
from fairness.results.manifest import FORMAT_VERSION, Manifest
from fairness.results.notes import with_reasons, with_stored_notes
from fairness.results.shareable import Results
from fairness.runtime.errors import InputError
from fairness.runtime.redact import redact
from fairness.runtime.storage import Folder
from fairness.runtime.table import Table
from fairness.tables import (
    AREAS,
    DETAILS,
    FENCE_AREAS,
    HISTORY,
    MEASUREMENTS,
    NOTES,
    PROPOSED_CIRCLES,
)

MANIFEST = "manifest.json"
REPORT = "report.html"
PROPOSED_FENCES = "proposed_fences.csv"

_FORMULA = r"^(?=[=+\-@\t\r])"


class DamagedRunError(InputError):
    def __init__(self, folder: Folder, path: str, file: str) -> None:
        self.run_id, self.file = path.rpartition("/")[2], file
        super().__init__(
            f"{redact(folder.location(path)).rstrip('/')}: its {file} cannot be read. "
            "Restore the file, or run that date again."
        )


@dataclass(frozen=True)
class StoredRun:
    """Reads it in today's form. A run that is gone raises `FileNotFoundError`."""

    folder: Folder
    path: str

    @cached_property
    def manifest(self) -> Manifest:
        with self._reading(MANIFEST) as file:
            stored = json.loads(self.folder.read(file))
            if (version := stored["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{redact(self.folder.location(self.path))} has format {version}, and this "
                    f"placefair reads up to {FORMAT_VERSION}. Upgrade placefair."
                )
            return migration.todays_manifest(Manifest.model_validate(stored))

    def measurements(self) -> pd.DataFrame:
        rows = self._flat_measurements()
        has_notes = migration.has_table(self.manifest, NOTES)
        return with_stored_notes(rows, self.table(NOTES)) if has_notes else rows

    def _flat_measurements(self) -> pd.DataFrame:
        """Stored notes take long to join, and the history has no use for them."""
        with self._reading("measurements.parquet") as file:
            rows = MEASUREMENTS.conform(self.folder.read_table(file))
        if migration.has_table(self.manifest, NOTES):
            return rows
        return with_reasons(migration.with_state_from_reasons(self.manifest, rows))

    def table(self, table: Table) -> pd.DataFrame:
        if not migration.has_table(self.manifest, table):
            return migration.lacking_table(self.manifest, table, self.measurements)
        with self._reading(f"tables/{table.name}.parquet") as file:
            return table.conform(self.folder.read_table(file))

    def results(self, tables: Iterable[Table] = DETAILS.values()) -> Results:
        details = {table.name: self.table(table) for table in tables}
        return Results(self.manifest, self.measurements(), details)

    def history(self) -> pd.DataFrame:
        """Its rows of `tables.HISTORY`."""
        manifest, rows = self.manifest, self._flat_measurements()
        definition = rows["metric"].map(manifest.definition_of)
        run_id = self.path.rpartition("/")[2]
        return HISTORY.conform(
            rows.assign(date=manifest.date, run_id=run_id, definition=definition)
        )

    @contextlib.contextmanager
    def _reading(self, file: str) -> Iterator[str]:
        """A run that has lost its manifest is not damaged: another is replacing it."""
        try:
            yield f"{self.path}/{file}"
        except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
            if not self.folder.exists(f"{self.path}/{MANIFEST}"):
                raise FileNotFoundError(self.folder.location(self.path)) from None
            raise DamagedRunError(self.folder, self.path, file) from None


def write_run(folder: Folder, path: str, results: Results, report: str) -> None:
    """Until the manifest is there, nobody takes the folder for a run."""
    tables = results.flat_details
    for name, table in (DETAILS | {NOTES.name: NOTES}).items():
        folder.write_table(f"{path}/tables/{name}.parquet", table.to_arrow(tables[name]))
    folder.write(f"{path}/{REPORT}", report.encode())
    folder.write_table(f"{path}/measurements.parquet", MEASUREMENTS.to_arrow(results.measurements))
    folder.write(f"{path}/measurements.csv", as_csv(results.flat_measurements).encode())
    if len(proposed := proposed_fences(results)):
        folder.write(f"{path}/{PROPOSED_FENCES}", as_csv(proposed).encode())
    folder.write(f"{path}/{MANIFEST}", results.manifest.model_dump_json(indent=2).encode())


def proposed_fences(results: Results) -> pd.DataFrame:
    """In the form of the input `campaigns`, so that it can be audited as it is."""
    rows = results.details[FENCE_AREAS.name].dropna(subset="proposed")
    circles = results.details[PROPOSED_CIRCLES.name]
    rows = rows[~rows["campaign"].isin(circles["campaign"])]
    rows = rows.merge(results.details[AREAS.name][["area", "name"]], on="area", how="left")
    is_inside = rows["proposed"] == 1
    change = is_inside.map({True: "add", False: "drop"})
    rows = rows.assign(exclude=~is_inside, change=change.mask(rows["inside"] == is_inside, ""))
    rows = rows[["campaign", "area", "exclude", "change", "name", "residents"]]
    if circles.empty:
        return rows
    parts = [part for part in (rows, circles) if len(part)]
    return pd.concat(parts).reindex(columns=[*rows, "lat", "lon", "radius_m"])


def as_csv(measurements: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = measurements.select_dtypes("object").astype("string")
    safe = {name: text[name].str.replace(_FORMULA, "'", regex=True) for name in text}
    return str(measurements.assign(**safe).to_csv(index=False, float_format="%.12g"))
