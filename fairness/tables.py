"""The schema and key of each table that a run stores."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

Row = dict[str, Any]

LONG_AGO = dt.date(1900, 1, 1)  # In `daily_rows`, the day of all history that is not recent.

_TEXT, _NUMBER, _COUNT, _FLAG = pa.string(), pa.float64(), pa.int64(), pa.bool_()
_DTYPES = {_NUMBER: "float64", _COUNT: "Int64"}

# The columns of text that placefair words itself. Any other is taken to hold names from the inputs.
_OWN_WORDS = {
    *("what", "by", "search"),
    *("metric", "distance", "method", "group_source", "direction", "axis", "step", "parameters"),
    *("verdict", "previous_verdict", "status", "status_before", "cause", "reason"),
    *("held_out", "cells", "input", "basis", "fence", "delivery"),
}


@dataclass(frozen=True)
class Table:
    name: str
    key: Mapping[str, pa.DataType]
    values: Mapping[str, pa.DataType]
    has_notes: bool = False
    """In memory it also has the column `notes`, with a tuple of `Note` for each row."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema({**self.key, **self.values})

    @property
    def texts(self) -> set[str]:
        return {field.name for field in self.schema if field.type == _TEXT}

    def conform(self, rows: pd.DataFrame | Iterable[Row] = ()) -> pd.DataFrame:
        """Every column in order and type, rows in key order. What does not apply is empty."""
        frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
        return self._conformed(frame) if len(frame) else self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        return self._conformed(pd.DataFrame())

    def _conformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, type_ in {**self.key, **self.values}.items():
            values = frame[name].array if name in frame else np.full(len(frame), np.nan)
            if type_ == _FLAG:
                columns[name] = pd.Series(values).astype("boolean").fillna(False).astype(bool)
            elif type_ in _DTYPES:
                columns[name] = pd.Series(values).astype(_DTYPES[type_])
            else:
                texts = np.array(values, object)
                texts[pd.isna(texts)] = None
                columns[name] = pd.Series(texts, dtype=object)
        if self.has_notes:
            notes = frame["notes"] if "notes" in frame else [()] * len(frame)
            columns["notes"] = pd.Series(
                [n if isinstance(n, tuple) else () for n in notes], dtype=object
            )
        frame = pd.DataFrame(columns)
        if len(frame) < 2:
            return frame
        if frame.duplicated(list(self.key)).any():
            raise ValueError(f"{self.name} has two rows with one key")
        return frame.sort_values(list(self.key), na_position="first", ignore_index=True)

    def to_arrow(self, frame: pd.DataFrame) -> pa.Table:
        return pa.Table.from_pandas(frame, self.schema, preserve_index=False)


MEASUREMENTS = Table(
    "measurements",
    key={
        "metric": _TEXT,
        "recommender": _TEXT,
        "attribute": _TEXT,
        "group": _TEXT,
        "topic": _TEXT,
        "digits": _NUMBER,
        "k": _NUMBER,
        "campaign": _TEXT,
        "steps": _COUNT,
        "epsilon": _NUMBER,
        "distance": _TEXT,
    },
    values={
        "value": _NUMBER,
        "method": _TEXT,
        "low": _NUMBER,
        "high": _NUMBER,
        "users": _COUNT,
        "baseline": _NUMBER,
        "ci_low": _NUMBER,
        "ci_high": _NUMBER,
        "p_value": _NUMBER,
        "p_adjusted": _NUMBER,
        "verdict": _TEXT,
        "limit": _NUMBER,
        "group_source": _TEXT,  # declared, inferred, census, platform, venues or search
        "reason": _TEXT,  # what is missing, what a verdict assumes, or what would decide it
        "direction": _TEXT,  # of a gap or a change: whether the value is higher or lower
        "cause": _TEXT,  # of the note that says most about the verdict
        "concealed": _FLAG,
        "beyond_chance": _FLAG,  # whether a disparity is, whatever the limit
    },
    has_notes=True,
)
KEY = list(MEASUREMENTS.key)

# The parts of each measurement's `reason`, in order, each with its cause.
NOTES = Table(
    "notes",
    key={**MEASUREMENTS.key, "position": _COUNT},
    values={"cause": _TEXT, "text": _TEXT},
)

# Every night's measurements. Rows are comparable where their `definition` is the same.
HISTORY = Table(
    "history",
    key={"date": pa.date32(), **MEASUREMENTS.key},
    values={**MEASUREMENTS.values, "definition": _TEXT, "run_id": _TEXT},
)

# What each outcome adds to a divergence, blurred. Those of too few people are pooled in one row
# with an empty outcome, so a slice's rows still add up to its value. `total` is the slice's
# recommendations, to two digits.
SHARES = Table(
    "shares",
    key={
        "metric": _TEXT,
        "recommender": _TEXT,
        "attribute": _TEXT,
        "group": _TEXT,
        "topic": _TEXT,
        "steps": _COUNT,
        "outcome": _TEXT,
    },
    values={"axis": _TEXT, "target": _NUMBER, "probe": _NUMBER, "share": _NUMBER, "total": _NUMBER},
)

_SLICE = {name: type_ for name, type_ in SHARES.key.items() if name != "outcome"}

# How far a slice's shares can be trusted. `margin` is twice the noise in its roughest difference.
# The others are the parts of each side that are left out, since a few heavy users account for them.
BLUR = Table(
    "blur", key=_SLICE, values={"margin": _NUMBER, "heavy_probe": _NUMBER, "heavy_target": _NUMBER}
)

# The shares of all `places` of one kind together, named or not. A kind is `by` name or class.
KIND_SHARES = Table(
    "kind_shares",
    key={**_SLICE, "by": _TEXT, "kind": _TEXT},
    values={"places": _COUNT, "target": _NUMBER, "probe": _NUMBER, "margin": _NUMBER},
)

# The centre and name of each location that `shares` mentions.
PLACES = Table(
    "places", key={"location": _TEXT}, values={"lat": _NUMBER, "lon": _NUMBER, "name": _TEXT}
)

# The named venues in each of those, the busiest first. `class` is empty unless it has just one.
PLACE_VENUES = Table(
    "place_venues",
    key={"location": _TEXT, "position": _COUNT},
    values={"name": _TEXT, "class": _TEXT},
)

# What survives each step of trip cleaning. An empty attribute stands for everyone.
FUNNEL = Table(
    "funnel",
    key={"attribute": _TEXT, "group": _TEXT, "position": _COUNT},
    values={"step": _TEXT, "fixes": _COUNT, "trips": _COUNT, "users": _COUNT},
)

TUNING = Table(
    "tuning",
    key={"recommender": _TEXT, "parameters": _TEXT},
    values={"mrr": _NUMBER, "chosen": _FLAG, "reason": _TEXT},
)

# `kl` is the criterion's divergence after re-ranking, averaged over its slices by their users.
# It and the rest are measured on what is `held_out` of the fit: "users", "days" or "nothing".
# `score_kept` is the share of the original lists' score; `mrr` needs held-out visits. Under a
# limit, `worst_excess` is the worst harm less chance, and `worst_high` how high it could be.
RERANK_CURVE = Table(
    "rerank_curve",
    key={"metric": _TEXT, "recommender": _TEXT, "attribute": _TEXT, "strength": _NUMBER},
    values={
        "kl": _NUMBER,
        **dict.fromkeys(["worst_kl", "worst_excess", "worst_high"], _NUMBER),
        "score_kept": _NUMBER,
        "mrr": _NUMBER,
        "chosen": _FLAG,
        "reason": _TEXT,
        "held_out": _TEXT,
        "users": _COUNT,
    },
)

# The curve's `score_kept`, for each group.
RERANK_SCORES = Table(
    "rerank_scores",
    key={"recommender": _TEXT, "attribute": _TEXT, "group": _TEXT, "strength": _NUMBER},
    values={"score_kept": _NUMBER},
)

# What each strength does to real hits, on the held-out lists. `low` and `high` are a 95% interval
# for the change from strength 0.
RERANK_COST = Table(
    "rerank_cost",
    key={
        "recommender": _TEXT,
        "metric": _TEXT,
        "attribute": _TEXT,
        "group": _TEXT,
        "strength": _NUMBER,
    },
    values={
        "value": _NUMBER,
        "change": _NUMBER,
        "low": _NUMBER,
        "high": _NUMBER,
        "users": _COUNT,
        "chosen": _FLAG,
        "reason": _TEXT,
    },
)

# Each measurement beside the night that it is compared with, where both have one definition.
DRIFT = Table(
    "drift",
    key=MEASUREMENTS.key,
    values={
        "value": _NUMBER,
        "previous": _NUMBER,
        "change": _NUMBER,
        "verdict": _TEXT,
        "previous_verdict": _TEXT,
        "p_change": _NUMBER,  # Corrected across the table. Under 0.05, the change is beyond chance.
        "status": _TEXT,
    },
)

# Comparisons of recent nights with this one's definition, this night included.
TREND = Table(
    "trend",
    key={**MEASUREMENTS.key, "date": pa.date32()},
    values={
        "value": _NUMBER,
        "baseline": _NUMBER,
        "ci_low": _NUMBER,
        "ci_high": _NUMBER,
        "verdict": _TEXT,
    },
)

# Comparisons that are past their limit, or were on the night before. `nights` counts those in a
# row, from `since`; the columns that end in `_before` are the last night's.
BREACHES = Table(
    "breaches",
    key=MEASUREMENTS.key,
    values={
        "status": _TEXT,
        "since": pa.date32(),
        "nights": _COUNT,
        "status_before": _TEXT,
        "nights_before": _COUNT,
    },
)

# Where cells are too fine for a pass: the lowest limit that a fair system passes at coarser ones.
COARSER_CELLS = Table(
    "coarser_cells",
    key={**MEASUREMENTS.key, "step": _COUNT},
    values={"cells": _TEXT, "lowest_limit": _NUMBER},
)

# How many of a system's users have no group.
UNLABELLED = Table(
    "unlabelled",
    key={"recommender": _TEXT, "campaign": _TEXT, "attribute": _TEXT},
    values={"users": _COUNT, "unlabelled": _COUNT},
)

# Each input's kept rows, by recommender, campaign or topic, and by day where it has them. Days
# before the window are as earlier nights counted them.
DAILY_ROWS = Table(
    "daily_rows",
    key={"input": _TEXT, "system": _TEXT, "day": pa.date32()},
    values={"rows": _COUNT},
)

# The run's areas, with a point inside each. An outline is WKB in degrees, simplified for maps.
AREAS = Table(
    "areas",
    key={"area": _TEXT},
    values={"name": _TEXT, "lat": _NUMBER, "lon": _NUMBER, "outline": pa.binary()},
)

# Each fence's residents and, where it is past its limit, those of the proposal for it.
FENCES = Table(
    "fences",
    key={"campaign": _TEXT},
    values={
        "market": _NUMBER,
        "market_name": _TEXT,
        "audience": _NUMBER,
        "lowest_ratio": _NUMBER,
        "limit": _NUMBER,
        "inside_elsewhere": _NUMBER,  # 0 or 1, for the areas that `fence_areas` does not list
        "proposed_audience": _NUMBER,
        "proposed_ratio": _NUMBER,
        "residents_added": _NUMBER,
        "residents_dropped": _NUMBER,
        "fewest_changed": _NUMBER,  # No list of areas that meets the limit adds and drops fewer.
        "reason": _TEXT,  # why there is no proposal, or none of circles
        "outline": pa.binary(),  # Of its circles and polygons, as in `areas`.
        "market_outline": pa.binary(),  # Empty if the market is the whole map.
        "proposed_outline": pa.binary(),
    },
)

# The share of an area that is inside a fence, and inside the proposal if there is one.
FENCE_AREAS = Table(
    "fence_areas",
    key={"campaign": _TEXT, "area": _TEXT},
    values={"inside": _NUMBER, "proposed": _NUMBER, "residents": _NUMBER, "neighbourhood": _TEXT},
)

# The rows of each proposal that is of circles, in the form of the input `campaigns`.
PROPOSED_CIRCLES = Table(
    "proposed_circles",
    key={"campaign": _TEXT, "position": _COUNT},
    values={**dict.fromkeys(["lat", "lon", "radius_m"], _NUMBER), "area": _TEXT, "exclude": _FLAG},
)

# For a group that a fence covers less: who lives in what it leaves out or, of a local fence, in
# what it holds. A row without a neighbourhood sums the smallest ones.
FENCE_NEIGHBOURHOODS = Table(
    "fence_neighbourhoods",
    key=dict.fromkeys(["campaign", "attribute", "group", "neighbourhood"], _TEXT),
    values={
        "is_left_out": _FLAG,
        "area": _TEXT,  # Its largest, by which a map places it.
        **dict.fromkeys(["neighbourhoods", "areas"], _COUNT),
        **dict.fromkeys(["residents", "group_residents"], _NUMBER),
    },
)

# Each campaign's worst verdicts and worst-served group. Breaches come first, the largest on top.
PORTFOLIO = Table(
    "portfolio",
    key={"position": _COUNT, "campaign": _TEXT},
    values={
        **dict.fromkeys(["advertiser", "market_name", "fence", "delivery"], _TEXT),
        **dict.fromkeys(["attribute", "group", "currency"], _TEXT),
        **dict.fromkeys(["audience", "impressions", "spend"], _NUMBER),
    },
)

# The areas that add most to a group's gap in coverage, with their `part` of it.
FENCE_GAPS = Table(
    "fence_gaps",
    key={"campaign": _TEXT, "attribute": _TEXT, "group": _TEXT, "area": _TEXT},
    values={
        "name": _TEXT,
        "inside": _NUMBER,
        "residents": _NUMBER,
        "group_residents": _NUMBER,
        "part": _NUMBER,
    },
)

# Whom a campaign's delivery is judged against, where its log does not list them.
AUDIENCES = Table(
    "audiences",
    key={"campaign": _TEXT},
    values={"basis": _TEXT, "eligible": _COUNT, "on_the_edge": _COUNT, "served_outside": _COUNT},
)

# The regions that a scan finds beyond chance, strongest first. Each is an area or a circle.
SCAN_REGIONS = Table(
    "scan_regions",
    key={"campaign": _TEXT, "topic": _TEXT, "rank": _COUNT},  # A topic is an offer's outcome.
    values={
        "area": _TEXT,
        "name": _TEXT,
        "lat": _NUMBER,
        "lon": _NUMBER,
        "radius_m": _NUMBER,
        "users": _COUNT,
        "rows": _COUNT,
        "rate": _NUMBER,
        "rate_outside": _NUMBER,
        "llr": _NUMBER,
        "p_value": _NUMBER,
    },
)

# Each search for the worst-off subgroup, over what was `searched`. Where it has a candidate, the
# values are of its held-out `users`, out of `size`. In a subgroup of 5% of the people, a gap under
# `missed` could have escaped it. One that is confirmed past its limit joins the measurements.
SUBGROUPS = Table(
    "subgroups",
    key={**MEASUREMENTS.key, "search": _TEXT},
    values={
        **dict.fromkeys(["value", "low", "high", "baseline", "ci_low", "ci_high"], _NUMBER),
        **dict.fromkeys(["p_value", "own", "rest", "missed"], _NUMBER),
        **dict.fromkeys(["users", "size"], _COUNT),
        **dict.fromkeys(["direction", "searched"], _TEXT),
    },
)

# The areas that make up a candidate of neighbouring home areas.
SUBGROUP_AREAS = Table("subgroup_areas", key={**MEASUREMENTS.key, "area": _TEXT}, values={})

# For maps, and so rounded: an outcome's mean in an area, or else a group's share of its offers.
OFFER_AREAS = Table(
    "offer_areas",
    key=dict.fromkeys(["campaign", "metric", "attribute", "group", "area"], _TEXT),
    values=dict.fromkeys(["value", "lat", "lon"], _NUMBER),
)

# What people visit and a recommender never shows: a venue, a kind of venue, or an area.
UNSHOWN = Table(
    "unshown",
    key={
        "recommender": _TEXT,
        "attribute": _TEXT,
        "group": _TEXT,
        "area": _TEXT,
        "location": _TEXT,
    },
    values={"name": _TEXT, "lat": _NUMBER, "lon": _NUMBER, "visitors": _COUNT},
)

# What fell out before it was measured, as shares of a group's rows. `hidden` is the share of all
# rows that fell out with no sign of whose they were. Verdicts allow for each `excess`.
LOSSES = Table(
    "losses",
    key={"what": _TEXT, "system": _TEXT, "attribute": _TEXT, "group": _TEXT},
    values={"lost": _NUMBER, "hidden": _NUMBER, "excess": _NUMBER},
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
        "topic": _TEXT,
        "digits": _NUMBER,
        "k": _NUMBER,
        "epsilon": _NUMBER,
        "distance": _TEXT,
        "user": _TEXT,
    },
    values={"targeting": _NUMBER},
)


def name_columns(rows: pd.DataFrame) -> list[str]:
    """The columns of a table whose text can come from an input, and so be a user's id."""
    texts = {name for table in DETAILS.values() for name in table.texts} | MEASUREMENTS.texts
    return [name for name in rows if name in texts - _OWN_WORDS]


def records(frame: pd.DataFrame) -> list[Row]:
    """Rows as plain dicts, with None for whatever is empty."""
    cells, names = frame.to_numpy(object, copy=True), list(frame.columns)
    cells[pd.isna(cells)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]
