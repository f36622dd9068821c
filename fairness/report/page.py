"""`report.html`: one self-contained page, from a run's stored results alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fairness.report import campaign_listings, coverage, listings, quality_listings, words
from fairness.report.caveats import first_screen_notes
from fairness.report.changes import changes
from fairness.report.figures import PANELS
from fairness.report.figures.maps import MOST_RECOMMENDERS
from fairness.report.figures.panels import Panel, inline_svg
from fairness.report.figures.recommenders import outcome_shares
from fairness.report.findings import FIRST_SCREEN, Finding, findings, headline, real_first
from fairness.report.rows import criteria, key_of, select
from fairness.report.sources import SLICE, Sources, in_brief, sources
from fairness.store.results import Results
from fairness.tables import records

# These, and the panels that the template asks for, bound the page's size and the time to draw it.
EXPLAINED_FINDINGS = 6
MAPPED_GROUPS = 3

# What narrows each figure to one finding.
_FIGURE_KEYS = {
    "heat_maps": SLICE,
    "delivered_ads": ["campaign", "attribute"],
    "fence": ["campaign", "attribute"],
    "audience": ["campaign", "attribute"],
    "scan": ["campaign"],
    "emd": ["attribute", "group", "distance"],
    "targeting_rates": ["topic", "attribute", "digits", "epsilon", "distance"],
}

_TEMPLATES = Environment(
    loader=PackageLoader("fairness.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Explanation:
    finding: Finding
    sources: Sources | None
    panels: Sequence[Panel]
    brief: list[str]


def _explanations(results: Results, found: Sequence[Finding]) -> Iterator[Explanation]:
    """Findings about one fence, or one campaign's rates, share the figure of the first."""
    drawn = []
    for finding in found:
        row, figure = finding.row, finding.comparison.figure
        origin, panels = sources(results, row), []
        if figure and (figure, key := key_of(row, _FIGURE_KEYS[figure])) not in drawn:
            drawn.append((figure, key))
            panels = list(
                PANELS[figure](results, **key) or (origin and outcome_shares(results, key)) or ()
            )
        yield Explanation(finding, origin, panels, in_brief(results, row))


def _gauge(finding: Finding) -> list[tuple[str, float, float]]:
    """A finding's numbers as bars: each one's name, value and share of the longest."""
    value, baseline, limit = (finding.row[column] for column in ("value", "baseline", "limit"))
    bars = {
        "Measured": value,
        "Chance": None if finding.comparison.tested_by == "nothing" else baseline,
    }
    bars["Floor" if finding.is_ratio else "Limit"] = limit
    longest = max((abs(length) for length in bars.values() if length is not None), default=0) or 1
    return [(name, n, abs(n) / longest) for name, n in bars.items() if n is not None]


def _mapped_groups(results: Results) -> list[dict[str, Any]]:
    rows = select(real_first(results), {"metric": "parity_kl"}).dropna(subset=["value", "group"])
    return records(rows[["attribute", "group"]].drop_duplicates().head(MAPPED_GROUPS))


def render(results: Results) -> str:
    found = findings(results)
    drawings = count()

    def panels(name: str, **selection: Any) -> Sequence[Panel]:
        return PANELS[name](results, **selection)

    def svg(panel: Panel) -> Markup:
        return inline_svg(panel, str(next(drawings)))

    present = set(results.measurements["metric"])
    return _TEMPLATES.get_template("report.html").render(
        results=results,
        manifest=results.manifest,
        config=results.manifest.config,
        present=present,
        criteria=[results.metrics[name] for name in criteria(results) if name in present],
        headline=headline(results),
        findings=found,
        first_screen=FIRST_SCREEN,
        explanations=list(_explanations(results, found[:EXPLAINED_FINDINGS])),
        changes=changes(results),
        notes=first_screen_notes(results),
        mapped_recommenders=MOST_RECOMMENDERS,
        mapped_groups=_mapped_groups(results),
        words=words,
        listings=listings,
        coverage=coverage,
        campaigns=campaign_listings,
        quality=quality_listings,
        gauge=_gauge,
        panels=panels,
        svg=svg,
    )
