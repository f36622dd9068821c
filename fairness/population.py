"""Whom the data covers (Riederer and Chaintreau's Table 1), and how good inferred groups are."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from fairness.ads.metrics import AD_SETTINGS
from fairness.features.geography.atlas import Atlas
from fairness.features.groups.members import Groups, too_small
from fairness.runtime.engine import functions as F
from fairness.runtime.head_count import head_count
from fairness.runtime.names import name_key
from fairness.runtime.user_keys import keys_of, user_key
from fairness.stats.audit import Audit, AuditData, AuditResult
from fairness.stats.measurement import Key, Measurement
from fairness.stats.metric import Metric, Owner, declared_in

# Stored histories define these by the ads' settings too, and must stay comparable.
_metric = partial(Metric, owner=Owner.DATA, settings=AD_SETTINGS)

USERS = _metric("users", "People", "People with a check-in.", unit="count")
CHECKINS = _metric(
    "checkins",
    "Visits",
    "Check-ins, photos with a place, and the cells that walks enter.",
    unit="count",
)
LABELLED = _metric("labelled_users", "People in a group", "Those with a check-in.", unit="count")
COVERAGE = _metric("label_coverage", "Coverage", "The share of people who have a group.")
AGREEMENT = _metric("label_agreement", "Agreement", "The share of inferred labels that are right.")
HOME_COVERAGE = _metric("home_coverage", "Homes known", "The share of users who have a home.")
INFERRED_HOMES = _metric("inferred_homes", "Homes inferred", "Those from nights.", unit="count")
USER_SHARE = _metric("user_share", "Share of users", "A group's share of the users with a group.")
CENSUS_SHARE = _metric("census_share", "Share of residents", "A group's share in the census.")


def measure(data: AuditData) -> AuditResult:
    # These load PySpark, which declarations do not.
    from fairness.runtime.engine.driver import collect, count_rows
    from fairness.runtime.engine.frames import stacked

    found: list[Measurement] = []
    if data.groups.reference:
        found += agreement(data.groups, data.groups.reference, data.sampling.min_users)
    if data.history is not None:
        totals = (
            data.history.groupBy(user_key()).agg(F.sum("count").alias("count")).where("count > 0")
        )
        checkins = collect(totals, "users with a check-in", data.capacity)
        found += overview(checkins, data.groups)
    if (homes := data.atlas.homes) is not None:
        each = (rows.select(user_key()) for rows in data.tables.values() if "user" in rows.columns)
        users = count_rows(stacked(each).dropna().distinct())
        found.append(Measurement(HOME_COVERAGE, value=len(homes) / users, users=users))
        found.append(Measurement(INFERRED_HOMES, value=data.atlas.inferred_homes, users=users))
    found += make_up(data.atlas, data.groups, data.sampling.min_users)
    return AuditResult(found)


def make_up(atlas: Atlas, groups: Groups, min_users: int) -> Iterator[Measurement]:
    """The users beside the residents of the market, which shows whom the data leaves out."""
    for name, counts in atlas.census.counts.items() if atlas.census else ():
        residents = (counts[counts.index.isin(atlas.areas.ids)] if atlas.areas else counts).sum()
        attribute = groups.spelling(name)
        users = groups.sizes(attribute) if attribute else pd.Series()
        spelled = {name_key(group): group for group in users.index}
        for group, count in residents.items():
            key = Key(attribute=attribute or name, group=spelled.get(name_key(group), group))
            share = count / residents.sum()
            yield Measurement(CENSUS_SHARE, key, share, head_count(count), group_source="census")
        for group, count in users.items():
            key = Key(attribute=attribute, group=group)
            share = Measurement(USER_SHARE, key, count / users.sum(), head_count(count))
            yield share.withheld(too_small(count, min_users))


def overview(checkins: pd.DataFrame, groups: Groups) -> Iterator[Measurement]:
    """From each user's `count` of check-ins."""
    users = len(checkins)
    yield Measurement(USERS, value=users, users=users)
    yield Measurement(CHECKINS, value=checkins["count"].sum(), users=users)
    for attribute in groups.attributes:
        labelled = keys_of(checkins["user"]).isin(groups.rows(attribute)["user"]).sum()
        yield Measurement(LABELLED, Key(attribute=attribute), labelled, users)
        if users:
            yield Measurement(COVERAGE, Key(attribute=attribute), labelled / users, users)


def agreement(groups: Groups, reference: Groups, min_users: int) -> Iterator[Measurement]:
    """Over users in both: the chance that the inferred group is the reference's."""
    for attribute in groups.inferred:
        pairs = groups.rows(attribute).merge(reference.rows(attribute), on="user")
        users = pairs["user"].nunique()
        same = pairs[pairs["group_x"].map(name_key) == pairs["group_y"].map(name_key)]
        share = (same["weight_x"] * same["weight_y"]).sum() / max(users, 1)
        small = too_small(users, min_users, " are in the reference set too")
        yield Measurement(AGREEMENT, Key(attribute=attribute), share, users).withheld(small)


POPULATION_AUDIT = Audit(declared_in(globals()), measure)
