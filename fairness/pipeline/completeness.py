"""Turns the config and a night's counts into what the checks of completeness take."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from fairness.checking.across_inputs import users_in
from fairness.checking.checked import CheckedInputs
from fairness.completeness.check import Completeness, CountedGroups, check_completeness
from fairness.completeness.nights import CountedInput, EarlierNight, Night
from fairness.config.model import Config
from fairness.inputs.kind import InputSource
from fairness.measuring.audit import AuditResult
from fairness.seeds import fingerprint


def completeness_of(
    config: Config, loaded: CheckedInputs, measured: AuditResult, earlier: Sequence[EarlierNight]
) -> Completeness:
    declared = [source.name for source in loaded.by_day if source.kind.group_source == "declared"]
    inputs = [
        CountedInput(
            source.name,
            source.kind,
            counts,
            _what_is_kept(source, config),
            users_in(loaded.by_user, [source.name]),
            users_in(loaded.by_user, [source.name], declared)
            if declared and source.kind.is_windowed
            else None,
        )
        for source, counts in loaded.by_day.items()
    ]
    named = {(m.key.attribute, m.key.group) for m in measured.measurements if not m.is_too_small}
    labelling = [
        config.labels.model_dump(
            exclude_defaults=True, exclude={"reference": True, "names": {"path"}}
        ),
        [each.settings for each in inputs if each.name in declared],
    ]
    groups = CountedGroups(measured.group_sizes, named, fingerprint(labelling))
    accept_until = config.nights.accept_until or dt.date.min
    return check_completeness(
        inputs, groups, Night(config.last_day, config.first_day, accept_until, earlier)
    )


def _what_is_kept(source: InputSource, config: Config) -> str:
    reading = source.spec.model_dump(
        exclude_defaults=True, exclude={"path", "table", "max_set_aside"}
    )
    if not any(column.type == "degrees" for column in source.kind.columns):
        return fingerprint(reading, source.kind.has_days and config.zone)
    places: dict[str, Any] = {"zone": True, "area": True, "recommenders": {"locations"}}
    return fingerprint(reading, config.model_dump(exclude_defaults=True, include=places))
