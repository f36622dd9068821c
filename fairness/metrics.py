"""The built-in metrics: what each says, and which can carry a limit."""

COMPARISONS = {
    "popularity_kl": "how far recommended places are from the places that people visit",
    "parity_kl": "how far a group's recommended places are from everyone's",
    "calibration_kl": "how far a group's recommended kinds of place are from its own history",
    "emd": "how far a group's visits are from those of all other labelled users",
    "parity_gap": "the gap in targeting rate between a group and the rest, under the LP's policy",
    "delivered_gap": "the gap in the share of targeted impressions between a group and the rest",
    "delivered_impact_ratio": "a group's share of targeted impressions over the highest group's",
    "reached_gap": "the gap in the share of people targeted between a group and the rest",
    "reached_impact_ratio": "a group's share of people targeted over the highest group's",
}

# For these a low value is the bad one, and a limit is a floor.
RATIOS = ("delivered_impact_ratio", "reached_impact_ratio")

DESCRIPTIONS = {
    "users": "users with a check-in",
    "checkins": "check-ins",
    "labelled_users": "users with a check-in and a group",
    "label_coverage": "the share of users with a check-in who have a group",
    "label_agreement": "the share of inferred labels that match the reference set",
    "mrr": "a built-in recommender's mean reciprocal rank on held-out visits",
    "auc": "how well visits predict interest in a topic, out of fold",
    "generic_revenue": "revenue if everyone sees the generic ad",
    "expected_revenue": "the policy's revenue by the interest scores",
    "realised_revenue": "the policy's revenue by the true labels",
    "price_of_fairness": "the share of the gain from targeting that the constraints cost",
    "parity_cost": "expected revenue lost to the parity limit, at the same k",
    "lp_max_violation": "the policy's largest excess over any constraint, over all pairs",
    "lp_duality_gap": "how far the policy's revenue can be from the optimum",
    "targeting_rate": "a group's mean chance of a targeted ad under the policy",
    "targeting_rate_se": "the standard error of that rate",
    "delivered_rate": "the share of a group's impressions that were targeted",
    "reached_rate": "the share of a group's people who saw a targeted ad",
    "violating_pairs": "the share of pairs of users whose rates break the bound beyond chance",
    "smallest_k": "the smallest k that the delivered rates are not shown to break",
}

# Appended to a criterion's name: the probe's mass on outcomes that the target rules out.
OUTSIDE_SUPPORT = "_outside_support"
