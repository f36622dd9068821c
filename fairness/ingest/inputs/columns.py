"""What an input declares about a column, and the columns that several inputs share.

Every stage knows what `user`, `time`, `lat`, `lon`, `venue`, `area`, `id`, `rank` and `count` mean.
"""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from fairness.runtime.errors import InputError
from fairness.runtime.names import fold_text

EXTRA = "attribute:"  # Before the name of a column that is read though it is not declared.
EXTRAS = "extras"  # All of those as one list, so that no query grows with their number.
PERHAPS = "?"  # After the name of a column that a file may have, though its first rows do not say.
JOINED = "+"  # Between a column's name and the number of a further part, as in `area+2`.
WATCHED = "watched_"  # Before the name of an unused column in which later rows are searched.
GEOMETRY = "geometry"  # A file may have it in place of `lat` and `lon`.
TIME_PARTS = ("date", "year", "month", "day", "hour", "minute", "second")  # And these for `time`.
MAX_COUNT = 1e12
TAG_SEPARATORS = r"[;,|#＃，、]"

ColumnType = Literal["text", "id", "time", "number", "degrees", "flag", "list", "tags", "shape"]


@dataclass(frozen=True)
class InputColumn:
    name: str
    type: ColumnType = "text"
    synonyms: tuple[str, ...] = ()  # Tiers of headers, best first. Two in one tier are ambiguous.
    required: bool = False  # Every file must have the column.
    default: str | float | None = None  # For a file without it.
    filled: bool | None = None  # A blank cell is a fault. By default: if required or defaulted.
    range: tuple[float, float] = (-1e300, 1e300)
    whole: bool = False  # Its range must then lie within MAX_COUNT.
    is_amount: bool = False  # It may be written with thousands separators.
    is_large: bool = False  # So 1.500 may well be fifteen hundred, though it can have a fraction.
    signs: str = ""  # Such as $ and %, which may stand before or after a number.
    may_be_bad: bool = False  # A cell that is no value is then as good as blank.
    sparse: bool = False  # JSON records may lack it for longer than a sample.
    per_event: bool = False  # Dropped where only days are stored.
    words: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())  # A flag's own, for yes and for no.
    if_absent: str = ""  # How a file without it is read, where a run must say so.
    may_be_list: bool = False  # A cell may hold a list, whose items become rows.
    paired_with: str | None = None  # The column that the second of a pair in that list is.
    is_in_order: bool = False  # Of `time`: a file lists each user's rows as they happened.
    bounds: tuple[str, ...] = ()  # Of `lat`: where the point must not be.
    only_for: str | None = None  # Of `lat`: the one section that reads the point. A row needs none.

    @property
    def needs_value(self) -> bool:
        return (self.required or self.default is not None) if self.filled is None else self.filled

    @property
    def tiers(self) -> list[set[str]]:
        """The plain headers that stand for this column, its own name first."""
        return [{plain(self.name)}, *(set(map(plain, tier.split())) for tier in self.synonyms)]

    def is_among(self, headers: Sequence[str]) -> bool:
        return any(tier.intersection(map(plain, headers)) for tier in self.tiers)


_USERS = ("user_id uid user_guid user_nsid", "user_name member_id customer_id", "device_id")
_VENUES = ("venue_id poi_id poi place_id business_id", "location_id loc_id item_id", "item iid")
_TIMES = (
    "timestamp date_time ts utc_time time_utc utc_timestamp event_time checkin_time "
    "date_taken taken_at post_create_date",
    "created_at created local_time epoch",
    "date day dt",  # These may also stand beside a time of day.
    "tracked_at started_at t",
)
USER = InputColumn("user", "id", _USERS, required=True)
TIME = InputColumn("time", "time", _TIMES, required=True, per_event=True)
LAT = InputColumn("lat", "degrees", ("latitude",), filled=False, sparse=True)
LON = InputColumn("lon", "degrees", ("longitude lng long",), filled=False, sparse=True)
POINT = replace(LAT, bounds=("outside_area", "outside_grid")), LON  # Within what is audited.
VENUE = InputColumn("venue", "id", _VENUES, sparse=True)
CAMPAIGN = InputColumn("campaign", "text", ("campaign_id campaign_name",), required=True)
_AREAS = (
    *("area_id geoid geoid20 geoid10", "geoidfq affgeoid tract_id"),
    "tract fips zcta zcta5 zip",
)
AREA = InputColumn("area", "id", _AREAS, sparse=True)
SHAPE = InputColumn(GEOMETRY, "shape", ("geom the_geom wkb_geometry wkt wkb", "polygon shape"))
WEIGHT = InputColumn("weight", "number", default=1.0, range=(0, 1e300), is_amount=True)
COUNT = replace(
    WEIGHT,
    name="count",
    synonyms=("visits checkins impressions",),
    range=(0, MAX_COUNT),
    whole=True,
)


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """A header without its case, spaces and punctuation, or a type such as RecBole's `:token`."""
    return re.sub(r":(?:token|float)(?:_seq)?$|[\W_]", "", fold_text(header))


def words_of(header: str) -> str:
    """In lower case and spaced: `isNegative_2` is "is negative 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", header)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def supplied_by(mapped: Collection[str]) -> set[str]:
    """With the columns of ours that a geometry, or the parts of a time, stand for."""
    point = {"lat", "lon"} if GEOMETRY in mapped else set()
    return {*mapped, *point, *("time" for part in TIME_PARTS if part in mapped)}


def as_parts(ours: str, positions: Sequence[int]) -> dict[str, int]:
    """For one of our columns that is joined from several of a file's."""
    return {f"{ours}{JOINED}{n}" if n > 1 else ours: at for n, at in enumerate(positions, 1)}


def positions_of(ours: str, theirs: str | int, headers: Sequence[str]) -> list[int]:
    """Where the column is that the config gives for ours, by name or by position."""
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
        raise InputError(f"no column {theirs!r} for {ours!r}. {columns_listed(headers)} {hint}")
    return exact or alike


def columns_listed(headers: Sequence[str]) -> str:
    names = ", ".join(repr(header[:40]) for header in headers[:30])
    return f"The columns are {names}." if any(headers) else "There is no header."
