"""`[report]`: how the page looks."""

import re
from typing import Any, Self

from pydantic import model_validator

from fairness.runtime.settings import Section

_TILES = r"https?://[A-Za-z0-9.-]+(:\d+)?/[^\s?#@]*"
_OPENSTREETMAP = {
    "tiles": "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    "tiles_credit": "© OpenStreetMap contributors, openstreetmap.org/copyright",
}


class Report(Section):
    tiles: str | None = None
    tiles_credit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        is_named = isinstance(given, dict) and str(given.get("tiles")).lower() == "openstreetmap"
        return given | _OPENSTREETMAP if is_named else given

    @model_validator(mode="after")
    def _is_a_tile_address(self) -> Self:
        if self.tiles is None:
            return self
        has_place = all(part in self.tiles.lower() for part in ("{x}", "{y}", "{z}"))
        if not (has_place and re.fullmatch(_TILES, self.tiles)):
            raise ValueError(
                'give `tiles` as "openstreetmap", or as in '
                '"https://tiles.example.com/{z}/{x}/{y}.png". It can have no key or password, '
                "since every reader of the report would get that"
            )
        return self
