"""The metric of the spatial scan (Sacharidis et al., EDBT 2023)."""

from fairness.measuring.audit import Audit
from fairness.measuring.metric import Comparison, Metric, Owner

SCAN_LLR = Metric(
    "scan_llr",
    "Spatial scan",
    "How strongly the region that stands out most differs from the rest in its share targeted.",
    Owner.CAMPAIGN,
    "number",
    Comparison("{what} treats some regions differently from the rest", about="regions"),
    inputs=("deliveries",),
    also_reads=("areas", "homes", "campaigns", "eligible"),
    settings=("scan",),
)

SCAN_AUDIT = Audit((SCAN_LLR,), "fairness.scan.audit:measure", "scan", job="ads")
