"""Where a run keeps what it uses twice, and what its stages hand back."""

import itertools

from pyspark.sql import DataFrame, SparkSession

from fairness.engine.driver import Keep
from fairness.store.folder import Folder


def keep_in_folder(folder: Folder, path: str) -> Keep:
    """As Parquet: unlike a cache it cuts the query plan short and outlives a lost executor."""
    numbers = itertools.count()

    def keep(frame: DataFrame) -> DataFrame:
        part = f"{path}/{next(numbers)}"
        frame.write.parquet(folder.spark_uri(part))
        return frame.sparkSession.read.schema(frame.schema).parquet(folder.spark_glob(part))

    return keep


def keep_in_memory(frame: DataFrame) -> DataFrame:
    """For a run that stores nothing. Spark frees the blocks once the frame is unreachable."""
    return frame.localCheckpoint()


def require_shared_disk(spark: SparkSession, keep: Keep) -> None:
    """An executor with a disk of its own writes there without an error, and its rows are lost."""
    tasks = 4 * spark.sparkContext.defaultParallelism
    if keep(spark.range(tasks, numPartitions=tasks)).count() != tasks:
        raise OSError("the executors do not share this path with the driver, so it takes a URI")
