"""Every audit, and so every metric. To add one, declare it beside its code and list it here."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from fairness import population
from fairness.ads import metrics as ads
from fairness.measuring.audit import Audit
from fairness.measuring.metric import Metric
from fairness.recommenders import metrics as recommenders


def audits(own_criteria: Collection[str] = ()) -> tuple[Audit, ...]:
    """In the order in which they run."""
    return (
        population.POPULATION_AUDIT,
        recommenders.recommenders_audit(own_criteria),
        ads.ADS_AUDIT,
    )


@cache
def metrics_by_name(*own_criteria: str) -> Mapping[str, Metric]:
    return {metric.name: metric for audit in audits(own_criteria) for metric in audit.metrics}


def metrics_of_run(config: Mapping[str, Any]) -> Mapping[str, Metric]:
    """From the config in a stored run's manifest."""
    criteria = (config.get("recommenders") or {}).get("criteria", ())
    return metrics_by_name(*(criterion["name"] for criterion in criteria))
