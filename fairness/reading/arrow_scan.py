"""Files to cells through Arrow, for Sail, whose own readers stop at the first faulty row."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import BinaryIO

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from fairness.engine.jvm import cores
from fairness.inputs.settings import Input
from fairness.reading.delimited import SPACES
from fairness.reading.file_schema import CORRUPT, LINE, SOURCE, FileSchema, cell
from fairness.reading.files import partitions_of
from fairness.reading.first_rows import unpacked
from fairness.storage import SourceFile
from udfs import parquet_cells, text_cells

Parse = Callable[[BinaryIO], Iterator[list[pa.Array]]]

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def scan_with_arrow(
    spark: SparkSession,
    schema: FileSchema,
    files: Sequence[SourceFile],
    spec: Input,
    max_line_length: int,
) -> DataFrame:
    """A task for each core, and the files dealt out among them by size."""
    parse, own = _parser(schema, files[0], spec, max_line_length)
    keys = {cell(at): schema.paths[at][0] for at in schema.mapped if at >= schema.width}
    columns = pa.schema(own | dict.fromkeys([*keys, SOURCE], pa.string()))
    by_size, tasks = sorted(files, key=lambda file: -file.size), min(cores(spark), len(files))

    def read(file: SourceFile) -> Iterator[pa.RecordBatch]:
        folders = partitions_of(file, str(spec.path))[1]
        same = [*(folders[key] for key in keys.values()), file.uri]
        scalars = [pa.scalar(None if text == _NO_VALUE else text, pa.string()) for text in same]
        try:
            with file.open(None) as stream:
                for cells in parse(stream if schema.types else unpacked(stream, file.path)):
                    repeated = (pa.repeat(scalar, len(cells[0])) for scalar in scalars)
                    yield pa.record_batch([*cells, *repeated], columns)
        except (OSError, EOFError, zlib.error, UnicodeError, pa.ArrowException) as error:
            # In Spark's words, which `reading_errors` knows.
            raise OSError(f"FAILED_READ_FILE reading file {file.uri} \n: {error}") from None

    def scan(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in (task for batch in batches for task in batch["id"].to_pylist()):
            for file in by_size[task::tasks]:
                yield from read(file)

    as_spark = from_arrow_schema(columns, prefer_timestamp_ntz=True)
    return spark.range(tasks, numPartitions=tasks).mapInArrow(scan, as_spark)


def _parser(
    schema: FileSchema, example: SourceFile, spec: Input, max_line_length: int
) -> tuple[Parse, dict[str, pa.DataType]]:
    paths = {cell(at): schema.paths[at] for at in schema.mapped if at < schema.width}
    if schema.format == "parquet":
        with example.open(None) as stream:
            types = parquet_cells.spark_types(stream, list(paths.values()))
        parse = partial(parquet_cells.batches, paths=list(paths.values()), types=types)
        return parse, dict(zip(paths, types, strict=True))
    text, dialect = text_cells.Text(spec.encoding, max_line_length), schema.dialect
    if dialect is None:
        parse, names = partial(text.json_lines, paths=list(paths.values())), [*paths, CORRUPT]
    elif dialect.separator == SPACES:
        parse, names = partial(text.lines), [LINE]
    else:
        table = text_cells.Table(schema.width, dialect.separator, dialect.escape, dialect.multiline)
        parse = partial(text.delimited, table=table)
        names = [*map(cell, range(schema.width)), CORRUPT]
    return parse, dict.fromkeys(names, pa.string())
