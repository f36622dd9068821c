"""The file system behind a path or URI: Hadoop's on a JVM, and otherwise Arrow's."""

from __future__ import annotations

import re
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem
from fsspec.implementations.arrow import ArrowFSWrapper
from pyarrow import fs

from fairness.engine.jvm import as_os_error, hadoop_file_system, hadoop_path
from fairness.engine.kinds import Engine, engine_of
from fairness.settings import is_uri

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOCAL = "file:"


def is_remote(path: str) -> bool:
    return is_uri(path) and not path.startswith(LOCAL)


def file_system(path: str, spark: SparkSession | None) -> tuple[AbstractFileSystem, str]:
    """Without a JVM, Arrow reaches a URI, with the credentials of this process."""
    if spark and is_uri(path) and engine_of(spark) is Engine.JVM:
        return _Hadoop(spark, path), path
    uri = re.sub("^s3[an]:", "s3:", path)
    arrow, inside = fs.FileSystem.from_uri(uri) if is_uri(uri) else (fs.LocalFileSystem(), path)
    return ArrowFSWrapper(arrow, skip_instance_cache=True), inside


class _Hadoop(AbstractFileSystem):
    """What storage needs of Hadoop's file system. fsspec makes files of `cat_file`'s ranges."""

    cachable = False

    @as_os_error()
    def __init__(self, spark: SparkSession, uri: str) -> None:
        super().__init__()
        self._java, self._path = hadoop_file_system(spark, uri), partial(hadoop_path, spark)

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
