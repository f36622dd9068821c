"""The metrics that each outcome of an offer has."""

from dataclasses import dataclass, replace
from functools import cache, partial

from fairness.offers.settings import Offers, Outcome
from fairness.stats.audit import Audit
from fairness.stats.metric import Comparison, Form, Metric, Owner


@dataclass(frozen=True)
class OutcomeMetrics:
    mean: Metric
    gap: Metric
    ratio: Metric
    adjusted: Metric | None


@cache
def _metrics_of(
    name: str, outcome: Outcome, unit: str, is_adjusted: bool, has_users: bool
) -> OutcomeMetrics:
    title, column = name.replace("_", " "), (outcome.column or name).replace("{", "{{")
    column = column.replace("}", "}}")
    reading = f"For the {unit} in {{who}}, the mean {column} is {{value}}."
    if outcome.is_yes_or_no:
        side, edge = ("under", outcome.below) if outcome.above is None else ("over", outcome.above)
        reading = f"Of the {unit} in {{who}}, {{value}} are “{title}” ({column} {side} {edge:g})."
    mean = Metric(
        name,
        f"{'Share' if outcome.is_yes_or_no else 'Mean'} “{title}”",
        "A group's mean.",
        Owner.CAMPAIGN,
        "share" if outcome.is_yes_or_no else "number",
        inputs=("offers",),
        also_reads=("areas", "census"),
        settings=((f"offers.outcomes.{name}", "evidence.reference_groups"),),
        reading=reading,
        counted="people" if has_users else unit,
    )
    claim = f"on “{title}”, {{what}} treats {{who}} worse than"
    worse_than = partial(Comparison, worse=outcome.worse, rate=mean, about="offer")
    gap = replace(
        mean,
        name=f"{name}_gap",
        title=f"Gap in “{title}”",
        sentence="A group's mean, less that of the other labelled rows.",
        comparison=worse_than(f"{claim} the rest", form=Form.GAP),
    )
    ratio = replace(
        mean,
        name=f"{name}_ratio",
        title=f"Ratio of “{title}”",
        sentence="A group's mean over the reference group's, by default the best-treated one's.",
        comparison=worse_than(f"{claim} the reference group", form=Form.RATIO),
    )
    adjusted = replace(
        gap,
        name=f"{name}_gap_adjusted",
        title=f"Adjusted gap in “{title}”",
        sentence="The gap that is left once the columns under `adjust_for` are held equal.",
        comparison=worse_than(f"{claim} the rest, like for like", form=Form.GAP_ADJUSTED),
        settings=(*gap.settings, "offers.adjust_for"),
    )
    return OutcomeMetrics(mean, gap, ratio, adjusted if is_adjusted else None)


def outcome_metrics(offers: Offers, has_users: bool = False) -> dict[str, OutcomeMetrics]:
    return {
        name: _metrics_of(name, outcome, offers.unit, bool(offers.adjust_for), has_users)
        for name, outcome in offers.outcomes.items()
    }


def offer_metrics(offers: Offers | None, has_users: bool = False) -> tuple[Metric, ...]:
    each = outcome_metrics(offers, has_users).values() if offers else ()
    return tuple(metric for own in each for metric in vars(own).values() if metric)


OFFERS_AUDIT = Audit((), "fairness.offers.audit:measure", "offers", also_takes=("scan",))
