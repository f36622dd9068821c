"""What the page's script needs, packed into the page: its tables, maps and later stories.

It is JSON, gzipped and in base 64. So it is small, and no name in it can end the script element.
"""

import base64
import gzip
import hashlib
import json
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from fairness.report.tables import Cell, Listing

if TYPE_CHECKING:
    from fairness.report.maps import Map

_MOST_CELLS = 500_000
_MOST_ON_MAPS = 250_000
_BOKEH = "bokeh.min.js", "bokeh-api.min.js"


class Payload:
    """It takes tables and maps until it is full, so the most urgent must come first."""

    def __init__(self) -> None:
        self.content: dict[str, Any] = {"tables": [], "maps": [], "stories": []}
        self._cells = self._on_maps = 0

    @property
    def is_full(self) -> bool:
        """Stories then get no more tables."""
        return self._cells > _MOST_CELLS

    def table(self, listing: Listing) -> int:
        self._cells += len(listing.rows) * len(listing.columns)
        rows = [list(map(_packed_cell, row)) for row in listing.rows]
        self.content["tables"].append({"rows": rows, "facets": listing.facets})
        return len(self.content["tables"]) - 1

    def map(self, drawn: "Map") -> int | None:
        if self._on_maps + drawn.size > _MOST_ON_MAPS:
            return None
        self._on_maps += drawn.size
        self.content["maps"].append(vars(drawn))
        return len(self.content["maps"]) - 1

    def packed(self) -> Markup:
        return _packed(json.dumps(self.content, separators=(",", ":"), allow_nan=False).encode())


def _packed_cell(cell: Cell) -> Any:
    """Text; or text and its value; or those and a mark that the text is our own HTML."""
    if isinstance(cell, str):
        return cell
    return (
        [cell.shown, cell.value, 1] if isinstance(cell.shown, Markup) else [cell.shown, cell.value]
    )


def _packed(content: bytes) -> Markup:
    return Markup(base64.b64encode(gzip.compress(content, 6, mtime=0)).decode())


@cache
def map_library() -> Markup:
    """BokehJS, as Bokeh ships it. Finding the package is a second faster than importing it."""
    spec = find_spec("bokeh")
    assert spec is not None and spec.origin is not None, "the report's maps need bokeh"
    folder = Path(spec.origin).parent / "server" / "static" / "js"
    return _packed(b"\n".join((folder / name).read_bytes() for name in _BOKEH))


@cache
def script(*names: str) -> tuple[Markup, str]:
    """Our own code, and the hash by which the page's policy allows it and no other."""
    own = files("fairness.report") / "templates"
    code = "\n".join((own / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return Markup(code), f"'sha256-{digest}'"
