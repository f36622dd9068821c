"""The SQL settings that an audit depends on, lent to a session that may not be ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from fairness.ingest.read import READER_SETTINGS

# Each of these decides what a result is, not how fast it comes, so they override the caller's.
_SETTINGS = {**READER_SETTINGS, "spark.sql.session.timeZone": "UTC"}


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
