"""Which files an input has, and who is to blame when one cannot be read."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import SparkSession

from fairness.engine.jvm import cause_of, engine_errors
from fairness.errors import CapacityError, InputError
from fairness.inputs.kind import InputSource
from fairness.redact import redact, shown
from fairness.settings import Capacity
from fairness.storage import SourceFile, list_files


def files_of(spark: SparkSession, source: InputSource) -> list[SourceFile]:
    """None for a table or a DataFrame."""
    name, path = source.name, source.spec.path
    if path is None or source.frame is not None:
        return []
    try:
        files = list_files(path, spark)
    except OSError as error:
        raise InputError(redact(f"{name}: cannot list {path}: {cause_of(error)}")) from None
    if not files:
        raise InputError(
            f"{name}: there is no file at {redact(path)}. Check `path`, which is relative to the "
            "config. Spark skips names that start with _ or a dot."
        )
    with blaming(source):
        return source.kind.data_files(files)


def partitions_of(file: SourceFile, given: str) -> tuple[str, dict[str, str]]:
    """The folder that the file's Hive-style `key=value` folders start in, and their values."""
    fixed = takewhile(lambda part: "*" not in part and "?" not in part, given.split("/")[1:])
    root_depth = 1 + sum(map(bool, fixed))
    folders = file.path.split("/")[:-1]
    depth = len(folders)
    while "=" in folders[depth - 1] and sum(map(bool, folders[:depth])) > root_depth:
        depth -= 1
    pairs = (folder.partition("=") for folder in folders[depth:])
    return "/".join(folders[:depth]), {key: unquote(value) for key, _, value in pairs}


@contextmanager
def blaming(subject: InputSource | str) -> Iterator[None]:
    """Puts the input and file before whatever is found wrong inside."""
    try:
        yield
    except InputError as error:
        error.args = (f"{subject}: {error}",)
        raise
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{subject}: cannot be read: {error}. Replace the file.") from None


@contextmanager
def reading_errors(source: InputSource, capacity: Capacity) -> Iterator[None]:
    """Turns Spark's failure to read a file into a message. Any other failure is a crash."""
    try:
        yield
    except engine_errors() as error:
        text = str(error)
        if "exceeds the maximum number of characters" in text:
            what = f"{source}: characters on a line, or after an unclosed quote"
            raise CapacityError(what, "max_line_length", capacity.max_line_length) from None
        blamed = "FAILED_READ_FILE|CANNOT_READ_FILE|PARQUET_TYPE|UnsupportedCharset|lineSep option"
        if not re.search(blamed, text) or "OutOfMemoryError" in text:
            raise
        file = re.search(r"reading file (\w+:\S+?)\.?\s", text)
        where = f"{source.name}: {shown(file[1])}" if file else source
        raise InputError(f"{where}: cannot be read: {cause_of(error)}. Replace the file.") from None
