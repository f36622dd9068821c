"""Engines take some settings only from the environment, which belongs to the caller."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# It decides for which kind of session `pyspark.sql` builds its expressions.
CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"


@contextmanager
def with_variables(values: Mapping[str, str | None]) -> Iterator[None]:
    """None unsets one."""
    found = {name: os.environ.get(name) for name in values}
    try:
        _set(values)
        yield
    finally:
        _set(found)


def _set(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
