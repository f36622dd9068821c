"""Stories as HTML. The first of each list stand in the page, and the others in its packed data."""

from collections import defaultdict
from dataclasses import dataclass, field

from markupsafe import Markup

from fairness.report import over_nights
from fairness.report.figures import PANELS
from fairness.report.figures.panels import inline_svg
from fairness.report.findings import Finding
from fairness.report.listings.comparisons import of_story
from fairness.report.listings.listing import facets
from fairness.report.payload import Payload
from fairness.report.stories import Story, stories
from fairness.report.telling import tell
from fairness.report.templating import TEMPLATES
from fairness.results.shareable import Results

IN_THE_PAGE = 8
MOST_STORIES = 4_000
_OPEN = 2


@dataclass
class StoryList:
    shown: list[Markup] = field(default_factory=list)
    total: int = 0


def story_lists(results: Results, payload: Payload) -> dict[str, StoryList]:
    """By the leading finding's status, and under `simulated`."""
    lists: dict[str, StoryList] = defaultdict(StoryList)
    for at, story in enumerate(s for s in stories(results) if s.lead.is_notable):
        name = "simulated" if story.lead.simulated else story.lead.status
        own = lists[name]
        own.total += 1
        if at >= MOST_STORIES:
            continue
        is_in_page = own.total <= IN_THE_PAGE
        is_open = at < _OPEN and name in ("breach", "inconclusive")
        html = _rendered(story, payload, is_in_page, is_open)
        own.shown += [html] * is_in_page
        payload.content["stories"].append(
            {
                "id": story.lead.anchor,
                "list": name,
                "facets": list(map(facets, story.findings)),
                "titles": [f"{each.label}: {each.title}." for each in story.findings],
                "html": None if is_in_page else html,
            }
        )
    return dict(lists)


def _rendered(story: Story, payload: Payload, is_in_page: bool, is_open: bool) -> Markup:
    results, lead, told = story.results, story.lead, tell(story)
    table, drawn = (None, None) if payload.is_full else told.details()
    maps = {} if payload.is_full else {title: payload.map(m) for title, m in told.maps().items()}
    chart = None
    if told.chart and is_in_page and (rate := lead.comparison.rate):
        charts = PANELS[told.chart](
            results, **lead.cells(["campaign", "attribute"]), metric=rate.name
        )
        chart = next((inline_svg(panel, lead.anchor) for panel in charts[:1]), None)
    html = TEMPLATES.get_template("story.html").render(
        payload=payload,
        story=story,
        lead=lead,
        told=told,
        table=table,
        drawn=drawn,
        maps={title: number for title, number in maps.items() if number is not None},
        chart=chart,
        proposal=payload.proposals(results, lead.campaign) if told.has_proposal else None,
        others=None if payload.is_full else of_story(story),
        tiles=results.manifest.config.get("report") or {},
        gauge=_gauge(lead),
        since=over_nights.since_when(results, lead),
        trend=over_nights.trend(results, lead),
        is_in_page=is_in_page,
        is_open=is_open,
    )
    return Markup(html)


def _gauge(finding: Finding) -> dict[str, float]:
    """Where the likely range, the limit and no disparity lie, in percent of a scale."""
    low, high = finding.likely_range
    if low is None or high is None or high == float("inf"):
        return {}
    marks = {"low": low, "high": high, "even": finding.comparison.parity, "limit": finding.bound}
    known = {name: value for name, value in marks.items() if value is not None}
    least, span = min(known.values()), max(known.values()) - min(known.values())
    return {
        name: round(12 + 76 * (value - least) / (span or 1), 1) for name, value in known.items()
    }
