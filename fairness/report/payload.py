"""What the page's script needs, packed into the page: its tables, maps and later stories.

It is JSON, gzipped and in base 64. So it is small, and no name in it can end the script element.
"""

import base64
import gzip
import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
import shapely
from markupsafe import Markup

from fairness.report import words
from fairness.report.listings.listing import Cell, Listing
from fairness.report.lookup import once_for_each_run
from fairness.report.maps.description import Map, Tone
from fairness.report.maps.ground import Ground, rings
from fairness.results.runs import as_csv, proposed_fences
from fairness.results.shareable import Results

_MOST_CELLS = 500_000
_MOST_ON_MAPS = 250_000
_MOST_IN_FILES = 300_000


@once_for_each_run
def _proposed(results: Results) -> dict[str | None, pd.DataFrame]:
    rows = proposed_fences(results)
    return {None: rows, **dict(iter(rows.groupby("campaign")))}


class Payload:
    """It takes tables and maps until it is full, so the most urgent must come first."""

    def __init__(self) -> None:
        self.content: dict[str, Any] = {"tables": [], "maps": [], "stories": [], "files": []}
        self._cells = self._on_maps = self._in_files = 0

    @property
    def is_full(self) -> bool:
        """Stories then get no more tables."""
        return self._cells > _MOST_CELLS

    def table(self, listing: Listing) -> int:
        self._cells += len(listing.rows) * len(listing.columns)
        rows = [list(map(_packed_cell, row)) for row in listing.rows]
        self.content["tables"].append({"rows": rows, "facets": listing.facets})
        return len(self.content["tables"]) - 1

    def map(self, drawn: Map) -> int | None:
        corners = shapely.get_num_coordinates([shape for shape, _ in drawn.shapes]).sum()
        size = len(drawn.areas) + 3 * len(drawn.marks) + corners // 2
        if self._on_maps + size > _MOST_ON_MAPS:
            return None
        self._on_maps += size
        self.content["maps"].append(vars(drawn))
        return len(self.content["maps"]) - 1

    def proposals(self, results: Results, campaign: str | None = None) -> int | None:
        """The rows of `proposed_fences.csv` as a download, for one campaign or for all."""
        rows = _proposed(results).get(campaign)
        if rows is None or rows.empty or self._in_files + len(rows) > _MOST_IN_FILES:
            return None
        self._in_files += len(rows)
        name = f"{words.name(campaign)} proposed fence" if campaign else "proposed fences"
        self.content["files"].append({"name": name, "text": as_csv(rows)})
        return len(self.content["files"]) - 1

    def ground(self, ground: Ground, tiles: str | None) -> None:
        """What all of the maps share."""
        self.content |= {
            "origin": ground.origin,
            "tiles": tiles,
            "areas": [(area.point, area.title, area.outline) for area in ground.areas.values()],
            "landmarks": [(place.point, place.label) for place in ground.landmarks()],
        }

    def packed(self) -> Markup:
        text = json.dumps(self.content, separators=(",", ":"), allow_nan=False, default=_plain)
        return Markup(base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode())


def _plain(part: Tone | np.ndarray | shapely.Geometry) -> Any:
    """A position is in whole metres, and a shape is a path of SVG."""
    if isinstance(part, Tone):
        return vars(part)
    if isinstance(part, np.ndarray):
        return part.round().astype(int).tolist()
    steps = (np.diff(ring.round(), axis=0, prepend=0).astype(int) for ring in rings(part))
    return "".join(f"M0 0m{' '.join(map(str, ring.flat))}z" for ring in steps)


def _packed_cell(cell: Cell) -> Any:
    """Text; or text and its value; or those and a mark that the text is our own HTML."""
    if isinstance(cell, str):
        return cell
    return (
        [cell.shown, cell.value, 1] if isinstance(cell.shown, Markup) else [cell.shown, cell.value]
    )


@cache
def script(*names: str) -> tuple[Markup, str]:
    """Our own code, and the hash by which the page's policy allows it and no other."""
    own = files("fairness.report") / "templates"
    code = "\n".join((own / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return Markup(code), f"'sha256-{digest}'"
