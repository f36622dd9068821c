"""The metric of the spatial scan (Sacharidis et al., EDBT 2023)."""

from fairness.stats.audit import Audit
from fairness.stats.metric import Comparison, Metric, Owner

SCAN_LLR = Metric(
    "scan_llr",
    "Spatial scan",
    "How strongly the region that stands out most differs from the rest.",
    Owner.CAMPAIGN,
    "number",
    Comparison("{what} treats some regions differently from the rest", about="regions"),
    also_reads=("deliveries", "offers", "areas", "homes", "campaigns", "eligible"),
    settings=("scan",),
)

SCAN_AUDIT = Audit((SCAN_LLR,), "fairness.ads.scan.audit:measure", "scan", job="ads")
