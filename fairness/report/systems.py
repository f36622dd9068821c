"""One verdict for each model, campaign and offer, and what to do about it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from fairness.report import words
from fairness.report.findings import STATUSES, Finding, comparisons
from fairness.report.lookup import lookup, once_for_each_run
from fairness.report.rows import Key, PortfolioRow, ValuedRow
from fairness.report.selecting import leading_policies
from fairness.report.stories import Story, stories
from fairness.report.telling import policies, tell
from fairness.report.telling.parts import Telling
from fairness.results.failing import held_at_the_gate
from fairness.results.portfolio import NOT_CHECKED
from fairness.results.shareable import Results
from fairness.stats.metric import Owner

ON_THE_FIRST_SCREEN = 8
_LABELS = {  # Most urgent first.
    "breach": STATUSES["breach"],
    "inconclusive": STATUSES["inconclusive"],
    "untested": "No limit set",
    "pass": "Within its limits",
    "baseline": "Baseline",
}


@dataclass
class System:
    results: Results
    key: Key
    verdicts: Counter[str] = field(default_factory=Counter)
    """Of its comparisons that have a limit."""
    stories: list[Story] = field(default_factory=list)
    was_tested: bool = False
    is_held: bool = False
    """At the gate."""
    policy: ValuedRow | None = None
    """Its price, if it is a computed policy."""

    @property
    def name(self) -> str:
        return words.sentence(words.system(self.key)) + " (the baseline)" * self.is_baseline

    @property
    def _baseline(self) -> str | None:
        section = self.results.manifest.config.get("recommenders") or {}
        baseline = (section.get("compare") or {}).get("baseline")
        return baseline if self.key.recommender and self.key.steps is None else None

    @property
    def is_baseline(self) -> bool:
        return words.is_same_name(self._baseline, self.key.recommender)

    @cached_property
    def status(self) -> str:
        if self.verdicts["breach"]:
            return "breach"
        if self.verdicts["inconclusive"] or self.is_held:
            return "inconclusive"
        if self.verdicts:
            return "pass" if self.verdicts["pass"] else "inconclusive"
        return "baseline" if self.is_baseline else "untested"

    @property
    def label(self) -> str:
        return _LABELS[self.status]

    @cached_property
    def told(self) -> list[Story]:
        """The stories that its verdict rests on or, without a limit, those beyond chance."""
        status = "signal" if self.status == "untested" and not self.policy else self.status
        return [story for story in self.stories if story.lead.status == status]

    @cached_property
    def _telling(self) -> Telling:
        return tell(self.told[0])

    @property
    def says(self) -> str:
        """After the title of its first story, if it has one."""
        if self.told:
            return f"{self._telling.what[0]} {self.told[0].others_in_breach}".strip()
        passed, small = self.verdicts["pass"], self.verdicts["too_small"]
        beyond = sum(f.status == "signal" for story in self.stories for f in story.findings)
        found = "No difference is beyond chance." if self.was_tested else "Nothing could be tested."
        parts = (
            self.policy and policies.in_a_sentence(self.results, self.policy),
            self.is_baseline and "The other models are compared with it.",
            passed and f"{words.counted(passed, 'comparison')} passed.",
            small and f"{small:,} had too few people to judge.",
            beyond and not self.policy and f"{beyond:,} with no limit went beyond chance.",
            self.status == "untested" and not self.policy and found,
            *self._unchecked(),
        )
        return " ".join(part for part in parts if part)

    def _unchecked(self) -> list[str]:
        own = lookup(self.results).first(PortfolioRow, campaign=self.key.campaign)
        sides = {"fence": own.fence, "delivery": own.delivery} if own else {}
        return [f"Its {side} was not checked." for side in sides if sides[side] == NOT_CHECKED]

    @property
    def step(self) -> str:
        if self.told:
            return self._telling.step
        if self.status == "inconclusive":
            return "Treat it as open. More people would decide it."
        if self.status == "untested" and not self.policy:
            return "Set a limit, if it is to be judged."
        is_new = self._baseline and not self.is_baseline
        return "It can ship, as far as these limits go." if is_new else "Nothing to do."


@once_for_each_run
def systems(results: Results) -> list[System]:
    """Simulations and the visit history count if they have a limit, or are all that there is."""
    found: dict[str, System] = {}

    def of(key: Key) -> System:
        return found.setdefault(words.system(key), System(results, key))

    rows, real = Finding.read(results, comparisons(results)), set()
    for row in rows:
        of(row).verdicts.update([row.status] * (row.limit is not None))
        of(row).was_tested |= row.status in ("chance", "unharmed")
        if not row.simulated and (row.recommender or row.campaign):
            real.add(words.system(row))
    for price in ValuedRow.read(results, leading_policies(results)):
        of(price).policy = price
    for key in Key.read(results, held_at_the_gate(results)):
        of(key).is_held = True
    by_system = defaultdict(list)
    for story in stories(results):
        by_system[words.system(story.lead)].append(story)
    for name, system in found.items():
        system.stories = by_system[name]
    shown = [
        system
        for name, system in found.items()
        if name in real or system.verdicts or (not real and (system.policy or system.told))
    ]
    return sorted(shown, key=lambda s: (list(_LABELS).index(s.status), s.key.owner is Owner.DATA))
