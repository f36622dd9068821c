"""The fence audit: coverage and impact ratios in each fence's market, and proposals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.ads.fences.coverage import Coverage, coverages
from fairness.ads.fences.describing import Describer
from fairness.ads.fences.market import UNKNOWN, market_of
from fairness.ads.fences.metrics import FENCE_COVERAGE, FENCE_RATIO
from fairness.ads.fences.proposal import Proposer
from fairness.ads.portfolio import stated_sizes
from fairness.ads.settings import Ads
from fairness.features.geography.fence import Fence
from fairness.features.groups.members import too_small
from fairness.runtime.head_count import head_count
from fairness.runtime.names import listed
from fairness.runtime.progress import progress
from fairness.stats.audit import AuditData, AuditResult
from fairness.stats.causes import Cause
from fairness.stats.chance import Noise
from fairness.stats.estimator import widened, with_evidence, without_pass
from fairness.stats.intervals import TIE
from fairness.stats.measurement import Key, Measurement

_WORTH_SAYING = 0.005
_STRAY = "the fence has shapes that touch no area; their right places would decide it"


def measure(data: AuditData, ads: Ads) -> AuditResult:
    progress.info("Auditing fences")
    census, settings, result = data.atlas.census, ads.fences, AuditResult()
    assert census is not None
    proposer, describer = Proposer(data.atlas, data.sampling, settings), Describer(data.atlas)
    for campaign in _largest_first(data):
        fence, limit = data.fences[campaign], data.limit_of(FENCE_RATIO.name, campaign)
        if (market := market_of(fence, settings.market_km)) is None:
            result.measurements += _unmeasured(campaign, fence)
            continue
        each, proposal = list(coverages(market, census, data.sampling)), None
        for coverage in each:
            key = Key(campaign=campaign, attribute=coverage.attribute)
            result.measurements += _measurements(key, fence, coverage)
        compared = [coverage for coverage in each if coverage.reference]
        highest = min((coverage.bounds["high"].min() for coverage in compared), default=np.inf)
        if limit and highest + TIE < limit and not _why_no_verdict(fence):
            proposal = proposer.propose(fence, compared, limit)
        describer.add(campaign, fence, market, compared, limit, proposal)
    result.details = describer.tables()
    return result


def _largest_first(data: AuditData) -> list[str]:
    """Proposals may run out of time, so those that matter most get theirs first."""
    assert data.atlas.census is not None
    residents, impressions = data.atlas.census.residents, stated_sizes(data)["impressions"].dropna()

    def size(name: str) -> tuple[float, float]:
        fence = data.fences[name]
        inside = residents.reindex(fence.touched).sum() if fence.included else np.inf
        return impressions.get(name, 0), inside

    return sorted(data.fences, key=size, reverse=True)


def _why_no_verdict(fence: Fence) -> str | None:
    """What is not on the map could make a breach, or undo one."""
    if fence.unplaced:
        places = listed(fence.unplaced)
        return f"it targets what cannot be placed ({places}); its areas would decide it"
    return _STRAY if fence.stray_shapes or (fence.market and fence.market.stray_shapes) else None


def _unmeasured(campaign: str, fence: Fence) -> Iterator[Measurement]:
    assert fence.atlas.census is not None
    why = UNKNOWN if len(fence.touched) else "it holds no known area; check its ids"
    for attribute, counts in fence.atlas.census.counts.items():
        for group in counts:
            key = Key(campaign=campaign, attribute=attribute, group=group)
            blank = Measurement(FENCE_RATIO, key, group_source="census")
            yield blank.noting(Cause.NO_VALUE, _why_no_verdict(fence) or why)


def _measurements(key: Key, fence: Fence, coverage: Coverage) -> Iterator[Measurement]:
    terrain, areas = fence.atlas.terrain, coverage.market.areas
    is_rough = bool(terrain and len(terrain.points) and (areas["most"] > areas["least"]).any())
    why = _why_no_verdict(fence)
    for group, residents in coverage.residents.items():
        own, users = replace(key, group=group), head_count(residents)
        blank = Measurement(FENCE_RATIO, own, None, users, (), is_rough, group_source="census")
        covered = replace(blank, metric=FENCE_COVERAGE, value=coverage.shares[group])
        if is_rough:
            least, most = (coverage.share(end)[group] for end in ("least", "most"))
            covered = replace(covered, low=least, high=most)
        yield covered.withheld(too_small(residents, coverage.min_residents))
        if not coverage.residents.any():
            yield blank.noting(Cause.NO_VALUE, "undefined: nobody lives in its market")
        elif why and (group in coverage.too_small or not coverage.reference):
            yield blank.noting(Cause.NO_VALUE, why)
        elif group in coverage.too_small:
            yield blank.withheld(coverage.too_small[group])
        elif coverage.reference is None:
            who = "nobody" + " of the reference group" * bool(coverage.shares.any())
            yield blank.noting(Cause.NO_VALUE, f"undefined: {who} in its market is inside it")
        else:
            yield _bounded(replace(blank, value=coverage.ratios[group]), fence, coverage)


def _bounded(measured: Measurement, fence: Fence, coverage: Coverage) -> Measurement:
    """Chance has no part. Missing counts can withhold a pass, and leave a breach standing."""
    value, group, inside = measured.value, measured.key.group, coverage.market.areas["inside"]
    assert value is not None
    low, high = coverage.bounds.at[group, "low"], max(coverage.bounds.at[group, "high"], value)
    worst, is_lower = coverage.worst_ratios[group], high - 1 <= -TIE
    measured = with_evidence(
        measured, Noise(0, high - value, value - worst, p_value=float(not is_lower))
    )
    note = (
        f"against {coverage.reference}, in {coverage.market.name}; census counts are taken as exact"
    )
    if measured.is_approximate:
        measured = replace(measured, low=min(low, value), high=high)
        note += "; areas are known only by a point, so it is rough"
    elif (inside % 1 > 0).any():
        note += ", and residents as spread evenly over an area"
    if (doubt := (low if measured.is_approximate else value) - worst) >= _WORTH_SAYING:
        unlocated = len(fence.atlas.unlocated) if fence.atlas.terrain else 0
        note += (
            f"; areas without counts ({coverage.is_uncounted.sum():,}) or without an outline "
            f"({unlocated:,}) could lower it by {doubt:.2g}"
        )
    measured = measured.noting(Cause.REMARK, note)
    if why := _why_no_verdict(fence):
        return without_pass(widened(measured, 0), 1, why)
    if unknown := fence.unknown_areas:
        why = f"it names unknown areas ({listed(sorted(unknown))}); their counts would decide it"
        return without_pass(measured, 1, why)
    return measured
