"""The story of an offer that is worse for a group."""

from functools import partial

import pandas as pd

from fairness.report import words
from fairness.report.listings.offers import held_equal, side_by_side
from fairness.report.maps.description import BLUES, ORANGES, Map
from fairness.report.maps.of_findings import shaded_map
from fairness.report.stories import Story
from fairness.report.telling import rates
from fairness.report.telling.parts import Telling
from fairness.stats.metric import Metric
from fairness.tables import OFFER_AREAS


def tell(story: Story) -> Telling:
    lead, results, mean = story.lead, story.results, story.lead.comparison.rate
    assert mean is not None
    gaps = (results.metrics.get(mean.name + ending) for ending in ("_gap", "_gap_adjusted"))
    raw, adjusted = (gap and story.lookup.beside(lead, gap) for gap in gaps)
    sizes = [
        f"{opening} {words.amount(row.value, row.metric)}."
        for opening, row in (("Its gap to the rest is", raw), ("Adjusted, it is", adjusted))
        if row
    ]
    selection = lead.cells(["campaign", "attribute"]) | {"metric": mean.name}
    return Telling(
        [*rates.tell(story).what, *sizes, held_equal(results)],
        _to_meet_the_limit(story, mean),
        "Find the rule that sets this offer where the group lives, and change it or justify it.",
        title=f"{mean.title}, by group",
        details=lambda: (side_by_side(results, **selection), None),
        chart="offers",
        maps=partial(_maps, story, mean),
    )


def _to_meet_the_limit(story: Story, mean: Metric) -> str:
    lead, own = story.lead, story.lookup.beside(story.lead, mean)
    if not (own and own.users and lead.value) or lead.bound is None or lead.status != "breach":
        return ""
    wanted = (
        own.value * lead.bound / lead.value
        if lead.is_ratio
        else own.value - lead.value + lead.bound
    )
    said = f"To meet the limit, this group's mean must go to {words.amount(wanted, mean)}"
    if mean.unit == "share":
        changed = words.about(abs(wanted - own.value) * own.users)
        return f"{said}, which is as much as changing the offer for about {changed} {mean.counted}."
    return f"{said}."


def _maps(story: Story, mean: Metric) -> dict[str, Map]:
    """In both, darker is where the story is: worse offers, and more of the group."""
    lead, part = story.lead, partial(story.lookup.part, OFFER_AREAS, campaign=story.lead.campaign)
    outcomes = part(metric=mean.name)
    shares = part(attribute=lead.attribute, group=lead.group).set_index("area")["value"]
    of_group = outcomes.assign(value=pd.Series(outcomes["area"].map(shares), dtype=float).fillna(0))
    shades = ORANGES if lead.comparison.worse == "higher" else ORANGES[::-1]
    say = "{:.0%}".format if mean.unit == "share" else words.number
    drawn = {
        f"{mean.title}, by area": shaded_map(story.ground, outcomes, say, shades),
        f"Share of the {mean.counted} that are in {words.whom(lead)}": shaded_map(
            story.ground, of_group, "{:.0%}".format, BLUES
        ),
    }
    return {title: each for title, each in drawn.items() if each}
