"""An input's files: listed and opened on the driver, locally or through Hadoop."""

import glob
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from fairness.errors import InputError
from fairness.inputs.settings import Input
from fairness.redact import redact
from fairness.settings import is_uri
from fairness.store.folder import hadoop_path

_GLOB_CHARACTER = re.compile(r"[*?\[\]{}\\]")
_LOCAL = "file:"


@dataclass(frozen=True)
class SourceFile:
    uri: str  # Percent-encoded, as Spark gives it in `_metadata.file_path`.
    size: int
    modified: int  # Milliseconds since 1970.

    @property
    def path(self) -> str:
        """Not encoded, as Hadoop takes it."""
        return unquote(self.uri)

    @property
    def literal_glob(self) -> str:
        """Spark takes every path for a glob; this one matches only the file."""
        return _GLOB_CHARACTER.sub(r"\\\g<0>", self.path)


def shown(source: str) -> str:
    """A file's URI or a table's name, fit for a message."""
    return redact(unquote(source).removeprefix(_LOCAL))


def list_files(spark: SparkSession, name: str, spec: Input) -> list[SourceFile]:
    """The files of a file, folder or glob, without hidden ones such as `_SUCCESS`."""
    path = str(spec.path)
    try:
        found = list(_hadoop_files(spark, path) if is_uri(path) else local_files(path))
    except (OSError, Py4JJavaError, PySparkException) as error:
        raise InputError(redact(f"{name}: cannot list {path}: {cause_of(error)}")) from None
    if not found:
        raise InputError(
            f"{name}: there is no file at {redact(path)}. Check `path`, which is relative to the "
            "config. Spark skips names that start with _ or a dot."
        )
    return sorted(set(found), key=lambda file: file.uri)


def partitions_of(file: SourceFile, spec: Input) -> tuple[str, dict[str, str]]:
    """The folder that the file's Hive-style `key=value` folders start in, and their values."""
    given = str(spec.path)
    fixed = takewhile(lambda part: "*" not in part and "?" not in part, given.split("/")[1:])
    root_depth = 1 + sum(map(bool, fixed))
    folders = file.path.split("/")[:-1]
    depth = len(folders)
    while "=" in folders[depth - 1] and sum(map(bool, folders[:depth])) > root_depth:
        depth -= 1
    pairs = (folder.partition("=") for folder in folders[depth:])
    return "/".join(folders[:depth]), {key: unquote(value) for key, _, value in pairs}


def open_file(spark: SparkSession | None, file: SourceFile) -> BinaryIO:
    if spark is None or file.uri.startswith(_LOCAL):
        return Path(file.path.removeprefix(_LOCAL)).open("rb")
    system, path = hadoop_path(spark, file.path)
    return io.BufferedReader(_HadoopStream(system.open(path), file.size), 1 << 16)


def cause_of(error: Exception) -> str:
    """The innermost cause, on one line and without Java's stack."""
    causes = re.findall(r"^(?:Caused by)?: (.*)", str(error), re.MULTILINE)
    return redact((causes[-1] if causes else str(error).partition("\n")[0])[:400])


def _local_file(path: Path) -> SourceFile:
    # Java's URI leaves these marks, and letters beyond ASCII, as they are.
    marks = "/@!'()*,;:$&+="
    encoded = (c if c > "\xa0" and not c.isspace() else quote(c, marks) for c in str(path))
    status = path.stat()
    return SourceFile(_LOCAL + "".join(encoded), status.st_size, status.st_mtime_ns // 10**6)


def _is_visible(name: str) -> bool:
    if name in ("_delta_log", ".hoodie"):
        raise OSError("it is a table whose files hold past versions too; give it as `table`")
    hidden = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return not hidden and not name.endswith("._COPYING_")


def local_files(pattern: str) -> Iterator[SourceFile]:
    def walk(path: Path) -> Iterator[SourceFile]:
        if path.is_dir():
            for child in path.iterdir():
                if _is_visible(child.name):
                    yield from walk(child)
        elif _is_visible(path.name):
            yield _local_file(path)

    # Whatever exists under its literal name is no pattern, even if it has brackets.
    whole = Path(pattern)
    root = next(path for path in (whole, *whole.parents) if path.exists())
    matches = glob.glob(str(whole.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    for match in [root] if root == whole else [root / match for match in matches]:
        if match == root or _is_visible(match.name):
            yield from walk(match)


def _hadoop_files(spark: SparkSession, pattern: str) -> Iterator[SourceFile]:
    system, path = hadoop_path(spark, pattern)
    pending = list(system.globStatus(path) or ())
    while pending:
        status = pending.pop()
        found = status.getPath()
        if not found.equals(system.makeQualified(path)) and not _is_visible(found.getName()):
            continue
        if status.isDirectory():
            pending.extend(system.listStatus(found))
        elif _is_visible(found.getName()):
            uri = re.sub("^([^:]+):///", r"\1:/", found.toUri().toString())
            yield SourceFile(uri, status.getLen(), status.getModificationTime())


class _HadoopStream(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._size = stream, size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.readNBytes(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position: int = (0, self._stream.getPos(), self._size)[whence] + offset
        self._stream.seek(position)
        return position

    def close(self) -> None:
        self._stream.close()
        super().close()
