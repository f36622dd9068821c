"""Each campaign's deliveries, against its eligible audience. Its fence is judged apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fairness.ads import delivered
from fairness.ads.audience import Audience, Audiences
from fairness.ads.audience_doubts import about_audience, about_own_list
from fairness.ads.scales import scales_of
from fairness.ads.settings import Ads
from fairness.features.mobility.visit_counts import VisitCounts
from fairness.ingest.inputs.ads import is_harmful
from fairness.runtime.engine.driver import collect_large
from fairness.runtime.names import some_names
from fairness.runtime.progress import progress
from fairness.stats.audit import AuditData, AuditResult
from fairness.stats.losses import enter_homes, reads
from fairness.stats.measurement import Measurement
from fairness.tables import AUDIENCES


def audit_deliveries(
    data: AuditData, ads: Ads, visits: VisitCounts | None
) -> tuple[AuditResult, pd.Series]:
    """And each campaign's impressions."""
    progress.info("Auditing delivered ads")
    by_user = delivered.exposure_by_user(data.tables["deliveries"])
    table = collect_large(by_user, "deliveries by user", data.capacity).sort_by("user")
    table = table.to_pandas(strings_to_categorical=True, self_destruct=True).set_index("user")
    result, audiences, served = (
        AuditResult(),
        Audiences(data),
        table.loc[table["reached"] > 0, ["campaign"]],
    )
    logs = dict(sorted(table.groupby("campaign", observed=True)))
    seen = None
    if ads.audience_weighting == "impressions":
        seen = table["impressions"].groupby(level=0).sum()
    del table
    # A user whose home is lost is in no audience, whether or not they live inside the fence.
    enter_homes(data, reads("deliveries"), [c for c in logs if audiences.is_by_homes(c, logs[c])])
    for campaign, logged in logs.items():
        if audience := audiences.of(campaign, logged):
            found = _against_audience(campaign, logged, audience, data, seen)
            doubts = about_audience(audience, logged, served, data)
        else:
            known = None if visits is None else visits.users
            found = delivered.between_groups(
                campaign,
                logged,
                data.groups,
                data.sampling,
                known,
                is_harmful=_is_harmful(campaign, data),
                seen=seen,
            )
            doubts = about_own_list(logged, data.groups)
        for doubt in doubts:
            found.measurements = list(map(doubt.qualify, found.measurements))
        result.extend(found)
        # Pairs are compared by their rates, which a log of served ads does not have.
        if visits is not None and logged["says_targeted"].all():
            result.measurements += _between_pairs(campaign, logged, visits, ads)
    result.warnings += _audience_warnings(result)
    named = getattr(data.specs.get("deliveries"), "harmful", False)
    for name in named if isinstance(named, list) else ():
        if not is_harmful(name, list(logs)):
            result.warnings.append(f"deliveries: `harmful` names {name!r}, which has no rows.")
    impressions = {name: log["targeted"].sum() for name, log in logs.items()}
    return result, pd.Series(impressions, dtype=float)


def _is_harmful(campaign: str, data: AuditData) -> bool:
    return is_harmful(campaign, getattr(data.specs.get("deliveries"), "harmful", False))


def _against_audience(
    campaign: str, logged: pd.DataFrame, audience: Audience, data: AuditData, seen: pd.Series | None
) -> AuditResult:
    exposure, is_served_only = audience.exposure(logged), not logged["says_targeted"].all()
    result = delivered.between_groups(
        campaign,
        exposure,
        data.groups,
        data.sampling,
        audience.users,
        is_served_only,
        _is_harmful(campaign, data),
        seen,
    )
    result.details[AUDIENCES.name] = [
        {
            "campaign": campaign,
            "basis": audience.basis,
            "eligible": len(audience.users),
            "on_the_edge": len(audience.on_the_edge),
            "served_outside": len(audience.strangers(logged)),
        }
    ]
    return result


def _between_pairs(
    campaign: str, logged: pd.DataFrame, visits: VisitCounts, ads: Ads
) -> Iterator[Measurement]:
    ks = [k for k in sorted(set(ads.k)) if np.isfinite(k)]
    for scale in scales_of(ads):
        key, profiles = replace(scale.key, campaign=campaign), scale.profiles(visits)
        yield from delivered.between_pairs(key, logged, visits.users, profiles, ks)


def _audience_warnings(result: AuditResult) -> Iterator[str]:
    rows = AUDIENCES.conform(result.details.get(AUDIENCES.name, ()))
    problems = {
        "no user is eligible for {}, so its delivery is not judged. Give [inputs.eligible], or "
        "homes inside its fence": rows["eligible"] == 0,
        "some users who got {} are not among the eligible, and do not count. The table "
        "`audiences` says how many": (rows["served_outside"] > 0) & (rows["eligible"] > 0),
        "the fence of {} cuts areas, and homes that are known only by such an area are not "
        "judged. Give homes as points": rows["on_the_edge"] > 0,
    }
    for problem, applies in problems.items():
        if applies.any():
            yield f"deliveries: {problem.format(some_names(rows.loc[applies, 'campaign']))}."
