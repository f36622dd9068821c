"""Small files under an output folder, on a local disk or wherever Spark can write.

All that the store asks of a file system is that one file appears whole or not at all. It never
renames a folder and takes no lock, since object stores offer neither.
"""

import contextlib
import re
import uuid
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from fairness.settings import is_uri

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Folder(ABC):
    """Paths are relative to the root, with forward slashes."""

    def __init__(self, root: str) -> None:
        self.root = root.rstrip("/")

    def location(self, path: str) -> str:
        return f"{self.root}/{path}"

    def spark_uri(self, path: str) -> str:
        """A plain path is local, whatever the cluster's default file system is."""
        return self.location(path) if is_uri(self.root) else f"file:{self.location(path)}"

    def spark_glob(self, path: str) -> str:
        """Spark reads every path as a glob; this one matches only itself."""
        return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", self.spark_uri(path))

    def write(self, path: str, content: bytes) -> None:
        """Readers of Parquet folders skip the temporary name, which starts with a dot."""
        parent, _, name = path.rpartition("/")
        temporary = f"{parent}/.{name}.{uuid.uuid4().hex}.tmp".lstrip("/")
        try:
            self._create(temporary, content)
            self._replace(temporary, path)
        except BaseException:
            with contextlib.suppress(Exception):
                self.delete(temporary)
            raise

    def write_table(self, path: str, table: pa.Table) -> None:
        buffer = pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata(), buffer, compression="zstd")
        self.write(path, buffer.getvalue().to_pybytes())

    def read_table(self, path: str) -> pd.DataFrame:
        return pq.read_table(pa.BufferReader(self.read(path))).to_pandas()

    @abstractmethod
    def names(self, path: str) -> list[str]:
        """What is in a folder, sorted. Nothing, if there is no such folder."""

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def read(self, path: str) -> bytes:
        """Raises `FileNotFoundError` for a missing file."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """A file or a whole folder, if it is there."""

    @abstractmethod
    def _create(self, path: str, content: bytes) -> None: ...

    @abstractmethod
    def _replace(self, source: str, target: str) -> None: ...


def open_folder(root: str | Path, spark: "SparkSession | None" = None) -> Folder:
    """With a session, a URI goes through Hadoop and its credentials; without, through Arrow."""
    if not is_uri(str(root)):
        return ArrowFolder(str(Path(root).resolve()))
    return ArrowFolder(str(root)) if spark is None else HadoopFolder(str(root), spark)


class ArrowFolder(Folder):
    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._base: str
        self._system, self._base = (
            fs.FileSystem.from_uri(root) if is_uri(root) else (fs.LocalFileSystem(), root)
        )

    def _at(self, path: str) -> str:
        return f"{self._base}/{path.lstrip('/')}"

    def names(self, path: str) -> list[str]:
        inside = self._system.get_file_info(fs.FileSelector(self._at(path), allow_not_found=True))
        return sorted(entry.base_name for entry in inside)

    def exists(self, path: str) -> bool:
        return bool(self._system.get_file_info(self._at(path)).type != fs.FileType.NotFound)

    def read(self, path: str) -> bytes:
        with self._system.open_input_file(self._at(path)) as file:
            return bytes(file.read())

    def delete(self, path: str) -> None:
        is_folder = self._system.get_file_info(self._at(path)).type == fs.FileType.Directory
        with contextlib.suppress(FileNotFoundError):
            (self._system.delete_dir if is_folder else self._system.delete_file)(self._at(path))

    def _create(self, path: str, content: bytes) -> None:
        self._system.create_dir(self._at(path).rpartition("/")[0])
        with self._system.open_output_stream(self._at(path), compression=None) as file:
            file.write(content)

    def _replace(self, source: str, target: str) -> None:
        self._system.move(self._at(source), self._at(target))


class HadoopFolder(Folder):
    def __init__(self, root: str, spark: "SparkSession") -> None:
        super().__init__(root)
        self._system, self._base = hadoop_path(spark, root)

    def _at(self, path: str) -> Any:
        return self._base.suffix(f"/{path}")

    def names(self, path: str) -> list[str]:
        inside = self._system.listStatus(self._at(path)) if self.exists(path) else []
        return sorted(entry.getPath().getName() for entry in inside)

    def exists(self, path: str) -> bool:
        return bool(self._system.exists(self._at(path)))

    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise FileNotFoundError(path)
        with contextlib.closing(self._system.open(self._at(path))) as stream:
            return bytes(stream.readAllBytes())

    def delete(self, path: str) -> None:
        self._system.delete(self._at(path), True)

    def _create(self, path: str, content: bytes) -> None:
        with contextlib.closing(self._system.create(self._at(path), True)) as stream:
            stream.write(content)

    def _replace(self, source: str, target: str) -> None:
        # Hadoop does not rename onto a file. Only files that can be rebuilt are ever replaced.
        self.delete(target)
        if not self._system.rename(self._at(source), self._at(target)):
            raise OSError(f"cannot move {source} into place")


def hadoop_path(spark: "SparkSession", uri: str) -> tuple[Any, Any]:
    """The JVM's FileSystem and Path for a URI, which PySpark has no public way to reach."""
    jvm: Any = spark._jvm
    path = jvm.org.apache.hadoop.fs.Path(uri)
    return path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf()), path
