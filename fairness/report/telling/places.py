"""A divergence, told by what is shown more and less than its target has it."""

from collections.abc import Iterator

import pandas as pd

from fairness.recommenders.metrics import (
    PARITY_KL,
    PARITY_WITHIN,
    across_strata,
    explained_by_strata,
)
from fairness.recommenders.settings import PAPER_CRITERIA
from fairness.report import words
from fairness.report.listings.listing import Cell, Rich, unfolding
from fairness.report.maps.of_findings import surplus_map
from fairness.report.places import places
from fairness.report.stories import Story
from fairness.report.surplus import Share, Surplus
from fairness.report.telling.parts import NOT_MEASURED, Details, Telling, numbered
from fairness.report.telling.repairs import Repair, rerank_config
from fairness.stats.metric import Metric

_NUMBERED = 5  # Of those shown too much, and again of those shown too little.
_LISTED = 100
_NEXT_TO_NONE = 0.001
_WORTH_A_WORD = 0.05  # A margin.
# By the criterion's target: how a sentence and a column's heading name it.
_TARGETS = {
    "overall": ("for everyone", "To everyone"),
    "rest": ("for the other groups", "To the others"),
    "history": ("of their own visits", "Their visits"),
}
_OTHER_TARGET = "in the target", "Target"


def tell(story: Story) -> Telling:
    row, surplus = story.lead, story.surplus
    what = [*_shown(story, surplus), *_geography(story)] if surplus else _geography(story)
    repair, favoured = Repair.of(story), _favoured(surplus)
    if story.lead.simulated:
        step = "Nobody was shown this. Weigh it if you plan to ship a model of this kind."
    else:
        whom = f" for {words.name(row.group)}" * bool(row.group)
        advice = repair.advice if repair else "Measure a repair too."
        step = f"Find what makes the model favour {favoured}{whom}, and mend it. {advice}".strip()
    config = rerank_config(row.metric if surplus else PARITY_KL, row.attribute)
    return Telling(
        what or [story.lead.metric.sentence],
        repair.cost if repair else NOT_MEASURED * (not row.simulated),
        step,
        repair.config if repair else config * (not row.simulated),
        "Shown more ▲ and less ▼",
        lambda: _details(story, surplus) if surplus and len(surplus.named) else (None, None),
    )


def _favoured(surplus: Surplus | None) -> str:
    if surplus is None:
        return "some places"
    if surplus.cause:
        return surplus.cause.place.name
    most = [s for s in surplus.shares(surplus.most(3)) if s.shown - s.expected > surplus.margin]
    return words.listed([share.place.name for share in most], 3) or "some places"


def _target(story: Story) -> tuple[str, str]:
    section = story.results.manifest.config.get("recommenders") or {}
    targets: dict[str, object] = {each.name: each.target for each in PAPER_CRITERIA}
    targets |= {each["name"]: each.get("target") for each in section.get("criteria", ())}
    target = targets.get(story.lead.metric.name)
    if isinstance(target, dict) and "group" in target:
        return f"for {words.name(target['group'])}", f"To {words.name(target['group'])}"
    if target == "overall" and story.lead.topic is not None:
        return "over all places", "All places"
    if target == "history" and story.lead.group is None:
        return "of people's visits", "Of visits"
    return _TARGETS.get(str(target), _OTHER_TARGET)


def _shown(story: Story, surplus: Surplus) -> list[str]:
    row, against = story.lead, _target(story)[0]
    whose = "the recommendations" + f" for {words.name(row.group)}" * bool(row.group)
    if row.topic is not None:
        given = places(story.results).get(row.topic)
        whose += f" at {given.title}" if given else f" of {words.name(row.topic)}"

    def told(share: Share, subject: str = "", verb: str = "gets") -> str:
        place, expected = share.place, words.roughly(share.expected)
        expected = f"{expected if share.expected >= _NEXT_TO_NONE else 'next to none'} {against}"
        if not subject and surplus.axis == "class":
            subject = f"The class “{place.name}”"
        elif not subject:
            subject = f"The place around {place.name}" if place.others else place.name
        if share.shown < _NEXT_TO_NONE:
            return f"{subject} gets next to none of {whose}, against {expected}."
        count = ""
        if total := surplus.total:
            count = f" ({words.about(share.shown * total)} of {words.about(total)})"
        part = f"about {words.roughly(share.shown)}" if share.shown < 0.995 else "nearly all"
        return f"{subject} {verb} {part} of {whose}{count}, against {expected}."

    def is_sure(share: Share) -> bool:
        return abs(share.shown - share.expected) > surplus.margin

    if cause := surplus.cause:
        said = [told(cause, cause.place.name, "get" if cause.places > 1 else "gets")]
    else:
        said = list(map(told, filter(is_sure, surplus.shares(surplus.most(1)))))
    said += [told(s, verb="gets only") for s in surplus.shares(surplus.least(1)) if is_sure(s)]
    pooled, largest = surplus.pooled, surplus.named["surplus"].abs().max()
    unnamed = abs(pooled.shown - pooled.expected) if pooled and pooled.shown < 0.5 else 0
    if pooled and not cause and unnamed > max(2 * largest, surplus.margin):
        said.insert(0, told(pooled, "The places that are not named", "get"))
    if not said:
        return ["No place is named as the cause, since that could single out a few people."]
    return [said[0], _to_change(story, surplus), *said[1:], *_roughness(surplus)]


def _to_change(story: Story, surplus: Surplus) -> str:
    moved, pooled, row = round(100 * surplus.to_change), surplus.pooled, story.lead
    hides_some = pooled and max(pooled.shown, pooled.expected) > 2 * surplus.margin + 0.01
    amount = f"{'At least' if hides_some else 'About'} {moved}" if moved else "Less than 1"
    is_noisy = (row.baseline or 0) > (row.value or 0) / 3
    noise = " With so few people, chance alone gives much of that." * is_noisy
    return f"{amount} of every 100 recommendations would have to change to match.{noise}"


def _roughness(surplus: Surplus) -> Iterator[str]:
    """Where the blur is large enough to change what a reader takes from the shares."""
    if surplus.margin >= _WORTH_A_WORD:
        yield f"For privacy, these shares are blurred by about {100 * surplus.margin:.0f} points."
    heavy = (surplus.blur.heavy_probe, surplus.blur.heavy_target) if surplus.blur else (0, 0)
    for part, side in zip(
        heavy, ("the recommendations", "what they are held against"), strict=True
    ):
        if part:
            yield f"The shares leave out {part:.0%} of {side}, which a few heavy users add."


def _geography(story: Story) -> list[str]:
    """From the story's comparison within strata, if the run has one for that group."""
    found, row = story.lookup, story.lead
    for metric in (row.metric, story.results.metrics[PARITY_WITHIN]):
        within, across = found.beside(row, metric), found.value(row, across_strata(metric))
        if within is None or across is None:
            continue
        value, chance = words.number(within.value), words.number(within.baseline)
        said = (
            f"Compared only with people of the same {_stratum(story, metric)}, the divergence is "
            f"{value}, where chance alone gives {chance}. Compared with them wherever they are, it "
            f"is {words.number(across)}."
        )
        if (explained := found.value(row, explained_by_strata(metric))) is not None:
            said += (
                f" The strata alone would give {words.percent(explained)} of that second figure."
            )
        return [said]
    return []


def _stratum(story: Story, criterion: Metric) -> str:
    section = story.results.manifest.config["recommenders"]
    own = (each.get("within") for each in section["criteria"] if each["name"] == criterion.name)
    within = next(own, section.get("within"))
    return words.name(within.replace("_", " ")) if isinstance(within, str) else "home cell"


def _details(story: Story, surplus: Surplus) -> Details:
    leading = pd.concat([surplus.most(_NUMBERED), surplus.least(_NUMBERED)])
    rest = surplus.named.drop(leading.index)
    rest = rest.loc[rest["surplus"].abs().nlargest(_LISTED).index]
    shares = [*surplus.shares(leading), *surplus.shares(rest), *filter(None, [surplus.pooled])]
    drawn = surplus_map(story.ground, surplus, list(leading.index), _target(story)[0])

    def cells(at: int, share: Share) -> list[Cell]:
        place, difference = share.place, share.shown - share.expected
        way = "▲" if difference > 0 else "▼"
        return [
            unfolding(place.title, place.venues)
            if len(place.venues) > 1 and at < len(leading)
            else place.title,
            words.roughly(share.shown),
            words.about(share.shown * surplus.total) if surplus.total else "",
            words.roughly(share.expected),
            Rich(f"{way} {abs(100 * difference):.1f}", round(100 * difference, 2)),
        ]

    heading = "Place" if surplus.axis.endswith("location") else words.sentence(surplus.axis)
    columns = [heading, "#Shown", "#Times", f"#{_target(story)[1]}", "#Points"]
    rows = (cells(*pair) for pair in enumerate(shares))
    return numbered(columns, rows, drawn, _note(story, surplus, len(leading) + len(rest)))


def _note(story: Story, surplus: Surplus, listed: int) -> str:
    config, notes = story.results.manifest.config, []
    is_weighted = (config.get("recommenders") or {}).get("position_weighting", "none") != "none"
    if surplus.total and is_weighted:
        notes.append("Times are rounded, and a lower rank counts for less.")
    if listed < len(surplus.named):
        notes.append(f"The stored table shares has all {len(surplus.named):,}.")
    notes.append("Shares are approximate, so that they single nobody out.")
    if surplus.pooled:
        notes.append(f"“{surplus.pooled.place.name}” pools what only a few people account for.")
    return " ".join(notes)
