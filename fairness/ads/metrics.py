"""The metrics of the ads audit: delivered ads, and Riederer and Chaintreau's policies and EMD."""

from functools import partial

from fairness.ingest.inputs.kind import ANY_HISTORY
from fairness.stats.audit import Audit
from fairness.stats.metric import Comparison, Form, Metric, Owner, declared_in

OF_ADS = "ads"  # The `group_source` of rows whose groups are sets of ads.

_INTEREST_MODEL = (
    *("features", "split", "time_share", "folds", "penalties", "min_positives"),
    "merge_accents",
)
AD_SETTINGS = (
    (
        *(f"ads.{name}" for name in ("generic_revenue", "targeted_revenue", "emd", "emd_clusters")),
        "privacy.min_group_users",  # It decides a parity limit's rows and a ratio's reference.
        "evidence.reference_groups",
    ),
    tuple(f"ads.interests.{name}" for name in _INTEREST_MODEL),
    "ads.parity.attributes",
)
_OF_DELIVERIES = "inputs.deliveries.harmful", "inputs.breakdowns.audience", "ads.audience_weighting"
_WITH_DISTANCE = ((*AD_SETTINGS[0], "ads.profiles", "ads.locations"), *AD_SETTINGS[1:])

_policy = partial(
    Metric, owner=Owner.POLICY, settings=_WITH_DISTANCE, also_reads=(ANY_HISTORY, "interests")
)
_revenue = partial(_policy, unit="revenue")
_campaign = partial(
    Metric,
    owner=Owner.CAMPAIGN,
    inputs=("deliveries",),
    settings=((*AD_SETTINGS[0], *_OF_DELIVERIES), *AD_SETTINGS[1:]),
    also_reads=("eligible", "homes", "campaigns"),
)
_pairs = partial(_campaign, settings=_WITH_DISTANCE)
_gap = partial(Comparison, form=Form.DISTANCE, about="delivery")
_ratio = partial(Comparison, worse="lower", form=Form.RATIO, about="delivery")

DELIVERED_RATE = _campaign(
    "delivered_rate",
    "Impressions targeted",
    "The share of a group's impressions that were targeted.",
    reading="Of the impressions for {who}, {value} were targeted.",
)
DELIVERED_GAP = _campaign(
    "delivered_gap",
    "Gap in impressions",
    "The gap in the share of targeted impressions between a group and the rest.",
    comparison=_gap(
        "{what} targets impressions to {who} at {unlike} the rest", rate=DELIVERED_RATE
    ),
)
DELIVERED_RATIO = _campaign(
    "delivered_impact_ratio",
    "Impact ratio by impressions",
    "A group's share of targeted impressions over the highest group's.",
    comparison=_ratio("{what} targets {who} less often than the top group", rate=DELIVERED_RATE),
)
REACHED_RATE = _campaign(
    "reached_rate",
    "People reached",
    "The share of a group's people who saw a targeted ad.",
    reading="Of the people in {who}, {value} saw a targeted ad.",
    counts_people=True,
)
REACHED_GAP = _campaign(
    "reached_gap",
    "Gap in people reached",
    "The gap in the share of people targeted between a group and the rest.",
    comparison=_gap("{what} reaches {who} at {unlike} the rest", rate=REACHED_RATE),
)
REACHED_RATIO = _campaign(
    "reached_impact_ratio",
    "Impact ratio by people",
    "A group's share of people targeted over the highest group's.",
    comparison=_ratio(
        "{what} reaches a smaller share of {who} than of the top group", rate=REACHED_RATE
    ),
)
ELIGIBLE_SHARE = _campaign(
    "eligible_share", "Share of the eligible", "A group's share of a campaign's eligible audience."
)
IMPRESSION_SHARE = _campaign(
    "impression_share",
    "Share of the impressions",
    "A group's share of the impressions of a campaign's ad.",
    sums_to_one=True,
)
DELIVERY_VARIANCE = _campaign(
    "delivery_variance",
    "Delivery variance",
    "The share of impressions that would have to move between groups to match the audience.",
    comparison=Comparison(
        "the impressions of {what} do not match its eligible audience, over {who}",
        about="delivery",
    ),
)
VARIANCE_COVERAGE = _campaign(
    "variance_coverage",
    "Coverage",
    "Of the ads with enough impressions, the share whose delivery variance is within a threshold.",
    comparison=_ratio(
        "too few ads keep their variance {who}", tested_by="nothing", about="portfolio"
    ),
    is_at_most_one=True,
    counted="ads",
)
VIOLATING_PAIRS = _pairs(
    "violating_pairs", "Pairs treated unlike", "The share of pairs whose rates break the bound k."
)
SMALLEST_K = _pairs(
    "smallest_k", "Smallest k", "The smallest k that is not shown to be broken.", unit="number"
)

EMD = Metric(
    "emd",
    "Difference in visits",
    "How far a group's visits are from those of all other labelled users, from 0 to 1.",
    Owner.DATA,
    "number",
    Comparison(
        "visits by {who} differ from those of the other groups",
        tested_by="few shuffles",
        form=Form.DISTANCE,
        about="visits",
    ),
    is_at_most_one=True,
    settings=_WITH_DISTANCE,
    also_reads=(ANY_HISTORY,),
)

AUC = _policy(
    "auc",
    "AUC",
    "How well visits predict interest, out of fold.",
    unit="number",
    settings=AD_SETTINGS,
)
GENERIC_REVENUE = _revenue(
    "generic_revenue", "Generic revenue", "Revenue with no targeting.", settings=AD_SETTINGS
)
EXPECTED_REVENUE = _revenue("expected_revenue", "Expected revenue", "By the interest scores.")
REALISED_REVENUE = _revenue("realised_revenue", "Realised revenue", "By the true labels.")
PRICE_OF_FAIRNESS = _policy(
    "price_of_fairness", "Price of fairness", "The share of the gain from targeting given up."
)
PARITY_COST = _revenue("parity_cost", "Cost of parity", "Revenue lost to the parity limit.")
LP_VIOLATION = _policy(
    "lp_max_violation", "Violation", "A policy's largest excess over any bound.", is_diagnostic=True
)
DUALITY_GAP = _revenue(
    "lp_duality_gap", "Duality gap", "How much more any policy could earn.", is_diagnostic=True
)
TARGETING_RATE = _policy(
    "targeting_rate",
    "Targeting rate",
    "A group's mean chance of a targeted ad under a policy.",
    reading="The policy would target {value} of the people in {who}.",
)
TARGETING_RATE_SE = _policy(
    "targeting_rate_se", "Standard error", "That of the targeting rate.", is_diagnostic=True
)
PARITY_GAP = _policy(
    "parity_gap",
    "Gap under the ad policy",
    "The gap in targeting rate between a group and the rest, under a computed policy.",
    comparison=_gap(
        "the {what} would target {who} at {unlike} the rest",
        rate=TARGETING_RATE,
        about="policy",
    ),
)

ADS_AUDIT = Audit(declared_in(globals()), "fairness.ads.audit:measure", "ads")
