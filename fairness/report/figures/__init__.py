"""Every figure of the report, by name."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure

from fairness.report.figures import ads, campaigns, heat_maps, nights, recommenders
from fairness.report.figures.panels import Panel, tiled
from fairness.results.shareable import Results

PANELS: dict[str, Callable[..., Sequence[Panel]]] = {
    "heat_maps": heat_maps.heat_maps,
    "recommender_maps": heat_maps.recommender_maps,
    "kl_by_group": recommenders.kl_by_group,
    "kl_by_length": recommenders.kl_by_length,
    "class_mixes": recommenders.class_mixes,
    "changes": recommenders.changes,
    "rerank_curve": recommenders.rerank_curve,
    "revenue": ads.revenue,
    "targeting_rates": ads.targeting_rates,
    "parity_cost": ads.parity_cost,
    "auc": ads.auc,
    "emd": ads.emd,
    "delivered_ads": campaigns.delivered_ads,
    "fence": campaigns.fence,
    "fence_coverage": campaigns.fence_coverage,
    "audience": campaigns.audience,
    "make_up": campaigns.make_up,
    "offers": campaigns.offers,
    "scan": campaigns.scan,
    "violating_pairs": ads.violating_pairs,
    "trend": nights.trend,
    "funnel": recommenders.funnel,
}


def figure(name: str, results: Results, **selection: Any) -> Figure | None:
    """The selection is by key columns. None means that no data matches."""
    return tiled(PANELS[name](results, **selection))
