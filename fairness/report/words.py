"""Numbers, names and metrics as a reader who is no statistician would say them."""

import datetime as dt
import math
import re
from collections.abc import Sequence
from urllib.parse import unquote, urlencode

from fairness.features.groups.members import CROSS
from fairness.ingest.inputs.offers import UNNAMED
from fairness.recommenders.exposure.metrics import OF_VENUES
from fairness.report.rows import AreaRow, Key, MeasurementRow, RegionRow, SubgroupRow
from fairness.runtime.names import name_key
from fairness.stats.metric import Metric, Owner
from fairness.stats.subgroups.confirming import FROM_SEARCH

EMPTY = "–"
LONGEST_NAME = 80
LONGEST_SYSTEM = 1_000  # Platforms' names are long, and two may differ only in the middle.

_CONTROL = re.compile(r"[\x00-\x1f]")


def number(value: float | None) -> str:
    """Three significant digits, without an exponent unless the value is tiny."""
    if value is None or math.isnan(value):
        return EMPTY
    if math.isinf(value):
        return "∞"
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"
    if "e" in text and abs(value) >= 1e-6:
        text = f"{value:.6f}".rstrip("0")
    return f"−{text[1:]}" if text.startswith("-") else text


def percent(share: float | None) -> str:
    """Never rounds something to 0%, or less than everything to 100%."""
    if share is None or math.isnan(share):
        return EMPTY
    if abs(share) < 1e-9 or abs(share - 1) < 1e-9:
        return f"{abs(share):.0%}"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace("-", "−")


def roughly(share: float) -> str:
    """A blurred share. Not even 0 or 1 is exact."""
    if share < 0.001:
        return "<0.1%"
    return ">99%" if share >= 0.995 else f"{100 * share:.2g}%"


def count(value: float | None) -> str:
    return EMPTY if value is None else f"{value:,.0f}"


def counted(many: int, noun: str, plural: str | None = None) -> str:
    return f"{many:,} {noun if many == 1 else plural or noun + 's'}"


def units(many: int, metric: Metric) -> str:
    return "1 person" if (many, metric.counted) == (1, "people") else f"{many:,} {metric.counted}"


def day(date: dt.date) -> str:
    return f"{date.day} {date:%B %Y}"


def name(text: str | None, most: int = LONGEST_NAME) -> str:
    """A user's text on one line. A long one loses its middle, since names often differ last."""
    text = " ".join(_CONTROL.sub(" ", text or "").split())
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) + 1 :]}"


def is_same_name(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and name_key(one) == name_key(other)


def listed(names: Sequence[str | None], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(name, names[:most])) + rest


def coordinate(degrees: float, sides: str, decimals: int = 4) -> str:
    """`sides` is "NS" for a latitude and "EW" for a longitude."""
    degrees = (degrees + 180) % 360 - 180
    return f"{abs(degrees):.{decimals}f}°{sides[int(degrees < 0)]}"


def position(lat: float, lon: float) -> str:
    return f"{coordinate(lat, 'NS')} {coordinate(lon, 'EW')}"


def area(row: AreaRow) -> str:
    return place(row.name) if row.name else name(row.area)


def region(row: RegionRow) -> str:
    """An area, or a circle."""
    if row.area is not None:
        return area(row)
    return f"{count(row.radius_m)} m around {position(row.lat, row.lon)}"


def resized(before: float, after: float) -> str:
    return f"{count(after)} ({after / before - 1:+.0%})".replace("-", "−")


def points(difference: float | None) -> str:
    """Between two shares."""
    if difference is None:
        return EMPTY
    size = (
        f"{100 * difference:.1f}"
        if abs(difference) >= 0.001
        else number(round(100 * difference, 3))
    )
    return f"{size.replace('-', '−')} points"


def about(many: float) -> str:
    """A count that is known to two digits."""
    return count(float(f"{many:.2g}"))


def amount(value: float | None, metric: Metric) -> str:
    """In the metric's unit. The report says a value in one way wherever it stands."""
    test = metric.comparison
    if value is None or not math.isfinite(value):
        return number(value)
    if test and test.parity:
        return percent(value) if metric.is_at_most_one else number(value)
    if metric.unit == "share":
        return points(value) if test and (test.rate or test.is_signed) else percent(value)
    return count(value) if metric.unit == "count" else number(value) + " km" * (metric.unit == "km")


def estimate(row: MeasurementRow, metric: Metric) -> str:
    """A range, where the data leaves one."""
    ends = (row.value,) if row.low is None or row.high is None else (row.low, row.high)
    return " to ".join(dict.fromkeys(amount(end, metric) for end in ends))


def missed(row: SubgroupRow) -> str:
    """The gap that a search could have overlooked."""
    rate = row.metric.test.rate or row.metric
    if row.missed is None or row.missed >= rate.most:
        return "any gap"
    return f"{100 * row.missed:.2g} points" if rate.unit == "share" else amount(row.missed, rate)


def place(text: str | None) -> str:
    """Names from web addresses, such as St._Stephen%27s_Cathedral, read as they were meant."""
    text = text or ""
    if " " not in text.strip():
        text = text.replace("_", " ") if text.strip("_") == text else text
    decoded = unquote(text)
    return name(text if "\ufffd" in decoded else decoded)


def whom(key: Key) -> str:
    if key.group_source == FROM_SEARCH:
        parts = zip(*(str(text).split(CROSS) for text in (key.attribute, key.group)), strict=False)
        return "those whose " + " and whose ".join(f"{name(a)} is {name(g)}" for a, g in parts)
    if key.group_source == OF_VENUES and key.place_name:
        return f"venues in {place(key.place_name)}"
    if key.group_source == OF_VENUES:
        return f"venues whose {name(key.attribute)} is {name(key.group)}"
    if key.group is not None:
        return f"{name(key.group)} ({name(key.attribute)})"
    return f"all groups of {name(key.attribute)}" if key.attribute else "everyone"


def system(key: Key) -> str:
    """What was audited."""
    if key.recommender is not None:
        kind = "recommender" if key.steps is None else "built-in recommender"
        return f"{kind} “{name(key.recommender, LONGEST_SYSTEM)}”"
    if key.campaign is not None and key.is_offer:
        return (
            "the offer"
            if key.campaign == UNNAMED
            else f"offer “{name(key.campaign, LONGEST_SYSTEM)}”"
        )
    if key.campaign is not None:
        return f"campaign “{name(key.campaign, LONGEST_SYSTEM)}”"
    if key.topic is not None:
        return f"ad policy for “{name(key.topic)}”"
    return "the portfolio" if key.owner is Owner.CAMPAIGN else "visit history"


def system_label(key: Key) -> str | None:
    """For a filter. None where the row is about no one system."""
    if key.recommender is None and key.campaign is None and key.topic is None:
        return sentence(system(key)) if key.owner in (Owner.DATA, Owner.CAMPAIGN) else None
    return sentence(system(key))


def filtered(**filters: str | None) -> str:
    """A link to the findings under these filters."""
    return f"#findings?{urlencode(filters)}"


def slice_of(key: Key) -> str:
    if not (key.recommender and key.topic):
        return whom(key)
    given = place(key.place_name) if key.place_name else name(key.topic)
    return f"{whom(key)}, given {given}"


def setting(key: Key) -> str:
    """The parts of a key that say how it was measured."""
    distance = "{} distance" if key.distance == "multiscale" else "visits by {}"
    parts = (
        key.steps is not None and counted(key.steps, "step"),
        key.digits is not None and f"{key.digits:g}-digit cells",
        key.k is not None and f"k = {number(key.k)}",
        key.epsilon is not None and f"parity limit {key.epsilon:g}",
        key.distance is not None and distance.format(key.distance),
    )
    return ", ".join(part for part in parts if part)


def subject(key: Key) -> str:
    """Whose outcomes in which system, without a claim about them."""
    return f"{slice_of(key)}, {system(key)}"


def sentence(text: str) -> str:
    """For text that starts with our own words: a user's name keeps its case."""
    return text[:1].upper() + text[1:]


def stated(reason: str | None, most: int = 600) -> str:
    """A stored reason, which can quote a user's text, as a sentence."""
    return f"{sentence(name(reason, most))}." if reason else ""
