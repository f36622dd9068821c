"""What the run's re-ranking would do about a finding."""

import json
import math

from fairness.report import words
from fairness.report.lookup import lookup
from fairness.report.stories import Story
from fairness.tables import Row


def rerank_config(criterion: str, attribute: str | None) -> str:
    """The lines of config that would make a run measure the repair."""
    keys = {"criterion": criterion, "attribute": attribute}
    lines = [
        f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in keys.items() if text
    ]
    return "\n".join(["[recommenders.rerank]", *lines])


def _curve(story: Story) -> tuple[Row, Row, Row] | None:
    """The finding that the run's repair is for, and the curve's first and chosen rows."""
    for row in (finding.row for finding in story.findings[:20]):
        attribute = None if story.lead.comparison.about == "exposure" else row["attribute"]
        key = {"metric": row["metric"], "recommender": row["recommender"], "attribute": attribute}
        curve = [
            r for r in lookup(story.results).rows("rerank_curve", **key) if r["kl"] is not None
        ]
        if chosen := next((each for each in curve if each["chosen"]), None):
            return row, curve[0], chosen
    return None


def reaches_the_limit(story: Story) -> bool:
    curve = _curve(story)
    return curve is not None and curve[2]["worst_kl"] <= (curve[0]["limit"] or math.inf)


def reranking(story: Story) -> str:
    """Empty unless the repair is of the criterion and attribute of one of the story's findings."""
    if (curve := _curve(story)) is None:
        return ""
    (row, before, after), found = curve, lookup(story.results)
    own = found.rows(
        "rerank_cost", chosen=True, **{c: row[c] for c in ("recommender", "attribute", "group")}
    )
    costs = [
        *own,
        *found.rows("rerank_cost", chosen=True, recommender=row["recommender"], group=None),
    ]
    if story.lead.comparison.about == "exposure" and not own:
        return ""
    ends = " to ".join(words.number(each["worst_kl"]) for each in (before, after))
    whose = "the worst group's" if after["attribute"] else "the"
    said = [
        f"Re-ranking at strength {after['strength']:g} takes {whose} divergence from {ends}, and "
        f"keeps {words.percent(after['score_kept'])} of the model's own score."
    ]
    if story.lead.comparison.about == "places" and not reaches_the_limit(story):
        said.append(
            f"That is still above the limit of {words.number(row['limit'])}, though part of it is "
            "chance. Try a higher strength, or log more candidates."
        )
    for cost in costs:
        metric = story.results.metrics[cost["metric"]]
        if cost["change"] is not None and metric.name != "ndcg":
            ends = " to ".join(
                words.amount(end, metric) for end in (cost["value"] - cost["change"], cost["value"])
            )
            said.append(f"{metric.title} for {words.whom(cost)} goes from {ends}.")
            said += ["Re-ranking cannot show what is never a candidate."] * (cost["value"] == 0)
    if after["held_out"] in ("users", "days"):
        said.append(
            f"This is measured on the half of the {after['held_out']} that the repair was not "
            "fitted to, so it starts from another value than the finding."
        )
    elif not after["reason"]:
        said.append("This is measured on the lists that it was fitted to, so expect less.")
    if after["reason"]:
        said.append(f"{words.sentence(words.name(after['reason'], 300))}.")
    return " ".join(said)
