"""Findings that have one cause are one story."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from fairness.report import words
from fairness.report.findings import Finding, findings
from fairness.report.lookup import once_for_each_run
from fairness.report.surplus import Surplus
from fairness.store.results import Results

_ALIKE = 0.6  # The cosine between two findings' surpluses.
_MOST_COMPARED = 40  # Of one recommender's findings.
# These treat each attribute apart. A fence or a new model is one cause for all of them.
_BY_ATTRIBUTE = ("delivery", "quality", "exposure", "visits", "other")


@dataclass
class Story:
    results: Results
    findings: list[Finding] = field(default_factory=list)
    """The most urgent comes first, and is the one that is told."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @cached_property
    def surplus(self) -> Surplus | None:
        return Surplus.of(self.results, self.lead.row)


@once_for_each_run
def stories(results: Results) -> list[Story]:
    """In the order of their leading findings."""
    found = findings(results)
    sharing: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for finding in found:
        row, about = finding.row, finding.comparison.about
        attribute = row["attribute"] if about in _BY_ATTRIBUTE else None
        metric = row["metric"] if about == "other" or finding.is_unmeasured else None
        sharing[words.system(row), about, attribute, metric, finding.is_notable].append(finding)
    told = [story for own in sharing.values() for story in _by_cause(results, own)]
    rank = {id(finding): at for at, finding in enumerate(found)}
    return sorted(told, key=lambda story: min(rank[id(each)] for each in story.findings))


def _by_cause(results: Results, found: list[Finding]) -> list[Story]:
    found = sorted(found, key=lambda finding: (finding.urgency, finding.is_favoured))
    if found[0].comparison.about != "places" or found[0].simulated:
        return [Story(results, found)]
    told: list[Story] = []
    of_group: dict[tuple[object, ...], Story] = {}
    of_metric: dict[tuple[object, ...], Story] = {}
    for at, finding in enumerate(found):
        row = finding.row
        group, metric = (
            (row["attribute"], row["group"], row["topic"]),
            (row["metric"], finding.status),
        )
        story = of_group.get(group)
        if story is None and at < _MOST_COMPARED and (surplus := Surplus.of(results, row)):
            story = next((s for s in told if _shares_a_cause(s, finding, surplus)), None)
        if story is None and finding.status != "breach":
            story = of_metric.get(metric)
        if story is None:
            told.append(story := Story(results))
            of_metric[metric] = of_group[group] = story
        story.findings.append(finding)
    return told


def _shares_a_cause(story: Story, finding: Finding, surplus: Surplus) -> bool:
    """A group whose places are all pooled was pooled because it mirrors the other groups."""
    is_peer = all(story.lead.row[c] == finding.row[c] for c in ("metric", "attribute"))
    if surplus.named.empty or story.surplus is None:
        return is_peer and surplus.named.empty
    is_mirror = is_peer and story.surplus.is_mirrored_by(surplus)
    return is_mirror or story.surplus.likeness(surplus) >= _ALIKE
