"""Which of a file's columns is which of ours."""

import difflib
import re
from collections.abc import Sequence
from functools import lru_cache

from fairness.errors import InputError
from fairness.inputs.settings import COLUMNS, GroupsInput, Input
from fairness.names import fold_text

EVENTS = ("checkins", "photos", "traces", "recommendations", "deliveries")
ATTRIBUTE = "attribute:"  # Before the name of an attribute that has a column of its own.

REQUIRED = {
    "checkins": ("user", "time"),
    "photos": ("user", "time"),
    "traces": ("user", "time", "lat", "lon"),
    "venues": ("venue", "lat", "lon", "class"),
    "groups": ("user",),
    "profiles": ("user", "name"),
    "recommendations": ("user", "time"),
    "interests": ("user", "topic", "score"),
    "deliveries": ("user", "time", "campaign", "targeted"),
    "target": ("outcome", "weight"),
    "births": ("name", "sex", "count"),
}

# Our own name comes first, then each tier in turn. Two matches in one tier are ambiguous.
_SYNONYMS = {
    "user": ("user_id uid user_guid user_nsid", "user_name member_id customer_id", "device_id"),
    "time": (
        "timestamp date_time ts utc_time time_utc utc_timestamp event_time checkin_time "
        "date_taken taken_at post_create_date",
        "created_at created local_time epoch",
        "date day dt",
    ),
    "lat": ("latitude",),
    "lon": ("longitude lng long",),
    "venue": ("venue_id poi_id poi place_id business_id", "location_id loc_id item_id"),
    "count": ("visits checkins impressions",),
    "checkins.id": ("checkin_id event_id",),
    "photos.id": ("photo_id post_id guid",),
    "tags": ("hashtags user_tags tag",),
    "caption": ("post_body description text",),
    "labels": ("label",),
    "class": ("category venue_category theme", "category_name", "type"),
    "venues.venue": ("id",),
    "venues.name": ("venue_name poi_name title",),
    "groups.user": ("id",),
    "profiles.user": ("id",),
    "profiles.name": ("first_name given_name", "full_name display_name"),
    "recommender": ("model algorithm",),
    "rank": ("position",),
    "request": ("request_id",),
    "topic": ("interest",),
    "interests.score": ("probability",),
    "campaign": ("campaign_id campaign_name",),
    "target.weight": ("share",),
}


def kind_of(name: str) -> str:
    """Which table an input is: `reference` holds groups, and `target.X` is criterion X's."""
    return "groups" if name == "reference" else name.partition(".")[0]


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold_text(header))


def _tiers(kind: str, ours: str) -> list[set[str]]:
    tiers = (ours, *_SYNONYMS.get(ours, ()), *_SYNONYMS.get(f"{kind}.{ours}", ()))
    return [set(map(plain, tier.split())) for tier in tiers]


def _wanted(kind: str, spec: Input) -> list[str]:
    attributes = spec.attributes or () if isinstance(spec, GroupsInput) else ()
    return list(dict.fromkeys([*COLUMNS[kind], *attributes]))


def known_headers(kind: str, spec: Input) -> set[str]:
    """The plain forms that tell a header row from a title or from data."""
    mapped = {plain(theirs) for theirs in spec.columns.values() if isinstance(theirs, str)}
    tiers = (tier for ours in _wanted(kind, spec) for tier in _tiers(kind, ours))
    return mapped.union(*tiers, map(plain, _wanted(kind, spec))) - {""}


def candidates(kind: str, spec: Input, headers: Sequence[str]) -> dict[str, list[int]]:
    """For each of our columns that the headers have, the positions that fit it best."""
    found = {ours: _named(ours, theirs, headers) for ours, theirs in spec.columns.items()}
    taken = {position for positions in found.values() for position in positions}
    free = {index: plain(header) for index, header in enumerate(headers) if index not in taken}
    for ours in _wanted(kind, spec):
        for tier in _tiers(kind, ours) if ours in COLUMNS[kind] else [{plain(ours)}]:
            if matches := [index for index, header in free.items() if header in tier]:
                found.setdefault(ours, matches)
    return found


def absent(kind: str, found: Sequence[str]) -> list[str]:
    """The columns that the input needs and lacks."""
    needed = set(REQUIRED[kind])
    needs_place = kind in ("checkins", "recommendations") and "venue" not in found
    if needs_place or {"lat", "lon"} & set(found):
        needed |= {"lat", "lon"}
    return [ours for ours in COLUMNS[kind] if ours in needed and ours not in found]


def map_columns(kind: str, spec: Input, headers: Sequence[str]) -> dict[str, int]:
    """The position of each of our columns that the headers have."""
    found = candidates(kind, spec, headers)
    for ours, positions in found.items():
        if len(positions) > 1:
            raise InputError(
                f"{' and '.join(repr(headers[index]) for index in positions)} could each be "
                f"{ours!r}. Choose by name or position: columns = {{ {ours} = {positions[0] + 1} }}"
            )
    mapping = {ours: positions[0] for ours, positions in found.items()}
    if lacking := absent(kind, list(mapping)):
        or_venue = " (or 'venue')" if {"lat", "lon"} <= set(lacking) - set(REQUIRED[kind]) else ""
        raise InputError(
            f"no column for {', '.join(map(repr, lacking))}{or_venue}. {_listing(headers)} "
            f'Map them by name, as in columns = {{ {lacking[0]} = "..." }}, or by position '
            "(from 1) if the file has no header."
        )
    return _with_attributes(spec, headers, mapping) if isinstance(spec, GroupsInput) else mapping


def _with_attributes(
    spec: GroupsInput, headers: Sequence[str], mapping: dict[str, int]
) -> dict[str, int]:
    """Groups come as rows of attribute and group, or else as a column for each attribute."""
    if "group" in mapping and {"attribute", "weight"} & set(mapping):
        return {ours: mapping[ours] for ours in COLUMNS["groups"] if ours in mapping}
    if spec.attributes:
        attributes = {
            name: mapping[name] if name in mapping else _named(name, name, headers)[0]
            for name in spec.attributes
        }
    else:
        attributes = {
            fold_text(header): index
            for index, header in enumerate(headers)
            if index != mapping["user"]
            and not re.fullmatch(r"(unnamed\d+|index.*)?", plain(header))
        }
        if "group" in mapping:
            attributes = {k: v for k, v in attributes.items() if v != mapping["group"]}
            attributes["group"] = mapping["group"]
    if not attributes:
        raise InputError(
            f"no column of groups beside the user. {_listing(headers)} "
            "List them under `attributes`, and map them under `columns` if there is no header."
        )
    return {"user": mapping["user"]} | {ATTRIBUTE + name: at for name, at in attributes.items()}


def _named(ours: str, theirs: str | int, headers: Sequence[str]) -> list[int]:
    if isinstance(theirs, int):
        if theirs > len(headers):
            raise InputError(
                f"columns.{ours} is {theirs}, but rows have {len(headers)} columns. "
                "Check it, and `separator`."
            )
        return [theirs - 1]
    exact = [index for index, header in enumerate(headers) if header.strip() == theirs]
    alike = [index for index, header in enumerate(headers) if plain(header) == plain(theirs)]
    if not exact and not alike:
        nearest = difflib.get_close_matches(theirs, headers, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Check `columns`."
        raise InputError(f"no column {theirs!r} for {ours!r}. {_listing(headers)} {hint}")
    return exact or alike


def _listing(headers: Sequence[str]) -> str:
    names = ", ".join(repr(header[:40]) for header in headers[:30])
    return f"The columns are {names}." if any(headers) else "There is no header."
