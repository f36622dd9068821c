"""Tonight beside earlier nights, where they measured the same thing."""

import contextlib
import datetime as dt
import hashlib
import json
from collections.abc import Callable

import pandas as pd

from fairness.config.coherence import HISTORY_INPUTS
from fairness.config.model import Config
from fairness.store.archive import Archive
from fairness.store.manifest import OTHER_METRICS, Comparison
from fairness.tables import DRIFT, KEY, TREND

TREND_NIGHTS = 60


def fingerprint(*settings: object) -> str:
    text = json.dumps(settings, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def definitions(config: Config) -> dict[str, str]:
    """A fingerprint, by metric, of the settings that decide what its values mean.

    Only settings that differ from their defaults count, so a new setting breaks no comparison.
    Paths, limits, seeds and whatever is already in a measurement's key do not.
    """
    settings = config.model_dump(mode="json", exclude_defaults=True)

    def picked(section: dict[str, object], *names: str) -> dict[str, object]:
        return {name: section[name] for name in names if name in section}

    inputs = {
        name: picked(spec, "columns", "rename", "zone", "time_format")
        for name, spec in settings.get("inputs", {}).items()
    }
    history = [name for name in HISTORY_INPUTS if name in inputs]
    labels = {
        kind: {name: value for name, value in rule.items() if name != "path"}
        for kind, rule in settings.get("labels", {}).items()
        if kind != "reference"
    }
    shared = (
        picked(settings, "zone", "window_days", "area", "trips"),
        {name: reading for name, reading in inputs.items() if reading},
        history,
        labels,
    )
    ads = settings.get("ads", {})
    models = {n: v for n, v in ads.get("interests", {}).items() if n not in ("tags", "classes")}
    solving = picked(ads, "generic_revenue", "targeted_revenue", "emd", "emd_clusters")
    # Which groups are judged decides a parity limit's rows and a ratio's reference.
    solving |= picked(settings.get("privacy", {}), "min_group_users")
    found = {
        OTHER_METRICS: fingerprint(shared, solving, models, ads.get("parity", {}).get("attributes"))
    }
    if config.recommenders:
        cube = picked(settings["recommenders"], "locations", "alpha", "position_weighting", "study")
        found["mrr"] = fingerprint(shared, cube)
        for criterion in config.recommenders.all_criteria:
            meaning = criterion.model_dump(exclude_defaults=True, exclude={"target": {"path"}})
            found[criterion.name] = fingerprint(shared, cube, meaning)
    return found


def compare_nights(
    archive: Archive,
    date: dt.date,
    measurements: pd.DataFrame,
    definition_of: Callable[[str], str],
    pinned: dt.date | None,
) -> tuple[Comparison, dict[str, pd.DataFrame]]:
    """The night compared with, and the tables `drift` and `trend`."""
    runs = archive.current()
    earlier = [night for night in runs if night < date]
    against = pinned or max(earlier, default=None)
    nights = {}
    for night in {*earlier[-TREND_NIGHTS:], *(night for night in runs if night == against)}:
        with contextlib.suppress(FileNotFoundError):  # Being replaced by another run.
            rows = archive.night(runs[night])
            nights[night] = rows[rows["definition"] == rows["metric"].map(definition_of)]

    tested = measurements[measurements["baseline"].notna()]
    recent = [nights[night] for night in earlier[-TREND_NIGHTS:] if night in nights]
    trend = [rows.merge(tested[KEY], on=KEY) for rows in recent] + [tested.assign(date=date)]
    details = {TREND.name: TREND.conform(row for t in trend for row in t.to_dict("records"))}

    days = range((date - earlier[0]).days if earlier else 0)
    expected = [date - dt.timedelta(days=back + 1) for back in reversed(days[:TREND_NIGHTS])]
    comparison = Comparison(missed_nights=[night for night in expected if night not in runs])
    if against is None:
        comparison.reason = "there is no earlier night in this output folder"
    elif against not in nights:
        comparison.reason = f"the night of {against} is not in this output folder"
    elif nights[against].empty:
        comparison.reason = f"the settings have changed since {against}"
    else:
        comparison.date = against
        before = nights[against].rename(
            columns={"value": "previous", "verdict": "previous_verdict"}
        )
        both = measurements.merge(
            before[[*KEY, "previous", "previous_verdict"]], how="right", on=KEY
        )
        # A breach that is no longer measured has not been mended.
        both = both[
            both["value"].notna() | both["reason"].notna() | (both["previous_verdict"] == "breach")
        ]
        details[DRIFT.name] = DRIFT.conform(both.assign(change=both["value"] - both["previous"]))
    return comparison, details
