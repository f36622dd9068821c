"""The settings that judge a run. A stored run can be judged again under others."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from fairness.runtime.mistakes import error_of, validated
from fairness.runtime.settings import Section
from fairness.stats.metric import Metric
from fairness.stats.settings import Limits, each_limit

Failure = Literal["breach", "incomplete", "gate", "inconclusive", "too_small"]
"""`gate` is a limited comparison that did not pass, under `[recommenders.compare]`."""
FailOn = list[Failure]


class _Judging(Section):
    fail_on: FailOn
    limits: Limits


def checked_limits(
    limits: Limits, fail_on: list[str], metrics: Mapping[str, Metric]
) -> dict[str, Any]:
    """As a manifest's config has them, for a run that measured `metrics`."""
    given = validated(_Judging, {"limits": limits, "fail_on": fail_on}, "the config", Path.cwd())
    if mistakes := list(limit_mistakes(given.limits, metrics)):
        raise error_of("the config", mistakes)
    return given.model_dump()


def limit_mistakes(limits: Limits, metrics: Mapping[str, Metric]) -> Iterator[str]:
    known = {name: metric.comparison for name, metric in metrics.items() if metric.comparison}
    for scope, metric, limit in each_limit(limits):
        path = ".".join(filter(None, ("limits", scope, metric)))
        if metric not in known:
            close = difflib.get_close_matches(metric, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"use {', '.join(known)}"
            yield f"{path}: no such comparison; {hint}"
        elif known[metric].allowed(limit) < 0:
            bound = "floor between 0 and 1, such as 0.8"
            if known[metric].worse == "higher":
                bound = "ceiling of 1 or more, such as 1.25, since higher is worse"
            yield f"{path}: a ratio's limit is a {bound}"
