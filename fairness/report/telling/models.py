"""Stories of a recommender's quality, of a new model, and of the venues' side."""

from dataclasses import replace

from fairness.recommenders.exposure.metrics import EXPOSURE_RATIO
from fairness.report import words
from fairness.report.listings.listing import amount, listing
from fairness.report.lookup import lookup
from fairness.report.maps.of_findings import exposure_map
from fairness.report.rows import AreaRow, Key, MeasurementRow
from fairness.report.stories import Story
from fairness.report.telling import rates
from fairness.report.telling.parts import NOT_MEASURED, Details, Telling, numbered
from fairness.report.telling.repairs import Repair, rerank_config
from fairness.results.shareable import Results
from fairness.stats.metric import lowered


def before_and_after(results: Results, change: MeasurementRow) -> tuple[float | None, float | None]:
    """The baseline's value and the recommender's."""
    changed = change.metric.changed
    assert changed is not None
    now = lookup(results).value(change, changed)
    return None if now is None or change.value is None else now - change.value, now


def quality(story: Story) -> Telling:
    row, rate, repair = story.lead, story.lead.comparison.rate, ""
    if rate and rate.counts_people and row.value is not None and row.users:
        people = words.about(abs(row.value) * row.users)
        repair = f"About {people} more of these people would need a list that hits. "
    return replace(
        rates.tell(story),
        repair=repair + "placefair has no repair for this gap, which takes a change to the model.",
        step="Ask the model's owner how it does for this group. To see whether habits or "
        "districts explain the gap, set recommenders.within.",
    )


def release(story: Story) -> Telling:
    results, row, changed = story.results, story.lead, story.lead.metric.changed
    assert changed is not None
    before, after = before_and_after(results, row)
    what = [story.lead.metric.sentence]
    if before is not None and after is not None:
        ends = f"from {words.amount(before, changed)} to {words.amount(after, changed)}"
        what = [f"{changed.title} for {words.whom(row)} went {ends}."]
        if changed.counts_people and row.users:
            people = words.about(abs(after - before) * row.users)
            more = "fewer" if after < before else "more"
            what[0] += f" That is about {people} {more} of {words.count(row.users)} people."
    overall = story.lookup.beside(row, row.metric, attribute=None, group=None)
    repair = "Keeping the baseline costs nothing but what the new model would have gained."
    if overall and row.group is not None:
        change = words.amount(overall.value, story.lead.metric)
        repair += f" For everyone, its {lowered(story.lead.metric.title)} is {change}."

    def details() -> Details:
        changes = story.lookup.groups(row, row.metric).values()
        cells = (
            [
                words.name(each.group or "everyone"),
                *(amount(end, changed) for end in before_and_after(results, each)),
                amount(each.value, story.lead.metric),
                words.count(each.users),
            ]
            for each in sorted(changes, key=lambda each: -story.lead.comparison.harm(each.value))
        )
        return listing(["Group", "#Baseline", "#New", "#Change", "#People"], cells), None

    step = "Do not ship this model as it is. Mend it, or keep the baseline for those who lose."
    return Telling(what, repair, step, title=f"{changed.title}, by group", details=details)


def exposure(story: Story) -> Telling:
    row, repair = story.lead, Repair.of(story)
    what = [story.lead.metric.sentence]
    if row.value is not None:
        what = [
            f"{_venues(story, row)} are shown {words.count(100 * row.value)} times for every "
            "100 that their share of visits would give them."
        ]

    def details() -> Details:
        found = story.lookup.groups(row, row.metric).values()
        kinds = sorted(found, key=lambda each: each.value)
        drawn = exposure_map(story.ground, kinds) if row.attribute == "area" else None
        cells = (
            [_venues(story, each), words.number(each.value), words.count(each.users)]
            for each in kinds
        )
        return numbered(["Venues", "#Shown over visited", "#Visitors"], cells, drawn)

    advice = repair.advice if repair else "Or re-rank for exposure, which uses no group."
    step = f"Give these venues more room in the model. {advice}".strip()
    config = repair.config if repair else rerank_config(EXPOSURE_RATIO, row.attribute)
    return Telling(
        what,
        repair.cost if repair else NOT_MEASURED,
        step,
        config,
        f"Venues by {words.name(row.attribute)}",
        details,
    )


def _venues(story: Story, row: Key) -> str:
    area = story.lookup.first(AreaRow, area=row.group) if row.attribute == "area" else None
    return f"Venues in {words.area(area)}" if area else words.sentence(words.whom(row))
