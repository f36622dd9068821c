"""A run's hold on its output folder, and the scratch tables that it keeps there."""

import contextlib
import itertools
from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession

from fairness.config.model import Config
from fairness.daily_counts import tidy_state
from fairness.engine import jvm
from fairness.engine.driver import Keep, count_rows
from fairness.errors import ConfigError
from fairness.pipeline.inputs import retained_from
from fairness.redact import redact
from fairness.settings import is_uri
from fairness.storage import Folder, literal_glob, open_folder
from fairness.store.archive import Archive, tidying
from fairness.store.leases import live_runs


@contextlib.contextmanager
def writing(
    spark: SparkSession, config: Config, run_id: str, only: str | None = None
) -> Iterator[tuple[Archive, Keep]]:
    with contextlib.ExitStack() as stack:
        try:
            archive = Archive(open_folder(config.output, spark), only)
            stack.enter_context(archive.writing(run_id, retained_from(config)))
            keep = keep_in_folder(archive.folder, archive.work_path(run_id))
            if not (is_uri(config.output) or jvm.is_on_one_machine(spark)):
                with jvm.as_os_error():
                    require_shared_disk(spark, keep)
        except OSError as error:
            raise ConfigError(
                f"Cannot write to {redact(config.output)}: {jvm.cause_of(error)}. "
                "Make room there, or choose another `output`."
            ) from None
        tidy = tidying()(tidy_state)
        stack.callback(tidy, archive.folder, lambda: live_runs(archive.folder) - {run_id})
        yield archive, keep


def keep_in_folder(folder: Folder, path: str) -> Keep:
    """As Parquet: unlike a cache it cuts the query plan short and outlives a lost executor."""
    numbers = itertools.count()

    def keep(frame: DataFrame) -> DataFrame:
        uri = folder.spark_uri(f"{path}/{next(numbers)}")
        frame.write.parquet(uri)
        return frame.sparkSession.read.schema(frame.schema).parquet(literal_glob(uri))

    return keep


def require_shared_disk(spark: SparkSession, keep: Keep) -> None:
    """An executor with a disk of its own writes there without an error, and its rows are lost."""
    tasks = 4 * jvm.cores(spark)
    if count_rows(keep(spark.range(tasks, numPartitions=tasks))) != tasks:
        raise OSError("the executors do not share this path with the driver, so it takes a URI")
