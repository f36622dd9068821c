"""What a map shows, and in which colours. Positions are those of its `Ground`."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely

from fairness.report.maps.ground import Site

INK, MUTED, FAINT = "#1c2733", "#5a6775", "#dde2e8"
BLUE, ORANGE = "#1f5f99", "#b8480f"


@dataclass(frozen=True)
class Tone:
    """A hatch or a marker, in matplotlib's signs, tells it from the others without colour."""

    fill: str
    edge: str = "#9aa5b1"
    width: float = 0.5
    hatch: Literal["", ".", "/", "x"] = ""
    marker: Literal["", "o", "^", "v"] = ""


PLAIN, INSIDE, PARTLY = Tone("#ebe7dc"), Tone("#8fb8dc"), Tone("#c5daed", hatch=".")
ADDED, DROPPED = Tone("#f2a35e", MUTED, hatch="/"), Tone("#4a88bf", MUTED, hatch="x")
OUTSIDE = Tone("#dccfb0")  # Plainly land, beside the white of water.
BLANK = Tone("#ffffff")
ORANGES = [Tone(fill) for fill in ("#fdf0e3", "#f9cfa6", "#f0a066", "#d56a25", "#96380a")]
BLUES = [Tone(fill) for fill in ("#edf3fa", "#c2d9ee", "#8ab6dc", "#4a88bf", "#1b4f80")]
EDGE, NEW_EDGE, MARKET_EDGE = (
    Tone("none", INK, 2.5),
    Tone("none", ORANGE, 2.5),
    Tone("none", "#7a4b9c", 2),
)
MORE, MORE_GROUND = Tone(ORANGE, ORANGE, 1.3, marker="^"), Tone("#fbe0c8")
LESS, LESS_GROUND = Tone("#ffffff", BLUE, 1.3, marker="v"), Tone("#dfeaf5")


class Mark(NamedTuple):
    point: np.ndarray
    tone: Tone
    size: float
    """From 0 to 1."""
    title: str = ""
    note: str = ""


@dataclass
class Map:
    """A note is what a reader gets by pointing."""

    frame: np.ndarray
    """West, south, east and north."""
    legend: list[tuple[Tone, str]] = field(default_factory=list)
    areas: dict[int | None, tuple[Tone, str]] = field(default_factory=dict)
    """By position among the ground's areas: the tone and the note."""
    other_areas: tuple[Tone, str] = (PLAIN, "")
    shapes: list[tuple[shapely.Geometry, Tone]] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    numbered: list[tuple[np.ndarray, int, str]] = field(default_factory=list)
    """The point, and the number and name that it has in the table."""

    def mark(self, site: Site, is_more: bool, size: float, note: str) -> None:
        tone, ground = (MORE, MORE_GROUND) if is_more else (LESS, LESS_GROUND)
        self.marks.append(Mark(site.point, tone, round(size, 2), site.title, note))
        if site.area is not None:
            self.areas[site.area] = ground, note
        elif site.outline is not None:
            self.shapes.append((site.outline, ground))

    def number(self, sites: list[Site | None]) -> None:
        """As the first rows of the table are. A row that has no site keeps its number."""
        self.numbered = [(s.point, number, s.label) for number, s in enumerate(sites, 1) if s]
