"""The first rows of a file, read on the driver: its format, its columns and some values."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, BinaryIO, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyspark.sql import SparkSession

from fairness.ingest.inputs.columns import GEOMETRY
from fairness.ingest.inputs.settings import Input
from fairness.ingest.reading import layers
from fairness.ingest.reading.delimited import Layout, find_layout
from fairness.ingest.reading.json_rows import is_json_rows, read_json_rows
from fairness.ingest.reading.other_formats import refuse_other_formats
from fairness.ingest.reading.packing import unpacked
from fairness.ingest.reading.r_exports import has_bare_na
from fairness.ingest.reading.spark_orc import time_forms
from fairness.ingest.reading.times import TimeForm
from fairness.runtime.errors import CapacityError, InputError
from fairness.runtime.settings import Capacity
from fairness.runtime.storage import SourceFile
from udfs import gpx_cells
from udfs.typed_cells import orc_head

SAMPLE_ROWS = 200
_BYTES_A_ROW = 160
_MOST_CELLS = 2_000_000  # Of a sample with types, each of which becomes an object in Python.
_ORC = re.compile(rb"ORC[^\w ,;|]")  # Unlike a header such as ORCID.
_GPX = re.compile(rb"\W*<(?:[?!].*?<)?(?:\w+:)?gpx\b", re.DOTALL)

Format = Literal["text", "json", "json rows", "gpx", "parquet", "orc", "layer", "table"]
ColumnPath = tuple[str, ...]  # A column's name, after those of the records that it is nested in.


@dataclass(frozen=True)
class Sample:
    format: Format
    paths: tuple[ColumnPath, ...]
    rows: Sequence[Sequence[Any]]
    layout: Layout | None = None
    types: tuple[pa.DataType, ...] = ()  # Where the format has types.
    storage: tuple[str, ...] = ()  # Parquet's: an INT96 is an instant, though Arrow shows no zone.
    byte_order_mark: bool = False
    line_end: str = "\n"
    stated_rows: int = 0  # Of the whole file, where its footer says so.
    bare_na: bool = False
    time_forms: Mapping[str, TimeForm] = field(default_factory=dict)  # Where types mislead.
    geometries: Mapping[str, str | None] = field(default_factory=dict)
    """A map's geometry columns, the primary one first, with their coordinate systems."""

    @property
    def headers(self) -> list[str]:
        return [".".join(path) for path in self.paths]


def sample_file(
    file: SourceFile,
    spark: SparkSession | None,
    spec: Input,
    known: set[str],
    capacity: Capacity,
    size: int = SAMPLE_ROWS,
) -> Sample:
    with file.open(spark) as stream:
        is_json = is_json_rows(stream, file.path)
        if not (is_json or layers.is_layer(stream, file.path)):
            return _sample_stream(stream, file.path, spec, known, capacity.max_line_length, size)
    layers.refuse_large(file, spark, capacity)
    if is_json:
        return sample_table(read_json_rows(file, spark, spec.encoding).slice(0, size), "json rows")
    table, crs = layers.read_layer(file, spark, spec, size)
    return replace(sample_table(table, "layer"), geometries={GEOMETRY: crs})


def _sample_stream(
    stream: BinaryIO, path: str, spec: Input, known: set[str], max_line_length: int, size: int
) -> Sample:
    start = stream.read(8)
    if start.startswith(b"PAR1"):
        file = pq.ParquetFile(stream, buffer_size=1 << 16, coerce_int96_timestamp_unit="us")
        first = next(file.iter_batches(size, use_threads=False), None)
        table = pa.Table.from_batches([first]) if first else file.schema_arrow.empty_table()
        storage, about = tuple(c.physical_type for c in file.schema), file.metadata.metadata or {}
        geometries = _geometries(about.get(b"geo", b""))
        sample = replace(sample_table(table, "parquet"), storage=storage, geometries=geometries)
        return replace(sample, stated_rows=file.metadata.num_rows)
    stream.seek(0)
    if _ORC.match(start) or (start.startswith(b"ORC") and path.lower().endswith(".orc")):
        sample = replace(sample_table(orc_head(stream, size), "orc"), time_forms=time_forms(stream))
        return replace(sample, stated_rows=orc.ORCFile(stream).nrows)
    stream = unpacked(stream, path)
    start = stream.read(size * _BYTES_A_ROW)
    if _GPX.match(start[:2048]):
        stream.seek(0)
        points = list(islice(gpx_cells.points(stream), size))
        return Sample("gpx", tuple((name,) for name in gpx_cells.COLUMNS), points)
    refuse_other_formats(start)
    is_whole = len(start) < size * _BYTES_A_ROW
    text = _first_lines(start, None if is_whole else stream, spec.encoding, max_line_length)
    marked, text = text.startswith("\ufeff"), text.removeprefix("\ufeff")
    if re.match(r'\s*(?:.*\n)?\{\s*"', text):
        return _sample_json(text)
    layout = find_layout(text, spec, known, size)
    paths = tuple((header,) for header in layout.headers)
    line_end = "\r" if text.count("\r") > 2 * text.count("\n") else "\n"
    sample = Sample("text", paths, layout.rows, layout, byte_order_mark=marked, line_end=line_end)
    return replace(sample, bare_na="N/A" in spec.missing and has_bare_na(text, stream))


def sample_table(table: pa.Table, format: Format) -> Sample:
    def leaves(
        path: ColumnPath, column: pa.ChunkedArray
    ) -> Iterator[tuple[ColumnPath, pa.ChunkedArray]]:
        if pa.types.is_struct(column.type):
            for child, values in zip(column.type, column.flatten(), strict=True):
                yield from leaves((*path, child.name), values)
        else:
            yield path, column

    table = table.slice(0, _MOST_CELLS // max(table.num_columns, 1))
    named = zip(table.column_names, table.columns, strict=True)
    found = [leaf for name, column in named for leaf in leaves((name,), column)]
    # Times need no settling, and Python cannot hold all of them.
    values = [
        [None] * len(column) if pa.types.is_temporal(column.type) else column.to_pylist()
        for _, column in found
    ]
    paths, types = tuple(path for path, _ in found), tuple(column.type for _, column in found)
    return Sample(format, paths, list(zip(*values, strict=True)), types=types)


def _geometries(geo: bytes) -> dict[str, str | None]:
    """GeoParquet gives a coordinate system as PROJJSON, and means degrees without one."""
    with suppress(ValueError, KeyError, TypeError):
        about = json.loads(geo)
        systems = {name: column.get("crs") for name, column in about["columns"].items()}
        return {
            name: json.dumps(crs) if isinstance(crs := systems[name], dict) else crs
            for name in (about["primary_column"], *systems)
        }
    return {}


def _first_lines(data: bytes, rest: BinaryIO | None, encoding: str, max_line_length: int) -> str:
    is_whole = rest is None
    if rest and data.count(b"\n") + data.count(b"\r") < 10:
        more = rest.read(4 * max_line_length)
        data, is_whole = data + more, len(more) < 4 * max_line_length
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=is_whole)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"line {line} is not valid {encoding}. Set `encoding` to the file's, such as "
            '"windows-1252" or "utf-16"; `init` takes it as --encoding. If it is no data file, '
            "narrow `path` with a glob."
        ) from None
    if text.count("\0") > len(text) / 10:
        raise InputError(f'it is not {encoding} text. Set `encoding`, for example to "utf-16-le".')
    if max(map(len, text.replace("\r", "\n").split("\n"))) > max_line_length:
        raise long_line("characters on a line", max_line_length)
    return text if is_whole else text[: max(text.rfind("\n"), text.rfind("\r")) + 1]


def long_line(what: str, limit: int) -> CapacityError:
    advice = "If it holds a polygon, simplify that, or give the shapes as a GeoPackage. Otherwise"
    return CapacityError(what, "max_line_length", limit, f"{advice} check the quotes and line ends")


def _sample_json(text: str) -> Sample:
    def leaves(path: ColumnPath, value: Any) -> Iterator[tuple[ColumnPath, Any]]:
        if isinstance(value, dict):
            for key, child in value.items():
                yield from leaves((*path, key), child)
        else:
            yield path, value

    records = []
    for line in text.split("\n"):
        with suppress(ValueError, RecursionError):  # Spark sets such a line aside.
            if isinstance(record := json.loads(line, parse_float=str), dict):
                records.append(dict(leaves((), record)))
    if not records:
        raise InputError("it is not JSON Lines. Write one whole object on each line.")
    found = {path for record in records for path in record}
    paths = tuple(sorted(found - {path[:end] for path in found for end in range(len(path))}))
    return Sample("json", paths, [[record.get(path) for path in paths] for record in records])
