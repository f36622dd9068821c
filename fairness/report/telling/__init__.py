"""What a story says: what happens, where, what a repair would cost, and what to do next."""

from collections.abc import Callable
from dataclasses import replace

from fairness.report import words
from fairness.report.findings import Finding
from fairness.report.stories import Story
from fairness.report.telling import (
    campaigns,
    fences,
    models,
    offers,
    places,
    policies,
    rates,
    subgroups,
)
from fairness.report.telling.parts import Telling
from fairness.stats.causes import WHY_UNDECIDED, Cause
from fairness.stats.subgroups.confirming import FROM_SEARCH

_TELLERS: dict[str, Callable[[Story], Telling]] = {
    "places": places.tell,
    "quality": models.quality,
    "release": models.release,
    "exposure": models.exposure,
    "fence": fences.tell,
    "portfolio": campaigns.portfolio,
    "delivery": campaigns.delivery,
    "offer": offers.tell,
    "regions": campaigns.regions,
    "policy": policies.policy,
    "visits": policies.visits,
    "other": rates.tell,
}
_OF_MISSING_DATA = Cause.INCOMPLETE, Cause.LOST_ROWS
_NO_LIMIT = "No limit is set, so this fails no run. If it matters to you, set one for {metric}."


def tell(story: Story) -> Telling:
    """The step for a breach is its teller's. Other verdicts have steps of their own."""
    lead = story.lead
    if lead.is_unmeasured:
        step = "Treat it as open, and give what it lacks."
        if lead.has(Cause.UNMEASURED):
            step = "Add the inputs that this metric needs, or correct the limit's name."
        return Telling([words.stated(lead.reason)], step=step)
    if lead.group_source == FROM_SEARCH:
        return subgroups.tell(story)
    told = _shut_out() if lead.is_shut_out else _TELLERS[lead.comparison.about](story)
    if lead.status == "inconclusive":
        lacks_data = any(note.cause in _OF_MISSING_DATA for note in lead.notes)
        first = (
            "Mend the missing data, and run this date again." if lacks_data else "Treat it as open."
        )
        step = f"{first} {_what_would_decide(lead)}"
        return replace(told, step=step, repair="" if told.config else told.repair, config="")
    if lead.status != "breach" and not lead.simulated and lead.comparison.about != "visits":
        return replace(told, step=_NO_LIMIT.format(metric=lead.metric.name))
    return told


def _shut_out() -> Telling:
    what = ["This group is missing from the log, and chance cannot explain that."]
    step = "Find out why these people get nothing: look at eligibility rules and at the export."
    return Telling(what, step=step)


def _what_would_decide(finding: Finding) -> str:
    open_ = Cause.NO_PASS, Cause.NO_EVIDENCE, Cause.UNEVEN_LOSS, *WHY_UNDECIDED
    why = "; ".join(note.text for note in finding.notes if note.cause in open_)
    return words.stated(why or finding.reason or "more users would decide it")
