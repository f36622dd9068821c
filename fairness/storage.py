"""The one way to files, for inputs and outputs, on a local disk or wherever Spark can reach.

On a JVM, a URI goes through Hadoop and its credentials. Every failure is an `OSError`.

All that an output asks of a file system is that one file appears whole or not at all. Nothing here
renames a folder or takes a lock, since object stores offer neither.
"""

from __future__ import annotations

import glob
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import quote, unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow import fs

from fairness.engine.jvm import as_os_error, hadoop_file_system, hadoop_path
from fairness.engine.kinds import Engine, engine_of
from fairness.settings import is_uri

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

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

    def open(self, spark: SparkSession | None) -> BinaryIO:
        if self.uri.startswith(_LOCAL):
            return Path(self.path.removeprefix(_LOCAL)).open("rb")
        system, path = _file_system(self.path, spark)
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
        found = _Hadoop(spark, pattern).files(pattern)
    elif pattern.startswith(_LOCAL):
        found = _local_files(re.sub("^file:(//(localhost)?)?", "", pattern))
    else:
        found = _remote_files(pattern)
    return sorted(set(found), key=lambda file: file.uri)


class Folder:
    """Small files under an output. Paths are relative to the root, with forward slashes."""

    def __init__(self, root: str | Path, spark: SparkSession | None = None) -> None:
        root = str(root) if is_uri(str(root)) else str(Path(root).resolve())
        self.root = root.rstrip("/")
        self.is_local = not is_remote(root)
        self._system, self._base = _file_system(self.root, spark)

    def location(self, path: str) -> str:
        return f"{self.root}/{path}"

    def write_frame(self, path: str, frame: DataFrame) -> None:
        """As a folder of Parquet files."""
        frame.write.parquet(self._engine_uri(path, frame.sparkSession))
        if self.exists(path):
            return
        if engine_of(frame.sparkSession) is not Engine.EMBEDDED:
            raise OSError("the engine does not share this path with placefair, so it takes a URI")
        from pyspark.sql.pandas.types import to_arrow_schema

        # Sail writes nothing for no rows.
        self.write_table(f"{path}/part-00000.parquet", to_arrow_schema(frame.schema).empty_table())

    def read_frame(self, spark: SparkSession, paths: list[str], schema: StructType) -> DataFrame:
        uris = [self._engine_uri(path, spark) for path in paths]
        takes_globs = engine_of(spark) is not Engine.EMBEDDED
        return spark.read.schema(schema.toNullable()).parquet(
            *(map(literal_glob, uris) if takes_globs else uris)
        )

    def _engine_uri(self, path: str, spark: SparkSession) -> str:
        """A plain path is local, whatever the cluster's default file system is."""
        if engine_of(spark) is Engine.EMBEDDED and not is_remote(self.root):
            return Path(self._at(path)).as_uri() + "/"
        return self.location(path) if is_uri(self.root) else f"file:{self.location(path)}"

    def names(self, path: str) -> list[str]:
        """What is in a folder, sorted. Nothing, if there is no such folder."""
        with suppress(FileNotFoundError):
            inside = self._system.ls(self._at(path), detail=False)
            return sorted(entry.rpartition("/")[2] for entry in inside)
        return []

    def folders(self, path: str) -> list[str]:
        return [name for name, size in self._entries(path) if size is None]

    def sizes(self, path: str) -> dict[str, int]:
        """Every file below a folder, by its path from there."""
        found: dict[str, int] = {}
        for name, size in self._entries(path):
            if size is None:
                found |= {f"{name}/{inner}": n for inner, n in self.sizes(f"{path}/{name}").items()}
            else:
                found[name] = size
        return found

    def _entries(self, path: str) -> list[tuple[str, int | None]]:
        """Names with their sizes. A folder has none."""
        with suppress(FileNotFoundError):
            return sorted(
                (each["name"].rpartition("/")[2], each["size"] if each["type"] == "file" else None)
                for each in self._system.ls(self._at(path), detail=True)
            )
        return []

    def exists(self, path: str) -> bool:
        return self._system.exists(self._at(path))

    def open(self, path: str, size: int) -> BinaryIO:
        """To read a part of a large file."""
        if self.is_local:
            return self._on_disk(self._at(path)).open("rb")
        return self._system.open(self._at(path), "rb", size=size)

    def read(self, path: str) -> bytes:
        """Raises `FileNotFoundError` for a missing file."""
        return self._system.cat_file(self._at(path))

    def read_table(self, path: str) -> pd.DataFrame:
        return pq.read_table(pa.BufferReader(self.read(path))).to_pandas()

    def write(self, path: str, content: bytes) -> None:
        """Whole or not at all, and on the disk once this returns.

        Readers of Parquet folders skip the temporary name, which starts with a dot.
        """
        parent, _, name = self._at(path).rpartition("/")
        temporary = f"{parent}/.{name}.{uuid.uuid4().hex}.tmp"
        try:
            self._system.makedirs(parent, exist_ok=True)
            self._system.pipe_file(temporary, content)
            if self.is_local:
                _force_to_disk(self._on_disk(temporary))
                # Hadoop would hold the new file against its checksum of the old one.
                self._on_disk(f"{parent}/.{name}.crc").unlink(missing_ok=True)
            self._system.mv(temporary, self._at(path))
        except BaseException:
            with suppress(Exception):
                self._system.rm(temporary)
            raise
        self._force_names(path)

    def force_to_disk(self, path: str) -> None:
        """A folder that Spark wrote. A remote store has its files once they are closed."""
        for name in self.sizes(path) if self.is_local else ():
            _force_to_disk(self._on_disk(self._at(f"{path}/{name}")))
            self._force_names(f"{path}/{name}")

    def _force_names(self, path: str) -> None:
        """A file's name is in its folder, whose own name may be new too."""
        for parent in PurePosixPath(path).parents if self.is_local else ():
            with suppress(OSError):  # Not every system can do this for a folder.
                _force_to_disk(self._on_disk(self._at(str(parent))))

    @staticmethod
    def _on_disk(at: str) -> Path:
        return Path(re.sub(f"^{_LOCAL}(//[^/]*)?", "", at))

    def write_table(self, path: str, table: pa.Table) -> None:
        buffer = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata(), buffer, compression="zstd")
        self.write(path, buffer.getvalue().to_pybytes())

    def delete(self, path: str) -> None:
        """A file or a whole folder, if it is there."""
        with suppress(FileNotFoundError):
            self._system.rm(self._at(path), recursive=True)

    def _at(self, path: str) -> str:
        return f"{self._base}/{path.lstrip('/')}"


def open_folder(root: str | Path, spark: SparkSession | None = None) -> Folder:
    return Folder(root, spark)


def _force_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_remote(path: str) -> bool:
    return is_uri(path) and not path.startswith(_LOCAL)


def _file_system(path: str, spark: SparkSession | None) -> tuple[AbstractFileSystem, str]:
    """Without a JVM, Arrow reaches a URI, with the credentials of this process."""
    if spark and is_uri(path) and engine_of(spark) is Engine.JVM:
        return _Hadoop(spark, path), path
    uri = re.sub("^s3[an]:", "s3:", path)
    arrow, inside = fs.FileSystem.from_uri(uri) if is_uri(uri) else (fs.LocalFileSystem(), path)
    return ArrowFSWrapper(arrow, skip_instance_cache=True), inside


def _remote_files(pattern: str) -> Iterator[SourceFile]:
    fixed = re.sub(r"/[^/]*[*?\[].*", "", pattern).rstrip("/")
    system, base = _file_system(fixed, None)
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
    return SourceFile(_LOCAL + _encoded(str(path)), status.st_size, status.st_mtime_ns // 10**6)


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


class _Hadoop(AbstractFileSystem):
    """What this module needs of Hadoop's file system. fsspec makes files of `cat_file`'s ranges."""

    cachable = False

    @as_os_error()
    def __init__(self, spark: SparkSession, uri: str) -> None:
        super().__init__()
        self._java, self._path = hadoop_file_system(spark, uri), partial(hadoop_path, spark)

    @as_os_error()
    def files(self, pattern: str) -> list[SourceFile]:
        whole, found = self._java.makeQualified(self._path(pattern)), []
        pending = list(self._java.globStatus(self._path(pattern)) or ())
        while pending:
            status = pending.pop()
            path = status.getPath()
            if status.isDirectory():
                if path.equals(whole) or _is_visible(path.getName()):
                    pending.extend(self._java.listStatus(path))
            elif _is_visible(path.getName()):
                uri = re.sub("^([^:]+):///", r"\1:/", path.toUri().toString())
                found.append(SourceFile(uri, status.getLen(), status.getModificationTime()))
        return found

    @as_os_error()
    def ls(self, path: str, detail: bool = False) -> list[Any]:
        inside = self._java.listStatus(self._path(path)) if self.exists(path) else []
        if not detail:
            return [status.getPath().toString() for status in inside]
        return [
            {
                "name": status.getPath().toString(),
                "size": status.getLen(),
                "type": "file" if status.isFile() else "directory",
            }
            for status in inside
        ]

    @as_os_error()
    def exists(self, path: str) -> bool:
        return self._java.exists(self._path(path))

    @as_os_error()
    def cat_file(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        if end is None and not self.exists(path):
            raise FileNotFoundError(path)
        with closing(self._java.open(self._path(path))) as stream:
            if start:
                stream.seek(start)
            return bytes(stream.readAllBytes() if end is None else stream.readNBytes(end - start))

    @as_os_error()
    def pipe_file(self, path: str, value: bytes) -> None:
        with closing(self._java.create(self._path(path), True)) as stream:
            stream.write(value)
            if stream.hasCapability("hsync"):
                stream.hsync()

    @as_os_error()
    def rm(self, path: str, recursive: bool = True) -> None:
        self._java.delete(self._path(path), recursive)

    @as_os_error()
    def mv(self, source: str, target: str) -> None:
        # Hadoop does not rename onto a file. Only files that can be rebuilt are ever replaced.
        self.rm(target)
        if not self._java.rename(self._path(source), self._path(target)):
            raise OSError(f"cannot move {source} into place")
