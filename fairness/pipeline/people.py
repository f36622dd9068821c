"""What every audit starts from: who is in which group, and where they have been."""

from dataclasses import dataclass
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import Keep, collect
from fairness.errors import CapacityError, ConfigError
from fairness.groups import labels
from fairness.groups.labels import intersect
from fairness.groups.members import CROSS, Groups
from fairness.ingest.load import CheckedInputs
from fairness.mobility.trips import extract_trips
from fairness.names import fold_text
from fairness.pipeline.workspace import Outcome, progress
from fairness.places.decimal import DecimalCells
from fairness.places.grid import Grid
from fairness.tables import FUNNEL

_MEMBERSHIP = ["user", "attribute", "group", "weight"]
_CHECKIN = ["user", "time", "day", "lat", "lon", "venue", "count"]


@dataclass(frozen=True)
class People:
    memberships: DataFrame | None
    groups: Groups
    inferred: set[str]
    """The attributes that nobody declared."""
    checkins: DataFrame | None
    """Check-ins, photos with a place, and the cells that trips enter."""
    trips: DataFrame | None


def gather_people(loaded: CheckedInputs, config: Config, keep: Keep, outcome: Outcome) -> People:
    progress.info("Gathering groups and history")
    memberships, table, inferred = _memberships(loaded, config, keep)
    if loaded.reference is not None:
        reference = collect(loaded.reference, "the reference labels", config.capacity)
        minimum = config.privacy.min_group_users
        outcome.rows += labels.agreement_rows(table, reference, inferred, minimum)

    trips = _trips(loaded, memberships, config, keep, outcome)
    checkins = _checkins(loaded, trips, config)
    if checkins is not None:
        by_user = checkins.groupBy("user").agg(F.sum("count").alias("count")).where("count > 0")
        totals = collect(by_user, "users with a check-in", config.capacity, "max_users")
        outcome.rows += labels.overview_rows(totals, table)
    return People(memberships, Groups(table), inferred, checkins, trips)


def known_attribute(name: str, attributes: list[str], setting: str) -> str:
    for attribute in attributes:
        if fold_text(attribute) == fold_text(name):
            return attribute
    known = ", ".join(map(repr, attributes)) or "none; add [inputs.groups] or [labels]"
    raise ConfigError(f"{setting}: no user has the attribute {name!r}. The attributes are {known}.")


def _memberships(
    loaded: CheckedInputs, config: Config, keep: Keep
) -> tuple[DataFrame | None, pd.DataFrame, set[str]]:
    """In Spark and on the driver, with the attributes that are inferred."""
    rules, tables = config.labels, loaded.tables
    parts = [] if loaded.memberships is None else [("inputs.groups", loaded.memberships)]
    if rules.names and loaded.births is not None:
        by_name = labels.gender_from_names(tables["profiles"], loaded.births, rules.names)
        parts.append(("labels.names", by_name))
    if rules.photos:
        parts.append(("labels.photos", labels.group_from_photos(tables["photos"], rules.photos)))
    if not parts:
        return None, pd.DataFrame(columns=_MEMBERSHIP), set()

    with_origin = (part.select(*_MEMBERSHIP, F.lit(name).alias("origin")) for name, part in parts)
    memberships = keep(reduce(DataFrame.unionByName, with_origin))
    table = collect(memberships, "group memberships", config.capacity)
    memberships = memberships.drop("origin")
    for attribute, origins in table.groupby("attribute")["origin"].unique().items():
        if len(origins) > 1:
            raise ConfigError(
                f"{' and '.join(sorted(origins))} both give the attribute {attribute!r}. Set "
                "another `attribute` under [labels], or give declared groups as labels.reference."
            )

    attributes = sorted(table["attribute"].unique())
    crossed = {
        tuple(known_attribute(name, attributes, "inputs.groups.intersections") for name in names)
        for names in (config.inputs.groups.intersections if config.inputs.groups else ())
    }
    if extra := [intersect(memberships, names) for names in sorted(crossed) if len(names) > 1]:
        memberships = keep(reduce(DataFrame.unionByName, extra, memberships))
        table = collect(memberships, "group memberships", config.capacity)
    for attribute, count in table.groupby("attribute")["group"].nunique().items():
        if count > config.capacity.max_groups:
            raise CapacityError(f"groups of {attribute}", "max_groups", config.capacity.max_groups)
    return memberships, table, {rule.attribute for rule in (rules.names, rules.photos) if rule}


def group_source(attribute: str, inferred: set[str]) -> str:
    return "inferred" if inferred & set(attribute.split(CROSS)) else "declared"


def _trips(
    loaded: CheckedInputs,
    memberships: DataFrame | None,
    config: Config,
    keep: Keep,
    outcome: Outcome,
) -> DataFrame | None:
    if "traces" not in loaded.tables:
        return None
    progress.info("Cleaning traces into trips")
    locations = config.recommenders.locations if config.recommenders else DecimalCells()
    cells = locations if isinstance(locations, Grid) else DecimalCells()
    trips = extract_trips(
        loaded.tables["traces"], cells, config.trips, memberships, keep, config.capacity
    )
    funnel = FUNNEL.conform(trips.funnel)
    at_start = funnel.groupby(["attribute", "group"], dropna=False)["users"].transform("max")
    is_shown = funnel["attribute"].isna() | (at_start >= config.privacy.min_group_users)
    outcome.details[FUNNEL.name] = FUNNEL.conform(funnel[is_shown])
    return trips.visits


def _checkins(loaded: CheckedInputs, trips: DataFrame | None, config: Config) -> DataFrame | None:
    once = {"venue": F.lit(None).cast("string"), "count": F.lit(1).cast("long")}
    parts = []
    if "checkins" in loaded.tables:
        parts.append(loaded.tables["checkins"])
    if "photos" in loaded.tables:
        parts.append(loaded.tables["photos"].dropna(subset="lat").withColumns(once))
    if trips is not None:
        day = F.to_date(F.from_utc_timestamp("time", config.zone))
        parts.append(trips.withColumns({**once, "day": day}))
    return reduce(DataFrame.union, (part.select(_CHECKIN) for part in parts)) if parts else None
