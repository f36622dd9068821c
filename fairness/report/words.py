"""Numbers, names and metrics as a reader who is no statistician would say them."""

import datetime as dt
import math
from collections.abc import Sequence

from fairness.measuring.metric import Comparison, Metric
from fairness.recommenders.exposure.metrics import OF_VENUES
from fairness.tables import Row

EMPTY = "–"
LONGEST_NAME = 80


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


def count(value: float | None) -> str:
    return EMPTY if value is None else f"{value:,.0f}"


def counted(many: int, noun: str, plural: str | None = None) -> str:
    return f"{many:,} {noun if many == 1 else plural or noun + 's'}"


def day(date: dt.date) -> str:
    return f"{date.day} {date:%B %Y}"


def name(text: str, most: int = LONGEST_NAME) -> str:
    """A user's text on one line. A long one loses its middle, since names often differ last."""
    text = " ".join("".join(c if c >= " " else " " for c in text).split())
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) + 1 :]}"


def listed(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(name, names[:most])) + rest


def coordinate(degrees: float, sides: str, decimals: int = 4) -> str:
    """`sides` is "NS" for a latitude and "EW" for a longitude."""
    degrees = (degrees + 180) % 360 - 180
    return f"{abs(degrees):.{decimals}f}°{sides[int(degrees < 0)]}"


def region(row: Row) -> str:
    """An area, or a circle."""
    if row["area"] is not None:
        return name(row["name"] or row["area"])
    centre = f"{coordinate(row['lat'], 'NS')} {coordinate(row['lon'], 'EW')}"
    return f"{count(row['radius_m'])} m around {centre}"


def resized(before: float, after: float) -> str:
    return f"{count(after)} ({after / before - 1:+.0%})".replace("-", "−")


def amount(value: float | None, metric: Metric) -> str:
    said = {"share": percent, "count": count}.get(metric.unit, number)(value)
    return f"{said} km" if metric.unit == "km" and said != EMPTY else said


def between(low: float | None, high: float | None) -> str:
    return EMPTY if low is None else f"{number(low)} to {number(high)}"


def whom(key: Row) -> str:
    if key.get("group_source") == OF_VENUES:
        return f"venues whose {name(key['attribute'])} is {name(key['group'])}"
    if key.get("group") is not None:
        return f"{name(key['group'])} ({name(key['attribute'])})"
    return f"all groups of {name(key['attribute'])}" if key.get("attribute") else "everyone"


def system(key: Row) -> str:
    """What was audited."""
    if key.get("recommender") is not None:
        kind = "recommender" if key.get("steps") is None else "built-in recommender"
        return f"{kind} “{name(key['recommender'])}”"
    if key.get("campaign") is not None:
        return f"campaign “{name(key['campaign'])}”"
    if key.get("topic") is not None:
        return f"ad policy for “{name(key['topic'])}”"
    return "visit history"


def setting(key: Row) -> str:
    """The parts of a key that say how it was measured."""
    parts = {
        "steps": lambda steps: counted(steps, "step"),
        "digits": lambda digits: f"{digits:g}-digit cells",
        "k": lambda k: f"k = {number(k)}",
        "epsilon": lambda epsilon: f"parity limit {epsilon:g}",
        "distance": lambda d: f"{d} distance" if d == "multiscale" else f"visits by {d}",
    }
    return ", ".join(say(key[part]) for part, say in parts.items() if key.get(part) is not None)


def subject(key: Row) -> str:
    """Whose outcomes in which system, without a claim about them."""
    within = f", given {name(key['topic'])}" if key.get("recommender") and key.get("topic") else ""
    return f"{whom(key)}, {system(key)}{within}"


def claim(key: Row, comparison: Comparison) -> str:
    unlike = f"a {key['direction']} rate than" if key.get("direction") else "a different rate from"
    parts = {"who": whom(key), "what": system(key), "subject": subject(key), "unlike": unlike}
    return sentence(comparison.claim.format(**parts))


def sentence(text: str) -> str:
    """For text that starts with our own words: a user's name keeps its case."""
    return text[:1].upper() + text[1:]
