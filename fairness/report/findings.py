"""What a run found, ranked, and the few lines that sum it up. Needs no plotting library."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairness.disclosure.concealed import BEYOND_CHANCE, is_concealed, says
from fairness.evidence.breaches import CONTINUING, NEW
from fairness.evidence.intervals import LEVEL
from fairness.evidence.shut_out import SHUT_OUT
from fairness.evidence.verdicts import harms
from fairness.measuring.metric import Comparison, Metric, Owner
from fairness.report import words
from fairness.report.caveats import first_screen_notes
from fairness.report.changes import SUBJECT, changes
from fairness.report.rows import compared
from fairness.report.sources import in_brief
from fairness.store.results import Results
from fairness.tables import KEY, Row, records

FIRST_SCREEN = 3

# Most urgent first. `signal`, `chance` and `untested` are for comparisons that have no limit.
STATUSES = {
    "breach": "Breach",
    "signal": "Beyond chance",
    "inconclusive": "Inconclusive",
    "chance": "Could be chance",
    "untested": "Not tested",
    "pass": "Within limit",
    "too_small": "Too small",
    "missing": "Not computed",
}


@dataclass(frozen=True)
class Finding:
    """One comparison at its most telling setting. `row` is its row of the measurements."""

    row: Row
    metric: Metric
    status: str
    simulated: bool
    settings: int

    @property
    def label(self) -> str:
        return STATUSES[self.status]

    @property
    def comparison(self) -> Comparison:
        assert self.metric.comparison is not None
        return self.metric.comparison

    @property
    def is_ratio(self) -> bool:
        return self.comparison.parity != 0

    @property
    def title(self) -> str:
        if (self.row["reason"] or "").startswith(SHUT_OUT):
            return words.sentence(f"{words.system(self.row)} shuts out {words.whom(self.row)}")
        if self.status in ("breach", "signal"):
            return words.claim(self.row, self.comparison)
        return f"{self.metric.title}: {words.subject(self.row)}"

    @property
    def likely(self) -> str:
        """The interval that a limit applies to."""
        if self.row["ci_low"] is None:
            return words.EMPTY
        ends = (
            max(self.comparison.parity + self.row[end], self._least)
            for end in ("ci_low", "ci_high")
        )
        return " to ".join(map(words.number, ends))

    @property
    def _least(self) -> float:
        is_signed = self.comparison.is_signed or (self.comparison.sign < 0 and not self.is_ratio)
        return -np.inf if is_signed else 0

    @property
    def size(self) -> str:
        """How much, against chance and against the limit."""
        value, baseline, limit = (words.number(self.row[c]) for c in ("value", "baseline", "limit"))
        bound = f"the {'floor' if self.is_ratio else 'limit'} is {limit}"
        bound = "no limit is set" if self.row["limit"] is None else bound
        if self.row["value"] is None:
            return f"Its value is not shown; {bound}."
        if self.comparison.tested_by == "nothing":
            return f"Measured {value}; {bound}."
        if self.row["baseline"] is None:
            return f"Measured {value}, with no estimate of what chance alone gives."
        if self.comparison.is_signed:
            bound = bound if self.row["limit"] is None else f"it may be worse by {limit}"
            return (
                f"The difference is {value}, and its true value is likely {self.likely}; {bound}."
            )
        return (
            f"Measured {value}, where chance alone gives {baseline}. The true value is likely "
            f"{self.likely}; {bound}."
        )

    @property
    def remark(self) -> str:
        """What the verdict rests on, or what would decide it."""
        return (
            f"{words.sentence(words.name(self.row['reason'], 600))}." if self.row["reason"] else ""
        )

    @property
    def course(self) -> str | None:
        if self.row["course"] == CONTINUING:
            return f"continuing since {words.day(self.row['since'])}"
        return "new" if self.row["course"] == NEW else None

    @property
    def context(self) -> str:
        row = self.row
        parts = (
            self.metric.title,
            self.course,
            row["users"] and words.counted(row["users"], "person", "people"),
            row["group_source"] == "inferred" and "inferred group",
            self.simulated and "simulation",
            words.setting(row),
            row["method"] == "approximate" and "approximate",
        )
        return " · ".join(part for part in parts if part)


def comparisons(results: Results) -> pd.DataFrame:
    """One row for each criterion, system and group, most urgent first.

    A sweep repeats a comparison at many settings. The one with the worst verdict stands for it,
    and among those the longest replay or else the strongest evidence.
    """
    rows = compared(results, results.measurements)
    harm = harms(rows, results.metrics)
    rows = rows.assign(
        status=_status(rows, harm),
        strength=_strength(harm),
        settings=rows.groupby(SUBJECT, dropna=False)["metric"].transform("size"),
    )
    rows["urgency"] = rows["status"].map(list(STATUSES).index)
    # Without a limit no verdict can hide at a shorter replay, so the longest always stands.
    rows["worst"] = rows["urgency"].mask(rows["steps"].notna() & rows["verdict"].isna(), 1)
    rows = rows.sort_values(["worst", "steps", "strength"], ascending=[True, False, False])
    rows = rows.drop_duplicates(SUBJECT).sort_values("strength", ascending=False, kind="stable")
    # Systems take turns, so that one fault seen from many sides cannot crowd out another.
    turn = rows.groupby(["status", "recommender", "campaign"], dropna=False).cumcount()
    order = rows.assign(
        tier=np.select([rows["urgency"] == 0, rows["urgency"] <= 2], [0, 1], rows["urgency"]),
        remoteness=2 * rows["simulated"] + (rows["owner"] == Owner.DATA),
        turn=turn,
    ).sort_values(["tier", "remoteness", "urgency", "turn"])
    return rows.loc[order.index].reset_index(drop=True)


def real_first(results: Results) -> pd.DataFrame:
    """The order for figures, where a real log is never left out for a simulation."""
    return comparisons(results).sort_values("simulated", kind="stable", ignore_index=True)


def _status(rows: pd.DataFrame, harm: pd.DataFrame) -> pd.Series:
    """Beyond chance is what a breach of a limit of zero would be: the interval must agree."""
    p = rows["p_adjusted"]
    cases = {
        "missing": rows["value"].isna() & ~is_concealed(rows),
        "signal": ((p < LEVEL) & (harm["least"] > 0)) | says(rows, BEYOND_CHANCE),
        "chance": p.notna() | (is_concealed(rows) & ~says(rows, "no evidence")),
    }
    unjudged = np.select(list(cases.values()), list(cases), "untested")
    return rows["verdict"].where(rows["verdict"].notna(), unjudged)


def _strength(harm: pd.DataFrame) -> pd.Series:
    """How far the excess is past the limit, or past zero, in widths of its interval."""
    width = (harm["most"] - harm["least"]).clip(lower=1e-9).fillna(1)
    return (harm["excess"] - harm["allowed"].fillna(0)) / width


def findings(results: Results) -> list[Finding]:
    """Breaches, then what is beyond chance or undecided; real systems before simulations.

    Where that leaves the first screen short, the strongest of the rest without a limit follow.
    """
    courses = results.details["breaches"][[*KEY, "status", "since"]].rename(
        columns={"status": "course"}
    )
    rows = comparisons(results).merge(courses, on=KEY, how="left")
    rows = rows[rows["value"].notna() | is_concealed(rows)]
    rows = rows[(rows["status"] != "pass") & ~_mirrors(results, rows)].reset_index(drop=True)
    notable = rows["status"].isin(["breach", "signal", "inconclusive"])
    return [
        Finding(
            row, results.metrics[row["metric"]], row["status"], row["simulated"], row["settings"]
        )
        for row in records(rows[notable | (rows.index < FIRST_SCREEN)])
    ]


def _mirrors(results: Results, rows: pd.DataFrame) -> pd.Series:
    """Between two groups a gap or EMD is one fact stated twice. Each breach still stands."""
    between = [column for column in SUBJECT if column != "group"]
    is_pair = rows.groupby(between, dropna=False)["metric"].transform("size") == 2
    repeats = rows.assign(value=rows["value"].round(9)).duplicated([*between, "value", "status"])
    symmetric = rows["metric"].isin(
        [name for name, m in results.metrics.items() if m.comparison and m.comparison.is_symmetric]
    )
    return is_pair & repeats & symmetric & (rows["status"] != "breach")


@dataclass(frozen=True)
class Headline:
    status: str
    text: str
    detail: str


def headline(results: Results) -> Headline:
    head, causes = _verdicts_headline(results), [each.cause for each in results.manifest.incomplete]
    if not causes:
        return head
    more = f" (and {len(causes) - 2:,} more under the warnings)" if len(causes) > 2 else ""
    detail = f"Cause: {'; '.join(causes[:2])}{more}. {head.detail}"
    if head.status == "breach":
        return Headline("breach", f"{head.text}, on an incomplete night", detail)
    return Headline("inconclusive", "Undecided: the night is incomplete", detail)


def _verdicts_headline(results: Results) -> Headline:
    rows = comparisons(results)
    count = rows["status"].value_counts().reindex(list(STATUSES), fill_value=0)
    gaps = {
        "inconclusive": "with inconclusive evidence",
        "too_small": "with too few people",
        "missing": "not computed",
    }
    unsettled = [
        f"{words.counted(count[status], 'comparison')} {text}"
        for status, text in gaps.items()
        if count[status]
    ]
    caveat = f" Left open: {', '.join(unsettled)}." if unsettled else ""
    if count["breach"]:
        text, detail = _breaches(rows[rows["status"] == "breach"])
        return Headline("breach", text, detail + caveat)
    if rows.empty:
        detail = "A comparison needs groups of users, or a recommender."
        return Headline("untested", "Nothing was compared", detail)
    if not results.manifest.config.get("limits"):
        tested = count["signal"] + count["chance"]
        found = f"{count['signal']:,} of {words.counted(tested, 'comparison')} went beyond chance."
        detail = found if tested else "No comparison was tested against chance."
        return Headline("signal", "No limits are set, so nothing is judged", detail + caveat)
    unlimited = f" {count['signal']:,} with no limit went beyond chance." if count["signal"] else ""
    passed = f"{words.counted(count['pass'], 'comparison')} stayed within the limits."
    if unsettled or not count["pass"]:
        text = "Undecided: no breach is shown, but not everything could be judged"
        return Headline("inconclusive", text, passed + caveat + unlimited)
    return Headline("pass", "No limit was breached", passed + caveat + unlimited)


def _breaches(rows: pd.DataFrame) -> tuple[str, str]:
    real, simulated = rows[~rows["simulated"]], int(rows["simulated"].sum())
    what_if = "built-in recommenders or computed ad policies, which nobody was shown"
    if real.empty:
        text = f"{words.counted(simulated, 'breach', 'breaches')} of the limits, in simulations"
        return text, f"These concern {what_if}."
    systems = list(dict.fromkeys(map(words.system, records(real))))
    detail = f"Found in {words.listed(systems, 4)}."
    if simulated:
        detail += f" Another {simulated:,} concern {what_if}."
    return f"{words.counted(len(real), 'breach', 'breaches')} of the limits", detail


def summary(results: Results) -> list[str]:
    """The report's first screen as lines of plain text."""
    head, found = headline(results), findings(results)
    lines = [f"{head.text}. {head.detail}"]
    for rank, finding in enumerate(found[:FIRST_SCREEN], 1):
        line = f"{rank}. {finding.label}: {finding.title}. {finding.size}"
        lines.append(" ".join([line, *in_brief(results, finding.row), finding.remark]).strip())
    if len(found) > FIRST_SCREEN:
        lines.append(f"The report has {words.counted(len(found) - FIRST_SCREEN, 'more finding')}.")
    return [*lines, *changes(results), *first_screen_notes(results)]
