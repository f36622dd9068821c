"""What a run found, ranked. This needs no plotting library."""

import datetime as dt

import numpy as np
import pandas as pd

from fairness.ads.metrics import OF_ADS
from fairness.ingest.inputs.ads import is_harmful
from fairness.recommenders.exposure.metrics import OF_VENUES
from fairness.report import words
from fairness.report.lookup import once_for_each_run
from fairness.report.rows import SUBJECT, MeasurementRow
from fairness.report.selecting import POLICY, compared, leading_policies
from fairness.results.shareable import Results
from fairness.runtime.table import Table
from fairness.stats.breaches import CONTINUING, NEW
from fairness.stats.causes import Cause, reason_of
from fairness.stats.metric import Comparison, Owner
from fairness.stats.notes import has_cause
from fairness.stats.subgroups.confirming import FROM_SEARCH
from fairness.stats.verdicts import harms
from fairness.tables import AREAS, KEY, PLACES, PORTFOLIO

FIRST_SCREEN = 3

# Most urgent first. From `signal` to `untested`, they are for comparisons that have no limit.
STATUSES = {
    "breach": "Breach",
    "inconclusive": "Undecided",
    "signal": "Beyond chance",
    "chance": "Could be chance",
    "unharmed": "Not worse off",
    "untested": "Not tested",
    "pass": "Within limit",
    "too_small": "Too few people",
    "missing": "Not computed",
}
NOTABLE = "breach", "inconclusive", "signal"

_OF_A_HARM = "{what}, a harmful one, targets {who} more than others"
_OF_A_SUBGROUP = "{what} treats {who} worse than all others"


class Finding(MeasurementRow):
    """A row of `comparisons`: one comparison at its most telling setting."""

    status: str
    simulated: bool
    settings: int
    is_harmful: bool
    """Being targeted is the harm."""
    market_name: str | None = None
    course: str | None = None
    """Of a breach that `findings` gives: whether it is new or continuing, and since when."""
    since: dt.date | None = None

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
    def urgency(self) -> int:
        return list(STATUSES).index(self.status)

    @property
    def is_notable(self) -> bool:
        return self.status in NOTABLE

    @property
    def is_unmeasured(self) -> bool:
        return self.value is None and not self.has(Cause.CONCEALED)

    @property
    def is_shut_out(self) -> bool:
        return self.has(Cause.SHUT_OUT)

    @property
    def counts_people(self) -> bool:
        """It can be told as so many in a hundred, which is plainer than a score."""
        return (self.metric.changed or self.comparison.rate or self.metric).counts_people

    @property
    def is_favoured(self) -> bool:
        """The other side of another group's gap."""
        return self.comparison.is_symmetric and self.direction == (
            "lower" if self.is_harmful else "higher"
        )

    @property
    def title(self) -> str:
        if self.is_unmeasured and not (self.recommender or self.campaign or self.group):
            return f"{self.metric.title} has a limit, and no value"
        if self.is_shut_out:
            return words.sentence(f"{words.system(self)} shuts out {words.whom(self)}")
        if self.status not in ("breach", "signal"):
            return f"{self.metric.title}: {words.subject(self)}"
        claim = _OF_A_HARM if self.is_harmful and not self.is_favoured else self.comparison.claim
        claim = (_OF_A_SUBGROUP if self.group_source == FROM_SEARCH else claim).format(
            who=words.whom(self),
            what=words.system(self),
            subject=words.subject(self),
            where=words.name(self.market_name or "its market"),
            unlike=f"a {self.direction} rate than" if self.direction else "a different rate from",
        )
        return words.sentence(claim)

    @property
    def likely_range(self) -> tuple[float | None, float | None]:
        """Where the true value likely lies, which is what a limit applies to."""
        test = self.comparison
        if self.ci_low is None or self.ci_high is None:
            return None, None
        least = -np.inf if test.is_signed or (test.sign < 0 and not self.is_ratio) else 0
        return max(test.parity + self.ci_low, least), max(test.parity + self.ci_high, least)

    @property
    def bound(self) -> float | None:
        """The value at which the limit lies. A change may fall by its limit, to minus that."""
        test, limit = self.comparison, self.limit
        return None if limit is None else test.parity + test.sign * test.allowed(limit) + 0.0

    @property
    def in_numbers(self) -> str:
        """How much, against chance and against the limit."""
        numbers = self.value, self.baseline, self.bound, *self.likely_range
        value, chance, limit, low, high = (words.amount(n, self.metric) for n in numbers)
        bound = f"the {'floor' if self.is_ratio else 'limit'} is {limit}"
        bound = "no limit is set" if self.bound is None else bound
        if self.metric.unit == "nats" or (self.is_ratio and not self.metric.is_at_most_one):
            value = f"a {'ratio' if self.is_ratio else 'divergence'} of {value}"
        if self.value is None:
            return (
                f"{'It has no value' if self.is_unmeasured else 'Its value is not shown'}; {bound}."
            )
        if self.comparison.about == "regions":
            value = f"a score of {value}"
        if self.comparison.tested_by == "nothing" or self.is_shut_out:
            is_rough = self.low != self.high
            rough = f", which could be {words.estimate(self, self.metric)}" if is_rough else ""
            return f"Measured {value}{rough}; {bound}."
        if self.baseline is None:
            return f"Measured {value}, with no estimate of what chance alone gives."
        by_chance = "" if self.comparison.is_signed else f", where chance alone gives {chance}"
        said = f"Measured {value}{by_chance}. The true value is likely {low} to {high}; {bound}."
        if self.comparison.about == "regions":
            said += " The score says how sure a difference is, and not how large."
        ends = dict.fromkeys(words.amount(end, self.metric) for end in (self.low, self.high))
        if len(ends) > 1:
            said += f" Sampling aside, the data puts it between {' and '.join(ends)}."
        return said

    @property
    def remark(self) -> str:
        """What the verdict rests on, or what would decide it."""
        # What stands in the way of a pass does not weaken a breach.
        aside = Cause.NO_PASS if self.status == "breach" else None
        return words.stated(reason_of(note for note in self.notes if note.cause is not aside))

    @property
    def context(self) -> str:
        parts = (
            self.metric.title,
            self.course == NEW and "new",
            self.course == CONTINUING
            and self.since
            and f"continuing since {words.day(self.since)}",
            self.users
            and self.comparison.about != "regions"
            and words.units(self.users, self.metric)
            + " held out" * (self.group_source == FROM_SEARCH),
            self.group_source == "inferred" and "inferred group",
            self.simulated and "simulation",
            words.setting(self),
            self.method == "approximate" and "approximate",
        )
        return " · ".join(part for part in parts if part)


@once_for_each_run
def comparisons(results: Results) -> pd.DataFrame:
    """One row for each criterion, system and group, most urgent first.

    A sweep repeats a comparison at many settings. The one with the worst verdict stands for it,
    and among those the leading policy, the longest replay or else the largest disparity.
    """
    rows = compared(results, results.measurements)
    harm = harms(rows, results.metrics)
    campaigns = results.details.get(PORTFOLIO.name, PORTFOLIO.conform()).set_index("campaign")
    rows = rows.assign(
        status=_status(rows, harm),
        strength=_strength(harm),
        size=_size(rows, harm, results),
        place_name=_place_names(rows, results),
        market_name=rows["campaign"].map(campaigns["market_name"]),
        position=rows["campaign"].map(campaigns["position"]).fillna(0),
        is_leading=_is_among(rows, leading_policies(results), POLICY) & rows["simulated"],
        is_harmful=_are_harmful(rows, results),
        settings=rows.groupby(SUBJECT, dropna=False)["metric"].transform("size"),
    )
    rows["urgency"] = rows["status"].map(list(STATUSES).index)
    # Without a limit no verdict can hide at another setting of a simulation.
    rows["worst"] = rows["urgency"].mask(rows["simulated"] & rows["verdict"].isna(), 2)
    rows = rows.sort_values(
        ["worst", "is_leading", "steps", "size"], ascending=[True, *[False] * 3]
    )
    rows = rows.drop_duplicates(SUBJECT).sort_values("strength", ascending=False, kind="stable")
    # Systems take turns, so that one fault seen from many sides cannot crowd out another.
    turn = rows.groupby(["status", "recommender", "campaign"], dropna=False).cumcount()
    order = rows.assign(
        tier=np.select([rows["urgency"] == 0, rows["urgency"] <= 2], [0, 1], rows["urgency"]),
        remoteness=2 * rows["simulated"] + (rows["owner"] == Owner.DATA),
        turn=turn,
    ).sort_values(["tier", "remoteness", "urgency", "turn", "position"])
    return rows.loc[order.index].reset_index(drop=True)


def real_first(results: Results) -> pd.DataFrame:
    """The order for figures, where a real log is never left out for a simulation."""
    return comparisons(results).sort_values("simulated", kind="stable", ignore_index=True)


def _is_among(rows: pd.DataFrame, others: pd.DataFrame, key: list[str]) -> np.ndarray:
    return np.asarray(rows[key].merge(others[key], how="left", indicator=True)["_merge"] == "both")


def _status(rows: pd.DataFrame, harm: pd.DataFrame) -> pd.Series:
    # A count of ads has no chance in it, and says nothing until it has a limit.
    is_tested = rows["group_source"] != OF_ADS
    was_tested = rows["concealed"] & ~has_cause(rows, Cause.NO_EVIDENCE)
    cases = {
        "missing": rows["value"].isna() & ~rows["concealed"],
        "untested": ~is_tested,
        "signal": rows["beyond_chance"],
        "unharmed": harm["most"] < 0,
        "chance": rows["p_adjusted"].notna() | was_tested,
    }
    unjudged = np.select(list(cases.values()), list(cases), "untested")
    return rows["verdict"].where(rows["verdict"].notna(), unjudged)


def _are_harmful(rows: pd.DataFrame, results: Results) -> pd.Series:
    named = (results.manifest.config["inputs"].get("deliveries") or {}).get("harmful", False)
    of_rates = [
        name
        for name, metric in results.metrics.items()
        if metric.comparison and metric.test.about == "delivery" and metric.test.rate
    ]
    harmful = [name for name in rows["campaign"].dropna().unique() if is_harmful(name, named)]
    return rows["metric"].isin(of_rates) & rows["campaign"].isin(harmful)


def _place_names(rows: pd.DataFrame, results: Results) -> pd.Series:
    """Where a row is about one location, or about the venues of one area."""

    def names(table: Table) -> pd.Series:
        return results.details.get(table.name, table.conform()).set_index([*table.key])["name"]

    is_area = (rows["group_source"] == OF_VENUES) & (rows["attribute"] == "area")
    of_location = rows["topic"].map(names(PLACES)).where(rows["recommender"].notna())
    return rows["group"].map(names(AREAS)).where(is_area, of_location)


def _size(rows: pd.DataFrame, harm: pd.DataFrame, results: Results) -> pd.Series:
    """A concealed gap is as large as its rates show. From any other value, chance is taken off."""
    rates = {
        name: test.rate.name
        for name, metric in results.metrics.items()
        if (test := metric.comparison) and test.rate and test.is_symmetric
    }
    known = results.measurements[results.measurements["metric"].isin(rates.values())]
    peers = known.groupby([column for column in KEY if column != "group"], dropna=False)["value"]
    others = (peers.transform("sum") - known["value"]) / (peers.transform("count") - 1)
    gaps = known[KEY].assign(gap=(known["value"] - others).abs())
    own = rows[KEY].assign(metric=rows["metric"].map(rates).fillna(""))
    gap = own.merge(gaps, on=KEY, how="left")["gap"].set_axis(rows.index)
    return rows["value"].where(rows["metric"].isin(rates)).fillna(gap).fillna(harm["excess"])


def _strength(harm: pd.DataFrame) -> pd.Series:
    """How far the excess is past the limit, or past zero, in widths of its interval."""
    width = (harm["most"] - harm["least"]).clip(lower=1e-9).fillna(1)
    return (harm["excess"] - harm["allowed"].fillna(0)) / width


def findings(results: Results) -> list[Finding]:
    """Breaches, then what is undecided or beyond chance; real systems before simulations.

    Where that leaves the first screen short, the strongest of the rest without a limit follow.
    """
    courses = results.details["breaches"][[*KEY, "status", "since"]].rename(
        columns={"status": "course"}
    )
    if results.manifest.comparison.date is None:  # Nothing tells that a breach is new.
        courses = courses[courses["course"] != NEW]
    rows = comparisons(results).merge(courses, on=KEY, how="left")
    rows = rows[rows["value"].notna() | rows["concealed"] | (rows["status"] == "inconclusive")]
    is_fine = rows["status"].isin(["pass", "unharmed"])
    rows = rows[~is_fine & ~_mirrors(results, rows)].reset_index(drop=True)
    return Finding.read(results, rows[rows["status"].isin(NOTABLE) | (rows.index < FIRST_SCREEN)])


def _mirrors(results: Results, rows: pd.DataFrame) -> pd.Series:
    """Between two groups a gap or EMD is one fact stated twice. Each breach still stands."""
    between = [column for column in SUBJECT if column != "group"]
    is_pair = rows.groupby(between, dropna=False)["metric"].transform("size") == 2
    lower_first = rows.assign(value=rows["value"].round(9)).sort_values(
        "direction", ascending=False, kind="stable"
    )
    repeats = lower_first.duplicated([*between, "value", "status"]).reindex(rows.index)
    symmetric = rows["metric"].isin(
        [name for name, m in results.metrics.items() if m.comparison and m.comparison.is_symmetric]
    )
    return is_pair & repeats & symmetric & (rows["status"] != "breach")
