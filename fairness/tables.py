"""The schema and key of each table that a run stores."""

import datetime as dt

import pandas as pd
import pyarrow as pa

from fairness.runtime.table import COUNT, FLAG, NUMBER, TEXT, Table

LONG_AGO = dt.date(1900, 1, 1)  # In `daily_rows`, the day of all history that is not recent.

# The columns of text that placefair words itself. Any other is taken to hold names from the inputs.
_OWN_WORDS = {
    *("what", "by", "search"),
    *("metric", "distance", "method", "group_source", "direction", "axis", "step", "parameters"),
    *("verdict", "previous_verdict", "status", "status_before", "cause", "reason"),
    *("held_out", "cells", "input", "basis", "fence", "delivery"),
}


MEASUREMENTS = Table(
    "measurements",
    key={
        "metric": TEXT,
        "recommender": TEXT,
        "attribute": TEXT,
        "group": TEXT,
        "topic": TEXT,
        "digits": NUMBER,
        "k": NUMBER,
        "campaign": TEXT,
        "steps": COUNT,
        "epsilon": NUMBER,
        "distance": TEXT,
    },
    values={
        "value": NUMBER,
        "method": TEXT,
        "low": NUMBER,
        "high": NUMBER,
        "users": COUNT,
        "baseline": NUMBER,
        "ci_low": NUMBER,
        "ci_high": NUMBER,
        "p_value": NUMBER,
        "p_adjusted": NUMBER,
        "verdict": TEXT,
        "limit": NUMBER,
        "group_source": TEXT,  # declared, inferred, census, platform, venues or search
        "reason": TEXT,  # what is missing, what a verdict assumes, or what would decide it
        "direction": TEXT,  # of a gap or a change: whether the value is higher or lower
        "cause": TEXT,  # of the note that says most about the verdict
        "concealed": FLAG,
        "beyond_chance": FLAG,  # whether a disparity is, whatever the limit
    },
    has_notes=True,
)
KEY = list(MEASUREMENTS.key)

# The parts of each measurement's `reason`, in order, each with its cause.
NOTES = Table(
    "notes",
    key={**MEASUREMENTS.key, "position": COUNT},
    values={"cause": TEXT, "text": TEXT},
)

# Every night's measurements. Rows are comparable where their `definition` is the same.
HISTORY = Table(
    "history",
    key={"date": pa.date32(), **MEASUREMENTS.key},
    values={**MEASUREMENTS.values, "definition": TEXT, "run_id": TEXT},
)

# What each outcome adds to a divergence, blurred. Those of too few people are pooled in one row
# with an empty outcome, so a slice's rows still add up to its value. `total` is the slice's
# recommendations, to two digits.
SHARES = Table(
    "shares",
    key={
        "metric": TEXT,
        "recommender": TEXT,
        "attribute": TEXT,
        "group": TEXT,
        "topic": TEXT,
        "steps": COUNT,
        "outcome": TEXT,
    },
    values={"axis": TEXT, "target": NUMBER, "probe": NUMBER, "share": NUMBER, "total": NUMBER},
)

_SLICE = {name: type_ for name, type_ in SHARES.key.items() if name != "outcome"}

# How far a slice's shares can be trusted. `margin` is twice the noise in its roughest difference.
# The others are the parts of each side that are left out, since a few heavy users account for them.
BLUR = Table(
    "blur", key=_SLICE, values={"margin": NUMBER, "heavy_probe": NUMBER, "heavy_target": NUMBER}
)

# The shares of all `places` of one kind together, named or not. A kind is `by` name or class.
KIND_SHARES = Table(
    "kind_shares",
    key={**_SLICE, "by": TEXT, "kind": TEXT},
    values={"places": COUNT, "target": NUMBER, "probe": NUMBER, "margin": NUMBER},
)

# The centre and name of each location that `shares` mentions.
PLACES = Table(
    "places", key={"location": TEXT}, values={"lat": NUMBER, "lon": NUMBER, "name": TEXT}
)

# The named venues in each of those, the busiest first. `class` is empty unless it has just one.
PLACE_VENUES = Table(
    "place_venues",
    key={"location": TEXT, "position": COUNT},
    values={"name": TEXT, "class": TEXT},
)

# What survives each step of trip cleaning. An empty attribute stands for everyone.
FUNNEL = Table(
    "funnel",
    key={"attribute": TEXT, "group": TEXT, "position": COUNT},
    values={"step": TEXT, "fixes": COUNT, "trips": COUNT, "users": COUNT},
)

TUNING = Table(
    "tuning",
    key={"recommender": TEXT, "parameters": TEXT},
    values={"mrr": NUMBER, "chosen": FLAG, "reason": TEXT},
)

# `kl` is the criterion's divergence after re-ranking, averaged over its slices by their users.
# It and the rest are measured on what is `held_out` of the fit: "users", "days" or "nothing".
# `score_kept` is the share of the original lists' score; `mrr` needs held-out visits. Under a
# limit, `worst_excess` is the worst harm less chance, and `worst_high` how high it could be.
RERANK_CURVE = Table(
    "rerank_curve",
    key={"metric": TEXT, "recommender": TEXT, "attribute": TEXT, "strength": NUMBER},
    values={
        "kl": NUMBER,
        **dict.fromkeys(["worst_kl", "worst_excess", "worst_high"], NUMBER),
        "score_kept": NUMBER,
        "mrr": NUMBER,
        "chosen": FLAG,
        "reason": TEXT,
        "held_out": TEXT,
        "users": COUNT,
    },
)

# The curve's `score_kept`, for each group.
RERANK_SCORES = Table(
    "rerank_scores",
    key={"recommender": TEXT, "attribute": TEXT, "group": TEXT, "strength": NUMBER},
    values={"score_kept": NUMBER},
)

# What each strength does to real hits, on the held-out lists. `low` and `high` are a 95% interval
# for the change from strength 0.
RERANK_COST = Table(
    "rerank_cost",
    key={
        "recommender": TEXT,
        "metric": TEXT,
        "attribute": TEXT,
        "group": TEXT,
        "strength": NUMBER,
    },
    values={
        "value": NUMBER,
        "change": NUMBER,
        "low": NUMBER,
        "high": NUMBER,
        "users": COUNT,
        "chosen": FLAG,
        "reason": TEXT,
    },
)

# Each measurement beside the night that it is compared with, where both have one definition.
DRIFT = Table(
    "drift",
    key=MEASUREMENTS.key,
    values={
        "value": NUMBER,
        "previous": NUMBER,
        "change": NUMBER,
        "verdict": TEXT,
        "previous_verdict": TEXT,
        "p_change": NUMBER,  # Corrected across the table. Under 0.05, the change is beyond chance.
        "status": TEXT,
    },
)

# Comparisons of recent nights with this one's definition, this night included.
TREND = Table(
    "trend",
    key={**MEASUREMENTS.key, "date": pa.date32()},
    values={
        "value": NUMBER,
        "baseline": NUMBER,
        "ci_low": NUMBER,
        "ci_high": NUMBER,
        "verdict": TEXT,
    },
)

# Comparisons that are past their limit, or were on the night before. `nights` counts those in a
# row, from `since`; the columns that end in `_before` are the last night's.
BREACHES = Table(
    "breaches",
    key=MEASUREMENTS.key,
    values={
        "status": TEXT,
        "since": pa.date32(),
        "nights": COUNT,
        "status_before": TEXT,
        "nights_before": COUNT,
    },
)

# Where cells are too fine for a pass: the lowest limit that a fair system passes at coarser ones.
COARSER_CELLS = Table(
    "coarser_cells",
    key={**MEASUREMENTS.key, "step": COUNT},
    values={"cells": TEXT, "lowest_limit": NUMBER},
)

# How many of a system's users have no group.
UNLABELLED = Table(
    "unlabelled",
    key={"recommender": TEXT, "campaign": TEXT, "attribute": TEXT},
    values={"users": COUNT, "unlabelled": COUNT},
)

# Each input's kept rows, by recommender, campaign or topic, and by day where it has them. Days
# before the window are as earlier nights counted them.
DAILY_ROWS = Table(
    "daily_rows",
    key={"input": TEXT, "system": TEXT, "day": pa.date32()},
    values={"rows": COUNT},
)

# The run's areas, with a point inside each. An outline is WKB in degrees, simplified for maps.
AREAS = Table(
    "areas",
    key={"area": TEXT},
    values={"name": TEXT, "lat": NUMBER, "lon": NUMBER, "outline": pa.binary()},
)

# Each fence's residents and, where it is past its limit, those of the proposal for it.
FENCES = Table(
    "fences",
    key={"campaign": TEXT},
    values={
        "market": NUMBER,
        "market_name": TEXT,
        "audience": NUMBER,
        "lowest_ratio": NUMBER,
        "limit": NUMBER,
        "inside_elsewhere": NUMBER,  # 0 or 1, for the areas that `fence_areas` does not list
        "proposed_audience": NUMBER,
        "proposed_ratio": NUMBER,
        "residents_added": NUMBER,
        "residents_dropped": NUMBER,
        "fewest_changed": NUMBER,  # No list of areas that meets the limit adds and drops fewer.
        "reason": TEXT,  # why there is no proposal, or none of circles
        "outline": pa.binary(),  # Of its circles and polygons, as in `areas`.
        "market_outline": pa.binary(),  # Empty if the market is the whole map.
        "proposed_outline": pa.binary(),
    },
)

# The share of an area that is inside a fence, and inside the proposal if there is one.
FENCE_AREAS = Table(
    "fence_areas",
    key={"campaign": TEXT, "area": TEXT},
    values={"inside": NUMBER, "proposed": NUMBER, "residents": NUMBER, "neighbourhood": TEXT},
)

# The rows of each proposal that is of circles, in the form of the input `campaigns`.
PROPOSED_CIRCLES = Table(
    "proposed_circles",
    key={"campaign": TEXT, "position": COUNT},
    values={**dict.fromkeys(["lat", "lon", "radius_m"], NUMBER), "area": TEXT, "exclude": FLAG},
)

# For a group that a fence covers less: who lives in what it leaves out or, of a local fence, in
# what it holds. A row without a neighbourhood sums the smallest ones.
FENCE_NEIGHBOURHOODS = Table(
    "fence_neighbourhoods",
    key=dict.fromkeys(["campaign", "attribute", "group", "neighbourhood"], TEXT),
    values={
        "is_left_out": FLAG,
        "area": TEXT,  # Its largest, by which a map places it.
        **dict.fromkeys(["neighbourhoods", "areas"], COUNT),
        **dict.fromkeys(["residents", "group_residents"], NUMBER),
    },
)

# Each campaign's worst verdicts and worst-served group. Breaches come first, the largest on top.
PORTFOLIO = Table(
    "portfolio",
    key={"position": COUNT, "campaign": TEXT},
    values={
        **dict.fromkeys(["advertiser", "market_name", "fence", "delivery"], TEXT),
        **dict.fromkeys(["attribute", "group", "currency"], TEXT),
        **dict.fromkeys(["audience", "impressions", "spend"], NUMBER),
    },
)

# The areas that add most to a group's gap in coverage, with their `part` of it.
FENCE_GAPS = Table(
    "fence_gaps",
    key={"campaign": TEXT, "attribute": TEXT, "group": TEXT, "area": TEXT},
    values={
        "name": TEXT,
        "inside": NUMBER,
        "residents": NUMBER,
        "group_residents": NUMBER,
        "part": NUMBER,
    },
)

# Whom a campaign's delivery is judged against, where its log does not list them.
AUDIENCES = Table(
    "audiences",
    key={"campaign": TEXT},
    values={"basis": TEXT, "eligible": COUNT, "on_the_edge": COUNT, "served_outside": COUNT},
)

# The regions that a scan finds beyond chance, strongest first. Each is an area or a circle.
SCAN_REGIONS = Table(
    "scan_regions",
    key={"campaign": TEXT, "topic": TEXT, "rank": COUNT},  # A topic is an offer's outcome.
    values={
        "area": TEXT,
        "name": TEXT,
        "lat": NUMBER,
        "lon": NUMBER,
        "radius_m": NUMBER,
        "users": COUNT,
        "rows": COUNT,
        "rate": NUMBER,
        "rate_outside": NUMBER,
        "llr": NUMBER,
        "p_value": NUMBER,
    },
)

# Each search for the worst-off subgroup, over what was `searched`. Where it has a candidate, the
# values are of its held-out `users`, out of `size`. In a subgroup of 5% of the people, a gap under
# `missed` could have escaped it. One that is confirmed past its limit joins the measurements.
SUBGROUPS = Table(
    "subgroups",
    key={**MEASUREMENTS.key, "search": TEXT},
    values={
        **dict.fromkeys(["value", "low", "high", "baseline", "ci_low", "ci_high"], NUMBER),
        **dict.fromkeys(["p_value", "own", "rest", "missed"], NUMBER),
        **dict.fromkeys(["users", "size"], COUNT),
        **dict.fromkeys(["direction", "searched"], TEXT),
    },
)

# The areas that make up a candidate of neighbouring home areas.
SUBGROUP_AREAS = Table("subgroup_areas", key={**MEASUREMENTS.key, "area": TEXT}, values={})

# For maps, and so rounded: an outcome's mean in an area, or else a group's share of its offers.
OFFER_AREAS = Table(
    "offer_areas",
    key=dict.fromkeys(["campaign", "metric", "attribute", "group", "area"], TEXT),
    values=dict.fromkeys(["value", "lat", "lon"], NUMBER),
)

# What people visit and a recommender never shows: a venue, a kind of venue, or an area.
UNSHOWN = Table(
    "unshown",
    key={
        "recommender": TEXT,
        "attribute": TEXT,
        "group": TEXT,
        "area": TEXT,
        "location": TEXT,
    },
    values={"name": TEXT, "lat": NUMBER, "lon": NUMBER, "visitors": COUNT},
)

# What fell out before it was measured, as shares of a group's rows. `hidden` is the share of all
# rows that fell out with no sign of whose they were. Verdicts allow for each `excess`.
LOSSES = Table(
    "losses",
    key={"what": TEXT, "system": TEXT, "attribute": TEXT, "group": TEXT},
    values={"lost": NUMBER, "hidden": NUMBER, "excess": NUMBER},
)

# Every table above that is stored beside the measurements. The notes are a part of those.
DETAILS = {
    table.name: table
    for table in list(globals().values())
    if isinstance(table, Table) and table not in (MEASUREMENTS, HISTORY, NOTES)
}

# The exact rows of the measurements that are published without their numbers. It is stored apart.
CONCEALED_ROWS = Table("concealed", MEASUREMENTS.key, MEASUREMENTS.values)

# For an ad server: each user's chance of the targeted ad. It names users, so it is stored apart.
POLICIES = Table(
    "policies",
    key={
        "topic": TEXT,
        "digits": NUMBER,
        "k": NUMBER,
        "epsilon": NUMBER,
        "distance": TEXT,
        "user": TEXT,
    },
    values={"targeting": NUMBER},
)


def name_columns(rows: pd.DataFrame) -> list[str]:
    """The columns of a table whose text can come from an input, and so be a user's id."""
    texts = {name for table in DETAILS.values() for name in table.texts} | MEASUREMENTS.texts
    return [name for name in rows if name in texts - _OWN_WORDS]
