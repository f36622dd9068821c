"""The metrics of the fence audit."""

from functools import partial

from fairness.stats.audit import Audit
from fairness.stats.metric import Comparison, Form, Metric, Owner, declared_in

_fence = partial(
    Metric,
    owner=Owner.CAMPAIGN,
    inputs=("campaigns", "census"),
    also_reads=("areas", "markets"),
    settings=(("privacy.min_group_users", "evidence.reference_groups", "ads.fences.market_km"),),
)

FENCE_COVERAGE = _fence(
    "fence_coverage",
    "Residents inside the fence",
    "The share of a group's residents in a campaign's market who live inside its fence.",
    reading="Of the residents in {who}, {value} live inside the fence.",
    counts_people=True,
)
FENCE_RATIO = _fence(
    "fence_impact_ratio",
    "Impact ratio of the fence",
    "A group's share of residents inside the fence, over the highest group's.",
    comparison=Comparison(
        "the fence of {what} covers {who} less than the top group, in {where}",
        worse="lower",
        form=Form.RATIO,
        tested_by="nothing",
        rate=FENCE_COVERAGE,
        about="fence",
    ),
)

FENCE_AUDIT = Audit(declared_in(globals()), "fairness.ads.fences.audit:measure", "ads")
