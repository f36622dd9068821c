"""The part of a config that a job of one audit runs."""

from typing import Any

from fairness.ingest.inputs import INPUTS
from fairness.metrics import audits
from fairness.pipeline.config.model import Config
from fairness.runtime.errors import ConfigError
from fairness.stats.audit import Audit
from fairness.stats.settings import each_limit


def narrowed(config: Config, only: str | None) -> tuple[Config, list[Audit]]:
    """Another audit's inputs are not this run's to read, nor its limits this run's to miss."""
    if only is None:
        return config, config.audits
    if getattr(config, only) is None:
        raise ConfigError(f"The config has no [{only}] section, so this job has nothing to audit.")
    chosen = [audit for audit in config.audits if audit.belongs_to(only)]
    others = {
        m.name
        for audit in audits(config.own_criteria, config.offers)
        if not audit.belongs_to(only)
        for m in audit.metrics
    }
    limits: dict[str, Any] = {}
    for scope, metric, limit in each_limit(config.limits):
        if metric not in others:
            (limits.setdefault(scope, {}) if scope else limits)[metric] = limit
    unread = [kind.name for kind in INPUTS if kind.audit not in (None, only)]
    inputs = config.inputs.model_copy(update=dict.fromkeys(unread))
    return config.model_copy(update={"limits": limits, "inputs": inputs}), chosen
