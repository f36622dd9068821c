"""Every audit, and so every metric. To add one, declare it beside its code and list it here."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import Any

from fairness.offers.metrics import OFFERS_AUDIT, offer_metrics
from fairness.offers.settings import Offers
from fairness.recommenders.metrics import RECOMMENDERS_AUDIT, criterion_metric, with_criteria
from fairness.stats.audit import Audit
from fairness.stats.metric import Metric

_DECLARED = (  # In the order in which they run.
    "fairness.population:POPULATION_AUDIT",
    "fairness.recommenders.metrics:RECOMMENDERS_AUDIT",
    "fairness.recommenders.quality.metrics:QUALITY_AUDIT",
    "fairness.recommenders.exposure.metrics:EXPOSURE_AUDIT",
    "fairness.ads.metrics:ADS_AUDIT",
    "fairness.ads.fences.metrics:FENCE_AUDIT",
    "fairness.ads.scan.metrics:SCAN_AUDIT",
    "fairness.offers.metrics:OFFERS_AUDIT",
)


def audits(own_criteria: Collection[str] = (), offers: Offers | None = None) -> list[Audit]:
    """The config declares the metrics of two."""
    own = {
        RECOMMENDERS_AUDIT: with_criteria(own_criteria),
        OFFERS_AUDIT: replace(OFFERS_AUDIT, metrics=offer_metrics(offers)),
    }
    return [own.get(audit, audit) for audit in map(resolve_name, _DECLARED)]


@cache
def metrics_by_name(*own_criteria: str) -> Mapping[str, Metric]:
    """A user's own criterion outranks a built-in metric of its name."""
    every = (metric for audit in audits(own_criteria) for metric in audit.metrics)
    return {m.name: m for m in every} | {name: criterion_metric(name) for name in own_criteria}


def metrics_of_run(
    config: Mapping[str, Any], offers_have_users: bool = False
) -> Mapping[str, Metric]:
    """From the config as a manifest has it."""
    criteria = (config.get("recommenders") or {}).get("criteria", ())
    built_in = metrics_by_name(*(criterion["name"] for criterion in criteria))
    if not config.get("offers"):
        return built_in
    own = offer_metrics(Offers(**config["offers"]), offers_have_users)
    # A stored run stays readable if a later release takes an outcome's name for a metric.
    return {**built_in, **{m.name: m for m in own}}
