"""Marks the rates, gaps and ratios from which a few people's outcomes could be worked out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fairness.privacy.isolation import to_conceal
from fairness.privacy.user_sets import EVERYONE, SetName, UserSets, labelled
from fairness.runtime.table import Row
from fairness.stats.causes import Cause
from fairness.stats.measurement import Key, Measurement, Population
from fairness.stats.metric import Form
from fairness.tables import RERANK_COST

if TYPE_CHECKING:
    from fairness.recommenders.rerank.cost import RerankCost

GIVES_AWAY = "with the other rows, its value would give away the outcomes of too few people"

_Named = tuple[str, Key]  # A metric's name, and a key.


def with_telling_concealed(
    measurements: Sequence[Measurement], min_users: int
) -> list[Measurement]:
    """The concealed ones get a note, and keep their values."""
    by_population = defaultdict(list)
    for measured in measurements:
        by_population[measured.among].append(measured)
    hidden = {
        _named(measured)
        for population, own in by_population.items()
        if population and population.members
        for measured in _complements(own, population, min_users)
        if measured.value is not None
    }
    hidden |= set(map(_named, _beside_a_missing_group(measurements, hidden)))
    hidden |= set(map(_named, _changes(measurements, hidden)))
    return [
        m.noting(Cause.CONCEALED, GIVES_AWAY) if m.value is not None and _named(m) in hidden else m
        for m in measurements
    ]


def shareable_cost(cost: RerankCost, _folder: object = None) -> dict[str, list[Row]]:
    hits = {name: with_telling_concealed(own, cost.min_users) for name, own in cost.hits.items()}
    return {RERANK_COST.name: list(replace(cost, hits=hits).rows())}


def _complements(
    measurements: Sequence[Measurement], population: Population, min_users: int
) -> Iterator[Measurement]:
    """Among all that are sums over one population."""
    sets = UserSets.of(population.members, population.members[0].weights.shape[0])
    valued = [m for m in measurements if m.value is not None and m.key.group is not None]
    wanted = {name for measured in valued for name in _sums_behind(measured)}
    people = sets.people(population.members[0].heads)
    hidden = to_conceal(sets, people, wanted, min_users)
    hides_everyone = False
    if population.has_overall_rate:  # If that would cost several others, it goes in their place.
        beside_it = to_conceal(sets, people, {*wanted, EVERYONE}, min_users) - {EVERYONE}
        costs_gaps = any(not group for _, group in beside_it - hidden)
        hides_everyone = len(beside_it) > len(hidden) + 1 or costs_gaps
        hidden = hidden if hides_everyone else beside_it
    partly_hidden = {attribute for attribute, group in hidden if group}
    # A ratio and its group's rate give the reference's rate, and the reference's own ratio is 1.
    hidden_references = {
        (m.metric.name, m.key.attribute)
        for m in valued
        if _is_ratio(m) and m.value == 1 and _sums_behind(m) & hidden
    }

    def tells(measured: Measurement) -> bool:
        if measured.key.attribute is None:
            return hides_everyone
        # Its ratio is always 0, and its gap is the other groups' rate.
        if measured.has(Cause.SHUT_OUT):
            return not _is_ratio(measured) and measured.key.attribute in partly_hidden
        against = measured.metric.name, measured.key.attribute
        return bool(_sums_behind(measured) & hidden) or against in hidden_references

    return filter(tells, measurements)


def _beside_a_missing_group(
    measurements: Sequence[Measurement], hidden: set[_Named]
) -> Iterator[Measurement]:
    """Where one group's value is left out, those of an attribute's others can give it."""

    def attribute_of(measured: Measurement) -> _Named:
        return measured.metric.name, replace(measured.key, group=None)

    linked = list(filter(_is_tied_to_the_other_groups, measurements))
    partly = {
        attribute_of(m)
        for m in linked
        if (m.has(Cause.TOO_SMALL) and m.users) or _named(m) in hidden
    }
    return (measured for measured in linked if attribute_of(measured) in partly)


def _is_tied_to_the_other_groups(measured: Measurement) -> bool:
    """Shares that sum to 1; and, to be safe, gaps whose audit did not say whom they are `among`."""
    test = measured.metric.comparison
    is_gap = test and test.form in (Form.GAP, Form.GAP_WITHIN, Form.GAP_ADJUSTED, Form.DISTANCE)
    is_of_means = bool(test and is_gap and test.tested_by == "resampling")
    return measured.metric.sums_to_one or (is_of_means and measured.among is None)


def _changes(measurements: Sequence[Measurement], hidden: set[_Named]) -> Iterator[Measurement]:
    """A change and one of its two values give the other. The baseline has no change of its own."""
    changes = [(m, m.metric.changed.name) for m in measurements if m.metric.changed]
    candidates = {measured.key.recommender for measured, _ in changes}
    of_baseline = {
        (name, replace(key, recommender=None))
        for name, key in hidden
        if key.recommender not in candidates
    }
    for measured, name in changes:
        if (name, measured.key) in hidden or (
            name,
            replace(measured.key, recommender=None),
        ) in of_baseline:
            yield measured


def _named(measured: Measurement) -> _Named:
    return measured.metric.name, measured.key


def _is_ratio(measured: Measurement) -> bool:
    return bool(measured.metric.comparison and measured.metric.comparison.parity)


def _sums_behind(measured: Measurement) -> set[SetName]:
    """A gap is against the rest, so beside its group's rate it gives the rate of all."""
    attribute, group = measured.key.attribute, measured.key.group
    if attribute is None or group is None or measured.has(Cause.SHUT_OUT):
        return set()
    is_gap = measured.metric.comparison is not None and not _is_ratio(measured)
    return {(attribute, group), labelled(attribute)} if is_gap else {(attribute, group)}
