"""All in which a stored run differs from one that stays in memory."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fairness.features.groups.members import Groups
from fairness.pipeline.config.model import Config
from fairness.pipeline.inputs import LoadedInputs, load_unstored, load_with_state
from fairness.pipeline.writing import writing
from fairness.privacy.disclosure import Disclosure
from fairness.report.index import write_index
from fairness.results.archive import Archive, tidying
from fairness.results.earlier_nights import EarlierNights
from fairness.results.exact import ExactResults
from fairness.results.runs import REPORT
from fairness.run import Run, despite_faults
from fairness.runtime.engine.driver import Keep, collect_arrow, keep_in_memory
from fairness.runtime.engine.scratch import remove_abandoned
from fairness.runtime.errors import CapacityError
from fairness.runtime.progress import progress
from fairness.runtime.settings import Capacity
from fairness.runtime.storage import open_folder
from fairness.stats.audit import PrivateTables
from fairness.tables import SHARES, name_columns

_NOT_DRAWN = (
    "<!doctype html><title>Not drawn</title><p>This run's results are stored, and "
    '<a href="measurements.csv">measurements.csv</a> has its verdicts. Its report has not been '
    "drawn. To draw it, run <code>placefair report</code> on this folder."
)


@dataclass(frozen=True)
class Output:
    spark: SparkSession
    run_id: str
    archive: Archive | None
    """None if the run is not stored."""
    keep: Keep

    def ingest(self, config: Config, frames: Mapping[str, DataFrame]) -> LoadedInputs:
        if self.archive is None:
            return load_unstored(self.spark, config, self.keep, frames)
        folder = self.archive.folder
        return load_with_state(self.spark, config, self.keep, frames, folder, self.run_id)

    def earlier_nights(
        self, inputs: LoadedInputs, groups: Groups, results: ExactResults
    ) -> EarlierNights | None:
        """They were stored with stand-ins, and are read with tonight's names for those."""
        if self.archive is None:
            return None
        tables = [results.measurements, *inputs.by_day.values()]
        names = {name for rows in tables for c in name_columns(rows) for name in rows[c].dropna()}
        names |= {name for each in groups.attributes for name in (each, *groups.names(each))}
        return EarlierNights(self.archive, inputs.screen.stand_ins.undoing(names))

    def store_with_report(self, disclosed: Disclosure, rejects: Mapping[str, DataFrame]) -> Run:
        results, private, archive = disclosed.shareable, disclosed.private, self.archive
        if archive is None:
            return Run(results, None, _in_memory(private))
        progress.info("Writing the run")
        folder, path = archive.folder, archive.private_path(self.run_id)
        for name, table in (
            {f"rejects/{n}": rows for n, rows in rejects.items()} | private
        ).items():
            if isinstance(table, pa.Table):
                folder.write_table(f"{path}/{name}/part-00000.parquet", table)
            else:
                folder.write_frame(f"{path}/{name}", table)
        location = folder.location(archive.run_path(self.run_id))
        run = Run(results, location, open_folder(folder.location(path), self.spark))
        archive.publish(results, _NOT_DRAWN)
        with despite_faults("The report"):
            folder.write(f"{archive.run_path(self.run_id)}/{REPORT}", run.report().encode())
        with despite_faults("The index"), tidying():
            write_index(archive)
        return run


def _in_memory(private: PrivateTables) -> dict[str, pa.Table]:
    """Those that are on the driver already, and the exact shares if they fit."""
    tables = {name: table for name, table in private.items() if isinstance(table, pa.Table)}
    if SHARES.name in private.keys() - tables.keys():
        with contextlib.suppress(CapacityError):
            shares = private[SHARES.name]
            tables[SHARES.name] = collect_arrow(shares, "shares", Capacity(), "max_cells")
    return tables


@contextlib.contextmanager
def output_of(
    spark: SparkSession,
    config: Config,
    run_id: str,
    only: str | None = None,
    is_stored: bool = True,
) -> Iterator[Output]:
    remove_abandoned()
    if is_stored:
        with writing(spark, config, run_id, only) as (archive, keep):
            yield Output(spark, run_id, archive, keep)
    else:
        yield Output(spark, run_id, None, keep_in_memory)
