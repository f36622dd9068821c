"""Each campaign's deliveries, against its eligible audience. Its fence is judged apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fairness.ads import delivered
from fairness.ads.audience import Audience, Audiences
from fairness.ads.breakdowns import from_totals
from fairness.ads.metrics import DELIVERY_VARIANCE
from fairness.ads.scales import scales_of
from fairness.ads.settings import Ads
from fairness.engine.driver import collect
from fairness.evidence.inference import NO_PASS, without_pass
from fairness.groups.members import ASSUMES
from fairness.measuring.audit import AuditData, AuditResult
from fairness.measuring.measurement import Measurement
from fairness.mobility.visit_counts import VisitCounts
from fairness.names import name_key, some_names
from fairness.progress import progress
from fairness.tables import AUDIENCES

_MOST_STRANGERS = 0.1  # Of those who got the ad.
_SURELY_SOME = 7  # If chance would leave this many users unserved, it hardly ever leaves none.
_ONLY_THE_SERVED = "the eligible users include those who were never served"


def audit_deliveries(data: AuditData, ads: Ads, visits: VisitCounts | None) -> AuditResult:
    progress.info("Auditing delivered ads")
    by_user = delivered.exposure_by_user(data.tables["deliveries"])
    table = collect(by_user, "deliveries by user", data.capacity).set_index("user").sort_index()
    ks = [k for k in sorted(set(ads.k)) if np.isfinite(k)]
    result, audiences, listed = AuditResult(), Audiences(data), {}
    for campaign, logged in table.groupby("campaign"):
        if audience := audiences.of(campaign, logged):
            listed[campaign] = audience
            result.extend(_against_audience(campaign, logged, audience, data))
        else:
            known = None if visits is None else visits.users
            result.extend(
                delivered.between_groups(campaign, logged, data.groups, data.sampling, known)
            )
        # Pairs are compared by their rates, which a log of served ads does not have.
        for scale in scales_of(ads) if logged["says_targeted"].all() else ():
            if visits is not None:
                key, profiles = replace(scale.key, campaign=campaign), scale.profiles(visits)
                result.measurements += delivered.between_pairs(
                    key, logged, visits.users, profiles, ks
                )
    result.warnings += _audience_warnings(result)
    return _if_all_were_served(result, listed, table[table["reached"] > 0])


def with_platform_totals(result: AuditResult, data: AuditData) -> AuditResult:
    """Where the log has the same campaign and attribute, it says more."""
    rows = collect(data.tables["breakdowns"], "totals by group", data.capacity)
    logged = {
        (m.key.campaign, name_key(str(m.key.attribute)))
        for m in result.measurements
        if m.metric is DELIVERY_VARIANCE
    }
    pairs = zip(rows["campaign"], rows["attribute"].map(name_key), strict=True)
    is_logged = np.array([pair in logged for pair in pairs])
    if is_logged.any():
        result.warnings.append(
            f"breakdowns: the log measures {some_names(rows.loc[is_logged, 'campaign'])} by the "
            "same attribute, so those totals are not used. Rename the attribute to get both."
        )
    result.measurements += from_totals(rows[~is_logged], data.sampling)
    return result


def _against_audience(
    campaign: str, logged: pd.DataFrame, audience: Audience, data: AuditData
) -> AuditResult:
    exposure, strangers = audience.exposure(logged), audience.strangers(logged)
    is_served_only = not logged["says_targeted"].all()
    result = delivered.between_groups(
        campaign, exposure, data.groups, data.sampling, audience.users, is_served_only
    )
    reached = exposure.index[exposure["reached"] > 0]
    outside = {}
    for attribute in data.groups.attributes:
        others, own = (data.groups.sizes(attribute, users).sum() for users in (strangers, reached))
        outside[attribute] = others / max(others + own, 1)

    def qualified(measured: Measurement) -> Measurement:
        if (share := outside[str(measured.key.attribute)]) <= _MOST_STRANGERS:
            return measured
        why = (
            f"{NO_PASS}{share:.0%} of the users who got the ad are not among the eligible; a full "
            "list under [inputs.eligible] would decide it"
        )
        return without_pass(measured, 1, why)

    result.measurements = list(map(qualified, result.measurements))
    result.details[AUDIENCES.name] = [
        {"campaign": campaign, "basis": audience.basis, "eligible": len(audience.users)}
        | {"on_the_edge": len(audience.on_the_edge), "served_outside": len(strangers)}
    ]
    return result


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


def _if_all_were_served(
    result: AuditResult, audiences: dict[str, Audience], served: pd.DataFrame
) -> AuditResult:
    """A table of users that was exported from the log hides everyone who was never reached."""
    users = pd.Index(pd.unique(np.concatenate([[], *(a.users for a in audiences.values())])))
    if users.empty or not users.isin(served.index).all():
        return result
    rates = served[served.index.isin(users)].groupby("campaign").size() / len(users)
    is_no_accident = len(users) * np.prod(1 - rates) > _SURELY_SOME

    def qualified(measured: Measurement) -> Measurement:
        if measured.key.campaign not in audiences or measured.evidence is None:
            return measured
        if is_no_accident:
            return without_pass(measured, 1, f"{NO_PASS}that needs {_ONLY_THE_SERVED}")
        return measured.noting(ASSUMES + _ONLY_THE_SERVED)

    result.measurements = list(map(qualified, result.measurements))
    result.warnings.append(
        "deliveries: every eligible user got some ad. If the tables of users were made from the "
        "log, they hide who was never reached: give all users, or [inputs.eligible]."
    )
    return result
