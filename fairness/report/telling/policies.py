"""Stories of a computed ad policy, and of differences in where groups go."""

from dataclasses import replace

from fairness.ads.metrics import PRICE_OF_FAIRNESS, TARGETING_RATE
from fairness.report import words
from fairness.report.lookup import lookup
from fairness.report.rows import Key, MeasurementRow, ValuedRow
from fairness.report.selecting import POLICY
from fairness.report.stories import Story
from fairness.report.telling import rates
from fairness.report.telling.parts import NOT_MEASURED, Telling
from fairness.results.shareable import Results


def in_a_sentence(results: Results, price: ValuedRow) -> str:
    """One policy's price, and whom that same policy would target."""
    said = (
        f"The best policy that treats similar people alike ({words.setting(price)}) gives up "
        f"{words.percent(price.value)} of what targeting gains"
    )
    return f"{said}, and would target {own}." if (own := targeted(results, price)) else f"{said}."


def targeted(results: Results, policy: Key) -> str:
    """The two groups that are furthest apart, of any one attribute."""
    rows = lookup(results).rows(ValuedRow, metric=TARGETING_RATE.name, **policy.cells(POLICY))
    rows = sorted((row for row in rows if row.value is not None), key=lambda row: row.value)
    ends = ([row for row in rows if row.attribute == each.attribute] for each in rows)
    widest = max(ends, key=lambda own: own[-1].value - own[0].value, default=[])
    both = dict.fromkeys(widest[-1:] + widest[:1])
    return " and ".join(f"{words.estimate(row, row.metric)} of {words.whom(row)}" for row in both)


def policy(story: Story) -> Telling:
    found, key = story.lookup, story.lead.cells(["topic", "digits", "k", "distance"])
    costs = [
        f"Capping every gap at {words.points(each.epsilon)} would take this policy's price of "
        f"fairness from {words.percent(before)} to {words.percent(each.value)}."
        for each in found.rows(MeasurementRow, metric=PRICE_OF_FAIRNESS.name, **key)
        for before in [found.value(each, each.metric, epsilon=None)]
        if each.epsilon is not None and each.value is not None and before is not None
    ]
    told, which = rates.tell(story), f"This is the policy at {words.setting(story.lead)}"
    if (
        price := found.value(story.lead, PRICE_OF_FAIRNESS, attribute=None, group=None)
    ) is not None:
        which += f", which gives up {words.percent(price)} of what targeting gains"
    return replace(
        told,
        what=[f"{which}. {told.what[0]}", *told.what[1:]],
        repair=" ".join(costs) or NOT_MEASURED,
        config="" if costs else "[ads.parity]\nepsilon = [0.02]",
        step="Nobody was shown this. Before you serve such a policy, lower k or cap the gap.",
    )


def visits(story: Story) -> Telling:
    row, what = story.lead, [story.lead.metric.sentence]
    if row.value is not None:
        chance = ""
        if row.baseline is not None:
            chance = f" Between random groups it is {words.count(100 * row.baseline)}."
        what = [
            f"{words.count(100 * row.value)} of every 100 visits would have to move to make "
            f"this group's people go where the others do.{chance}"
        ]
    return Telling(
        what,
        "There is nothing to repair. This describes where people go, and not what a system does.",
        "Keep in mind that targeting by location can stand in for this group.",
    )
