"""Where each campaign is aimed, its market, and whom it could have been shown to."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from fairness.ingest.inputs import radii
from fairness.ingest.inputs.columns import (
    AREA,
    CAMPAIGN,
    LAT,
    LON,
    SHAPE,
    USER,
    InputColumn,
    plain,
)
from fairness.ingest.inputs.kind import InputKind, Users
from fairness.ingest.inputs.names import CAMPAIGN_NAMES
from fairness.ingest.inputs.preview import Preview, as_toml, texts_at
from fairness.ingest.inputs.recogniser import Recogniser
from fairness.ingest.inputs.rows import FOOTER, same, set_aside
from fairness.ingest.inputs.settings import Input
from fairness.ingest.inputs.suspects import NO, YES, Suspect, Unused, further, is_a_flag
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import DataFrame
from fairness.runtime.settings import Share

TOTAL_CELL = r"^(?:grand |sub)?totals?:?$"
CIRCLE = r"latitude (-?[\d.]+); ?longitude (-?[\d.]+); ?radius ([\d.]+)"  # As Snap writes one.
SIDES = ("included", "excluded")
# Amounts that only say which campaigns matter most are text, so that no spelling stops a run.
SPEND = InputColumn("spend", "text", ("amount_spent", "cost"))

_LISTS = tuple(
    InputColumn(f"{side}_{what}", "text", (f"{snaps}_{side}",) * bool(snaps))
    for what, snaps in {"areas": "postal_codes", "circles": "radius_targeting", "other": ""}.items()
    for side in SIDES
)
_LISTED = tuple(each.name for each in _LISTS)
_EXCLUDES = ("exclude", "excluded", "exclusion", "negative", "campaign negative")
_INCLUDES = ("include", "included", "inclusion", "positive", "target", "targeted")
_EXCLUDING = "exclu(?:de[ds]?|sions?)|excl|negat(?:ive|ed?)|blocked|b(?:lock|lack)list(?:ed)?"
_OF_PLACES = "radius|zip.*|post.*|tracts?|areas?|wkt|polygon|fence|geo.*|lat.*|lon.*|lng|locations?"
_OF_ROWS = "campaign|ad|group|criterion|target(?:ing)?|type|mode|action|rule|status|is|or"
# A label is made of these words alone, so that a creative called "Negative space" is none.
_LABEL = rf"(?:{_OF_ROWS}|geo|locations?|zips?|postal|codes?|areas?|radius|[^a-z0-9]){{0,12}}"
_NEGATIVE = f"{_LABEL}(?:{_EXCLUDING}|neg|deny|allow|omit|suppress(?:ed)?|not.?targeted){_LABEL}"
_OF_DELIVERY = "active|enabled|live|paused|approved|clicks|conversions|impressions|impr|results"
_SAYS_EXCLUDED = "to say what is excluded"
_MAP_EXCLUSIONS = (
    "Give each area or circle a row, and map a column of true and false under `columns`, as "
    "`exclude` or as `include`. Map a column that lists excluded areas as `excluded_areas`."
)
_RADII = tuple(each.name for each in radii.RADII)
_POINT_BYTES = 21  # As WKB.


class WholeInput(Input):
    """For a table in which one lost row changes the answer."""

    max_set_aside: Share = 0


class CampaignsInput(WholeInput):
    radius_unit: radii.Unit | None = None
    country: str | None = None


def _is_of_exclusions(column: Unused) -> bool:
    """By its header, as `Excluded ZIPs` is and `Negative keywords` is not."""
    is_flag = column.holds_only(YES, NO) and "exclude" not in column.read
    is_of_places = column.is_named(_OF_PLACES) or re.fullmatch(_NEGATIVE, column.words)
    is_named = column.is_named(f"{_EXCLUDING}|inclu(?:ded?|sion)") and not column.is_harmless
    is_all_no = bool(column.texts) and column.holds_only(NO)
    return is_named and bool(is_flag or is_of_places) and not is_all_no


def _may_be_a_side(column: Unused) -> bool:
    """A flag under any name. A column of nothing but 1 is more likely a number."""
    is_flag = column.holds_only(YES, NO, r"in|out|\+|-")
    is_one = column.holds_only(r"1(?:\.0+)?") and not column.has_blanks
    return is_flag and not (is_one or column.is_harmless or column.is_named(_OF_DELIVERY))


def _may_be_a_radius(column: Unused) -> bool:
    is_named = column.is_named("radius|radii|distance|proximity|buffer|miles|km")
    is_length = bool(column.texts) and column.holds_only(rf"[\d.,]+ ?(?:{radii.ANY_UNIT})")
    is_read = any(each.name in column.read for each in radii.RADII)
    return (is_named or is_length) and not (is_read or column.is_harmless)


def _may_be_a_place(column: Unused) -> bool:
    placing = column.read.keys() & {"area", "lat", "geometry", *_LISTED}
    places = [column.read[ours] for ours in placing]
    fenceless = [row for row in column.file.rows if not any(row[at] for at in places)]
    is_likely = column.is_named(_OF_PLACES) or not (places or column.is_harmless)
    return is_likely and bool(texts_at(fenceless, column.at))


class _FenceFiles(Recogniser):
    def is_evident(self, file: Preview) -> bool:
        is_placed = file.has_any("area", "geometry", *_RADII, *_LISTED)
        return is_placed and not USER.is_among(file.headers)

    def settings(self, file: Preview) -> Iterator[str]:
        if any(file.texts(f"{side}_circles") for side in SIDES) and not file.has_any("radius_unit"):
            yield '# radius_unit = "km"  # TODO: the file does not say if it is m, km, mi or ft.'
        if len(countries := Counter(file.texts("country"))) > 1:
            most = as_toml(countries.most_common()[0][0])
            yield f"country = {most}  # TODO: the census's. Other rows are set aside."

    def sections(self, file: Preview, history: Preview | None) -> dict[str, str]:
        return {"limits": "[limits]\nfence_impact_ratio = 0.8  # TODO: choose your own."}


class Campaigns(InputKind):
    name = "campaigns"
    purpose = (
        "Each campaign's [fence](campaigns.md#fences). A row is an area, a circle or a polygon, "
        "which is included or excluded."
    )
    columns: tuple[InputColumn, ...] = (
        replace(CAMPAIGN, synonyms=(*CAMPAIGN.synonyms, "adid")),
        *(AREA, LAT, LON, SHAPE),
        *(*radii.RADII, radii.RADIUS_UNIT),
        InputColumn(
            "exclude",
            "flag",
            ("excluded is_excluded exclusion is_exclusion negative", "is_negative"),
            range=(0, 1),
            words=(_EXCLUDES, _INCLUDES),
        ),
        InputColumn(
            "include",
            "flag",
            ("included is_included",),
            filled=True,  # A blank could mean either.
            range=(0, 1),
            words=(_INCLUDES, _EXCLUDES),
        ),
        *_LISTS,
        InputColumn("country", "text", ("country_code",)),
        InputColumn("advertiser", "text", ("paying_advertiser_name",)),
        *(InputColumn("impressions"), SPEND, InputColumn("currency", "text", ("currency_code",))),
    )
    suspects = (
        Suspect(_SAYS_EXCLUDED, _is_of_exclusions, fix=_MAP_EXCLUSIONS, cell=".+"),
        Suspect(_SAYS_EXCLUDED, lambda c: not c.is_harmless, "exclude", _MAP_EXCLUSIONS, _NEGATIVE),
        Suspect(_SAYS_EXCLUDED, _may_be_a_side, "exclude", _MAP_EXCLUSIONS, rf"{YES}|out|\+"),
        Suspect("to hold a radius", _may_be_a_radius, "radius", cell=r".*[1-9].*"),
        Suspect(
            "to place rows that have no fence, and so cover the whole market",
            _may_be_a_place,
            fix="Map `area`, `lat` and `lon`, or `geometry` under `columns`.",
        ),
        further("area"),
    )
    settings = CampaignsInput
    audit = "ads"
    names = CAMPAIGN_NAMES
    needs: tuple[str, ...] = ("census", "deliveries")
    recogniser: Recogniser = _FenceFiles(precedence=8, stands_alone=True)
    is_edited = defines_systems = True
    blank_or_given: Mapping[str, tuple[str, ...]] = {
        "lost_place": ("area", "lat", "lon", "geometry", *_RADII, *_LISTED),
        "bad_exclude": ("exclude",),
    }
    advice: Mapping[str, str] = {
        "lost_place": "These rows have a mark such as #N/A for their place, or are blank beside "
        "others of their campaign. Fill in their places. A campaign that covers the whole market "
        "has one blank row.",
        "missing_radius": "A point needs a `radius`.",
        "missing_centre": "A radius needs `lat` and `lon`, or a point as its geometry. An area's "
        "code does not say where the platform put the centre. To audit the areas alone, name the "
        "radius under `ignore`.",
        **radii.ADVICE,
        "missing_include": "Write true or false in every row.",
        "bad_exclude": "Write true or false, yes or no, 1 or 0, or exclude or include.",
        "bad_circles": "Write each as `latitude 40.8;longitude -73.9;radius 3`, between commas.",
        "excludes_nothing": "A row that excludes needs an area, a circle or a geometry.",
    }

    def columns_implied(self, file: Preview, spec: Input) -> dict[str, Any]:
        """Snap has two columns for each further kind of place, such as `Metros (Included)`."""
        columns, ignored = dict(spec.columns), spec.ignored(file.headers)
        mapped = {plain(str(theirs)) for theirs in spec.mapped_headers}
        for side in SIDES:
            others = [
                header.strip()
                for at, header in enumerate(file.headers)
                if header.strip().lower().endswith(f"({side})") and plain(header) not in mapped
                if not (at in ignored or at + 1 in spec.mapped_headers)
                if not any(each.is_among([header]) for each in _LISTS)
            ]
            if others:
                columns.setdefault(f"{side}_other", [*others])
        return columns

    def columns_read(self, found: dict[str, int], file: Preview, spec: Input) -> dict[str, int]:
        """A column such as `Type` that holds only words such as "Excluded" is evidently that."""
        for column in (Unused(file, at, found) for at in range(file.width)):
            words = re.sub(r"(in|ex)clu\w+", "type", column.words)
            is_named = words and re.fullmatch(_LABEL, words) and column.at not in found.values()
            is_of_sides = column.holds_only(*_EXCLUDES, *_INCLUDES)
            if is_named and is_of_sides and not column.holds_only(*_INCLUDES):
                found.setdefault("exclude", column.at)
        return radii.by_unit(found, file.headers)

    def derive(self, rows: DataFrame, spec: CampaignsInput) -> DataFrame:
        rows = radii.in_metres(rows, spec.radius_unit, assumes_metres="radius_m" in spec.columns)
        size, has_area = F.octet_length("geometry"), F.col("area").isNotNull()
        has_polygon = F.coalesce(size > _POINT_BYTES, F.lit(False))
        has_point = F.col("lat").isNotNull() | size.isNotNull()
        has_radius = F.col("radius_m").isNotNull()
        left_out = F.greatest("exclude", 1 - F.col("include"))
        circles = F.lower(F.concat_ws(",", *(f"{side}_circles" for side in SIDES)))
        if spec.country:
            is_abroad = F.lower("country") != spec.country.strip().lower()
            reason = F.when(is_abroad, "other_country").otherwise(F.col("reason"))
            rows = rows.withColumn("reason", reason)
        return (
            set_aside(
                rows,
                (F.regexp_replace(circles, f"{CIRCLE}|[, ]", "") != "", "bad_circles"),
                ((circles != "") & F.isnull("unit_m"), "missing_radius_unit"),
                (has_point & ~(has_radius | has_polygon | has_area), "missing_radius"),
                (has_radius & ~has_point, "missing_centre"),
                (~F.col("exclude").isin(0, 1), "bad_exclude"),
                (~F.col("include").isin(0, 1), "bad_include"),
                ((left_out == 1) & ~(has_point | has_area), "excludes_nothing"),
            )
            .withColumn("exclude", left_out)
            .drop("include")
        )

    def check_across_rows(self, rows: DataFrame) -> DataFrame:
        """A row without a place stands for the whole market, which passes. It must mean that."""
        is_blank = F.coalesce(
            *(F.col(name).cast("string") for name in ("area", "lat", "radius_m", *_LISTED))
        ).isNull()
        is_blank &= F.isnull("lon") & F.isnull("geometry")
        own, name = same("campaign"), F.lower("campaign")
        rows = rows.withColumn("_rows", F.count("*").over(own))
        is_footer = (F.col("_rows") == 1) & (
            name.rlike(TOTAL_CELL) | (is_blank & name.rlike(FOOTER))
        )
        is_footer |= F.lower("area").rlike(TOTAL_CELL)
        rows = rows.withColumn("reason", F.when(is_footer, "total_row").otherwise(F.col("reason")))
        includes = F.col("reason").isNull() & ~F.col("exclude").eqNullSafe(1)
        rows = rows.withColumn("_rows", F.sum(includes.cast("int")).over(own))
        return set_aside(rows, (is_blank & (F.col("_rows") > 1), "lost_place")).drop("_rows")


class Markets(Campaigns):
    name = "markets"
    purpose = (
        "[The ground that a fence is held against](campaigns.md#markets). It has the columns of "
        "`campaigns`, and rows without a campaign are for all that have none of their own."
    )
    columns = (replace(CAMPAIGN, required=False), *Campaigns.columns[1:])
    needs = ("campaigns",)
    recogniser = Recogniser(precedence=9, file_names=r"\bmarkets?\b", needs_name=True)
    defines_systems = False


class Eligible(InputKind):
    name = "eligible"
    purpose = (
        "[Who could have been served](campaigns.md#the-eligible-audience), if that is not "
        "everyone inside the fence."
    )
    columns = (
        USER,
        replace(CAMPAIGN, required=False),
        InputColumn("eligible", "flag", ("is_eligible in_audience",), default=1.0, range=(0, 1)),
    )
    suspects = (
        Suspect(
            "to say who is eligible",
            is_a_flag,
            "eligible",
            "Map it as `eligible` under `columns`, or keep only the eligible users' rows.",
            cell=f"{NO}|",
        ),
        Suspect(
            "to say whose audience a user is in",
            lambda column: (
                column.is_named("campaign|ad ?set|ad ?group|line item")
                and len(set(column.texts)) > 1
            ),
            "campaign",
        ),
    )
    audit = "ads"
    names = CAMPAIGN_NAMES
    needs = ("deliveries",)
    users = Users(also_in=(("deliveries",), ("groups", "homes")))
    recogniser = Recogniser(file_names="eligib|audience", needs_name=True)

    def table(self, kept: DataFrame) -> DataFrame:
        return kept.where("eligible > 0").drop("eligible")
