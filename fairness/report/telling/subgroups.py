"""The story of a subgroup that the search found."""

from fairness.report import words
from fairness.report.maps.of_findings import areas_map
from fairness.report.rows import SubgroupRow
from fairness.report.stories import Story
from fairness.report.telling.parts import Details, Telling, numbered
from fairness.stats.metric import Form
from fairness.tables import SUBGROUP_AREAS


def tell(story: Story) -> Telling:
    lead = story.lead
    row, rate = story.lookup.first(SubgroupRow, **lead.cells()), lead.comparison.rate or lead.metric
    assert row is not None
    size = f"They are {words.units(row.size, rate)}."
    what = [f"{size} Like for like, their gap is {words.amount(lead.value, lead.metric)}."]
    if lead.comparison.form not in (Form.GAP_ADJUSTED, Form.GAP_WITHIN):
        own, rest = (words.amount(value, rate) for value in (row.own, row.rest))
        what = [f"{size} {rate.title}: {own} for them, against {rest} for all others."]
    what.append("No single group's result accounts for this.")
    areas = list(story.lookup.part(SUBGROUP_AREAS, **lead.cells())["area"])

    def details() -> Details:
        names = (
            [site.title if (site := story.ground.areas.get(a)) else words.name(a)] for a in areas
        )
        return numbered(["Home area"], names, areas_map(story.ground, areas, "In the subgroup"))

    step = "Look for a rule or a model's feature that singles out " + (
        "these areas." if areas else "this combination."
    )
    return Telling(what, step=step, title="Where they live", details=details)
