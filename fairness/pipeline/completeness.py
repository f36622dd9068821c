"""Turns the config and a night's counts into what the checks of completeness take."""

import datetime as dt
from dataclasses import replace
from typing import Any

from fairness.features.groups.members import CROSS, Groups
from fairness.features.places.area import AreaScheme
from fairness.ingest.checking.across_inputs import users_in
from fairness.ingest.completeness.check import CountedGroups, check_completeness
from fairness.ingest.completeness.nights import CountedInput, Night
from fairness.ingest.inputs.kind import InputSource
from fairness.pipeline.config.definitions import with_outlines
from fairness.pipeline.config.model import Config
from fairness.pipeline.inputs import LoadedInputs
from fairness.results.earlier_nights import EarlierNights
from fairness.results.exact import ExactResults
from fairness.runtime.redact import redact
from fairness.runtime.seeds import fingerprint
from fairness.stats.measurement import TOO_SMALL
from fairness.tables import DAILY_ROWS


def with_completeness(
    results: ExactResults,
    config: Config,
    loaded: LoadedInputs,
    groups: Groups,
    earlier: EarlierNights | None,
) -> ExactResults:
    """With what the night lacks, and the counts that the next one is held against."""
    declared = [source.name for source in loaded.by_day if source.kind.group_source == "declared"]
    inputs = [
        CountedInput(
            source.name,
            source.kind,
            counts,
            _what_is_kept(source, config, loaded.areas),
            users_in(loaded.by_user, [source.name]),
            users_in(loaded.by_user, [source.name], declared)
            if declared and source.kind.is_windowed
            else None,
            source.name in loaded.ending_mid_line,
        )
        for source, counts in loaded.by_day.items()
    ]
    shown = results.measurements[results.measurements["verdict"] != TOO_SMALL]
    named = set(zip(shown["attribute"], shown["group"], strict=True))
    sizes = {
        # Intersections follow from their parts, and the group of the unlabelled should shrink.
        attribute: dict(groups.sizes(attribute).drop([config.labels.unlabelled], errors="ignore"))
        for attribute in groups.attributes
        if CROSS not in attribute
    }
    labelling = [
        config.labels.model_dump(
            exclude_defaults=True, exclude={"reference": True, "names": {"path"}}
        ),
        [each.settings for each in inputs if each.name in declared],
    ]
    counted = CountedGroups(sizes, named, fingerprint(labelling))
    accept_until = config.nights.accept_until or dt.date.min
    nights = earlier.counts_before(config.last_day) if earlier else []
    quiet_days, ended = config.nights.quiet_days, config.nights.ended
    night = Night(config.last_day, config.first_day, accept_until, nights, quiet_days, ended)
    found = check_completeness(inputs, counted, night)
    warnings = [*map(redact, found.warnings), *results.manifest.warnings]
    changes = {"warnings": warnings, "incomplete": found.shortfalls, "inventory": found.inventory}
    details = results.details | {DAILY_ROWS.name: found.daily_rows}
    return replace(results, manifest=results.manifest.model_copy(update=changes), details=details)


def _what_is_kept(source: InputSource, config: Config, areas: AreaScheme | None) -> str:
    reading = source.spec.model_dump(
        exclude_defaults=True, exclude={"path", "table", "max_set_aside", "harmful"}
    )
    if not source.kind.column("lat").bounds:
        return fingerprint(reading, source.kind.has_days and config.zone)
    places: dict[str, Any] = {"zone": True, "area": True, "recommenders": {"locations"}}
    settings = config.model_dump(exclude_defaults=True, include=places)
    return fingerprint(reading, with_outlines(settings, config, areas))
