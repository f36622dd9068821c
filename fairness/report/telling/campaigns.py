"""Stories of a delivery, of all deliveries together, and of regions treated differently."""

import math
from dataclasses import replace

from fairness.ads.metrics import ELIGIBLE_SHARE, IMPRESSION_SHARE
from fairness.report import words
from fairness.report.listings.listing import amount, listing
from fairness.report.maps.of_findings import regions_map
from fairness.report.rows import RegionRow
from fairness.report.selecting import scanned_rate
from fairness.report.stories import Story
from fairness.report.telling import rates
from fairness.report.telling.parts import Details, Telling, numbered
from fairness.stats.metric import lowered


def portfolio(story: Story) -> Telling:
    row = story.lead
    ads = words.count((row.value or 0) * (row.users or 0))
    what = f"{ads} of {words.count(row.users)} ads keep their variance {words.whom(row)}."
    return Telling([what], step="Start with the largest campaigns whose delivery breaches.")


def delivery(story: Story) -> Telling:
    step = (
        "Ask the campaign's owner which targeting or bidding rule causes this, and change it. "
        "Later nights will show whether that worked."
    )
    if story.lead.comparison.rate is None:
        return replace(_against_the_audience(story), step=step)
    return replace(rates.tell(story), repair=_to_reach(story), step=step)


def _to_reach(story: Story) -> str:
    """What would bring the group to its limit, or without one to the others."""
    row, rate = story.lead, story.lead.comparison.rate
    every = rates.of_groups(story)
    own = every.get(row.group)
    if not (own and rate and own.users) or row.value is None or story.lead.is_favoured:
        return ""
    goal = "To match the others" if row.limit is None else "To meet the limit"
    if row.is_harmful:
        wanted = own.value - row.value + (row.limit or 0)
        if row.is_ratio:
            wanted = own.value * row.value / (row.limit or 1)
        return f"{goal}, this group's rate must fall to {words.percent(wanted)}."
    if story.lead.is_ratio:
        top = own.value / row.value if row.value else max(each.value for each in every.values())
        rise = top * (row.limit or 1) - own.value
    else:
        rise = row.value - (row.limit or 0)
    if rise <= 0:
        return ""
    if row.low is not None:
        goal = f"Uncertain groups hide some of the gap, so this is the least that it takes. {goal}"
    if rate.counts_people:
        people = words.about(math.ceil(rise * own.users))
        return (
            f"{goal}, the ad must reach about {people} more people of this group, or fewer others."
        )
    share = words.percent(own.value + rise)
    return f"{goal}, {share} of this group's impressions must be targeted, or fewer of the others'."


def _against_the_audience(story: Story) -> Telling:
    row = story.lead
    got, due = (story.lookup.groups(row, each) for each in (IMPRESSION_SHARE, ELIGIBLE_SHARE))
    groups = sorted(got.keys() & due.keys(), key=lambda g: (got[g].value - due[g].value, g))
    what = [
        f"{words.whom(got[group])} had {words.estimate(got[group], IMPRESSION_SHARE)} of the "
        f"impressions, and is {words.percent(due[group].value)} of the eligible audience."
        for group in dict.fromkeys(groups[:1] + groups[-1:])
    ]
    repair = ""
    if row.value is not None:
        moved = words.count(100 * row.value)
        repair = f"{moved} of every 100 impressions would have to go to another group."

    def details() -> Details:
        cells = (
            [
                words.name(group),
                *(words.percent(side[group].value) for side in (got, due)),
                words.count(due[group].users),
            ]
            for group in groups
        )
        return listing(["Group", "#Of the impressions", "#Of the eligible", "#People"], cells), None

    what = what or [story.lead.metric.sentence]
    return Telling(what, repair, title="Who got the impressions", details=details)


def regions(story: Story) -> Telling:
    lead = story.lead
    found = story.lookup.rows(RegionRow, **lead.cells(["campaign", "topic"]))
    rate = scanned_rate(story.results, lead)
    said = "{} were targeted" if lead.topic is None else f"the {lowered(rate.title)} is {{}}"
    what = [
        f"{opening} {_region(story, row)}, {said.format(words.amount(row.rate, rate))}, against "
        f"{words.amount(row.rate_outside, rate)} elsewhere."
        for opening, row in zip(("In", "In another region,"), found, strict=False)
    ]

    def details() -> Details:
        cells = (
            [
                _region(story, row),
                *(amount(value, rate) for value in (row.rate, row.rate_outside)),
                words.count(row.users),
            ]
            for row in found
        )
        columns = ["Region", "#There", "#Elsewhere", f"#{words.sentence(rate.counted)}"]
        return numbered(columns, cells, regions_map(story.ground, found))

    return Telling(
        what or ["No single region can be named as different beyond chance."],
        "" if lead.topic else _to_even_out(found),
        "Look for a rule or a bid that singles out these regions, and ask who lives there.",
        title="Regions that are treated differently",
        details=details,
    )


def _region(story: Story, row: RegionRow) -> str:
    """A circle goes by the area that its centre is in."""
    if row.area is None and (area := story.ground.area_at(row.lat, row.lon)):
        return f"a circle of {words.count(row.radius_m)} m around {area.title}"
    return words.region(row)


def _to_even_out(found: list[RegionRow]) -> str:
    moved = sum(abs(row.rate - row.rate_outside) * (row.rows or 0) for row in found)
    said = f"About {words.about(moved)} deliveries in these regions would have to change."
    return said if moved else ""
