"""One input, from its files or table to typed rows that each carry a reason or none."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import collect_arrow
from fairness.errors import ConfigError, InputError
from fairness.ingest.columns import kind_of, known_headers, map_columns, plain
from fairness.ingest.convert import convert
from fairness.ingest.files import SourceFile, cause_of, list_files, open_file, partitions_of, shown
from fairness.ingest.forms import Evidence, Forms, apply_settled, examine, settle, with_order
from fairness.ingest.layout import Cells, check_width
from fairness.ingest.sample import (
    SAMPLE_ROWS,
    Sample,
    blaming,
    is_packed,
    sample_file,
    sample_table,
)
from fairness.ingest.scan import Dialect, Shape, scan_files, scan_table
from fairness.ingest.times import UNORDERED, orders_shown
from fairness.inputs.settings import COLUMNS, Input

READER_SETTINGS = {
    # Otherwise the columns that a query selects would decide which rows are malformed.
    "spark.sql.csv.parser.columnPruning.enabled": "false",
    "spark.sql.csv.filterPushdown.enabled": "false",
    "spark.sql.json.filterPushdown.enabled": "false",
    "spark.sql.legacy.javaCharsets": "true",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
    # The default is a task for each of up to 10,000 files, only to look at its size.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "16",
}

# Spark cannot split a file that may have line breaks in quotes, which a small file does not need.
_SPLIT_ABOVE_BYTES = 32 * 2**20
_SPARSE_KEYS = ("lat", "lon", "venue", "id", "tags", "caption", "labels", "label", "rank")


@dataclass(frozen=True)
class Part:
    """Files that are read alike, in one scan."""

    shape: Shape
    forms: Forms
    files: list[SourceFile] = field(default_factory=list)
    above: set[Cells] = field(default_factory=set)


@dataclass(frozen=True)
class Reading:
    rows: DataFrame
    settled: dict[str, str]
    parts: list[Part]

    @property
    def has_ids(self) -> bool:
        return any("id" in dict(part.shape.mapping) for part in self.parts)


def read_input(
    spark: SparkSession,
    name: str,
    spec: Input,
    config: Config,
    files: list[SourceFile] | None = None,
    settled: dict[str, str] | None = None,
) -> Reading:
    """`files` narrows the input to some of its files; `settled` is what the others decided."""
    if spec.table is not None:
        try:
            table = spark.read.table(spec.table)
        except PySparkException as error:
            raise InputError(f"{name}: check table {spec.table!r}: {cause_of(error)}") from None
        return read_frame(table, name, spec, config, spec.table)
    if spec.path is None:
        raise ConfigError(f"{name} needs a `path` or a `table`.")
    kind, limit = kind_of(name), config.capacity.max_line_length
    known = known_headers(kind, spec)
    examined = []
    for file in list_files(spark, name, spec) if files is None else files:
        with blaming(f"{name}: {shown(file.uri)}"), open_file(spark, file) as stream:
            sample = sample_file(stream, file.path, spec, known, limit)
            if sample.rows:
                examined.append(_examine_file(sample, file, kind, spec))
    if not examined:
        return Reading(_no_rows(spark, kind, spec, config), dict(settled or {}), [])

    def scan(part: Part) -> DataFrame:
        return scan_files(spark, part.shape, part.files, part.above, spec, limit)

    with blaming(f"{name}: {shown(spec.path)}"):
        decided = settle([found for _, found in examined], spec, settled or {})
        if "day_order" not in decided:
            unordered = [part for part in _merged(examined, decided) if _needs_order(part)]
            decided = _order_by_column([scan(part) for part in unordered], decided, config)
    parts = _merged(examined, decided)
    rows = (
        convert(scan(part), kind, spec, part.forms, config.zone, part.shape.format != "parquet")
        for part in parts
    )
    return Reading(reduce(DataFrame.unionByName, rows), decided, parts)


def read_frame(
    frame: DataFrame, name: str, spec: Input, config: Config, source: str = "DataFrame"
) -> Reading:
    """A catalog table or a caller's DataFrame, through the same conversion as a file."""
    kind = kind_of(name)
    with blaming(f"{name}: {source}"):
        head = collect_arrow(frame.limit(SAMPLE_ROWS), "sampled rows", config.capacity)
        part, found = _examine(sample_table(head, "table"), {}, kind, spec)
        scanned = scan_table(frame, part.shape, F.lit(source))
        decided = settle([found], spec, {})
        if "day_order" not in decided and _needs_order(part):
            decided = _order_by_column([scanned], decided, config)
    [part] = _merged([(part, found)], decided)
    return Reading(convert(scanned, kind, spec, part.forms, config.zone, False), decided, [part])


def _examine_file(
    sample: Sample, file: SourceFile, kind: str, spec: Input
) -> tuple[Part, Evidence]:
    base, partitions = partitions_of(file, spec)
    if sample.format == "json":
        # A record may leave out what it lacks, so the sample need not show every key.
        unseen = {str(theirs) for ours, theirs in spec.columns.items() if ours in _SPARSE_KEYS}
        seen = set(map(plain, sample.headers))
        more = [tuple(key.split(".")) for key in sorted(unseen) if plain(key) not in seen]
        sample = replace(sample, paths=(*sample.paths, *more))
    part, found = _examine(sample, partitions, kind, spec)
    shape = replace(part.shape, base=base if part.shape.partitions else None)
    if sample.format == "json":
        shape = _with_sparse_keys(shape, kind)
    if layout := sample.layout:
        check_width(layout)
        multiline = spec.multiline
        if multiline is None:
            is_whole = file.size <= _SPLIT_ABOVE_BYTES or is_packed(file.path)
            multiline = is_whole or any("\n" in cell for row in layout.rows for cell in row)
        multiline |= spec.encoding.startswith(("utf-16", "utf-32"))
        top, marked = bool(layout.above), sample.byte_order_mark
        dialect = Dialect(layout.separator, layout.escape, multiline, top, marked, sample.line_end)
        shape = replace(shape, dialect=dialect)
    return Part(shape, part.forms, [file], set(layout.above if layout else ())), found


def _with_sparse_keys(shape: Shape, kind: str) -> Shape:
    """Looks for our own names too, in JSON records beyond the sample."""
    mapped, seen = dict(shape.mapping), {plain(path[0]) for path in shape.paths}
    optional = [ours for ours in COLUMNS[kind] if ours in _SPARSE_KEYS]
    unseen = [ours for ours in optional if ours not in mapped and ours not in seen]
    added = tuple((ours, len(shape.paths) + at) for at, ours in enumerate(unseen))
    paths = (*shape.paths, *((ours,) for ours in unseen))
    return replace(shape, paths=paths, mapping=shape.mapping + added)


def _examine(
    sample: Sample, partitions: Mapping[str, str], kind: str, spec: Input
) -> tuple[Part, Evidence]:
    if set(map(plain, partitions)) <= set(map(plain, sample.headers)):
        partitions = {}
    own = len(sample.paths)
    headers = [*sample.headers, *partitions]
    # Where a folder's name repeats a column of the file, the file's is used.
    repeated = [plain(key) in map(plain, sample.headers) for key in partitions]
    visible = [
        *sample.headers,
        *("" if r else k for k, r in zip(partitions, repeated, strict=True)),
    ]
    mapping = map_columns(kind, spec, visible)

    def texts_at(position: int) -> list[str]:
        return sample.texts(position) if position < own else [partitions[headers[position]]]

    texts = {ours: texts_at(position) for ours, position in mapping.items()}
    dates = [at for at, header in enumerate(visible) if plain(header) in ("date", "day", "dt")]
    if dates and re.match(r"\d\d?:\d\d", "".join(texts.get("time", ())[:1])):
        mapping["date"] = dates[0]
        texts["time"] = [f"{date} {texts['time'][0]}" for date in texts_at(dates[0])]
    typed = sample.types and mapping.get("time", own) < own
    forms, found = examine(texts, sample.types[mapping["time"]] if typed else None, spec)
    paths = (*sample.paths, *((key,) for key in partitions))
    types = (*map(str, sample.types), *sample.storage)
    shape = Shape(sample.format, paths, tuple(mapping.items()), types, partitions=len(partitions))
    return Part(shape, forms), found


def _merged(examined: list[tuple[Part, Evidence]], settled: Mapping[str, str]) -> list[Part]:
    alike = defaultdict(list)
    for part, found in examined:
        alike[part.shape, apply_settled(part.forms, found, settled)].append(part)
    return [
        Part(
            shape,
            forms,
            [file for part in parts for file in part.files],
            {cells for part in parts for cells in part.above},
        )
        for (shape, forms), parts in alike.items()
    ]


def _needs_order(part: Part) -> bool:
    return part.forms.time is not None and part.forms.time.needs_order


def _order_by_column(
    scans: list[DataFrame], settled: dict[str, str], config: Config
) -> dict[str, str]:
    """Where no sample shows whether 03/04/2012 has the day first, the whole column may."""
    if not scans:
        return settled
    texts = (scan.select("date" if "date" in scan.columns else "time") for scan in scans)
    column = reduce(DataFrame.union, texts).toDF("text")
    dates = column.select(F.regexp_substr(F.upper(F.trim("text")), F.lit(UNORDERED))).distinct()
    found = collect_arrow(dates.dropna(), "distinct dates", config.capacity)[0].to_pylist()
    settled = with_order(settled, orders_shown(found))
    if "day_order" not in settled:
        raise InputError(
            f"no date shows whether {min(found, default='03/04/2012')} has the day or the month "
            'first. Set time_format = "day_first" or "month_first".'
        )
    return settled


def _no_rows(spark: SparkSession, kind: str, spec: Input, config: Config) -> DataFrame:
    names = [*COLUMNS[kind], "source", "reason", "raw"]
    blank = spark.range(0).select(*(F.lit(None).cast("string").alias(name) for name in names))
    return convert(blank, kind, spec, Forms(), config.zone, False)
