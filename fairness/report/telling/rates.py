"""A gap or a ratio, told by the groups' own rates."""

from fairness.report import words
from fairness.report.caveats import how_estimated
from fairness.report.listings.listing import Cell, Listing, amount, listing
from fairness.report.rows import ValuedRow
from fairness.report.stories import Story
from fairness.report.telling.parts import Telling
from fairness.stats.causes import Cause
from fairness.stats.metric import Metric

_MOST_GROUPS = 2_000


def tell(story: Story) -> Telling:
    rate = story.lead.comparison.rate
    return Telling(
        sentences(story) or [_without_numbers(story)],
        step="Ask the system's owner why this group differs.",
        title=f"{rate.title}, by group" if rate else "",
        details=lambda: (_table(story), None),
    )


def _without_numbers(story: Story) -> str:
    if story.lead.value is None:
        return "Its numbers are concealed, since they would give away a few people's outcomes."
    return story.lead.metric.sentence


def of_groups(story: Story) -> dict[str | None, ValuedRow]:
    rate = story.lead.comparison.rate
    found = story.lookup.groups(story.lead, rate) if rate else {}
    return {group: row for group, row in found.items() if group is not None}


def sentences(story: Story) -> list[str]:
    row, rate, rates = story.lead, story.lead.comparison.rate, of_groups(story)
    if rate is None or row.group not in rates:
        return []
    own = rates.pop(row.group)
    value = words.estimate(own, rate) + _people(own, rate)
    said = [rate.reading.format(who=words.whom(row), value=value)]
    if rates:
        ends = dict.fromkeys(end(rates, key=lambda g: rates[g].value) for end in (min, max))
        spread = (f"{words.estimate(rates[g], rate)} for {words.name(g)}" for g in ends)
        opening = "The other groups lie between" if len(ends) > 1 else "That compares with"
        said.append(f"{opening} {' and '.join(spread)}.")
    every = story.lookup.peers(row, rate)
    if hidden := [each.group for each in every if each.has(Cause.CONCEALED)]:
        said.append(f"The rate for {words.listed(hidden, 3)} is concealed, and counts too.")
    how = (
        how_estimated(story.results, row.attribute)
        * (own.low != own.high)
        * (row.group_source == "inferred")
    )
    return [" ".join(said), *filter(None, [how])]


def _people(row: ValuedRow, rate: Metric) -> str:
    if not (rate.counts_people and row.users):
        return ""
    if row.low is not None:
        whose = "" if row.group_source == "census" else " whose group is estimated"
        return f" (of about {words.about(row.users)}{whose})"
    return f" ({words.count(row.value * row.users)} of {words.count(row.users)})"


def _table(story: Story) -> Listing | None:
    rate, rates = story.lead.comparison.rate, of_groups(story)
    if rate is None:
        return None
    rows = sorted(rates.values(), key=lambda row: row.value)[:_MOST_GROUPS]
    is_estimated = any(row.low != row.high for row in rows)

    def cells(row: ValuedRow) -> list[Cell]:
        if is_estimated:
            ends = (row.value if end is None else end for end in (row.low, row.high))
            return [*(amount(end, rate) for end in ends), words.about(row.users or 0)]
        people = row.value * (row.users or 0) if rate.counts_people else None
        return [amount(row.value, rate), words.count(people), words.count(row.users)]

    columns = [f"#{rate.title}", "#That is", "#Of people"]
    if is_estimated:
        columns = ["#Lower estimate", "#Higher estimate", "#People, roughly"]
    return listing(["Group", *columns], ([words.name(row.group), *cells(row)] for row in rows))
