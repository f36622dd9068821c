"""Parquet files to Arrow columns, in the types that Spark's own reader would give them."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

Path = Sequence[str]  # A column's name, after those of the records that it is nested in.

_BATCH_ROWS = 65_536


def spark_types(stream: BinaryIO, paths: list[Path]) -> list[pa.DataType]:
    file = _open(stream)
    # Arrow shows no zone for an INT96, though it is an instant.
    instants = {column.path for column in file.schema if column.physical_type == "INT96"}
    empty = file.schema_arrow.empty_table()
    return [
        pa.timestamp("us", "UTC")
        if ".".join(path) in instants
        else _as_spark(_at(empty, path).type)
        for path in paths
    ]


def batches(
    stream: BinaryIO, paths: list[Path], types: list[pa.DataType]
) -> Iterator[list[pa.Array]]:
    wanted = list(dict.fromkeys(path[0] for path in paths))
    for batch in _open(stream).iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
        yield [_at(batch, path).cast(type_) for path, type_ in zip(paths, types, strict=True)]


def _open(stream: BinaryIO) -> pq.ParquetFile:
    return pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")


def _at(table: pa.Table | pa.RecordBatch, path: Path) -> pa.Array:
    column = table[path[0]]
    return pc.struct_field(column, list(path[1:])) if path[1:] else column


def _as_spark(type_: pa.DataType) -> pa.DataType:
    is_a = pa.types
    if is_a.is_dictionary(type_):
        return _as_spark(type_.value_type)
    if is_a.is_list(type_) or is_a.is_large_list(type_) or is_a.is_fixed_size_list(type_):
        return pa.list_(_as_spark(type_.value_type))
    if is_a.is_timestamp(type_):
        return pa.int64() if type_.unit == "ns" else pa.timestamp("us", type_.tz and "UTC")
    if is_a.is_signed_integer(type_):
        return pa.int64()
    if is_a.is_date(type_):
        return pa.date32()
    if type_ in (pa.float32(), pa.float64(), pa.bool_()) or is_a.is_decimal128(type_):
        return type_
    return pa.string()
