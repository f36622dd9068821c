"""What the run's re-ranking would do about a finding."""

import json
from dataclasses import dataclass
from functools import partial

from fairness.recommenders.quality.metrics import NDCG
from fairness.report import words
from fairness.report.findings import Finding
from fairness.report.rows import CostRow, CurveRow, ScoreRow
from fairness.report.stories import Story
from fairness.stats.metric import Metric

_MOST_GROUPS = 5


def rerank_config(criterion: Metric, attribute: str | None, strength: float | None = None) -> str:
    """The lines of config that would make a run measure the repair."""
    keys = {"criterion": criterion.name, "attribute": attribute, "strength": strength}
    lines = [f"{key} = {json.dumps(own, ensure_ascii=False)}" for key, own in keys.items() if own]
    return "\n".join(["[recommenders.rerank]", *lines])


@dataclass(frozen=True)
class Repair:
    """The run's re-ranking, where it is of the criterion and attribute of a story's finding."""

    story: Story
    finding: Finding
    curve: list[CurveRow]
    chosen: CurveRow

    @classmethod
    def of(cls, story: Story) -> "Repair | None":
        is_of_venues = story.lead.comparison.about == "exposure"
        for row in story.findings[:20]:
            key = row.cells(["metric", "recommender"])
            curve = story.lookup.rows(
                CurveRow, **key, attribute=None if is_of_venues else row.attribute
            )
            curve = [each for each in curve if each.kl is not None]
            costs = story.lookup.rows(CostRow, **row.cells(["recommender", "attribute", "group"]))
            if (chosen := [each for each in curve if each.chosen]) and (costs or not is_of_venues):
                return cls(story, row, curve, chosen[0])
        return None

    def _meets(self, row: CurveRow, harm: float | None) -> bool:
        """A run that has not taken chance off goes by the whole divergence, which is more."""
        if harm is None and self.finding.comparison.about == "places":
            harm = row.worst_kl
        limit = self.finding.limit
        return None not in (harm, limit) and harm < self.finding.comparison.allowed(limit)

    @property
    def enough(self) -> CurveRow | None:
        """The chosen strength if it meets the limit, or else the weakest that does."""
        rows = (row for row in [self.chosen, *self.curve] if row.strength)
        return next((row for row in rows if self._meets(row, row.worst_excess)), None)

    @property
    def advice(self) -> str:
        """For the next step."""
        if self.finding.limit is None:
            return ""
        if self.enough is None:
            return "No re-ranking that was measured is enough."
        if self.enough is self.chosen:
            return f"Until then, serve the stored re-ranking, at strength {self.chosen.strength:g}."
        return f"Until then, re-rank at strength {self.enough.strength:g}, not as stored."

    @property
    def config(self) -> str:
        row = self.finding
        return rerank_config(row.metric, row.attribute, self.enough.strength) if self.enough else ""

    @property
    def cost(self) -> str:
        before, after = self.curve[0], self.chosen
        ends = " to ".join(words.number(each.worst_kl) for each in (before, after))
        whose = "the worst group's" if after.attribute else "the"
        said = [
            f"Re-ranking at strength {after.strength:g} takes {whose} divergence from {ends}.",
            self._against_the_limit(),
            *self._for_each_group(),
        ]
        if after.held_out in ("users", "days"):
            said.append(
                f"This is measured on the half of the {after.held_out} that the repair was not "
                "fitted to, so it starts from another value than the finding."
            )
        elif not after.reason:
            said.append("This is measured on the lists that it was fitted to, so expect less.")
        return " ".join(filter(None, [*said, words.stated(after.reason, 300)]))

    def _against_the_limit(self) -> str:
        row, after, enough = self.finding, self.chosen, self.enough
        if row.limit is None:
            return ""
        limit, net = f"the limit of {words.number(row.limit)}", ""
        if after.worst_excess is not None and row.comparison.about == "places":
            net = f"With chance taken off, {words.number(after.worst_excess)} is left. "
        if enough is after:
            is_sure = after.worst_high is None or self._meets(after, after.worst_high)
            doubt = "" if is_sure else ", though too few are held out to be sure"
            return f"{net}That meets {limit}{doubt}."
        if not after.strength and self._meets(after, after.worst_excess):
            return f"{net}So the held-out lists meet {limit} as they are, though the whole do not."
        if enough:
            return f"{net}That misses {limit}, which strength {enough.strength:g} meets."
        strongest = self.curve[-1].strength
        why = "Re-ranking only chooses among candidates, so the model must offer others."
        why = why if strongest == 1 else "Add 1 to recommenders.rerank.curve, to try the strongest."
        return f"{net}No strength up to {strongest:g} meets {limit}. {why}"

    def _for_each_group(self) -> list[str]:
        row, found = self.finding, self.story.lookup
        key = row.cells(["recommender", "attribute"]) | {"strength": self.chosen.strength}
        scores = sorted(found.rows(ScoreRow, **key), key=lambda each: each.score_kept)
        each = [f"{words.percent(s.score_kept)} for {words.name(s.group)}" for s in scores]
        by_group = f": {words.listed(each, _MOST_GROUPS)}" * bool(each)
        said = [
            f"It keeps {words.percent(self.chosen.score_kept)} of the model's own score{by_group}."
        ]
        costs = partial(found.rows, CostRow, chosen=True, recommender=row.recommender)
        groups = sorted(
            (c for c in costs(attribute=row.attribute) if c.group and c.metric != NDCG.mean),
            key=lambda cost: (cost.group != row.group, cost.change or 0),
        )
        for cost in [*groups[:_MOST_GROUPS], *costs(group=None)]:
            if cost.change is not None and cost.metric != NDCG.mean:
                ends = " to ".join(
                    words.amount(end, cost.metric) for end in (cost.before, cost.value)
                )
                said.append(f"{cost.metric.title} for {words.whom(cost)} goes from {ends}.")
                said += ["Re-ranking cannot show what is never a candidate."] * (cost.value == 0)
        return said
