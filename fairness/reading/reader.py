"""One input, from its files or table to typed rows."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fairness.engine.driver import collect_arrow
from fairness.engine.jvm import cause_of
from fairness.errors import InputError
from fairness.inputs.columns import EXTRA, PERHAPS, TIME, columns_listed, plain
from fairness.inputs.kind import InputKind, InputSource
from fairness.inputs.preview import texts_at
from fairness.reading.columns import known_headers, map_columns
from fairness.reading.convert import FILE_COLUMNS, ORIGIN, convert
from fairness.reading.delimited import Cells, check_width, may_lack_header
from fairness.reading.file_schema import Dialect, FileSchema
from fairness.reading.files import blaming, partitions_of
from fairness.reading.first_rows import SAMPLE_ROWS, Sample, is_packed, sample_file, sample_table
from fairness.reading.notation import Clues, Notation, apply_settled, examine, settle, with_order
from fairness.reading.raw_columns import scan_files, scan_table
from fairness.reading.times import UNORDERED, orders_shown
from fairness.redact import shown
from fairness.settings import Capacity
from fairness.storage import SourceFile

# Spark cannot split a file that may have line breaks in quotes, which a small file does not need.
_SPLIT_ABOVE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class FileGroup:
    """Files that are read alike, in one scan."""

    schema: FileSchema
    notation: Notation
    files: list[SourceFile] = field(default_factory=list)
    above: set[Cells] = field(default_factory=set)  # Their titles and headers.


@dataclass(frozen=True)
class TypedRows:
    rows: DataFrame
    settled: dict[str, str]  # What holds for whole columns, such as the order of day and month.
    groups: list[FileGroup]

    @property
    def has_ids(self) -> bool:
        return any("id" in dict(group.schema.mapping) for group in self.groups)


Examined = tuple[FileGroup, Clues]


@dataclass(frozen=True)
class Reader:
    spark: SparkSession
    zone: str
    capacity: Capacity

    def read(
        self, source: InputSource, files: list[SourceFile], settled: Mapping[str, str] | None = None
    ) -> TypedRows:
        """`files` may be some of the input's, and `settled` what the others decided."""
        spec, table, limit = source.spec, self._table(source), self.capacity.max_line_length
        label = spec.table if source.frame is None else "DataFrame"

        def raw(group: FileGroup) -> DataFrame:
            if table is not None:
                return scan_table(table, group.schema, F.lit(label))
            return scan_files(self.spark, group.schema, group.files, group.above, spec, limit)

        examined = list(self._examine_files(source, files))
        with blaming(source):
            if table is not None:
                head = collect_arrow(table.limit(SAMPLE_ROWS), "sampled rows", self.capacity)
                examined = [_examine(sample_table(head, "table"), {}, source)]
            if not examined:
                return TypedRows(self._no_rows(source), dict(settled or {}), [])
            decided = settle([clues for _, clues in examined], spec, settled or {})
            unordered = [g for g in _merged(examined, decided) if g.notation.needs_order]
            if unordered and "day_order" not in decided:
                decided = self._order_by_column(map(raw, unordered), decided)
        groups = _merged(examined, decided)
        rows = (
            convert(
                raw(g), source, g.notation, self.zone, g.schema.format in ("text", "json")
            ).withColumn(FILE_COLUMNS, F.lit(_columns_found(g.schema, source.kind)))
            for g in groups
        )
        return TypedRows(reduce(DataFrame.unionByName, rows), decided, groups)

    def _table(self, source: InputSource) -> DataFrame | None:
        name = source.spec.table
        if source.frame is not None or name is None:
            return source.frame
        try:
            return self.spark.read.table(name)
        except PySparkException as error:
            raise InputError(f"{source.name}: check table {name!r}: {cause_of(error)}") from None

    def _examine_files(self, source: InputSource, files: list[SourceFile]) -> Iterator[Examined]:
        known, limit = known_headers(source.kind, source.spec), self.capacity.max_line_length
        for file in files:
            with blaming(f"{source.name}: {shown(file.uri)}"), file.open(self.spark) as stream:
                sample = sample_file(stream, file.path, source.spec, known, limit)
                if sample.rows:
                    yield _examine_file(sample, file, source)

    def _order_by_column(
        self, scans: Iterable[DataFrame], settled: dict[str, str]
    ) -> dict[str, str]:
        """Where no sample shows whether 03/04/2012 has the day first, the whole column may."""
        texts = (scan.select("date" if "date" in scan.columns else "time") for scan in scans)
        column = reduce(DataFrame.union, texts).toDF("text")
        dates = column.select(F.regexp_substr(F.upper(F.trim("text")), F.lit(UNORDERED))).distinct()
        found = collect_arrow(dates.dropna(), "distinct dates", self.capacity)[0].to_pylist()
        settled = with_order(settled, orders_shown(found))
        if "day_order" not in settled:
            raise InputError(
                "no date under `time` shows whether those like 03/04/2012 have the day or the "
                'month first. Set time_format = "day_first" or "month_first".'
            )
        return settled

    def _no_rows(self, source: InputSource) -> DataFrame:
        names = [*(column.name for column in source.kind.columns), *ORIGIN]
        blank = self.spark.range(0).select(*(F.lit(None).cast("string").alias(n) for n in names))
        rows = convert(blank, source, Notation(), self.zone, False)
        return rows.withColumn(FILE_COLUMNS, F.lit(""))


def _columns_found(schema: FileSchema, kind: InputKind) -> str:
    """JSON may leave a sparse key out, and a column for each attribute stands in for the others."""
    mapped = dict(schema.mapping)
    is_wide = any(name.startswith(EXTRA) for name in mapped)
    return " ".join(
        column.name + PERHAPS * (is_wide or (column.sparse and schema.format == "json"))
        for column in kind.columns
        if is_wide or column.name in mapped
    )


def _examine_file(sample: Sample, file: SourceFile, source: InputSource) -> Examined:
    spec = source.spec
    base, partitions = partitions_of(file, str(spec.path))
    sparse = [column.name for column in source.kind.columns if column.sparse]
    if sample.format == "json":
        # A record may leave out what it lacks, so the sample need not show every key.
        unseen = {str(theirs) for ours, theirs in spec.columns.items() if ours in sparse}
        seen = set(map(plain, sample.headers))
        more = [tuple(key.split(".")) for key in sorted(unseen) if plain(key) not in seen]
        sample = replace(sample, paths=(*sample.paths, *more))
    group, clues = _examine(sample, partitions, source)
    schema = replace(group.schema, base=base if group.schema.partitions else None)
    if sample.format == "json":
        schema = _with_sparse_keys(schema, sparse)
    if layout := sample.layout:
        check_width(layout)
        multiline = spec.multiline
        if multiline is None:
            is_whole = file.size <= _SPLIT_ABOVE_BYTES or is_packed(file.path)
            multiline = is_whole or any("\n" in cell for row in layout.rows for cell in row)
        multiline |= spec.encoding.startswith(("utf-16", "utf-32"))
        top, marked = bool(layout.above), sample.byte_order_mark
        dialect = Dialect(layout.separator, layout.escape, multiline, top, marked, sample.line_end)
        schema = replace(schema, dialect=dialect)
    return FileGroup(schema, group.notation, [file], set(layout.above if layout else ())), clues


def _with_sparse_keys(schema: FileSchema, sparse: list[str]) -> FileSchema:
    """Looks for our own names too, in JSON records beyond the sample."""
    mapped, seen = dict(schema.mapping), {plain(path[0]) for path in schema.paths}
    unseen = [ours for ours in sparse if ours not in mapped and ours not in seen]
    own = schema.width
    paths = (*schema.paths[:own], *((ours,) for ours in unseen), *schema.paths[own:])
    moved = ((ours, at if at < own else at + len(unseen)) for ours, at in schema.mapping)
    added = ((ours, at) for at, ours in enumerate(unseen, own))
    return replace(schema, paths=paths, mapping=(*moved, *added))


def _examine(sample: Sample, partitions: Mapping[str, str], source: InputSource) -> Examined:
    # Where a folder's name repeats a column of the file, the file's is used.
    in_file = set(map(plain, sample.headers))
    if in_file.issuperset(map(plain, partitions)):
        partitions = {}
    headers = [*sample.headers, *("" if plain(key) in in_file else key for key in partitions)]
    mapping, own = _mapped(sample, headers, source), len(sample.paths)

    def values(at: int) -> list[str]:
        return texts_at(sample.rows, at) if at < own else [list(partitions.values())[at - own]]

    texts = {ours: values(at) for ours, at in mapping.items()}
    dates = [at for at, header in enumerate(headers) if plain(header) in TIME.tiers[-1]]
    if dates and re.match(r"\d\d?:\d\d", "".join(texts.get("time", ())[:1])):
        mapping["date"] = dates[0]
        texts["time"] = [f"{date} {texts['time'][0]}" for date in values(dates[0])]
    is_typed = sample.types and mapping.get("time", own) < own
    time_type = sample.types[mapping["time"]] if is_typed else None
    notation, clues = examine(texts, time_type, source.kind, source.spec)
    paths = (*sample.paths, *((key,) for key in partitions))
    types = (*map(str, sample.types), *sample.storage)
    schema = FileSchema(sample.format, paths, tuple(mapping.items()), types, len(partitions))
    return FileGroup(schema, notation), clues


def _mapped(sample: Sample, headers: list[str], source: InputSource) -> dict[str, int]:
    """A message lists the headers only if they are surely not a row of data."""
    try:
        return map_columns(source.kind, source.spec, headers)
    except InputError as error:
        problem, listed, _ = str(error).partition(columns_listed(headers))
        known = known_headers(source.kind, source.spec)
        if not (
            listed and any(headers) and sample.layout and may_lack_header(sample.layout, known)
        ):
            raise
        raise InputError(
            f"{problem}Its first row may be data; `placefair check` shows it. Map the columns by "
            'name, as in columns = { user = "..." }, or by position (from 1) if it has no header.',
            preview=listed,
        ) from None


def _merged(examined: list[Examined], settled: Mapping[str, str]) -> list[FileGroup]:
    alike: dict[tuple[FileSchema, Notation], FileGroup] = {}
    for group, clues in examined:
        key = group.schema, apply_settled(group.notation, clues, settled)
        merged = alike.setdefault(key, FileGroup(*key))
        merged.files.extend(group.files)
        merged.above.update(group.above)
    return list(alike.values())
