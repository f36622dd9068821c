"""How each file writes its values, settled from its sample so that rows need no search."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from statistics import median

import pyarrow as pa

from fairness.ingest.inputs.columns import EXTRA, TAG_SEPARATORS, InputColumn, supplied_by
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.preview import numbers
from fairness.ingest.inputs.settings import DAY_ORDERS, EPOCH_UNITS, Input
from fairness.ingest.reading import times
from fairness.ingest.reading.cells import GROUPED_DIGITS, ROUNDED
from fairness.ingest.reading.lists import ListForm
from fairness.ingest.reading.times import TimeForm
from fairness.runtime.errors import InputError
from fairness.runtime.names import FRACTION


@dataclass(frozen=True)
class Notation:
    time: TimeForm | None = None  # None where the column has a type for times.
    decimal_ids: tuple[str, ...] = ()  # Columns with ids such as 7.5, beside which 7.0 is not 7.
    numbered_ids: tuple[str, ...] = ()  # Columns in which most ids have a digit.
    fractional: tuple[str, ...] = ()  # Columns of numbers in which 1.250 is a fraction.
    spaced_tags: bool = False
    month_names: bool = False  # In a time's parts.
    crs: str | None = None  # Of its points, where one is stated.
    lists: ListForm | None = None

    @property
    def listed(self) -> list[str]:
        """The columns that come from lists."""
        return self.lists.columns if self.lists else []

    def supplied(self, mapped: Collection[str]) -> set[str]:
        """Those of our columns that a file with this notation and these columns gives."""
        return supplied_by([*mapped, *self.listed])

    @property
    def needs_order(self) -> bool:
        return self.time is not None and self.time.needs_order


@dataclass(frozen=True)
class Clues:
    """What one file's sample says about the decisions that hold for the whole column."""

    number: float | None = None  # The median size of epoch times, which wrong clocks do not move.
    orders: frozenset[str] = frozenset()
    between_tags: str | None = None


def examine(
    texts: Mapping[str, list[str]], time_type: pa.DataType | None, kind: InputKind, spec: Input
) -> tuple[Notation, Clues]:
    """`texts` holds the sampled values of each of our columns that the file has."""
    decimal_ids, numbered_ids, between_tags = [], [], None
    for column in kind.columns:
        values = texts.get(column.name, [])
        if column.type == "id" or column.name == kind.names.column:
            _refuse_rounded_ids(column, values)
        if column.type == "id":
            if any(map(FRACTION.fullmatch, values)):
                decimal_ids.append(column.name)
            ids = set(values) - {"NA"}
            if 2 * sum(bool(re.search(r"\d", each)) for each in ids) > len(ids):
                numbered_ids.append(column.name)
        elif column.type == "tags":
            between_tags = _between_tags(values)
        elif column.is_amount and spec.decimal is None:
            _refuse_doubtful_marks(column, [text.strip(column.signs) for text in values])
    fractional = []
    for name in (name for name in texts if name.startswith(EXTRA) and kind.extras == "number"):
        figures = [text for text in texts[name] if re.fullmatch(r"[\d.,]+", text)]
        if spec.decimal is None:
            _refuse_doubtful_marks(InputColumn(name.removeprefix(EXTRA), is_large=True), figures)
        fractional += [name] * any(map(FRACTION.fullmatch, figures))
    time, number = _time_form(texts.get("time"), time_type, spec)
    notation = Notation(time, tuple(decimal_ids), tuple(numbered_ids), tuple(fractional))
    orders = times.orders_shown(texts["time"]) if notation.needs_order else set()
    return notation, Clues(number, frozenset(orders), between_tags)


def settle(clues: list[Clues], spec: Input, earlier: Mapping[str, str]) -> dict[str, str]:
    """The column-wide decisions. Those of earlier nights stand."""
    settled = {}
    if sizes := sorted(found.number for found in clues if found.number is not None):
        settled["epoch_unit"] = times.likely_unit(sizes[len(sizes) // 2])
    if seen := [found.between_tags for found in clues if found.between_tags]:
        is_spaced = "punctuation" not in seen and seen.count("spaces") > seen.count("nothing")
        settled["tags"] = "spaces" if is_spaced else "punctuation"
    settled |= earlier
    if spec.time_format in DAY_ORDERS:
        return settled | {"day_order": str(spec.time_format)}
    return with_order(settled, {order for found in clues for order in found.orders})


def with_order(settled: dict[str, str], orders: set[str]) -> dict[str, str]:
    orders = orders | ({settled["day_order"]} if "day_order" in settled else set())
    if len(orders) > 1:
        raise InputError(
            "some dates have the day first and some the month. Mend them, or set "
            'time_format = "day_first" or "month_first" to set aside those that do not fit.'
        )
    return settled | ({"day_order": min(orders)} if orders else {})


def apply_settled(notation: Notation, found: Clues, settled: Mapping[str, str]) -> Notation:
    time = notation.time
    if time and found.number is not None and time.unit is None:
        time = replace(time, unit=settled["epoch_unit"], may_mix=True)
    if time and time.shapes:
        time = replace(time, month_first=settled.get("day_order") == "month_first")
    is_spaced = settled.get("tags") == "spaces" and found.between_tags != "punctuation"
    return replace(notation, time=time, spaced_tags=is_spaced)


def _time_form(
    texts: list[str] | None, arrow_type: pa.DataType | None, spec: Input
) -> tuple[TimeForm | None, float | None]:
    if texts is None:
        return None, None
    if arrow_type is not None and pa.types.is_temporal(arrow_type):
        if pa.types.is_timestamp(arrow_type) and arrow_type.unit == "ns":
            return TimeForm(unit="nanoseconds", local=arrow_type.tz is None), None
        return None, None
    if spec.time_format in (*EPOCH_UNITS, "excel"):
        # Numbers that count from some other start than 1970 show no unit by their size.
        may_mix = spec.time_format in map(times.evident_unit, numbers(texts))
        return TimeForm(unit=spec.time_format, may_mix=may_mix), None
    if spec.time_format not in (None, *DAY_ORDERS):
        return TimeForm(pattern=spec.time_format), None
    shapes = times.shapes_in(texts)
    sizes = [] if shapes else list(map(abs, numbers(texts)))
    number = median(sizes or [0])
    # A stray number among dates is no time, unless its size says so.
    if 2 * len(sizes) <= len(texts) and not times.evident_unit(number):
        return TimeForm(shapes), None
    if 20_000 < number < 80_000:
        raise InputError(
            "the numbers under `time` could be a spreadsheet's days or seconds since 1970. "
            'Set time_format = "excel" or "seconds".',
            preview=f"time: {texts[0]!r}",
        )
    return TimeForm(unit=times.evident_unit(number), may_mix=True), number


def _refuse_rounded_ids(column: InputColumn, texts: list[str]) -> None:
    for text in texts:
        if re.match(ROUNDED, text):
            raise InputError(
                f"`{column.name}` has been rounded by a spreadsheet or by pandas, as in "
                "1.23457E+17, so different ids may have become one. Export the column as text.",
                preview=f"{column.name}: {text!r}",
            )


def _refuse_doubtful_marks(column: InputColumn, texts: list[str]) -> None:
    marked = [text for text in texts if "," in text or "." in text]
    # A weight of 1.234 is ordinary, and a count of 1.234 is not.
    doubtful = column.whole or column.is_large or any("," in text for text in marked)
    if marked and doubtful and all(re.match(GROUPED_DIGITS, text) for text in marked):
        like = "1,200" if "," in marked[0] else "1.200"
        raise InputError(
            f"`{column.name}` has numbers written like {like!r}, which could hold a decimal mark "
            'or a thousands separator. Set decimal = "." or ",".',
            preview=f"{column.name}: {marked[0]!r}",
        )


def _between_tags(tags: list[str]) -> str | None:
    if not tags:
        return None
    if any(re.search(TAG_SEPARATORS, text) or text.startswith("[") for text in tags):
        return "punctuation"
    return "spaces" if 2 * sum(" " in text for text in tags) > len(tags) else "nothing"
