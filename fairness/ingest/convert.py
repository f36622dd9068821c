"""Scanned rows to our columns and types, with the reason why a row cannot be used."""

from collections.abc import Iterator, Mapping
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fairness.ingest import values
from fairness.ingest.columns import ATTRIBUTE, EVENTS, REQUIRED
from fairness.ingest.forms import Forms
from fairness.ingest.scan import quoted
from fairness.ingest.times import from_local, in_iso_order, parse_time
from fairness.inputs.settings import COLUMNS, GroupsInput, Input

_NUMBERS = ("lat", "lon", "count", "weight", "rank", "score")
_FLAGS = ("targeted", "label")
_LISTS = ("tags", "labels")
_DEFAULTS = {"count": 1.0, "weight": 1.0, "recommender": "default"}
_MAY_BE_BLANK = ("lat", "lon", "class", "name")
_MAX_COUNT = 1e12
_MAX_RAW = 1_000
_REPLACED = "\ufffd"  # What Spark's reader puts in place of bytes that it cannot decode.

Check = tuple[Column, str]


def convert(
    scanned: DataFrame, kind: str, spec: Input, forms: Forms, zone: str, is_text: bool
) -> DataFrame:
    """Three narrow steps, so that each value is computed once: tidy, parse, judge.

    Until the last step, a column `x` is the cell and `x!` is its value.
    """
    types = {field.name: field.dataType for field in scanned.schema.fields[:-3]}
    cells = scanned.withColumns(_tidied(types, spec, forms))
    parsed = cells.withColumns(_parsed(kind, types, spec, forms, spec.zone or zone))
    reason = F.when(F.col("reason").isNotNull(), F.col("reason"))
    for failed, name in _checks(kind, types, spec, is_text):
        reason = reason.when(failed, name)
    judged = parsed.withColumn("reason", reason)
    raw = F.when(F.col("reason").isNotNull(), F.substring("raw", 1, _MAX_RAW))
    return judged.select(*_final(kind, types, spec, zone), "source", "reason", raw.alias("raw"))


def _tidied(types: Mapping[str, T.DataType], spec: Input, forms: Forms) -> dict[str, Column]:
    cells = {}
    for ours, dtype in types.items():
        cell = quoted(ours)
        if ours == "time" and forms.time:
            text = F.trim(cell.cast("string"))
            if "date" in types:
                text = F.concat(F.col("date").cast("string"), F.lit(" "), text)
            cells[ours] = in_iso_order(text, forms.time)
        elif ours in _LISTS:
            cells[ours] = values.as_list(cell, dtype, spec, forms.spaced_tags and ours == "tags")
        elif ours in forms.float_ids:
            cells[ours] = F.regexp_replace(values.as_text(cell, dtype, spec), r"\.0$", "")
        elif ours not in (*_NUMBERS, *_FLAGS, "time", "date"):
            cells[ours] = values.as_text(cell, dtype, spec)
    return cells


def _parsed(
    kind: str, types: Mapping[str, T.DataType], spec: Input, forms: Forms, zone: str
) -> dict[str, Column]:
    parsed = {}
    for ours in COLUMNS[kind]:
        cell, dtype = F.col(ours), types.get(ours)
        if dtype is None:
            is_number = ours in (*_NUMBERS, *_FLAGS)
            default = F.array() if ours in _LISTS else F.lit(_DEFAULTS.get(ours))
            sql_type = "array<string>" if ours in _LISTS else "double" if is_number else "string"
            parsed[ours] = default.cast(sql_type)
        elif ours in _NUMBERS:
            parsed[ours] = values.as_number(cell, dtype, spec, ours in ("count", "weight"))
        elif ours in _FLAGS:
            parsed[ours] = values.as_flag(cell, dtype, spec)
        elif ours == "time" and forms.time:
            parsed[ours] = parse_time(cell, forms.time, zone)
        elif ours == "time" and not isinstance(dtype, T.TimestampType):
            parsed[ours] = from_local(cell.cast("timestamp"), zone)
        else:
            parsed[ours] = cell
    if kind == "photos":
        parsed["tags"] = values.all_tags(parsed["tags"], parsed["caption"])
    return {f"{ours}!": value for ours, value in parsed.items()}


def _checks(
    kind: str, types: Mapping[str, T.DataType], spec: Input, is_text: bool
) -> Iterator[Check]:
    def is_blank(ours: str) -> Column:
        """Looks at the text only where there is no value, so clean rows skip it."""
        text = F.coalesce(F.trim(F.col(ours).cast("string")), F.lit(""))
        value = F.col(f"{ours}!")
        is_void = F.isnan(F.nanvl(value, value)) if ours in _NUMBERS else F.lit(False)
        return (value.isNull() | is_void) & text.isin("", "NA", "NaN", "None", *spec.missing)

    if is_text:
        texts = [
            F.array_join(ours, "") if ours in _LISTS else quoted(ours)
            for ours in types
            if ours not in (*_NUMBERS, *_FLAGS, "time")
        ]
        yield reduce(Column.__or__, (text.contains(_REPLACED) for text in texts)), "bad_encoding"
    for ours in (*REQUIRED[kind], *(name for name in ("attribute", *_DEFAULTS) if name in types)):
        if ours not in _MAY_BE_BLANK:
            yield is_blank(ours), f"missing_{ours}"
    if "time" in types:
        yield F.col("time!").isNull(), "bad_time"
    if "lat" in types:
        yield from _place_checks(kind, is_blank("lat") & is_blank("lon"))
    elif "venue" in types:
        yield F.col("venue!").isNull(), "missing_place"
    for ours, low, high in _ranges(kind):
        if ours in types:
            value = F.col(f"{ours}!")
            if ours in ("count", "weight"):
                yield value < 0, f"negative_{ours}"
            is_valid = value.between(low, high)
            if ours in ("count", "rank", "label"):
                is_valid &= value == F.rint(value)
            if ours == "count" and spec.decimal is None and isinstance(types[ours], T.StringType):
                is_valid &= ~values.is_doubtful_count(F.col(ours))
            yield ~F.coalesce(is_valid, F.lit(False)) & ~is_blank(ours), f"bad_{ours}"
    if "sex" in types:
        yield ~F.col("sex!").isin("F", "M"), "bad_sex"
    if "count" in types:
        yield F.col("count!") == 0, "zero_count"


def _ranges(kind: str) -> list[tuple[str, float, float]]:
    return [
        ("count", 0, _MAX_COUNT),
        ("weight", 0, 1e300),
        ("rank", 0, _MAX_COUNT),
        ("score", 0, 1) if kind == "interests" else ("score", -1e300, 1e300),
        ("label", 0, 1),
        ("targeted", 0, 1),
    ]


def _place_checks(kind: str, has_no_point: Column) -> Iterator[Check]:
    lat, lon = F.col("lat!"), F.col("lon!")
    if kind in ("checkins", "recommendations"):
        yield has_no_point & F.col("venue!").isNull(), "missing_place"
    elif kind != "photos":
        yield has_no_point, "missing_place"
    is_broken = lat.isNull() | lon.isNull() | F.isnan(lat) | F.isnan(lon)
    yield is_broken & ~has_no_point, "bad_coordinates"
    yield ~is_broken & ((F.abs(lat) > 90) | (F.abs(lon) > 180)), "coordinates_out_of_range"
    yield (lat == lon) & ((lat == 0) | (lat == -1)), "placeholder_coordinates"


def _final(kind: str, types: Mapping[str, T.DataType], spec: Input, zone: str) -> list[Column]:
    final = {ours: F.col(f"{ours}!") for ours in COLUMNS[kind]}
    for ours in final.keys() & {"lat", "lon", "score", "label"}:
        final[ours] = F.nanvl(final[ours], F.lit(None).cast("double"))
    for ours in final.keys() & {"count", "rank"}:
        final[ours] = F.when(F.abs(final[ours]) <= _MAX_COUNT, final[ours].cast("long"))
    if kind == "recommendations":
        final["count"] = F.lit(1).cast("long")
    if kind == "photos":
        final["tags"] = values.folded_tags(final["tags"])
    if kind in EVENTS:
        clock = final["time"] if zone == "UTC" else F.from_utc_timestamp(final["time"], zone)
        final["day"] = clock.cast("date")
    if isinstance(spec, GroupsInput):
        final = {"user": final["user"], "memberships": _memberships(types, spec)}
    return [column.alias(ours) for ours, column in final.items()]


def _memberships(types: Mapping[str, T.DataType], spec: GroupsInput) -> Column:
    """Both ways of giving groups as one list of (attribute, group, weight) for each row."""
    if "group" in types:
        only = spec.attributes[0] if spec.attributes and len(spec.attributes) == 1 else "group"
        pairs = [(F.coalesce("attribute!", F.lit(only)), F.col("group!"))]
    else:
        wide = (ours for ours in types if ours.startswith(ATTRIBUTE))
        pairs = [(F.lit(ours.removeprefix(ATTRIBUTE)), quoted(ours)) for ours in wide]
    weight = F.col("weight!").alias("weight")
    return F.array(*(F.struct(a.alias("attribute"), g.alias("group"), weight) for a, g in pairs))
