"""The parts of a story that depend on what it is about."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fairness.report.listings.listing import Cell, Listing, listing
from fairness.report.maps.description import Map

NOT_MEASURED = "Not measured. With these lines in the config, the next run measures it:"

Details = tuple[Listing | None, Map | None]


def numbered(
    columns: Sequence[str], rows: Iterable[Sequence[Cell]], drawn: Map | None, note: str = ""
) -> Details:
    """A table and its map. Each row that the map numbers starts with that number."""
    numbers = {number: str(number) for _, number, _ in drawn.numbered} if drawn else {}
    cells = ([numbers.get(number, ""), *row] for number, row in enumerate(rows, 1))
    return listing(["#No.", *columns], cells, note), drawn


@dataclass(frozen=True)
class Telling:
    what: list[str]
    """Sentences, of which the first can stand alone."""
    repair: str = ""
    """What one would cost."""
    step: str = ""
    config: str = ""
    """Lines that would measure a repair."""
    title: str = ""
    """Of the table."""
    details: Callable[[], Details] = lambda: (None, None)
    """A table, and a map of its numbered rows. They are made only for the page."""
    chart: str = ""
    """The name of a figure, which is drawn for the story's system, attribute and rate."""
    maps: Callable[[], dict[str, Map]] = dict
    """By title. They stand side by side."""
    has_proposal: bool = False
