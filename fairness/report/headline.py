"""The first screen: the run in a line, whether its data is complete, and the same as text."""

from collections import Counter
from dataclasses import dataclass, replace

import pandas as pd

from fairness.ingest.completeness.phrases import remedy
from fairness.report import words
from fairness.report.caveats import first_screen_notes
from fairness.report.changes import changes
from fairness.report.findings import FIRST_SCREEN, STATUSES, comparisons
from fairness.report.rows import Key
from fairness.report.stories import stories
from fairness.report.systems import ON_THE_FIRST_SCREEN, System, systems
from fairness.results.failing import failures, held_at_the_gate, possible_failures
from fairness.results.manifest import Manifest
from fairness.results.shareable import Results

_ONLY_ON_REQUEST = {
    "inconclusive": "`fail_on` lists undecided comparisons",
    "too_small": "`fail_on` lists comparisons with too few people",
}
_WHY_IT_FAILS = {"incomplete": "data is missing", **_ONLY_ON_REQUEST}


@dataclass(frozen=True)
class Headline:
    status: str
    text: str
    detail: str


def completeness(manifest: Manifest) -> Headline:
    if causes := [each.cause for each in manifest.incomplete]:
        more = f" (and {len(causes) - 2:,} more under the warnings)" if len(causes) > 2 else ""
        detail = f"Cause: {'; '.join(causes[:2])}{more}. {remedy(manifest.incomplete[0])}"
        return Headline("inconclusive", "Incomplete", detail)
    if manifest.inventory is None:
        return Headline(
            "untested", "Not checked", "The release that stored this run did not check."
        )
    if manifest.comparison.date is None:
        return Headline(
            "pass", "Complete", "No gap shows, though no earlier night is there to compare."
        )
    return Headline("pass", "Complete", "No day, column or group is missing.")


def headline(results: Results) -> Headline:
    head = _verdicts_headline(results)
    if results.manifest.incomplete:
        detail = f"Passes that rest on the missing data are withheld. {head.detail}"
        if head.status == "breach":
            head = Headline("breach", f"{head.text}, on an incomplete night", detail)
        else:
            head = Headline("inconclusive", "Undecided: the night is incomplete", detail)
    elif head.status != "breach" and "gate" in failures(results):
        head = replace(head, status="inconclusive", text="Undecided: not cleared for release")
    return replace(head, detail=" ".join(filter(None, [_outcome(results), head.detail])))


def _outcome(results: Results) -> str:
    """Why the run fails or does not, unless a breach says it all."""
    if failed := failures(results):
        if failed[0] == "breach":
            return ""
        why = _why_held(results) if failed[0] == "gate" else _WHY_IT_FAILS[failed[0]]
        return f"The run fails because {why}."
    if waived := [f'"{f}"' for f in possible_failures(results) if f not in _ONLY_ON_REQUEST]:
        return f"The run does not fail, since `fail_on` leaves out {words.listed(waived, 3)}."
    return ""


def _why_held(results: Results) -> str:
    held = held_at_the_gate(results)
    who = held["group"].fillna("everyone")
    is_small, why = held["verdict"] == "too_small", []
    if not is_small.all():
        why.append(f"some are undecided for {words.listed(list(who[~is_small].unique()), 4)}")
    if is_small.any():
        why.append(
            f"some cannot be judged for {words.listed(list(who[is_small].unique()), 4)}, of whom "
            "too few have a list from each model, or an outcome"
        )
    return f"a release must pass every limit, and {', and '.join(why)}"


def _verdicts_headline(results: Results) -> Headline:
    rows = comparisons(results)
    count = rows["status"].value_counts().reindex(list(STATUSES), fill_value=0)
    gaps = {
        "inconclusive": "undecided",
        "too_small": "with too few people",
        "missing": "not computed",
    }
    open_ = rows[rows["status"].isin(list(gaps))]
    real = open_.loc[~open_["simulated"], "status"].value_counts()
    unsettled = [f"{words.counted(real[s], 'comparison')} {gaps[s]}" for s in gaps if s in real]
    if simulated := int(open_["simulated"].sum()):
        unsettled.append(f"{'another ' * bool(unsettled)}{simulated:,} in simulations")
    caveat = f" Left open: {', '.join(unsettled)}." if unsettled else ""
    if count["breach"]:
        text, detail = _breaches(results, rows[rows["status"] == "breach"])
        told = sum(s.lead.status == "breach" and not s.lead.simulated for s in stories(results))
        if 0 < told < len(rows.query("status == 'breach' and not simulated")):
            detail += f" They come down to {words.counted(told, 'story', 'stories')}."
        return Headline("breach", text, detail + caveat)
    if rows.empty:
        detail = "A comparison needs groups of users, or a recommender."
        return Headline("untested", "Nothing was compared", detail)
    if not results.manifest.config.get("limits"):
        tested = count["signal"] + count["chance"] + count["unharmed"]
        found = f"{count['signal']:,} of {words.counted(tested, 'comparison')} went beyond chance."
        if simulated := len(rows.query("status == 'signal' and simulated")):
            found += f" Of those, {simulated:,} are under Simulations."
        detail = found if tested else "No comparison was tested against chance."
        return Headline("signal", "No limits are set, so nothing is judged", detail + caveat)
    unlimited = f" {count['signal']:,} with no limit went beyond chance." if count["signal"] else ""
    passed = f"{words.counted(count['pass'], 'comparison')} stayed within the limits."
    if unsettled or not count["pass"]:
        text = "Undecided: no breach is shown, but not everything could be judged"
        return Headline("inconclusive", text, passed + caveat + unlimited)
    return Headline("pass", "No limit was breached", passed + caveat + unlimited)


def _breaches(results: Results, rows: pd.DataFrame) -> tuple[str, str]:
    real, simulated = rows[~rows["simulated"]], int(rows["simulated"].sum())
    what_if = "built-in recommenders or computed ad policies, which nobody was shown"
    if real.empty:
        text = f"{words.counted(simulated, 'breach', 'breaches')} of the limits, in simulations"
        return text, f"These concern {what_if}."
    names = list(dict.fromkeys(map(words.system, Key.read(results, real))))
    detail = f"Found in {words.listed(names, 4)}."
    if simulated:
        detail += f" Another {simulated:,} concern {what_if}."
    return f"{words.counted(len(real), 'breach', 'breaches')} of the limits", detail


def summary(results: Results) -> list[str]:
    """The report's first screen as lines of plain text."""
    head, every = headline(results), systems(results)
    cause = [completeness(results.manifest).detail] * bool(results.manifest.incomplete)
    lines = [" ".join([f"{head.text}.", *cause, head.detail])]
    lines += map(_in_a_line, every[:ON_THE_FIRST_SCREEN])
    lines += filter(None, [further_systems(results)])
    return [*lines, *changes(results), *first_screen_notes(results)]


def _in_a_line(system: System) -> str:
    why = [system.says]
    if system.told:
        lead, *others = (story.lead for story in system.told[:FIRST_SCREEN])
        is_unshown = lead.value is None and lead.status != "inconclusive"
        why = [f"{lead.title}.", *why, lead.in_numbers, lead.remark if is_unshown else ""]
        why += (f"Also: {other.title}." for other in others)
    return " ".join(filter(None, [f"{system.label}: {system.name}.", *why, f"Next: {system.step}"]))


def further_systems(results: Results) -> str:
    every = systems(results)
    if len(every) <= ON_THE_FIRST_SCREEN:
        return ""
    counts = Counter(system.label.lower() for system in every)
    each = ", ".join(f"{count:,} {label}" for label, count in counts.items())
    return f"These are the first {ON_THE_FIRST_SCREEN} of {len(every):,} systems: {each}."
