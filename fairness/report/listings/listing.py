"""A table of the report. Its cells are finished text, which the page sorts, filters and saves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import TypeVar

from markupsafe import Markup

from fairness.report import words
from fairness.report.findings import STATUSES, Finding
from fairness.report.rows import Key
from fairness.stats.metric import Metric

MOST_ROWS = 60_000  # In one table, which bounds the page's size.


@dataclass(frozen=True)
class Rich:
    """A cell that is more than text. `value` is what it is sorted by and saved as."""

    shown: str
    value: str | float


R = TypeVar("R", bound=Key)
Cell = str | Rich
Facets = tuple[str | None, ...]
"""What the filters match: system, attribute, group and verdict. A comparison's anchor follows."""


@cache
def badge(status: str, label: str = "") -> Rich:
    label = label or STATUSES[status]
    return Rich(Markup('<span class="badge {}">{}</span>').format(status, label), label)


def link(text: str, target: str) -> Rich:
    return Rich(Markup('<a href="{}">{}</a>').format(target, text), text)


def amount(value: float | None, metric: Metric) -> Cell:
    """Saved in the unit of the measurements, whatever the one that it is shown in."""
    if value is None or abs(value) == float("inf"):
        return words.number(value)
    return Rich(words.amount(value, metric), float(f"{value:.5g}"))


def unfolding(text: str, items: Sequence[str]) -> Rich:
    listed = Markup("").join(Markup("<li>{}</li>").format(item) for item in items)
    html = Markup("<details><summary>{}</summary><ul>{}</ul></details>").format(text, listed)
    return Rich(html, "; ".join(items))


def facets(row: Key) -> Facets:
    names = row.attribute, row.group and (row.place_name or row.group)
    return (
        words.system_label(row),
        *(name and words.name(name) for name in names),
        *((row.status, row.anchor) if isinstance(row, Finding) else ()),
    )


@dataclass(frozen=True)
class Listing:
    """A heading that starts with `#` marks a column of numbers."""

    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    facets: list[Facets] = field(default_factory=list)
    """For each row, if the filters apply."""

    def __bool__(self) -> bool:
        return bool(self.rows)


def listing(
    columns: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    note: str = "",
    about: Iterable[Key] = (),
) -> Listing:
    """Empty columns are dropped. `about` has the key of each row, for the filters."""
    shown = list(islice(rows, MOST_ROWS + 1))
    if len(shown) > MOST_ROWS:
        note = f"{note} Only the first {MOST_ROWS:,} rows are here. The run's folder has them all."
    del shown[MOST_ROWS:]
    used = [i for i in range(len(columns)) if any(r[i] not in ("", words.EMPTY) for r in shown)]
    return Listing(
        [columns[i] for i in used],
        [[row[i] for i in used] for row in shown],
        note.strip(),
        list(map(facets, islice(about, MOST_ROWS))),
    )


def listing_of(
    rows: Sequence[R], columns: Mapping[str, Callable[[R], Cell]], note: str = ""
) -> Listing:
    """A table that the filters apply to, from what each column makes of a row."""
    cells = ([cell(row) for cell in columns.values()] for row in rows)
    return listing(list(columns), cells, note, rows)
