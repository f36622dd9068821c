"""What a night's config asks of each input's stored state."""

import datetime as dt
from collections.abc import Iterator
from functools import partial

from pyspark.sql import Column
from pyspark.sql import functions as F

from fairness.ads.topics import telling_tags
from fairness.features.mobility.old_days import with_stretches
from fairness.features.mobility.trips import trip_cells
from fairness.features.places.area import AreaScheme
from fairness.features.places.grid import Grid
from fairness.ingest.checking.set_aside import Region
from fairness.ingest.completeness.nights import Night
from fairness.ingest.incremental.batches import StateRequest
from fairness.ingest.incremental.roll_ups import RollUpRule
from fairness.ingest.inputs.history import Checkins, Traces
from fairness.ingest.inputs.kind import InputKind, InputSource
from fairness.ingest.inputs.recommendations import Recommendations
from fairness.ingest.reading.convert import FILE_COLUMNS, HOUR
from fairness.pipeline.config.definitions import with_outlines
from fairness.pipeline.config.model import Config
from fairness.pipeline.geography import over_areas
from fairness.runtime.seeds import fingerprint
from fairness.runtime.versions import placefair_version


def state_request(source: InputSource, config: Config, areas: AreaScheme | None) -> StateRequest:
    assert config.date is not None
    needs_events = {
        Checkins.name: _needs_single_visits(config),
        Recommendations.name: uses_order(config),
    }
    by_day = source.kind.days.stored_as != "events" and not needs_events.get(source.name)
    first_day = config.first_day if source.kind.is_windowed else None
    forget_before = None
    if first_day and config.nights.retention_days:
        forget_before = min(first_day, retained_from(config) or first_day)
    reading = source.spec.model_dump(exclude={"path", "max_set_aside"})
    columns = [column.name for column in source.kind.columns] + [HOUR] * source.kind.is_windowed
    settings = fingerprint(reading, config.zone, by_day, placefair_version(), FILE_COLUMNS, columns)
    date = min(config.date, config.today)
    # Retention sums the old rows itself.
    rule = None if forget_before else _roll_up_rule(source.kind, config, areas)
    return StateRequest(settings, date, first_day, forget_before, by_day, roll_up=rule)


def uses_order(config: Config) -> bool:
    """Each list of recommendations must then be stored whole, with its scores."""
    audit = config.recommenders
    return bool(audit and (audit.needs_rank or audit.rerank or config.inputs.outcomes))


def _roll_up_rule(kind: InputKind, config: Config, areas: AreaScheme | None) -> RollUpRule | None:
    """None if some audit asks for old rows one by one."""
    before = Night(config.last_day, config.first_day).counted_since(kind)
    if before is None or not kind.is_history:
        return RollUpRule(before) if before else None
    interests = config.ads.interests if config.ads else None
    ads = {"digits": True, "locations": True, "interests": {"tags", "merge_accents"}}
    deciding = {"area": True, "trips": True, "recommenders": {"locations"}, "ads": ads}
    settings = config.model_dump(include=deciding)  # type: ignore[arg-type]
    defined_by = fingerprint(with_outlines(settings, config, areas))
    if kind.name == Traces.name:
        digest = partial(
            with_stretches,
            before=before,
            in_area=config.area.contains(F.col("lat"), F.col("lon")) if config.area else None,
            cells=trip_cells(config.recommenders and config.recommenders.locations),
            settings=config.trips,
        )
        rule = RollUpRule(before, list(_sides(config.area)), defined_by, digest=digest)
        return None if config.infers_homes else rule
    is_labelled = kind.has("labels") and config.labels.photos
    if is_labelled or _needs_single_visits(config) or (interests and interests.split == "time"):
        return None
    has_topics = kind.has("tags") and interests and interests.tags
    values = {"tags": telling_tags(interests)} if interests and has_topics else {}
    return RollUpRule(before, list(_places(config, areas)), defined_by, values)


def _places(config: Config, areas: AreaScheme | None) -> Iterator[Column]:
    scheme = over_areas(config.recommenders, areas).locations if config.recommenders else None
    yield F.col("lat").isNull()
    if scheme:
        yield scheme.key()
    yield from _sides(config.area, scheme)
    if config.ads:
        yield from (each.key() for each in over_areas(config.ads, areas).counted_schemes.values())


def _sides(*regions: Region | None) -> Iterator[Column]:
    """Whether a point is in each region, as it is and with its coordinates swapped."""
    lat, lon = F.col("lat"), F.col("lon")
    for region in filter(None, regions):
        sides = region.contains(lat, lon), region.contains(lon, lat)
        yield from (side for side in sides if side is not None)


def retained_from(config: Config) -> dt.date | None:
    if config.date is None or config.nights.retention_days is None:
        return None
    # A date mistyped into the future must not make every night look old.
    return min(config.date, config.today) - dt.timedelta(days=config.nights.retention_days - 1)


def _needs_single_visits(config: Config) -> bool:
    """Trips go from cell to cell, so a study of other locations follows check-ins and photos."""
    audit = config.recommenders
    has_trips = audit and config.inputs.traces is not None and isinstance(audit.locations, Grid)
    return config.infers_homes or bool(audit and audit.study and not has_trips)
