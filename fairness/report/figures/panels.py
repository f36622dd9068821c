"""A figure is a list of small panels. The page flows them to fit any screen; the API tiles them.

Margins are fixed, because a layout engine would draw every panel twice.
"""

import io
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairness.report import words
from fairness.report.maps.description import INK, MUTED
from fairness.report.rows import Key

MOST_TILES = 33

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # A group may be named $x$.
    "text.usetex": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "hatch.linewidth": 0.4,
    "svg.fonttype": "none",  # The browser has fonts for scripts that matplotlib lacks.
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


@dataclass(frozen=True)
class Panel:
    """Sizes are in inches. `height` is that of the axes, and `width` includes the margins."""

    title: str
    draw: Callable[[Axes], None]
    note: str = ""
    width: float = 4.2
    height: float = 1.8
    left: float = 0.7
    right: float = 0.2
    below: float = 0.5
    above: float = 0.1
    about: Key = field(default_factory=Key)
    """For the page's filters."""

    @property
    def full_height(self) -> float:
        return self.below + self.height + self.above

    def of(self, key: Key) -> "Panel":
        return replace(self, about=key)

    def place(self, figure: Figure, x: float = 0, y: float = 0) -> None:
        width, height = figure.get_size_inches()
        corner = (x + self.left) / width, (y + self.below) / height
        size = (self.width - self.left - self.right) / width, self.height / height
        self.draw(figure.add_axes((*corner, *size)))


class Deferred(Sequence[Panel]):
    """A panel for each item, prepared only when asked for: most of a long list is never drawn."""

    def __init__(self, make: Callable[..., Panel], items: Iterable[tuple[Any, ...]]) -> None:
        self._make, self._items = make, list(items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        key, *_ = item = self._items[index]
        return self._make(*item).of(key) if isinstance(key, Key) else self._make(*item)


class _ShownFigure(Figure):
    """Shows itself in a notebook, which a plain figure does only once pyplot is loaded."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def text_width(text: str) -> float:
    """Roughly, in small Latin letters, since the reader's font is unknown."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" or letter in "MW" for letter in text)
    return len(text) + wide + 0.4 * sum(letter.isupper() or letter in "mw" for letter in text)


def label(text: str, room: int = 26) -> str:
    """A name cut to the room that it has."""
    cuts = (words.name(text, most) for most in range(room, 5, -1))
    return next(cut for cut in cuts if text_width(cut) <= room)


def inline_svg(panel: Panel, identity: str) -> Markup:
    """`identity` keeps the ids inside this drawing apart from all others on the page."""
    with mpl.rc_context({**_STYLE, "svg.hashsalt": identity}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        figure = Figure(figsize=(panel.width, panel.full_height), frameon=False)
        panel.place(figure)
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg")
    drawing = buffer.getvalue().partition("</defs>")[2]  # Drops the prologue and global style.
    drawing = re.sub(r"\s*\n\s*", " ", re.sub(r'<g id="[^"]*"', "<g", drawing))
    opening = Markup('<svg viewBox="0 0 {:.1f} {:.1f}" role="img" aria-label="{}">')
    return opening.format(panel.width * 72, panel.full_height * 72, panel.title) + Markup(drawing)


def tiled(panels: Sequence[Panel]) -> Figure | None:
    """One figure that pyplot knows nothing of, or None if there is nothing to draw."""
    if not panels:
        return None
    shown, heading, footing = panels[:MOST_TILES], 0.55, 0.4
    width = max(panel.width for panel in shown) + 0.2
    height = max(panel.full_height for panel in shown) + heading + footing
    columns = min(len(shown), 3)
    rows = -(-len(shown) // columns)
    with mpl.rc_context(_STYLE):
        figure = _ShownFigure(figsize=(columns * width, rows * height))
        inches = figure.dpi_scale_trans
        for index, panel in enumerate(shown):
            x, top = index % columns * width + 0.1, (rows - index // columns) * height - heading
            bottom = top - panel.full_height
            panel.place(figure, x, bottom)
            title = textwrap.fill(panel.title, int(width * 12), max_lines=3, placeholder="…")
            figure.text(x, top + 0.03, title, transform=inches, va="bottom", weight="bold")
            note = textwrap.fill(panel.note, int(width * 15))
            figure.text(x, bottom, note, transform=inches, va="top", color=MUTED, size=7.5)
        if len(panels) > len(shown):
            rest = f"{len(shown)} of {len(panels):,} panels. Narrow the selection to see others."
            figure.text(0.995, 0.002, rest, ha="right", va="bottom", color=MUTED)
    return figure
