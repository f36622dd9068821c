"""Comparisons as rows of a table: all of a run's, those of one story, or those that moved."""

from collections.abc import Mapping, Sequence

from fairness.report import words
from fairness.report.changes import Move, drift
from fairness.report.findings import Finding, real_first
from fairness.report.listings.listing import Cell, Listing, amount, badge, link, listing, listing_of
from fairness.report.rows import Key, SubgroupRow
from fairness.report.stories import Story
from fairness.report.systems import ON_THE_FIRST_SCREEN, systems
from fairness.report.telling import tell
from fairness.results.shareable import Results
from fairness.stats.intervals import LEVEL
from fairness.stats.subgroups.confirming import FROM_SEARCH, SMALL_SUBGROUP
from fairness.tables import PORTFOLIO

_MOST_IN_A_STORY = 100
_TOLD_IN_A_STORY = 8
_MOST_MOVES = 200


def every_comparison(results: Results, are_simulated: bool) -> Listing:
    rows = real_first(results)
    return _table(Finding.read(results, rows[rows["simulated"] == are_simulated]))


def other_systems(results: Results) -> Listing:
    """Those that neither the first screen nor the portfolio has."""
    campaigns = set(results.details[PORTFOLIO.name]["campaign"])
    rest = [s for s in systems(results)[ON_THE_FIRST_SCREEN:] if s.key.campaign not in campaigns]
    cells = ((each.name, badge(each.status, each.label), each.says, each.step) for each in rest)
    return listing(["System", "Verdict", "Why", "Next"], cells)


def of_story(story: Story) -> Listing | None:
    """Each further breach gets a sentence of its own."""
    if len(story.findings) < 2:
        return None
    shown = story.findings[:_MOST_IN_A_STORY]
    breaches = [finding for finding in shown[1:] if finding.status == "breach"][:_TOLD_IN_A_STORY]
    said = {finding.anchor: _in_a_sentence(story, finding) for finding in breaches}
    rest = len(story.findings) - len(shown)
    return _table(shown, said, f"The table of every comparison has {rest:,} more." * bool(rest))


def _in_a_sentence(story: Story, finding: Finding) -> str:
    if story.lead.comparison.about == "places" and story.is_mirrored_by(finding):
        lead = words.name(story.lead.group)
        return f"It is shown less of what {lead} is shown more of: the other side of that finding."
    return tell(Story(story.results, [finding])).what[0]


def _table(
    found: Sequence[Finding], said: Mapping[str, str] | None = None, note: str = ""
) -> Listing:
    """`said` is by anchor. With it the rows are of one story, and so of one system."""

    def whose(finding: Finding) -> str:
        system = words.system_label(finding) if said is None else None
        return f"{words.slice_of(finding)}\n{system or ''}".strip()

    def what(finding: Finding) -> str:
        more = [words.setting(finding), (said or {}).get(finding.anchor), finding.remark]
        if finding.comparison.is_symmetric and finding.direction:
            more.insert(0, f"At a {finding.direction} rate than the rest")
        return "\n".join(filter(None, [finding.metric.title, *more]))

    counted = " or ".join(dict.fromkeys(finding.metric.counted for finding in found))
    return listing_of(
        found,
        {
            "For": whose,
            "Metric": what,
            "Result": lambda row: badge(row.status),
            "#Measured": lambda row: amount(row.value, row.metric),
            "#Likely from": lambda row: amount(row.likely_range[0], row.metric),
            "#Likely to": lambda row: amount(row.likely_range[1], row.metric),
            "#Limit": lambda row: amount(row.bound, row.metric),
            f"#{words.sentence(counted)}": lambda row: words.count(row.users),
        },
        note,
    )


def searches(results: Results) -> Listing:
    found = results.measurements[results.measurements["group_source"] == FROM_SEARCH]
    confirmed = {row.anchor: row for row in Key.read(results, found)}

    def outcome(row: SubgroupRow) -> Cell:
        if (own := confirmed.get(row.anchor)) is None:
            return "Nothing past the limit"
        return link(f"Breach: {words.whom(own)}", f"#{own.anchor}")

    return listing_of(
        SubgroupRow.read(results, results.details[SubgroupRow.table.name]),
        {
            "In": lambda row: f"{words.system_label(row)}\n{row.metric.title}",
            "Over": lambda row: (
                "Home areas, and runs of neighbouring ones"
                if row.search == "homes"
                else f"Up to three of: {words.name(row.searched, 300)}"
            ),
            "Found": outcome,
            f"#Gap that could hide in {SMALL_SUBGROUP:.0%}": words.missed,
        },
    )


def moves(results: Results) -> Listing:
    """In real systems: every breach that began or ended, and the largest other moves."""
    rows = drift(results).query("not simulated")
    rows = rows[rows["turned"] | (rows["move"] > 0)]

    def verdict(has_breached: bool, name: str | None) -> Cell:
        return badge("breach") if has_breached else badge(name) if name else ""

    def is_clear(p: float | None) -> str:
        return "" if p is None else "yes" if p < LEVEL else "no"

    return listing_of(
        Move.read(results, rows.head(max(_MOST_MOVES, int(rows["turned"].sum())))),
        {
            "For": lambda row: f"{words.subject(row)}\n{row.metric.title}",
            "#Then": lambda row: amount(row.previous, row.metric),
            "#Now": lambda row: amount(row.value, row.metric),
            "Change beyond chance": lambda row: is_clear(row.p_change),
            "Verdict then": lambda row: verdict(row.breached_before, row.previous_verdict),
            "Verdict now": lambda row: verdict(row.breaches, row.verdict),
        },
    )
