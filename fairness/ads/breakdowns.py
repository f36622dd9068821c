"""`delivery_variance` from the totals by group that ad platforms export."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fairness.ads.metrics import DELIVERY_VARIANCE
from fairness.ads.portfolio import amounts
from fairness.ads.variance import variance_measurements
from fairness.ingest.inputs.breakdowns import UNKNOWN_GROUP
from fairness.runtime.engine.driver import collect
from fairness.runtime.errors import ConfigError, InputError
from fairness.runtime.names import merge_spellings, name_key, some_names
from fairness.runtime.seeds import generator
from fairness.stats.audit import AuditData, AuditResult, Sampling
from fairness.stats.causes import Cause
from fairness.stats.chance import NoEvidence
from fairness.stats.estimator import widened, without_pass
from fairness.stats.measurement import Key, Measurement
from fairness.stats.statistic import Draw, Statistic

_BLOCK = ["campaign", "attribute"]
_OF_ALL = r"total|\ball\b(?! other)|\bsum|gesamt|everyone"
_OF_PLACES = "location|region|countr|state|city|town|dma|metro|zip|postal"
_ROUNDING = 0.03  # Platforms round the size of an audience.
_ASSUMED_FREQUENCY = 10
_FEWEST_PEOPLE = 10
_SHARES_AT_MOST = 101  # Totals that sum to no more than this may be percentages.


def add_platform_totals(result: AuditResult, data: AuditData) -> pd.DataFrame:
    """Returns each campaign's impressions and spend.

    Where the log has the same campaign and attribute, it says more, and so it stands.
    """
    rows = _summed(collect(data.tables["breakdowns"], "totals by group", data.capacity))
    audience = _audience(getattr(data.specs.get("breakdowns"), "audience", None), rows)
    logged = {
        (m.key.campaign, name_key(str(m.key.attribute)))
        for m in result.measurements
        if m.metric is DELIVERY_VARIANCE
    }
    is_logged = pd.MultiIndex.from_arrays([rows["campaign"], rows["attribute"].map(name_key)])
    is_logged = is_logged.isin(logged)
    result.measurements += from_totals(rows[~is_logged], data.sampling, audience)
    if is_logged.any():
        result.warnings.append(
            f"breakdowns: the log measures {some_names(rows['campaign'][is_logged])} by the same "
            "attribute, so those totals are not used. Rename the attribute to get both."
        )
    rows = rows.drop([at for _, own in rows.groupby(_BLOCK) for at in _totals_among(own)])
    others = rows[:0] if audience is None else rows[~rows["group"].isin(audience.index)]
    if left_out := others["delivered"].sum():
        result.warnings.append(
            f"breakdowns: {left_out:,.0f} of {rows['delivered'].sum():,.0f} impressions are left "
            f"out, since `audience` does not list {some_names(others['group'])}."
        )
    sizes = rows.groupby(_BLOCK)[["delivered", "spend"]].sum(min_count=1)
    return sizes.groupby("campaign").max().rename(columns={"delivered": "impressions"})


def from_totals(
    rows: pd.DataFrame, sampling: Sampling, audience: pd.Series | None = None
) -> Iterator[Measurement]:
    """From a row for each campaign, attribute and group. `audience` has each group's share."""
    groups = rows.groupby("attribute")["group"].unique()
    for (campaign, attribute), own in rows.reset_index(drop=True).groupby(_BLOCK):
        own = own.drop(_totals_among(own)).set_index("group")
        key = Key(campaign=campaign, attribute=attribute)
        listed, absent = audience, []
        if listed is not None and len(groups) > 1:
            listed = listed[listed.index.isin(groups[attribute])]
        if listed is not None and re.search(_OF_PLACES, attribute.lower()):
            # It may not have been aimed there. If it was, its variance is only larger.
            absent = list(listed.index.difference(own.index))
            listed = listed.drop(absent)
        measured, *shares = _measurements(key, own, listed, sampling)
        if absent and measured.evidence:
            why = f"it has no row for {some_names(absent)}; its own `eligible` would decide it"
            measured = without_pass(measured, 1, why)
        yield from (replace(each, group_source="platform") for each in (measured, *shares))


def _totals_among(rows: pd.DataFrame) -> pd.Index:
    return rows.index[_are_sums(rows) & rows["group"].str.contains(_OF_ALL, case=False)]


def _summed(rows: pd.DataFrame) -> pd.DataFrame:
    """Over a group's parts. One person can be in several, so only the largest reach is sure."""
    for column in ("attribute", "group"):
        final = merge_spellings(rows[column].value_counts().to_dict(), {})
        rows = rows.assign(**{column: rows[column].map(final)})
    key = [*_BLOCK, "group"]
    if len(twice := rows.loc[rows.duplicated([*key, "part"]), "campaign"]):
        raise InputError(
            f"breakdowns: {some_names(twice)} has two rows for one group, in different spellings. "
            "Keep one."
        )
    each = rows.assign(spend=amounts(rows["spend"])).groupby(key)
    sums = each[["delivered", "spend"]].sum(min_count=1)
    return sums.join(each[["eligible", "reached"]].max().astype(float)).reset_index()


def _audience(shares: Mapping[str, float] | None, rows: pd.DataFrame) -> pd.Series | None:
    """As the file spells its groups. One that it lacks got nothing, unless that is a typo."""
    if shares is None:
        return None
    groups = rows["group"]
    spelled = {name_key(group): group for group in groups}
    audience = pd.Series({spelled.get(name_key(g), g): n for g, n in shares.items()}, dtype=float)
    others = [
        g for g in set(groups) - set(audience.index) if not re.fullmatch(UNKNOWN_GROUP, g.lower())
    ]
    absent = set(audience.index) - set(groups)
    if absent and (others or rows["attribute"].nunique() > 1):
        raise ConfigError(
            f"inputs.breakdowns.audience: the file has no group {some_names(absent)}. It has "
            f"{some_names(others or set(groups))}. Check the spelling, or give it a row of 0."
        )
    if not audience.sum():
        raise ConfigError("inputs.breakdowns.audience: its shares are all 0.")
    return audience.sort_index()


def _measurements(
    key: Key, rows: pd.DataFrame, audience: pd.Series | None, sampling: Sampling
) -> list[Measurement]:
    everything = rows["delivered"].sum()
    if audience is not None:
        rows = rows.reindex(audience.index, fill_value=0)
        # Nothing says how large the audience is, but it holds all who were reached.
        rows = rows.assign(eligible=(audience / audience.sum()).fillna(0) * _reached(rows)[0])
    sums = rows[["delivered", "eligible"]].to_numpy(float)
    counted = sums if audience is None else sums[:, :1]
    if ((counted % 1 > 0).any(axis=0) & (counted.sum(axis=0) <= _SHARES_AT_MOST)).any():
        raise InputError(
            f"breakdowns: the totals of {key.campaign!r} look like shares. Give numbers of people "
            "and of impressions, since chance depends on them."
        )
    reached, assumed = _reached(rows)
    people = _independent_draws(min(reached, sums[:, 1].sum()), sums[:, 0].sum())
    drawn = _drawn(sums, people, generator(sampling.seed, "totals", key), sampling.replicates)
    measured, *shares = variance_measurements(key, list(rows.index), drawn, sums[:, 1], sampling)
    if measured.evidence is None:
        return [measured, *shares]
    if audience is None and _are_sums(rows, 0).any():
        measured = widened(measured, min(2 * measured.evidence.ci_high, 1)).noting(
            Cause.REMARK,
            "one row is the sum of the others; if it is their total, the true value is double",
        )
    measured = measured.noting(Cause.REMARK, f"from the platform's totals{assumed}")
    measured = measured.noting(Cause.ASSUMPTION, "no few people had most impressions")
    if unlisted := everything - rows["delivered"].sum():
        said = f"{unlisted:,.0f} of {everything:,.0f} impressions went to groups that are left out"
        measured = measured.noting(Cause.REMARK, said)
        if 2 * unlisted > everything:
            measured = without_pass(measured, 1, "most impressions went to no listed group")
    return [measured, *shares]


def _are_sums(rows: pd.DataFrame, tolerance: float = _ROUNDING) -> np.ndarray:
    """Of two or more others."""
    totals = rows[["delivered", "eligible"]].fillna(0).to_numpy(float)
    return np.isclose(2 * totals, totals.sum(axis=0), tolerance).all(axis=1) & (len(rows) > 2)


def _reached(rows: pd.DataFrame) -> tuple[float, str]:
    """How many people, and what that assumes."""
    if ((rows["reached"] > 0) | (rows["delivered"] == 0)).all():
        return min(rows["reached"].sum(), rows["delivered"].sum()), ""
    assumed = f", which lack `reached`, so {_ASSUMED_FREQUENCY} impressions a person are assumed"
    return rows["delivered"].sum() / _ASSUMED_FREQUENCY, assumed


def _independent_draws(reached: float, impressions: float) -> int:
    """Chance moves people. Their numbers of impressions are taken to be geometric."""
    return max(round(reached / (2 - reached / max(impressions, 1))), 1)


def _drawn(sums: np.ndarray, people: int, rng: np.random.Generator, replicates: int) -> Statistic:
    impressions, eligible = sums.T

    def compute(draw: Draw, _: bool) -> np.ndarray:
        if draw is Draw.OBSERVED:
            return sums.T[None]
        if people < _FEWEST_PEOPLE:
            raise NoEvidence("the impressions are those of too few people")
        like = eligible if draw is Draw.SHUFFLED else impressions
        drawn = rng.multinomial(people, like / like.sum(), replicates)
        return np.stack(np.broadcast_arrays(drawn, eligible), axis=1)

    return Statistic(compute)
