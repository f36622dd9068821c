"""Files to cells through Spark's own readers, so that executors need no Python."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.inputs.settings import Input
from fairness.reading.delimited import SPACES
from fairness.reading.file_schema import CORRUPT, LINE, SOURCE, Dialect, FileSchema, cell
from fairness.storage import SourceFile, literal_glob

_JAVA_CHARSETS = {
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "utf-32-le": "UTF-32LE",
    "utf-32-be": "UTF-32BE",
    "mac-roman": "MacRoman",
    "cp932": "windows-31j",
}


def scan_with_spark(
    spark: SparkSession,
    schema: FileSchema,
    files: Sequence[SourceFile],
    spec: Input,
    max_line_length: int,
) -> DataFrame:
    reader = spark.read.option("ignoreCorruptFiles", False).option("ignoreMissingFiles", False)
    if schema.base:
        reader = reader.option("basePath", schema.base)
    else:
        reader = reader.option("recursiveFileLookup", True)
    paths = [literal_glob(file.path) for file in files]
    source = F.lit(files[0].uri) if len(files) == 1 else F.col("_metadata.file_path")
    mapped = {at: schema.nested(at).alias(cell(at)) for at in schema.mapped}
    if schema.format == "parquet":
        return reader.parquet(*paths).select(*mapped.values(), source.alias(SOURCE))
    reader = reader.option("mode", "PERMISSIVE").option("columnNameOfCorruptRecord", CORRUPT)
    if schema.dialect or spec.encoding != "utf-8":
        reader = reader.option("encoding", _JAVA_CHARSETS.get(spec.encoding, spec.encoding))
    if schema.dialect is None:
        return _json(reader, paths, schema).select(*mapped.values(), CORRUPT, source.alias(SOURCE))
    reader = reader.option("maxCharsPerColumn", max_line_length)
    names = [LINE] if schema.dialect.separator == SPACES else list(map(cell, range(schema.width)))
    of_folders = (column for at, column in mapped.items() if at >= schema.width)
    frame = _text(reader, paths, names, schema.dialect)
    frame = frame.select(*names, *of_folders, CORRUPT, source.alias(SOURCE))
    if schema.dialect.byte_order_mark and not schema.dialect.has_top:
        return frame.withColumn(names[0], F.regexp_replace(names[0], '^\ufeff(?:"(.*)"$)?', "$1"))
    return frame


def _json(reader: DataFrameReader, paths: list[str], schema: FileSchema) -> DataFrame:
    def as_text(tree: dict[str, Any]) -> T.StructType:
        fields = ((key, as_text(sub) if sub else T.StringType()) for key, sub in tree.items())
        return T.StructType([T.StructField(*field) for field in fields])

    tree: dict[str, Any] = {}
    for at in schema.mapped:
        reduce(lambda branch, key: branch.setdefault(key, {}), schema.paths[at], tree)
    reader = reader.schema(as_text(tree | {CORRUPT: {}})).option("allowNonNumericNumbers", True)
    return reader.json(paths)


def _text(
    reader: DataFrameReader, paths: list[str], names: list[str], dialect: Dialect
) -> DataFrame:
    by_spaces = dialect.separator == SPACES
    return reader.csv(
        paths,
        T.StructType([T.StructField(name, T.StringType()) for name in [*names, CORRUPT]]),
        sep="\x1f" if by_spaces else dialect.separator.replace("\\", "\\\\"),
        quote="" if by_spaces else '"',
        escape=dialect.escape,
        header=dialect.has_top,
        multiLine=dialect.multiline,
        # Left to guess, it would take CRLF from the first line and read past every plain LF.
        lineSep=dialect.line_end if dialect.multiline else None,
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
    )
