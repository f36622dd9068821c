"""The SQL settings that an audit depends on, lent to a session that may not be ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

# These decide what a result is, so they override the caller's.
_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    # Otherwise the columns that a query selects would decide which rows are malformed.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.csv.filterPushdown.enabled": "false",
    "spark.sql.json.filterPushdown.enabled": "false",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    # The default is a task for each of up to 10,000 files, only to look at its size.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "16",
}


@contextmanager
def audit_settings(spark: SparkSession) -> Iterator[None]:
    found = {key: spark.conf.get(key, None) for key in _SETTINGS}
    try:
        for key, value in _SETTINGS.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, previous in found.items():
            if previous is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, previous)
