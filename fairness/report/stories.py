"""Findings that have one cause are one story."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from fairness.report import words
from fairness.report.findings import Finding, findings
from fairness.report.lookup import Lookup, lookup, once_for_each_run
from fairness.report.maps.ground import Ground, page_ground
from fairness.report.surplus import Surplus
from fairness.results.shareable import Results

_ALIKE = 0.6  # The cosine between two findings' surpluses.
_MOST_COMPARED = 40  # Of one recommender's findings.
# These treat each attribute apart. A fence or a new model is one cause for all of them.
_BY_ATTRIBUTE = ("delivery", "quality", "exposure", "offer", "visits", "other")


@dataclass
class Story:
    results: Results
    findings: list[Finding] = field(default_factory=list)
    """The most urgent comes first, and is the one that is told."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def lookup(self) -> Lookup:
        return lookup(self.results)

    @property
    def ground(self) -> Ground:
        return page_ground(self.results)

    @property
    def others_in_breach(self) -> str:
        """A sentence, if the story has breaches for other groups."""
        breaches = (finding for finding in self.findings if finding.status == "breach")
        whose = dict.fromkeys(words.slice_of(f) for f in breaches if f.group or f.topic)
        others = [who for who in whose if who != words.slice_of(self.lead)]
        return f"Also in breach: {words.listed(others, 4)}." if others else ""

    def is_mirrored_by(self, finding: Finding) -> bool:
        """Whether another group mainly lacks what this one has too much of."""
        is_peer = (self.lead.metric, self.lead.attribute) == (finding.metric, finding.attribute)
        surplus = Surplus.of(self.results, finding) if is_peer else None
        if surplus is None or self.surplus is None or finding.group is None:
            return False
        # Places are pooled throughout only for a group that completes the others' sum.
        is_opposite = surplus.named.empty or self.surplus.likeness(surplus) <= -_ALIKE
        return is_opposite or self.surplus.is_mirrored_by(surplus)

    @cached_property
    def surplus(self) -> Surplus | None:
        return Surplus.of(self.results, self.lead)


@once_for_each_run
def stories(results: Results) -> list[Story]:
    """In the order of their leading findings."""
    found = findings(results)
    sharing: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for finding in found:
        about = finding.comparison.about
        attribute = finding.attribute if about in _BY_ATTRIBUTE else None
        metric = finding.metric.name if about == "other" or finding.is_unmeasured else None
        if finding.is_offer:  # Each outcome is told apart.
            metric = finding.topic or (finding.comparison.rate or finding.metric).name
        sharing[words.system(finding), about, attribute, metric, finding.is_notable].append(finding)
    told = [story for own in sharing.values() for story in _by_cause(results, own)]
    rank = {id(finding): at for at, finding in enumerate(found)}
    return sorted(told, key=lambda story: min(rank[id(each)] for each in story.findings))


def _by_cause(results: Results, found: list[Finding]) -> list[Story]:
    found = sorted(
        found, key=lambda finding: (finding.urgency, finding.is_favoured, not finding.counts_people)
    )
    if found[0].comparison.about != "places" or found[0].simulated:
        return [Story(results, found)]
    # A group that is steered is further off than those that only mirror it.
    found.sort(key=lambda f: (f.urgency, (f.baseline or 0) - (f.value or 0)))
    found[:_MOST_COMPARED] = sorted(
        found[:_MOST_COMPARED], key=lambda f: (f.urgency, not _names_places(results, f))
    )
    told: list[Story] = []
    of_group: dict[tuple[object, ...], Story] = {}
    of_metric: dict[tuple[object, ...], Story] = {}
    for at, finding in enumerate(found):
        group = finding.attribute, finding.group, finding.topic
        metric = finding.metric.name, finding.status
        story = of_group.get(group)
        if story is None and at < _MOST_COMPARED and (surplus := Surplus.of(results, finding)):
            story = next((s for s in told if _shares_a_cause(s, finding, surplus)), None)
        if story is None and finding.status != "breach":
            story = of_metric.get(metric)
        if story is None:
            told.append(story := Story(results))
            of_metric[metric] = of_group[group] = story
        story.findings.append(finding)
    return told


def _names_places(results: Results, finding: Finding) -> bool:
    surplus = Surplus.of(results, finding)
    return surplus is not None and not surplus.named.empty


def _shares_a_cause(story: Story, finding: Finding, surplus: Surplus) -> bool:
    is_alike = story.surplus is not None and abs(story.surplus.likeness(surplus)) >= _ALIKE
    return is_alike or story.is_mirrored_by(finding)
