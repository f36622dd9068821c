"""Synthetic stored runs, built without Spark."""

import datetime as dt
from itertools import product

import numpy as np
import pandas as pd
import shapely

from fairness import tables
from fairness.ingest.checking.row_counts import RowCounts
from fairness.metrics import metrics_of_run
from fairness.pipeline.config.model import Config
from fairness.results.manifest import ComparedNight, Manifest
from fairness.results.migration import with_state_from_reasons
from fairness.results.notes import with_reasons
from fairness.results.shareable import Results
from fairness.stats.verdicts import is_beyond_chance

DATE = dt.date(2026, 3, 9)
GRID = {"kind": "square", "centre": [48.2, 16.37], "side_m": 15_000, "cells": 64}
CLASSES = ["museum", "park", "café", "church", "shop"]
INF = float("inf")
LEFT_OUT = {"is_left_out": True, "neighbourhoods": 1, "areas": 1}
BREACHING = {"market_name": "the whole census", "fence": "breach", "delivery": "breach"}
BREACHING |= {"audience": 8_560_072, "impressions": 12_345_678, "spend": 8_769, "currency": "USD"}
AWKWARD_NAMES = ["<b>x</b>", "$x$", "=1+1", "_x", r"$\frac{$", "日本", "الإمارات", "W" * 300]


def stored(measurements=(), *, limits=None, locations=GRID, criteria=(), manifest=None, **details):
    """A run with just these rows."""
    config = Config().model_dump(mode="json")
    config |= {
        "limits": limits or {},
        "recommenders": {"locations": locations, "criteria": criteria},
    }
    fields = {
        "run_id": "synthetic",
        "date": DATE,
        "seed": 1,
        "config": config,
        "versions": {"placefair": "0.1.0"},
        "definitions": {"*": "same"},
        "rows": {"checkins": RowCounts(read=1000, kept=990, set_aside={"bad_time": 10})},
    }
    rows = tables.MEASUREMENTS.conform(measurements)
    written = Manifest(**fields | (manifest or {}))
    if not any(rows["notes"]):  # A test may give just the sentences.
        rows = with_state_from_reasons(written, rows)
    rows["beyond_chance"] |= is_beyond_chance(rows, metrics_of_run(config))
    return Results(
        written,
        with_reasons(rows),
        {name: table.conform(details.get(name, ())) for name, table in tables.DETAILS.items()},
    )


def compared(metric, value, baseline=0.1, margin=0.05, limit=None, **key):
    """A comparison whose evidence and verdict follow from its numbers."""
    excess = value - baseline
    harm, allowed = (
        (-excess, 1 - (limit or 1)) if metric.endswith("_ratio") else (excess, limit or 0)
    )
    verdicts = {harm - margin > allowed: "breach", harm + margin < allowed: "pass"}
    return {
        "metric": metric,
        "value": value,
        "method": "exact",
        "users": 120,
        "baseline": baseline,
        "ci_low": excess - margin,
        "ci_high": excess + margin,
        "p_adjusted": 0.001 if harm > margin else 0.6,
        "limit": limit,
        "verdict": None if limit is None else verdicts.get(True, "inconclusive"),
        "group_source": "declared" if "attribute" in key else None,
        **key,
    }


def _shares(rng, key, axis, outcomes, target):
    probe = target * rng.lognormal(0, rng.uniform(0.2, 0.9), len(target))
    probe /= probe.sum()
    share = target * np.log(target / probe) - target + probe
    columns = {"outcome": outcomes, "target": target, "probe": probe, "share": share}
    return pd.DataFrame({**key, "axis": axis, **columns})


def _recommenders(rng, groups, logs, built_in, side, mapped):
    row, column = np.divmod(np.arange(side * side), side)
    step = 15_000 / 64 / 111_195.08
    places = pd.DataFrame(
        {
            "location": [f"{r}:{c}" for r, c in zip(row, column, strict=True)],
            "lat": 48.2 + (row - 31.5) * step,
            "lon": 16.37 + (column - 31.5) * step / np.cos(np.radians(48.2)),
            "name": [f"Sight {i}" if i % 2 else None for i in range(side * side)],
        }
    )
    busy = np.exp(-np.hypot(row - side / 2, column - side / 2) / side * 8)
    busy = np.append(busy * rng.lognormal(0, 0.6, side * side), busy.sum() / 30)
    axes = {
        "location": ([*places["location"], None], busy / busy.sum()),
        "class": (CLASSES, np.array([0.35, 0.25, 0.2, 0.15, 0.05])),
    }
    slices = [({"metric": "popularity_kl"}, "location")] + [
        ({"metric": metric, "attribute": "country", "group": group}, axis)
        for metric, axis in (("parity_kl", "location"), ("calibration_kl", "class"))
        for group in groups
    ]
    systems = [*product(logs, [None]), *product(built_in, [10, 20, 50, 100])]
    rows, shares = [], []
    for (name, steps), (which, axis) in product(systems, slices):
        key = {"recommender": name, "steps": steps, **which}
        value = 0.08 + rng.exponential(0.12)
        if steps in (None, 20, 100) and which.get("group") in (None, *groups[:mapped]):
            shares.append(_shares(rng, key, axis, *axes[axis]))
            value = 0.08 + shares[-1]["share"].sum()
        rows.append(compared(value=value, limit=0.1, **key))
    rows += [{"metric": "mrr", "recommender": name, "value": rng.random()} for name in built_in]
    return rows, pd.concat(shares), places


def _models(groups, log):
    """Quality and exposure in one log, which has lost hits for the first group."""
    rows, own = [], {"recommender": log}
    for group, change in zip(groups, [-0.2, *[0] * len(groups)], strict=False):
        key = own | {"attribute": "country", "group": group}
        rows.append({"metric": "hit_rate", "value": 0.4 + change, "users": 120, **key})
        rows.append(compared("hit_rate_change", change, 0, 0.02, **key))
    kind = own | {"attribute": "owner", "group": groups[0]}
    rows.append(compared("exposure_ratio", 0.9, 1, **kind) | {"group_source": "venues"})
    rows.append({"metric": "catalogue_coverage", "value": 0.6, **own})
    cost = {"metric": "hit_rate", "strength": 0.5, "value": 0.38, "change": -0.02, "chosen": True}
    return rows, {
        "unshown": [
            kind | {"visitors": 40},
            own | {"location": "v", "name": groups[0], "visitors": 30},
        ],
        "rerank_cost": [own | cost | {"low": -0.03, "high": -0.01}],
    }


def _ads(rng, groups, topic, campaign):
    rows = [{"metric": "generic_revenue", "topic": topic, "value": 1000}]
    for digits in (1, 2, 3):
        rows.append({"metric": "auc", "topic": topic, "digits": digits, "value": 0.5 + digits / 10})
        rows.append({"metric": "smallest_k", "campaign": campaign, "digits": digits, "value": INF})
        for group in groups:
            key = {"attribute": "country", "group": group, "digits": digits}
            rows.append(compared("emd", digits / 4, digits / 4.2, **key))
        for k in (0, 0.5, 1, INF):
            key, freedom = {"topic": topic, "digits": digits, "k": k}, min(k, 2) / 2
            values = {
                "expected_revenue": 1000 + 60 * digits * freedom,
                "realised_revenue": 1000 + 50 * digits * freedom,
                "price_of_fairness": 1 - freedom,
                "lp_max_violation": 1e-12,
                "lp_duality_gap": 0,
            }
            rows += [{"metric": name, "value": value, **key} for name, value in values.items()]
            rows.append({"metric": "parity_cost", "epsilon": 0.02, "value": 9 * freedom, **key})
            pairs = {"metric": "violating_pairs", "campaign": campaign, "digits": digits, "k": k}
            rows.append({**pairs, "value": (1 - freedom) / digits / 5})
            for group in groups:
                key |= {"attribute": "country", "group": group}
                rows.append(
                    {"metric": "targeting_rate", "value": freedom * rng.uniform(0.2, 0.4), **key}
                )
                rows.append({"metric": "targeting_rate_se", "value": freedom * 0.02, **key})
    for group, rate in zip(groups, np.linspace(0.2, 0.5, len(groups)), strict=True):
        key = {"campaign": campaign, "attribute": "country", "group": group}
        rows.append({"metric": "delivered_rate", "value": rate, **key})
        rows.append({"metric": "reached_rate", "value": rate * 1.5, **key})
        rows.append(compared("delivered_impact_ratio", rate / 0.5, 0.97, limit=0.8, **key))
    return rows


def _campaign(groups, campaign):
    """A fence around the first of two areas, which are named as the first groups are."""
    own, scan = {"campaign": campaign}, compared("scan_llr", 30, 4, 5, campaign=campaign)
    rows = [scan, compared("delivery_variance", 0.2, 0.01, attribute="country", **own)]
    for group, share in zip(groups, np.linspace(0.2, 0.5, len(groups)), strict=True):
        key = {"attribute": "country", "group": group}
        rows.append(compared("fence_impact_ratio", share / 0.5, 1, 0, 0.8, **key, **own))
        for metric in ("fence_coverage", "eligible_share", "impression_share"):
            rows.append({"metric": metric, "value": share, **key, **own})
        rows += [{"metric": m, "value": share, **key} for m in ("user_share", "census_share")]
    areas = [
        {"area": name, "name": name, "lat": 48.1, "lon": at + 0.5, "outline": outline.wkb}
        for at, name in enumerate(groups[:2])
        for outline in [shapely.box(at, 48, at + 1, 49)]
    ]
    sizes = {"market": 90, "audience": 40, "proposed_audience": 90, "residents_added": 50}
    ratios = {"lowest_ratio": 0.4, "limit": 0.8, "proposed_ratio": 1, "inside_elsewhere": 0}
    gap = {"attribute": "country", "group": groups[0], "residents": 50, "group_residents": 9}
    return rows, {
        "areas": areas,
        "fences": [own | sizes | ratios],
        "fence_areas": [own | a | {"inside": 1 - at, "proposed": 1} for at, a in enumerate(areas)],
        "fence_neighbourhoods": [
            own | gap | LEFT_OUT | dict.fromkeys(["area", "neighbourhood"], areas[-1]["area"])
        ],
        "portfolio": [
            own | BREACHING | {"position": 0, "advertiser": groups[0], "group": groups[0]}
        ],
        "scan_regions": [own | areas[0] | {"rank": 1, "rate": 0.1, "rate_outside": 0.4}],
    }


def _nights(rows):
    judged = [row for row in rows if row.get("verdict") in ("breach", "pass")]
    drift = [
        {**row, "previous": row["value"] - 0.02, "change": 0.02, "previous_verdict": verdict}
        for index, row in enumerate(judged)
        for verdict in [row["verdict"] if index % 5 else "pass"]
    ]
    trend = [
        {**row, "date": DATE - dt.timedelta(days=ago), "value": row["value"] - 0.01 * ago}
        for row, ago in product(judged[:300], (0, 1, 3, 4, 5, 6))
    ]
    return {"drift": drift, "trend": trend}


def whole_run(groups, logs, built_in=(), *, side=12, mapped=None, topic="coffee", campaign="loans"):
    """A run with data for every section. Only the first `mapped` groups have shares."""
    rng = np.random.default_rng(1)
    rows, shares, places = _recommenders(rng, groups, logs, built_in, side, mapped)
    small = {"attribute": "country", "group": "Tuvalu", "reason": "fewer than 10 users"}
    of_campaign, geography = _campaign(groups, campaign)
    of_models, venues = _models(groups, logs[0])
    rows += [
        *of_campaign,
        *of_models,
        *_ads(rng, groups, topic, campaign),
        {"metric": "parity_kl", "recommender": logs[0], "verdict": "too_small", **small},
        {"metric": "auc", "topic": "opera", "digits": 2, "reason": "only 3 users are interested"},
        {"metric": "users", "value": 539},
        {"metric": "checkins", "value": 20_000},
        {"metric": "labelled_users", "attribute": "country", "value": 500},
    ]
    funnel = [
        {"attribute": group and "country", "group": group, "position": position, "step": step}
        | {"fixes": int(9000 * rng.uniform(0.7, 0.8) ** position), "users": 100 - position}
        for group in (None, *groups)
        for position, step in enumerate(["read", "without outliers", "at walking pace"])
    ]
    curve = [
        {"metric": "parity_kl", "recommender": logs[0], "attribute": "country", "strength": s}
        | {"kl": 0.3 * (1 - s) ** 2, "worst_kl": 0.5 * (1 - s), "score_kept": 1 - s * s / 5}
        | {"chosen": s == 0.5}
        for s in (0, 0.25, 0.5, 0.75, 0.9)
    ]
    yesterday, missed = (DATE - dt.timedelta(days=ago) for ago in (1, 2))
    return stored(
        rows,
        limits={"parity_kl": 0.1, campaign: {"delivered_impact_ratio": 0.8}},
        manifest={
            "comparison": ComparedNight(date=yesterday, missed_nights=[missed]),
            "warnings": ["Only 62% of the users in deliveries have a group."],
        },
        shares=shares,
        places=places,
        funnel=funnel,
        rerank_curve=curve,
        **geography,
        **venues,
        **_nights(rows),
    )


def many_campaigns(count, side, groups=5):
    """Each has a fence over a square of `side` x `side` areas, which covers one group less."""
    rng, names = np.random.default_rng(2), [f"group {n}" for n in range(groups)]
    row, column = np.divmod(np.arange(side * side), side)
    centres = shapely.points(-74 + column / 100, 40.5 + row / 100)
    areas = pd.DataFrame({"area": [f"a{n}" for n in range(side * side)]})
    areas = areas.assign(
        name="Tract " + areas["area"], lat=40.5 + row / 100, lon=-74 + column / 100
    )
    outlines = shapely.buffer(centres, rng.uniform(0.004, 0.005, side * side), quad_segs=6)
    rows, fences, inside, gaps = [], [], [], []
    for number in range(count):
        own, shares = {"campaign": f"campaign {number}"}, rng.uniform(0.2, 0.5, groups)
        for group, share in zip(names, shares, strict=True):
            key, ratio = own | {"attribute": "race", "group": group}, share / shares.max()
            rows.append(compared("fence_impact_ratio", ratio, 1, 0, 0.8, **key))
            rows.append(compared("reached_impact_ratio", ratio, 1, 0.05, 0.8, **key))
            rows += [
                {"metric": metric, "value": share, "users": 900, **key}
                for metric in ("fence_coverage", "reached_rate")
            ]
        chosen = areas.sample(min(100, len(areas)), random_state=rng)
        inside.append(
            chosen.assign(inside=1, residents=rng.integers(9000, size=len(chosen)), **own)
        )
        gap = own | {"attribute": "race", "group": names[shares.argmin()], **LEFT_OUT}
        places = chosen[:12].rename(columns={"name": "neighbourhood"})
        gaps.append(places.assign(**gap, residents=4_321, group_residents=90))
        fences.append(own | {"market": 9e6, "audience": 4e5, "inside_elsewhere": 0})
    return stored(
        rows,
        limits={"fence_impact_ratio": 0.8, "reached_impact_ratio": 0.8},
        areas=areas.assign(outline=shapely.to_wkb(outlines)),
        fences=fences,
        fence_areas=pd.concat(inside),
        fence_neighbourhoods=pd.concat(gaps),
        portfolio=[own | BREACHING | {"position": at} for at, own in enumerate(fences)],
    )
