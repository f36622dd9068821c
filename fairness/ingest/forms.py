"""How each file writes its values, settled from its sample so that rows need no search."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median

import pyarrow as pa

from fairness.errors import InputError
from fairness.ingest import times
from fairness.ingest.times import TimeForm
from fairness.inputs.settings import DAY_ORDERS, EPOCH_UNITS, Input

IDS = ("user", "venue", "id", "request")
GROUPED_DIGITS = r"^[1-9]\d{0,2}(?:[.,]\d{3})+$"
TAG_SEPARATORS = r"[;,|#＃，、]"


@dataclass(frozen=True)
class Forms:
    time: TimeForm | None = None  # None where the column has a type for times.
    float_ids: tuple[str, ...] = ()  # Columns of whole numbers that were written as 7.0.
    spaced_tags: bool = False


@dataclass(frozen=True)
class Evidence:
    """What one file's sample says about the decisions that hold for the whole column."""

    number: float | None = None  # The median size of epoch times, which wrong clocks do not move.
    orders: frozenset[str] = frozenset()
    between_tags: str | None = None


def examine(
    texts: Mapping[str, list[str]], time_type: pa.DataType | None, spec: Input
) -> tuple[Forms, Evidence]:
    """`texts` holds the sampled values of each of our columns that the file has."""
    _check_numbers(texts, spec)
    float_ids = tuple(
        ours
        for ours in IDS
        if texts.get(ours) and all(re.fullmatch(r"-?\d+\.0", text) for text in texts[ours])
    )
    time, number = _time_form(texts.get("time"), time_type, spec)
    orders = times.orders_shown(texts["time"]) if time and time.needs_order else set()
    return Forms(time, float_ids), Evidence(
        number, frozenset(orders), _between_tags(texts.get("tags"))
    )


def settle(evidence: list[Evidence], spec: Input, earlier: Mapping[str, str]) -> dict[str, str]:
    """The column-wide decisions. Those of earlier nights stand."""
    settled = {}
    if numbers := sorted(found.number for found in evidence if found.number is not None):
        settled["epoch_unit"] = times.likely_unit(numbers[len(numbers) // 2])
    if seen := [found.between_tags for found in evidence if found.between_tags]:
        is_spaced = "punctuation" not in seen and seen.count("spaces") > seen.count("nothing")
        settled["tags"] = "spaces" if is_spaced else "punctuation"
    settled |= earlier
    if spec.time_format in DAY_ORDERS:
        return settled | {"day_order": str(spec.time_format)}
    return with_order(settled, {order for found in evidence for order in found.orders})


def with_order(settled: dict[str, str], orders: set[str]) -> dict[str, str]:
    orders = orders | ({settled["day_order"]} if "day_order" in settled else set())
    if len(orders) > 1:
        raise InputError(
            "some dates have the day first and some the month. Mend them, or set "
            'time_format = "day_first" or "month_first" to set aside those that do not fit.'
        )
    return settled | ({"day_order": min(orders)} if orders else {})


def apply_settled(forms: Forms, found: Evidence, settled: Mapping[str, str]) -> Forms:
    time = forms.time
    if time and found.number is not None and time.unit is None:
        time = replace(time, unit=settled["epoch_unit"])
    if time and time.shapes:
        time = replace(time, month_first=settled.get("day_order") == "month_first")
    is_spaced = settled.get("tags") == "spaces" and found.between_tags != "punctuation"
    return replace(forms, time=time, spaced_tags=is_spaced)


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
        return TimeForm(unit=spec.time_format), None
    if spec.time_format not in (None, *DAY_ORDERS):
        return TimeForm(pattern=spec.time_format), None
    shapes = times.shapes_in(texts)
    sizes = [] if shapes else times.sizes_of_numbers(texts)
    number = median(sizes or [0])
    # A stray number among dates is no time, unless its size says so.
    if 2 * len(sizes) <= len(texts) and not times.evident_unit(number):
        return TimeForm(shapes), None
    if 20_000 < number < 80_000:
        raise InputError(
            f"times such as {texts[0]!r} could be a spreadsheet's days or seconds since 1970. "
            'Set time_format = "excel" or "seconds".'
        )
    return TimeForm(unit=times.evident_unit(number)), number


def _check_numbers(texts: Mapping[str, list[str]], spec: Input) -> None:
    for ours in IDS:
        for text in texts.get(ours, ()):
            if re.fullmatch(r"\d[.,]\d{1,6}E\+\d\d", text):
                raise InputError(
                    f"{ours} {text!r} has been rounded by a spreadsheet, so different ids may "
                    "have become one. Export the column as text."
                )
    for ours in ("count", "weight") if spec.decimal is None else ():
        marked = [text for text in texts.get(ours, ()) if "," in text or "." in text]
        # A weight of 1.234 is ordinary, and a count of 1.234 is not.
        doubtful = ours == "count" or any("," in text for text in marked)
        if marked and doubtful and all(re.match(GROUPED_DIGITS, text) for text in marked):
            raise InputError(
                f"the {ours} {marked[0]!r} could hold a decimal mark or a thousands separator. "
                'Set decimal = "." or ",".'
            )


def _between_tags(tags: list[str] | None) -> str | None:
    if not tags:
        return None
    if any(re.search(TAG_SEPARATORS, text) or text.startswith("[") for text in tags):
        return "punctuation"
    return "spaces" if 2 * sum(" " in text for text in tags) > len(tags) else "nothing"
