"""The story of a fence: whom it leaves out, where they live, and what would mend it."""

import numpy as np

from fairness.report import words
from fairness.report.lookup import once_for_each_run
from fairness.report.maps.of_findings import fence_map
from fairness.report.rows import FenceRow, NeighbourhoodRow
from fairness.report.stories import Story
from fairness.report.telling import rates
from fairness.report.telling.parts import Details, Telling, numbered
from fairness.results.shareable import Results
from fairness.tables import FENCE_AREAS, PROPOSED_CIRCLES

_NUMBERED, _NAMED = 10, 4


def tell(story: Story) -> Telling:
    own = story.lookup.first(FenceRow, campaign=story.lead.campaign)
    places = story.lookup.rows(
        NeighbourhoodRow, **story.lead.cells(["campaign", "attribute", "group"])
    )
    is_left_out = any(row.is_left_out for row in places)
    places.sort(key=lambda row: -(row.group_residents if is_left_out else row.residents))
    places.sort(key=lambda row: row.neighbourhood is None)

    def details() -> Details:
        named = [(row.area, words.place(row.neighbourhood)) for row in places[:_NUMBERED]]
        cells = (
            [
                words.place(row.neighbourhood) or f"{row.neighbourhoods:,} others",
                words.count(row.areas if _are_grouped(places) else None),
                *map(words.count, (row.group_residents, row.residents)),
            ]
            for row in places
        )
        columns = ["Place", "#Areas", f"#{words.name(story.lead.group, 24)}", "#All residents"]
        return numbered(columns, cells, fence_map(story.ground, own, named) if own else None)

    what = rates.sentences(story) or [story.lead.metric.sentence]
    return Telling(
        [*what, *_where(places, is_left_out)],
        *_repair(story, own),
        title=f"Who lives in what it {'leaves out' if is_left_out else 'holds'}",
        details=details,
        has_proposal=bool(own and own.proposed_audience),
    )


def _are_grouped(places: list[NeighbourhoodRow]) -> bool:
    return any(row.areas > row.neighbourhoods for row in places)


def _where(places: list[NeighbourhoodRow], is_left_out: bool) -> list[str]:
    if not places:
        return []
    areas = words.counted(sum(row.areas for row in places), "area")
    if _are_grouped(places):
        areas += f" in {words.counted(sum(row.neighbourhoods for row in places), 'neighbourhood')}"
    first = " and ".join(words.place(row.neighbourhood) for row in places[:2])
    if is_left_out:
        return [f"It leaves out all or part of {areas}. This group loses most in {first}."]
    return [f"It holds all or part of {areas}. The largest part of its audience is in {first}."]


def _repair(story: Story, own: FenceRow | None) -> tuple[str, str]:
    """Its cost, and the next step."""
    by_hand = "Widen or move the fence toward where this group lives, or justify it as it is."
    if own is None or own.proposed_audience is None:
        none = "no change was worked out; a run proposes one for a fence that is past its limit"
        return words.stated((own and own.reason) or none, 400), by_hand
    sides = {"adds": own.residents_added, "drops": own.residents_dropped}
    where = _changed_places(story.results)
    moved = [
        f"{verb} {words.count(total)} residents{where.get((own.campaign, verb), '')}"
        for verb, total in sides.items()
        if total
    ]
    circles = story.lookup.part(PROPOSED_CIRCLES, campaign=own.campaign)
    circles = circles[circles["lat"].notna() & ~circles["exclude"]]
    what = "A list of areas" if circles.empty else f"Resizing its {len(circles):,} circles"
    if len(circles) == 1:
        [(lat, lon, radius)] = circles[["lat", "lon", "radius_m"]].to_numpy()
        what = f"A circle of {words.count(radius)} m around {words.position(lat, lon)}"
    said = (
        f"{words.stated(own.reason)} {what} meets the floor of {own.limit:g}. It "
        f"{', and '.join(moved)}. The audience goes from {words.count(own.audience)} to "
        f"{words.resized(own.audience, own.proposed_audience)}."
    )
    return said.strip(), "Redraw the fence as proposed, or justify it as it is."


@once_for_each_run
def _changed_places(results: Results) -> dict[tuple[str | None, str], str]:
    """By campaign, and by "adds" or "drops": the neighbourhoods, the most residents first."""
    areas = results.details[FENCE_AREAS.name]
    change = (areas["proposed"] - areas["inside"]) * areas["residents"]
    sides = [areas["campaign"], np.where(change > 0, "adds", "drops")]
    sums = change.abs().groupby([*sides, areas["neighbourhood"].fillna(areas["area"])]).sum()
    sums = sums[sums >= 1].sort_values(ascending=False, kind="stable")
    return {
        key: f" (in {words.listed(list(map(words.place, own.index.get_level_values(2))), _NAMED)})"
        for key, own in sums.groupby(level=[0, 1])
    }
