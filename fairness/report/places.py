"""What the report calls a place, and which venues are in it."""

import re
from dataclasses import dataclass

from fairness.features.groups.members import CROSS
from fairness.report import words
from fairness.report.lookup import lookup, once_for_each_run
from fairness.report.rows import PlaceRow, PlaceVenueRow
from fairness.results.shareable import Results

POOLED = "All other places"

_AND_MORE = re.compile(r" and \d+ more$")


@dataclass(frozen=True)
class Place:
    name: str
    """Its own, or that of its busiest venue, or else its coordinates or its id."""
    lat: float | None = None
    lon: float | None = None
    venues: tuple[str, ...] = ()
    others: int = 0
    """The venues that share it with the one that it is named after."""

    @property
    def title(self) -> str:
        return f"{self.name} and {self.others:,} more" if self.others else self.name


@once_for_each_run
def places(results: Results) -> dict[str, Place]:
    """By location."""
    found = {}
    scheme = (results.manifest.config.get("recommenders") or {}).get("locations", {})
    for row in PlaceRow.read(results, results.details["places"]):
        inside = lookup(results).rows(PlaceVenueRow, location=row.location)
        venues = tuple(words.place(each.name) for each in inside if each.name)
        name, others = row.name or "", 0
        if scheme.get("kind") != "venue" and (more := _AND_MORE.search(name)):
            name, others = venues[0] if venues else name[: more.start()], int(more[0].split()[1])
        if (
            not name
            and scheme.get("kind") != "venue"
            and row.lat is not None
            and row.lon is not None
        ):
            name = words.position(row.lat, row.lon)
        name = words.place(name) if name else f"Venue {words.name(row.location)}"
        found[row.location] = Place(name, row.lat, row.lon, venues, others)
    return found


def outcome(results: Results, axis: str, name: str | None) -> Place:
    """An outcome of a divergence: a location, a class, a group, or a group with one of those."""
    if name is None:
        return Place(POOLED if axis.endswith("location") else "All others")
    if axis == "location":
        return places(results).get(name) or Place(words.name(name))
    if axis.endswith(f"{CROSS}location"):
        first, _, location = name.rpartition(CROSS)
        return Place(f"{words.name(first)}{CROSS}{outcome(results, 'location', location).title}")
    return Place(words.name(name))
