"""Raw columns to the declared types, with the reason why a row cannot be used."""

from collections.abc import Iterator, Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.ingest.inputs.columns import EXTRA, EXTRAS, MAX_COUNT, InputColumn
from fairness.ingest.inputs.kind import InputKind, InputSource
from fairness.ingest.inputs.rows import Check, quoted, set_aside
from fairness.ingest.inputs.settings import Input
from fairness.ingest.reading import cells
from fairness.ingest.reading.extras import with_extras_listed
from fairness.ingest.reading.file_schema import ORDER
from fairness.ingest.reading.notation import Notation
from fairness.ingest.reading.placeholders import is_no_id, rows_without_data
from fairness.ingest.reading.repeated_hours import LATER, POSITION, later_instant
from fairness.ingest.reading.times import from_local, in_iso_order, parse_time
from fairness.runtime.engine.frames import any_of

ORIGIN = ("source", "reason", "raw")  # A row's file, why it is set aside, and then its text.
FILE_COLUMNS = "file_columns"  # Which of the declared columns that file has.
HOUR = "hour"  # Of a log's row. It stays where the time does not, to show a day that stops short.
_MAX_RAW = 1_000
_REPLACED = "\ufffd"  # What Spark's reader puts in place of bytes that it cannot decode.
_NUMERIC = ("number", "degrees", "flag")
_BLANKS = ("", "NULL", "null", "\\N")  # As databases write an empty cell.
_LISTS = ("list", "tags")

Types = Mapping[str, T.DataType]


def convert(
    raw: DataFrame, source: InputSource, notation: Notation, zone: str, is_text: bool
) -> DataFrame:
    """Three narrow steps, so that each value is computed once: tidy, parse, check.

    After the second, a column `x` is the value and `x!` the cell that it came from.
    """
    kind, spec = source.kind, source.spec
    rows = with_extras_listed(raw, source, notation) if kind.extras else raw
    types = {f.name: f.dataType for f in raw.schema if f.name not in (*ORIGIN, ORDER)}
    types = {name: dtype for name, dtype in types.items() if not name.startswith(EXTRA)}
    rows = set_aside(rows, *_unfit_floats(kind, types), *_lost_values(kind, types, spec))
    if kind.extras and is_text:
        is_garbled = F.exists(EXTRAS, lambda extra: extra["text"].contains(_REPLACED))
        rows = set_aside(rows, (is_garbled, "bad_encoding"))
    rows = rows.withColumns({n: _tidied(kind.column(n), types, spec, notation) for n in types})
    rows = rows.withColumns(
        {c.name: _parsed(c, types, spec, notation, spec.zone or zone) for c in kind.columns}
        | {f"{c.name}!": F.col(c.name) for c in kind.columns if c.name in types}
    )
    rows = set_aside(
        rows, *rows_without_data(kind, types), *_checks(kind, types, spec, notation, is_text)
    )
    if kind.column("lat").only_for and "lat" in types:
        is_unsound = any_of((failed for failed, _ in _place_checks(kind, F.lit(False))))
        rows = rows.withColumns({name: F.when(~is_unsound, F.col(name)) for name in ("lat", "lon")})
    if is_in_order := kind.column("time").is_in_order:
        rows = _with_later_time(rows, types, source, notation, spec.zone or zone)
    # Writing a record as text costs more than all the checks, so only faulty rows get it.
    text = (
        F.to_json("raw") if isinstance(raw.schema["raw"].dataType, T.StructType) else F.col("raw")
    )
    rows = rows.select(
        *(_narrowed(column).alias(column.name) for column in kind.columns),
        *[EXTRAS] * bool(kind.extras),
        *[LATER, POSITION] * is_in_order,
        "source",
        "reason",
        F.when(F.col("reason").isNotNull(), F.substring(text, 1, _MAX_RAW)).alias("raw"),
    )
    rows = kind.derive(rows, spec)
    if kind.has_days:
        clock = F.col("time") if zone == "UTC" else F.from_utc_timestamp("time", zone)
        rows = rows.withColumn("day", clock.cast("date"))
        if kind.is_windowed:
            rows = rows.withColumn(HOUR, F.hour(clock))
    return rows.select(*(quoted(name) for name in rows.columns if name not in ORIGIN), *ORIGIN)


def _tidied(column: InputColumn, types: Types, spec: Input, notation: Notation) -> Column:
    cell, dtype = quoted(column.name), types[column.name]
    if column.type == "time" and notation.time:
        return in_iso_order(F.trim(cell.cast("string")), notation.time)
    if column.signs and isinstance(dtype, T.StringType):
        cell = F.btrim(cell, F.lit(column.signs))
    if column.type in _LISTS:
        return cells.as_list(cell, dtype, spec, notation.spaced_tags and column.type == "tags")
    return cells.as_text(cell, dtype, spec) if column.type in ("text", "id") else cell


def _parsed(
    column: InputColumn, types: Types, spec: Input, notation: Notation, zone: str
) -> Column:
    cell, dtype = F.col(column.name), types.get(column.name)
    if dtype is None and column.type in _LISTS:
        return F.array().cast("array<string>")
    if dtype is None:
        other = {"time": "timestamp", "shape": "binary"}.get(column.type, "string")
        return F.lit(column.default).cast("double" if column.type in _NUMERIC else other)
    if column.type == "id":
        is_given = ~is_no_id(column.name, cell, column.name in notation.numbered_ids)
        if isinstance(dtype, T.StringType) and column.name not in notation.decimal_ids:
            return F.when(is_given, cells.as_id(cell))
        return F.when(is_given, cell)
    if column.type == "flag":
        return cells.as_flag(cell, dtype, spec, *column.words, column.is_amount)
    if column.name == "lon":  # Some maps count from 0 to 360, or on around the globe.
        lon = cells.as_number(cell, dtype, spec, may_be_large=False)
        is_wrapped = (F.abs(lon) > 180) & (F.abs(lon) < 540)
        return F.when(is_wrapped, F.round(lon - 360 * F.signum(lon), 9)).otherwise(lon)
    if column.type in _NUMERIC:
        return cells.as_number(cell, dtype, spec, column.is_amount)
    if column.type == "time" and notation.time:
        return parse_time(cell, notation.time, zone)
    if column.type == "time" and not isinstance(dtype, T.TimestampType):
        return from_local(cell.cast("timestamp"), zone)
    return cell


def _with_later_time(
    rows: DataFrame, types: Types, source: InputSource, notation: Notation, zone: str
) -> DataFrame:
    if zone == "UTC":
        return rows.withColumns(
            {LATER: F.lit(None).cast("timestamp"), POSITION: F.lit(None).cast("long")}
        )
    instant = F.col("_instant")
    rows = rows.withColumns(
        {
            "_instant": F.col("time"),
            "time": F.col("time!"),
            LATER: later_instant(F.col("time"), zone),
        }
    )
    # A time with an offset is the same instant in any zone, and so is never in doubt.
    elsewhere = _parsed(source.kind.column("time"), types, source.spec, notation, "Etc/GMT-14")
    later = F.when(F.col(LATER).isNotNull(), F.when(elsewhere != instant, F.col(LATER)))
    rows = rows.withColumns({"time": instant, LATER: later})
    return rows.withColumn(POSITION, F.when(F.col(LATER).isNotNull(), F.col(ORDER)))


def _unfit_floats(kind: InputKind, types: Types) -> Iterator[Check]:
    for name in (name for name in types if kind.column(name).type == "id"):
        if (is_too_long := cells.is_too_long_for(F.col(name), types[name])) is not None:
            yield is_too_long, "rounded_id"


def _lost_values(kind: InputKind, types: Types, spec: Input) -> Iterator[Check]:
    """Where blank cells have a meaning, a mark such as #N/A must not be taken for one."""
    for reason, names in kind.blank_or_given.items():
        texts = [
            F.coalesce(F.trim(quoted(name).cast("string")), F.lit(""))
            for name in names
            if isinstance(types.get(name), T.StringType)
        ]
        typed = [n for n in names if n in types and not isinstance(types[n], T.StringType)]
        given = [quoted(name).isNotNull() for name in typed]
        given += [~cells.is_missing(text, spec, "NA", "None") for text in texts]
        if texts:
            yield ~any_of(given) & any_of(~text.isin(*_BLANKS) for text in texts), reason


def _narrowed(column: InputColumn) -> Column:
    value = F.col(column.name)
    if column.type == "id":
        return cells.in_one_case(value)
    if column.type == "number" and column.whole:
        return F.when(F.abs(value) <= MAX_COUNT, value.cast("long"))
    return F.nanvl(value, F.lit(None).cast("double")) if column.type in _NUMERIC else value


def _checks(
    kind: InputKind, types: Types, spec: Input, notation: Notation, is_text: bool
) -> Iterator[Check]:
    """The first that holds names a row's reason, so their order is part of the result."""

    def present(*of_types: str) -> list[InputColumn]:
        return [c for c in map(kind.column, types) if c.type in of_types]

    def is_blank(column: InputColumn) -> Column:
        """Looks at the text only where there is no value, so clean rows skip it."""
        text = F.coalesce(F.trim(F.col(f"{column.name}!").cast("string")), F.lit(""))
        value = F.col(column.name)
        if column.type in ("shape", "id"):
            return value.isNull()
        is_void = F.isnan(value) if column.type in _NUMERIC else F.lit(False)
        return (value.isNull() | is_void) & cells.is_missing(text, spec, "NA", "NaN", "None")

    texts = [quoted(c.name) for c in present("text", "id")]
    texts += [F.array_join(c.name, "") for c in present(*_LISTS)]
    if is_text and texts:
        yield any_of(text.contains(_REPLACED) for text in texts), "bad_encoding"
    if ids := [F.col(c.name) for c in present("id") if isinstance(types[c.name], T.StringType)]:
        yield any_of(map(cells.is_rounded, ids)), "rounded_id"
    if kind.list_column in types and not notation.lists and spec.list_separator is None:
        cell = F.col(kind.list_column)
        yield F.when(cell.startswith("["), cell.contains(",") & cell.endswith("]")), "stray_list"
    declared = [column for column in kind.columns if column.name in types]
    yield from ((is_blank(c), f"missing_{c.name}") for c in declared if c.needs_value)
    yield from ((F.col(c.name).isNull(), f"bad_{c.name}") for c in present("time"))
    if "lat" in types and not kind.column("lat").only_for:
        yield from _place_checks(kind, is_blank(kind.column("lat")) & is_blank(kind.column("lon")))
    elif kind.in_place_of_point == "venue":
        yield F.col("venue").isNull(), "missing_place"
    for column in (c for type_ in ("number", "flag") for c in declared if c.type == type_):
        value = F.col(column.name)
        is_valid = value.between(*column.range)
        if column.whole:
            is_valid &= value == F.rint(value)
        if column.is_amount and column.range[0] >= 0:
            yield value < 0, f"negative_{column.name}"
            if column.whole and not spec.decimal and isinstance(types[column.name], T.StringType):
                is_valid &= ~cells.is_doubtful_count(F.col(f"{column.name}!"))
        if not column.may_be_bad:
            yield ~F.coalesce(is_valid, F.lit(False)) & ~is_blank(column), f"bad_{column.name}"
    yield from kind.row_checks()
    if "count" in types:
        yield F.col("count") == 0, "zero_count"


def _place_checks(kind: InputKind, has_no_point: Column) -> Iterator[Check]:
    lat, lon = F.col("lat"), F.col("lon")
    if kind.in_place_of_point == "venue":
        yield has_no_point & F.col("venue").isNull(), "missing_place"
    elif kind.column("lat").required:
        yield has_no_point, "missing_place"
    is_broken = lat.isNull() | lon.isNull() | F.isnan(lat) | F.isnan(lon)
    yield is_broken & ~has_no_point, "bad_coordinates"
    yield ~is_broken & ((F.abs(lat) > 90) | (F.abs(lon) > 180)), "coordinates_out_of_range"
    yield (lat == lon) & ((lat == 0) | (lat == -1)), "placeholder_coordinates"
