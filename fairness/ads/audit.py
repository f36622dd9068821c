"""The ads audit: what visits say about policies, and what campaigns delivered."""

from fairness.ads.breakdowns import add_platform_totals
from fairness.ads.campaigns import audit_deliveries
from fairness.ads.metrics import VARIANCE_COVERAGE
from fairness.ads.portfolio import stated_sizes, variance_coverage
from fairness.ads.settings import Ads
from fairness.stats.audit import AuditData, AuditResult
from fairness.tables import PORTFOLIO


def measure(data: AuditData, ads: Ads) -> AuditResult:
    result, visits = AuditResult(), None
    if data.history is not None:
        # Its solvers take two seconds to load, which an audit of campaigns alone can save.
        from fairness.ads.from_visits import audit_visits

        result, visits = audit_visits(data, ads, data.history)
    sizes = stated_sizes(data)
    impressions = sizes["impressions"]
    if "deliveries" in data.tables:
        found, logged = audit_deliveries(data, ads, visits)
        result.extend(found)
        impressions = logged.combine_first(impressions)
        # Beside an exact total, the groups' shares would give away a small group's impressions.
        sizes = logged.map(lambda n: float(f"{n:.2g}")).to_frame("impressions").combine_first(sizes)
    if "breakdowns" in data.tables:
        totals = add_platform_totals(result, data)
        sizes = totals.combine_first(sizes)
        impressions = totals["impressions"].combine_first(impressions)
    is_limited = data.limit_of(VARIANCE_COVERAGE.name, "") is not None
    result.measurements += list(
        variance_coverage(result.measurements, impressions, ads.coverage, is_limited)
    )
    result.details[PORTFOLIO.name] = sizes.reset_index(names="campaign")
    return result
