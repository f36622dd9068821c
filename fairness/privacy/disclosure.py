"""The one way out of `private/`: from a run's exact results to those that are safe to share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name

import pandas as pd
import pyarrow as pa

from fairness import tables
from fairness.privacy.concealed import with_concealed_noted, without_concealed_numbers
from fairness.privacy.id_screen import IdScreen
from fairness.results.exact import ExactResults
from fairness.results.notes import with_reasons
from fairness.results.portfolio import portfolio
from fairness.results.shareable import Results
from fairness.runtime.storage.folder import Folder
from fairness.stats.audit import AuditResult, PrivateTables
from fairness.stats.causes import Cause
from fairness.stats.notes import has_cause
from fairness.tables import CONCEALED_ROWS, DETAILS

# An audit's table leaves only if it is in one of these two. Any other stays private.
_SHARED_AS_THEY_ARE = {  # They hold no outcomes of a few people.
    table.name
    for table in (
        *(tables.TUNING, tables.RERANK_CURVE, tables.RERANK_SCORES, tables.UNLABELLED),
        *(tables.AREAS, tables.FENCES, tables.FENCE_AREAS, tables.FENCE_GAPS),
        *(tables.FENCE_NEIGHBOURHOODS, tables.PROPOSED_CIRCLES, tables.PORTFOLIO),
        *(tables.AUDIENCES, tables.SCAN_REGIONS, tables.LOSSES),
        *(tables.SUBGROUPS, tables.SUBGROUP_AREAS),
    )
}
_MADE_BY = {  # As import paths, since a stored run is judged without PySpark.
    tables.SHARES.name: "fairness.privacy.shares:shareable_shares",
    tables.UNSHOWN.name: "fairness.privacy.unshown:shareable_unshown",
    tables.OFFER_AREAS.name: "fairness.privacy.offer_areas:shareable_offer_areas",
    tables.FUNNEL.name: "fairness.privacy.funnel:shareable_funnel",
    tables.RERANK_COST.name: "fairness.privacy.rates:shareable_cost",
}


@dataclass(frozen=True)
class Disclosure:
    shareable: Results
    private: PrivateTables


def disclose(
    exact: ExactResults, screen: IdScreen | None, folder: Folder | None = None
) -> Disclosure:
    """Only a stored run that is judged again needs no `screen`: it has passed one.

    The output `folder` keeps what a rule must remember from night to night.
    """
    assert screen or exact.audited == AuditResult()
    shared, private = _audits_tables(exact.audited, folder)
    results = with_concealed_noted(replace(exact, details=exact.details | shared))
    if screen:
        results = screen.results(results)
        private |= screen.private_tables()
    if (is_concealed := has_cause(results.measurements, Cause.CONCEALED)).any():
        rows = with_reasons(results.measurements[is_concealed])
        private[CONCEALED_ROWS.name] = CONCEALED_ROWS.to_arrow(rows)
    results = without_concealed_numbers(results)
    table, details = with_reasons(results.measurements), results.details
    campaigns = portfolio(table, details, results.manifest.metrics)
    shareable = Results(results.manifest, table, details | {tables.PORTFOLIO.name: campaigns})
    return Disclosure(shareable, private)


def _audits_tables(
    audited: AuditResult, folder: Folder | None
) -> tuple[dict[str, pd.DataFrame], PrivateTables]:
    """Those that can be shared, and the others."""
    shared, private = {}, dict(audited.private)
    for name, rows in audited.details.items():
        if name in _SHARED_AS_THEY_ARE:
            shared[name] = DETAILS[name].conform(rows)
        else:
            private[name] = pa.Table.from_pandas(pd.DataFrame(rows), preserve_index=False)
    for name, source in audited.sources.items():
        rule: Callable[[object, Folder | None], dict[str, pd.DataFrame]] = resolve_name(
            _MADE_BY[name]
        )
        shared |= {made: DETAILS[made].conform(rows) for made, rows in rule(source, folder).items()}
    return shared, private
