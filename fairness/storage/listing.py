"""The files that an input's path, folder or glob stands for."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote, unquote

from fairness.engine.jvm import as_os_error, hadoop_file_system, hadoop_path
from fairness.engine.kinds import Engine, engine_of
from fairness.settings import is_uri
from fairness.storage.file_systems import LOCAL, file_system

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class SourceFile:
    uri: str  # Percent-encoded, as Spark gives it in `_metadata.file_path`.
    size: int
    modified: int  # Milliseconds since 1970.

    @property
    def path(self) -> str:
        """Not encoded, as Hadoop takes it."""
        return unquote(self.uri)

    def open(self, spark: SparkSession | None) -> BinaryIO:
        if self.uri.startswith(LOCAL):
            return Path(self.path.removeprefix(LOCAL)).open("rb")
        system, path = file_system(self.path, spark)
        return system.open(path, block_size=1 << 16, size=self.size)


def literal_glob(path: str) -> str:
    """Spark takes every path for a glob; this one matches only itself."""
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path)


def list_files(pattern: str, spark: SparkSession | None = None) -> list[SourceFile]:
    """The files of a file, folder or glob, without hidden ones such as `_SUCCESS`."""
    found: Iterable[SourceFile]
    if not is_uri(pattern):
        found = _local_files(pattern)
    elif spark and engine_of(spark) is Engine.JVM:
        found = _hadoop_files(pattern, spark)
    elif pattern.startswith(LOCAL):
        found = _local_files(re.sub("^file:(//(localhost)?)?", "", pattern))
    else:
        found = _remote_files(pattern)
    return sorted(set(found), key=lambda file: file.uri)


@as_os_error()
def _hadoop_files(pattern: str, spark: SparkSession) -> list[SourceFile]:
    system, given = hadoop_file_system(spark, pattern), hadoop_path(spark, pattern)
    whole, found = system.makeQualified(given), []
    pending = list(system.globStatus(given) or ())
    while pending:
        status = pending.pop()
        path = status.getPath()
        if status.isDirectory():
            if path.equals(whole) or _is_visible(path.getName()):
                pending.extend(system.listStatus(path))
        elif _is_visible(path.getName()):
            uri = re.sub("^([^:]+):///", r"\1:/", path.toUri().toString())
            found.append(SourceFile(uri, status.getLen(), status.getModificationTime()))
    return found


def _remote_files(pattern: str) -> Iterator[SourceFile]:
    fixed = re.sub(r"/[^/]*[*?\[].*", "", pattern).rstrip("/")
    system, base = file_system(fixed, None)
    for match in system.glob(base + pattern.removeprefix(fixed).rstrip("/")):
        for path, about in system.find(match, detail=True).items():
            below = path.removeprefix(base)
            if all(map(_is_visible, below.split("/"))):
                modified = int(1000 * about["mtime"].timestamp())
                yield SourceFile(fixed + _encoded(below), about["size"], modified)


def _encoded(path: str) -> str:
    """Java's URI leaves these marks, and letters beyond ASCII, as they are."""
    marks = "/@!'()*,;:$&+="
    return "".join(c if c > "\xa0" and not c.isspace() else quote(c, marks) for c in path)


def _local_file(path: Path) -> SourceFile:
    status = path.stat()
    return SourceFile(LOCAL + _encoded(str(path)), status.st_size, status.st_mtime_ns // 10**6)


def _is_visible(name: str) -> bool:
    if name in ("_delta_log", ".hoodie"):
        raise OSError("it is a table whose files hold past versions too; give it as `table`")
    hidden = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return not hidden and not name.endswith("._COPYING_")


def _local_files(pattern: str) -> Iterator[SourceFile]:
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
