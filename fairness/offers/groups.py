"""The groups of each row of offers: its own, its user's, or those of its area's residents."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.features.geography.census import ID_ADVICE, Census
from fairness.features.groups.label_errors import LabelErrors
from fairness.features.groups.members import Members, everyone
from fairness.ingest.inputs.offers import GROUP, OffersInput, column_of
from fairness.offers.rows import OfferRows
from fairness.runtime.errors import CapacityError, ConfigError, InputError
from fairness.runtime.names import merge_spellings, name_key, some_names
from fairness.stats.audit import AuditData

# Squares cut across the areas that labels may belong to, so they tell a label less surely.
_MOST_MOVED_IN_SQUARES, _FEWEST_SQUARES = 0.5, 30


def whole_of(table: pd.DataFrame, rows: OfferRows) -> Members:
    """Everyone. A user's rows share one head, and move together."""
    count, whole = table["count"], everyone(len(table))
    if not rows.has_users:
        return whole if (count == 1).all() else replace(whole, heads=count.to_numpy())
    heads = (count / count.groupby(table["user"]).transform("sum")).to_numpy()
    return replace(whole, heads=heads, units=table["user"].to_numpy())


def with_one_spelling(table: pd.DataFrame, spec: OffersInput, data: AuditData) -> pd.DataFrame:
    for attribute in spec.attributes:
        column, named = column_of(attribute, GROUP), data.sampling.reference_groups.get(attribute)
        final = merge_spellings(table.groupby(column)["count"].sum().to_dict(), spec.rename)
        names = set(final.values()) - {""}
        if len(names) > (most := data.capacity.max_groups):
            raise CapacityError(f"offers: groups of {attribute}", "max_groups", most)
        if not names:
            raise InputError(f"offers: no row has a group for {attribute!r}. Check `attributes`.")
        if named and name_key(named) not in map(name_key, names):
            raise ConfigError(
                f"evidence.reference_groups: {attribute} has no group {named!r}. It has "
                f"{some_names(names)}."
            )
        table = table.assign(**{column: table[column].map(final).replace("", None)})
    return table


def groups_of(
    table: pd.DataFrame, rows: OfferRows, whole: Members, spec: OffersInput, data: AuditData
) -> Iterator[tuple[Members, str]]:
    """Each attribute with its source. Of two with one name, the one nearer to the row counts."""
    areas, groups, census = (
        pd.factorize(table["area"], sort=True)[0],
        data.groups,
        data.atlas.census,
    )
    found = [
        (_declared(table[column_of(name, GROUP)], name), "declared") for name in spec.attributes
    ]
    if rows.has_users:
        user, users = pd.factorize(table["user"], sort=True)
        own = [
            name
            for name in groups.attributes
            if not (census and name in census.counts and name in groups.inferred)
        ]
        found += [(groups.members(n, users).among(user), str(groups.source(n))) for n in own]
    if census and rows.has_areas:
        found += [(_from_census(table, census, name), "inferred") for name in census.counts]
    taken = set()
    for members, source in found:
        if name_key(members.attribute) in taken:
            continue
        taken.add(name_key(members.attribute))
        members = replace(members, heads=whole.heads)
        if members.areas is not None:  # They belong to the users' home areas.
            yield members, source
        elif members.belongs_to(areas) or _is_clustered(members, areas, rows):
            yield members.of_areas(areas), source
        else:
            yield members if whole.units is None else members.moving_with(whole.units), source


def _is_clustered(members: Members, areas: np.ndarray, rows: OfferRows) -> bool:
    is_telling = not rows.has_areas and areas.max() >= _FEWEST_SQUARES
    return is_telling and members.belongs_to(areas, _MOST_MOVED_IN_SQUARES)


def _declared(labels: pd.Series, attribute: str) -> Members:
    group, names = pd.factorize(labels, sort=True)
    at = np.flatnonzero(group >= 0)
    weights = sparse.csr_array((np.ones(len(at)), (at, group[at])), (len(group), len(names)))
    return Members(attribute, list(names), weights)


def _from_census(table: pd.DataFrame, census: Census, attribute: str) -> Members:
    shares = census.shares(attribute).sort_index(axis=1)
    at = shares.index.get_indexer(table["area"])
    weights = sparse.csr_array(np.vstack([shares, np.zeros(shares.shape[1])]))[at]
    people = sparse.csr_array(weights * table["count"].to_numpy()[:, None])
    errors = LabelErrors.between(weights, people) if (weights.data < 1).any() else None
    areas = pd.factorize(table["area"], sort=True)[0]
    return Members(attribute, list(shares), weights, errors).of_areas(areas)


def require_groups(
    table: pd.DataFrame, rows: OfferRows, spec: OffersInput, data: AuditData
) -> None:
    census = data.atlas.census
    if census and rows.has_areas and not table["area"].isin(census.residents.index).any():
        raise InputError(f"offers: none of its areas is in the census. {ID_ADVICE}")
    if census and not rows.has_areas and not (spec.attributes or rows.has_users):
        raise InputError(
            "offers: the census gives groups by area, and no row has one. Map `area` under "
            "`columns`, or add [inputs.areas] to place its points."
        )
