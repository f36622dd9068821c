"""Each campaign's deliveries, against its eligible audience. Its fence is judged apart."""

import gc
import math
from collections import defaultdict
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
from fairness.runtime.engine.driver import collect_large, count_rows
from fairness.runtime.errors import CapacityError
from fairness.runtime.names import some_names
from fairness.runtime.progress import progress
from fairness.runtime.user_keys import key_ranges
from fairness.stats.audit import AuditData, AuditResult
from fairness.stats.losses import enter_homes, reads
from fairness.stats.measurement import Measurement
from fairness.tables import AUDIENCES

_WHAT, _ROWS_AT_ONCE = "deliveries by user", 4_000_000
_MANY_USERS = 100_000


def audit_deliveries(
    data: AuditData, ads: Ads, visits: VisitCounts | None
) -> tuple[AuditResult, pd.Series]:
    """And each campaign's impressions."""
    progress.info("Auditing delivered ads")
    result, audiences, logs = AuditResult(), Audiences(data), _exposures(data)
    served = {name: log.index[log["reached"] > 0] for name, log in logs.items()}
    seen = None
    if ads.audience_weighting == "impressions" and logs:
        seen = pd.concat(log["impressions"] for log in logs.values()).groupby(level=0).sum()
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
        if len(audience.users if audience else logged) > _MANY_USERS:
            gc.collect(1)  # Statistics refer to each other, and hold a row for each user.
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


def _exposures(data: AuditData) -> dict[str, pd.DataFrame]:
    """By campaign, sorted by user. The engine sums some users at a time, to bound its memory."""
    log, parts, rows = data.tables["deliveries"], defaultdict(list), 0
    for is_in_range in key_ranges(math.ceil(count_rows(log) / _ROWS_AT_ONCE)):
        by_user = delivered.exposure_by_user(log.where(is_in_range))
        table = collect_large(by_user, _WHAT, data.capacity).sort_by("user")
        if (rows := rows + len(table)) > data.capacity.max_driver_rows:
            raise CapacityError(_WHAT, "max_driver_rows", data.capacity.max_driver_rows)
        table = table.to_pandas(strings_to_categorical=True, self_destruct=True).set_index("user")
        for name, own in table.groupby(table.pop("campaign"), observed=True):
            parts[name].append(own)
    return {name: pd.concat(parts.pop(name)) for name in sorted(parts)}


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
