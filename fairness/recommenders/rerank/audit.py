"""A night's repair: its candidates, its curve and cost, and what is stored to serve it."""

from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.features.places.scheme import PlaceScheme
from fairness.recommenders import logs
from fairness.recommenders.classes import Sites
from fairness.recommenders.cube import Cube, null_text
from fairness.recommenders.locations import describe_locations
from fairness.recommenders.rerank.choosing import divergence_left, exposure_left
from fairness.recommenders.rerank.cost import RerankCost, cost_in_hits
from fairness.recommenders.rerank.price_tables import AboutPrices, price_tables
from fairness.recommenders.rerank.repair import Fitted, Goal, rerank
from fairness.recommenders.rerank.tie_breaks import key_prefix
from fairness.recommenders.rerank.venues import AS_VISITED, KindsOfVenue
from fairness.recommenders.settings import Recommenders
from fairness.runtime.engine.driver import collect, frame_of, has_rows
from fairness.runtime.engine.frames import stacked
from fairness.stats.audit import AuditData, AuditResult
from fairness.tables import RERANK_COST, RERANK_CURVE, RERANK_SCORES

_CENTRES = pa.schema({"location": pa.string(), "its_lat": pa.float64(), "its_lon": pa.float64()})


def repair(
    data: AuditData,
    section: Recommenders,
    cube: Cube,
    targets: dict[str, DataFrame],
    sites: Sites,
    simulated: DataFrame | None,
) -> AuditResult:
    """`simulated` has the candidates of the study, if there is one."""
    assert section.rerank is not None
    settings, log = section.rerank, data.tables.get("recommendations")
    kinds = KindsOfVenue.named(settings.attribute, data) if section.repairs_exposure else None
    if kinds:
        goal = Goal(
            AS_VISITED,
            kinds.cube(data),
            left=lambda _, own: exposure_left(kinds.ratios(own, settings, data), settings, data),
        )
        simulated = None
    else:
        criterion = next(each for each in section.all_criteria if each.name == settings.criterion)
        left = partial(divergence_left, criterion, section, data)
        goal = Goal(criterion, cube, targets.get(criterion.name), settings.attribute, left)

    def placed(rows: DataFrame) -> DataFrame:
        return (kinds or sites).of(rows.withColumn("location", section.locations.location()))

    parts = [logs.candidates(placed(log))] if log else []
    candidates = stacked([*parts, _as_logged(simulated, section.locations)] if simulated else parts)
    repaired = rerank(candidates, goal, section, data.sampling, data.capacity, data.keep)
    result = AuditResult(details={RERANK_CURVE.name: repaired.curve})
    lists = _at_centres(repaired.lists, section.locations, data) if simulated else repaired.lists
    result.private["reranked"] = _as_a_log(lists, log)
    if (fitted := repaired.fitted) is None:
        return result

    cost = RerankCost(settings, data.sampling.min_users)
    if log and "outcomes" in data.tables:
        cost = cost_in_hits(fitted.measured, data, section)
    exposure = list(kinds.ratios(fitted.contributed, settings, data)) if kinds else []
    result.sources[RERANK_COST.name] = replace(cost, exposure=exposure, chosen=repaired.chosen)
    result.details[RERANK_SCORES.name] = fitted.scores
    venues = [placed(data.tables["venues"])] if "venues" in data.tables else []
    about = AboutPrices(
        recommenders=sorted(set(repaired.curve["recommender"])),
        strengths=settings.strengths,
        strength=settings.fallback,
        chosen=repaired.chosen,
        length=settings.length,
        key_prefix=key_prefix(data.sampling.seed),
        groups={name: data.groups.names(name) for name in fitted.attributes},
    )
    places = _places_of_venues([candidates, *venues], fitted, data)
    result.private |= price_tables(fitted.prices, places, about)
    return result


def _as_logged(simulated: DataFrame, scheme: PlaceScheme) -> DataFrame:
    """The study's lists are of locations, and lack what a log's rows have."""
    venue = null_text() if scheme.holds_several_venues else F.col("location")
    types = {"rank": "long", "day": "date", "lat": "double", "lon": "double"}
    nothing = {name: F.lit(None).cast(kind) for name, kind in types.items()}
    return simulated.withColumns({"site": F.col("location"), "venue": venue, **nothing})


def _at_centres(lists: DataFrame, scheme: PlaceScheme, data: AuditData) -> DataFrame:
    """Rows without a point get that of their location."""
    lacking = lists.where(F.col("lat").isNull()).select("location")
    places = describe_locations(lacking, data.tables.get("venues"), scheme, data.capacity)
    places = places.rename(columns={"lat": "its_lat", "lon": "its_lon"})
    centres = frame_of(lists.sparkSession, pa.Table.from_pandas(places, _CENTRES, False))
    points = {name: F.coalesce(name, f"its_{name}") for name in ("lat", "lon")}
    return lists.join(centres, "location", how="left").withColumns(points).select(*lists.columns)


def _as_a_log(lists: DataFrame, log: DataFrame | None) -> DataFrame:
    """An input has a time in every row or in none, so rows without one get the log's last."""
    lists = lists.drop("day").withColumn("request", F.nullif("request", F.lit("")))
    if log is None or not has_rows(log.dropna(subset="time")):
        return lists.drop("time")
    timed = lists.crossJoin(F.broadcast(log.agg(F.max("time").alias("last"))))
    return timed.withColumn("time", F.coalesce("time", "last")).drop("last")


def _places_of_venues(known: list[DataFrame], fitted: Fitted, data: AuditData) -> pd.DataFrame:
    """venue, place, share. A candidate that is no venue goes by its location's name."""
    venue = F.coalesce("venue", "location").alias("venue")
    own = F.col("location" if fitted.shares is None else "site").alias("site")
    sites = stacked(rows.select(venue, own) for rows in known).dropna()
    sites = sites.groupBy("venue").agg(F.min("site").alias("site"))
    if fitted.shares is None:
        places = sites.withColumns({"place": F.col("site"), "share": F.lit(1.0)})
    else:
        places = sites.join(fitted.shares, "site", how="inner")
    return collect(places.select("venue", "place", "share"), "places of venues", data.capacity)
