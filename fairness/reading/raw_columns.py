"""Files to raw columns through Spark's own readers: the one step that depends on the engine."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.inputs.rows import quoted
from fairness.inputs.settings import Input
from fairness.reading.delimited import SPACES, Cells
from fairness.reading.first_rows import ColumnPath
from fairness.storage import SourceFile, literal_glob

_CORRUPT = "_corrupt_record"
_JAVA_CHARSETS = {
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "utf-32-le": "UTF-32LE",
    "utf-32-be": "UTF-32BE",
    "mac-roman": "MacRoman",
    "cp932": "windows-31j",
}


@dataclass(frozen=True)
class Dialect:
    separator: str
    escape: str
    multiline: bool
    has_top: bool  # The first row is a title or the header.
    byte_order_mark: bool
    line_end: str


@dataclass(frozen=True)
class FileSchema:
    """What files must share to be read in one scan."""

    format: str
    paths: tuple[ColumnPath, ...]  # Every column, those from folder names last.
    mapping: tuple[tuple[str, int], ...]
    types: tuple[str, ...] = ()
    partitions: int = 0
    dialect: Dialect | None = None
    base: str | None = None  # The folder that holds the partitions.


def scan_files(
    spark: SparkSession,
    schema: FileSchema,
    files: Sequence[SourceFile],
    above: Collection[Cells],
    spec: Input,
    max_line_length: int,
) -> DataFrame:
    """The mapped columns under our names, with `source`, `reason` and `raw` for every row."""
    reader = spark.read.option("ignoreCorruptFiles", False).option("ignoreMissingFiles", False)
    if schema.base:
        reader = reader.option("basePath", schema.base)
    else:
        reader = reader.option("recursiveFileLookup", True)
    paths = [literal_glob(file.path) for file in files]
    source = F.lit(files[0].uri) if len(files) == 1 else F.col("_metadata.file_path")
    if schema.format == "parquet":
        return scan_table(reader.parquet(*paths), schema, source)
    reader = reader.option("mode", "PERMISSIVE").option("columnNameOfCorruptRecord", _CORRUPT)
    if schema.dialect or spec.encoding != "utf-8":
        reader = reader.option("encoding", _JAVA_CHARSETS.get(spec.encoding, spec.encoding))
    if schema.dialect is None:
        return _scan_json(reader, paths, schema, source)
    reader = reader.option("maxCharsPerColumn", max_line_length)
    return _scan_text(reader, paths, schema, schema.dialect, above, spec, source)


def scan_table(frame: DataFrame, schema: FileSchema, source: Column) -> DataFrame:
    mapped = [_nested(schema.paths[at]).alias(ours) for ours, at in schema.mapping]
    reason = F.lit(None).cast("string").alias("reason")
    raw = F.to_json(F.struct(*mapped)).alias("raw")
    return frame.select(*mapped, source.alias("source"), reason, raw)


def _nested(path: ColumnPath) -> Column:
    return reduce(Column.getField, path[1:], quoted(path[0]))


def _scan_json(
    reader: DataFrameReader, paths: list[str], schema: FileSchema, source: Column
) -> DataFrame:
    def as_text(tree: dict[str, Any]) -> T.StructType:
        fields = ((key, as_text(sub) if sub else T.StringType()) for key, sub in tree.items())
        return T.StructType([T.StructField(*field) for field in fields])

    tree: dict[str, Any] = {}
    for _, at in schema.mapping:
        reduce(lambda branch, key: branch.setdefault(key, {}), schema.paths[at], tree)
    reader = reader.schema(as_text(tree | {_CORRUPT: {}})).option("allowNonNumericNumbers", True)
    mapped = [_nested(schema.paths[at]).alias(ours) for ours, at in schema.mapping]
    return reader.json(paths).select(
        *mapped,
        source.alias("source"),
        F.when(F.col(_CORRUPT).isNotNull(), "malformed_row").alias("reason"),
        F.coalesce(_CORRUPT, F.to_json(F.struct(*mapped))).alias("raw"),
    )


def _scan_text(
    reader: DataFrameReader,
    paths: list[str],
    schema: FileSchema,
    dialect: Dialect,
    above: Collection[Cells],
    spec: Input,
    source: Column,
) -> DataFrame:
    width = len(schema.paths) - schema.partitions
    names = [f"_c{at}" for at in range(width)]
    by_spaces = dialect.separator == SPACES
    fields = ["_line"] if by_spaces else names
    frame = reader.csv(
        paths,
        T.StructType([T.StructField(name, T.StringType()) for name in [*fields, _CORRUPT]]),
        sep="\x1f" if by_spaces else dialect.separator.replace("\\", "\\\\"),
        quote="" if by_spaces else '"',
        escape=dialect.escape,
        header=dialect.has_top,
        multiLine=dialect.multiline,
        # Left to guess, it would take CRLF from the first line and read past every plain LF.
        lineSep=dialect.line_end if dialect.multiline else None,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
    ).withColumn("_source", source)
    if dialect.byte_order_mark and not dialect.has_top:
        unmarked = F.regexp_replace(fields[0], '^\ufeff(?:"(.*)"$)?', "$1")
        frame = frame.withColumn(fields[0], unmarked)
    if by_spaces:
        frame = frame.withColumn("_cells", F.split("_line", r"[ \t]+"))
        frame = frame.withColumns({name: F.get("_cells", at) for at, name in enumerate(names)})
        # With no empty cells to hold their places, a short row's values may have shifted.
        reason, raw = F.when(F.size("_cells") != width, "malformed_row"), F.col("_line")
    else:
        reason = _fault_in_row(names, dialect, guard_quotes=spec.multiline is None)
        raw = F.coalesce(_CORRUPT, F.concat_ws(dialect.separator, *map(_or_blank, names)))
    columns = [*map(F.col, names), *map(_nested, schema.paths[width:])]
    mapped = [columns[at].alias(ours) for ours, at in schema.mapping]
    return frame.where(_holds_data(names, above)).select(
        *mapped, F.col("_source").alias("source"), reason.alias("reason"), raw.alias("raw")
    )


def _or_blank(name: str) -> Column:
    return F.coalesce(name, F.lit(""))


def _holds_data(names: list[str], above: Collection[Cells]) -> Column:
    """False for empty rows, titles and repeated headers. Its first test settles most rows."""
    others = {cells[: len(names)] for cells in above} | {("",)}
    starts = sorted({mark + cells[0] for cells in others for mark in ("", "\ufeff")})
    squeezed = sorted({re.sub(r"[\s\"]", "", "".join(cells)) for cells in others})
    whole_row = F.regexp_replace(F.concat_ws("", *names), '(?U)[\\s"\ufeff]', "")
    # As one CASE, it stays out of the reader, which would interpret it row by row.
    is_other = F.when(F.trim(_or_blank(names[0])).isin(starts), whole_row.isin(squeezed))
    return ~F.coalesce(is_other, F.lit(False))


def _fault_in_row(names: list[str], dialect: Dialect, guard_quotes: bool) -> Column:
    """A row may leave out empty cells at its end, but it may not have values to spare."""
    line, mark = F.col(_CORRUPT), f"\\x{{{ord(dialect.separator):x}}}"
    unquoted = F.regexp_replace(line, '"[^"]*"', "x")
    too_long = unquoted.rlike(f"^(?:[^{mark}]*+{mark}){{{len(names)}}}[{mark}\\s]*+.")
    if dialect.multiline:
        # A quote that is never closed swallows the rows after it. Prose has spaces after commas.
        row_in_cell = f"\\n(?:[^{mark}\\n]*+{mark}(?![ #])){{{len(names) - 1}}}"
        swallowed = (F.col(name).contains("\n") & F.col(name).rlike(row_in_cell) for name in names)
        open_quote = reduce(Column.__or__, swallowed) if guard_quotes else F.lit(False)
    else:
        open_quote = line.isNotNull() & unquoted.contains('"')
    return F.when(open_quote, "unclosed_quote").when(line.isNotNull() & too_long, "malformed_row")
