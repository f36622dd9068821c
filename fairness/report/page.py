"""`report.html`: one self-contained page, from a run's stored results alone."""

from collections.abc import Sequence
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from markupsafe import Markup

from fairness.ads.fences.metrics import FENCE_COVERAGE
from fairness.ads.metrics import EXPECTED_REVENUE
from fairness.recommenders.quality.metrics import DISTANCE, HIT_RATE
from fairness.report import record
from fairness.report.caveats import first_screen_notes
from fairness.report.changes import changes
from fairness.report.figures import PANELS
from fairness.report.figures.panels import Panel, inline_svg
from fairness.report.findings import comparisons
from fairness.report.glossary import IN_THE_REPORT
from fairness.report.headline import completeness, further_systems, headline
from fairness.report.listings import campaigns, data, offers, policies, recommenders
from fairness.report.listings.comparisons import every_comparison, moves, other_systems, searches
from fairness.report.listings.listing import facets
from fairness.report.maps.ground import page_ground
from fairness.report.payload import Payload
from fairness.report.selecting import criteria
from fairness.report.story_page import MOST_STORIES, story_lists
from fairness.report.systems import ON_THE_FIRST_SCREEN, systems
from fairness.report.templating import render_page
from fairness.results.shareable import Results


def render(results: Results) -> str:
    payload, drawings = Payload(), count()
    lists = story_lists(results, payload)
    tiles = (results.manifest.config.get("report") or {}).get("tiles")
    if payload.content["maps"]:
        payload.ground(page_ground(results), tiles)

    def panels(name: str, **selection: Any) -> Sequence[Panel]:
        return PANELS[name](results, **selection)

    def svg(panel: Panel) -> Markup:
        return inline_svg(panel, str(next(drawings)))

    rows, present = comparisons(results), set(results.measurements["metric"])
    real, simulated = (every_comparison(results, which) for which in (False, True))
    return render_page(
        "report.html",
        payload,
        facets=[*real.facets, *simulated.facets],
        results=results,
        manifest=results.manifest,
        config=results.manifest.config,
        has_hits=HIT_RATE.name in present,
        has_distances=DISTANCE.name in present,
        has_fences=FENCE_COVERAGE.name in present,
        expected_revenue=EXPECTED_REVENUE,
        criteria=[metric for metric in criteria(results) if metric.name in present],
        real_recommenders=list(rows.loc[~rows["simulated"], "recommender"].dropna().unique()),
        headline=headline(results),
        completeness=completeness(results.manifest),
        counts=rows[~rows["simulated"]]["status"].value_counts().to_dict(),
        changes=changes(results),
        systems=systems(results)[:ON_THE_FIRST_SCREEN],
        further=further_systems(results),
        other_systems=other_systems(results),
        proposals=payload.proposals(results),
        facets_of=facets,
        notes=first_screen_notes(results),
        lists=lists,
        most_stories=MOST_STORIES,
        real=real,
        simulated=simulated,
        glossary=IN_THE_REPORT,
        tile_host="{0.scheme}://{0.netloc}".format(urlsplit(tiles)) if tiles else "",
        record=record,
        moves=moves,
        searches=searches,
        offers=offers,
        data=data,
        campaigns=campaigns,
        recommenders=recommenders,
        policies=policies,
        panels=panels,
        svg=svg,
    )
