"""The page as Chromium and Firefox show it, and as a reader uses it."""

import csv
import io
import re
from dataclasses import replace
from math import asinh, pi, radians, tan

import pytest
from playwright.sync_api import expect

from fairness.report.page import render
from tests.report.conftest import DESKTOP, PHONE
from tests.report.packed import table_in, unpacked
from tests.report.stored import AWKWARD_NAMES, compared, stored

pytestmark = pytest.mark.slow

UNFOLD = "document.querySelectorAll('.section, .story').forEach(part => part.open = true)"

TEXT_OUTSIDE_ITS_FIGURE = """[...document.querySelectorAll("figure text")].filter(text => {
    const [inner, outer] = [text, text.closest("svg")].map(e => e.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(text => text.textContent)"""

SMALLEST_FIGURE_TEXT = """Math.min(...[...document.querySelectorAll("figure text")].map(text => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


@pytest.fixture
def page(show, awkward_page):
    return show(awkward_page)


def column(page, at):
    return page.locator(f"#comparisons td:nth-child({at})").all_inner_texts()


def saved(page, button):
    """Firefox does not tell its driver of a download, so the page is asked."""
    page.evaluate("""() => {
        const address = URL.createObjectURL;
        URL.createObjectURL = blob => address(window.blob = blob);
        HTMLAnchorElement.prototype.click = function () { window.fileName = this.download; };
    }""")
    button.click()
    name, text = page.evaluate("async () => [fileName, await blob.text()]")
    return name, list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def downloaded(page):
    return saved(page, page.locator("#comparisons").get_by_role("button", name="Download CSV"))[1]


def test_names_stay_text_in_the_page_the_figures_and_the_downloads(page):
    page.evaluate(UNFOLD)
    assert page.locator("b:text-is('x'), i:has-text('r')").count() == 0
    assert page.locator("script:not([type])").count() == 0
    drawn = page.locator("[data-figure=delivered_ads] svg text").all_text_contents()
    assert {"<b>x</b>", "$x$", "=1+1", "_x", r"$\frac{$", "日本", "الإمارات"} <= set(drawn)
    text = page.inner_text("body")
    assert all(name in text for name in ("<i>$r$</i>", "{{ 7 * 7 }}", '"><script>c</script>'))
    page.select_option("[name=group]", "=1+1")
    assert {row["For"][:15] for row in downloaded(page)} == {"'=1+1 (country)"}


def test_the_first_screen_answers_the_three_questions_and_has_the_leading_stories(page):
    for part in (
        ".headline h2",
        "#completeness",
        ".counts",
        ".changes",
        ".leading li:nth-child(3)",
    ):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= DESKTOP["height"], part


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_scrolls_sideways_is_cut_off_or_is_tiny(page, screen):
    page.set_viewport_size(screen)
    page.evaluate(UNFOLD)
    page.wait_for_selector("[data-drawn]")
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    assert page.evaluate(TEXT_OUTSIDE_ITS_FIGURE) == []
    assert page.evaluate(SMALLEST_FIGURE_TEXT) >= 7


def test_filters_sorting_and_saving_work_by_keyboard(show, campaigns_page, campaigns):
    page = show(campaigns_page)
    page.focus("[name=system]")
    page.keyboard.press("End")
    titles = page.locator(".story:visible h4").all_inner_texts()
    assert titles and all("“campaign 9”" in title for title in titles)
    page.locator("#comparisons").get_by_role("button", name="Measured").press("Enter")
    own = campaigns.measurements.query("campaign == 'campaign 9' and limit > 0")["value"]
    assert list(map(float, column(page, 4))) == pytest.approx(sorted(own), abs=1e-3)
    assert [float(row["Measured"]) for row in downloaded(page)] == pytest.approx(sorted(own), 1e-4)
    page.get_by_role("button", name="Clear").press("Enter")
    expect(page.locator("#comparisons .tools")).to_contain_text("10 of 300 rows")


def test_a_count_on_the_first_screen_filters_by_its_verdict(show, campaigns_page):
    page = show(campaigns_page)
    page.get_by_role("link", name="passed").click()
    assert set(column(page, 3)) == {"Within limit"} and not page.locator(".story:visible").count()


def test_a_link_opens_a_story_that_is_not_yet_on_the_page_or_else_a_row(show, campaigns_page):
    last = next(story for story in reversed(unpacked(campaigns_page)["stories"]) if story["html"])
    page = show(campaigns_page, f"#{last['id']}")
    expect(page.locator(f"#{last['id']} .step")).to_be_in_viewport()
    passed = next(row for row in table_in(campaigns_page, "comparisons") if row.status == "pass")
    page.evaluate(f"location.hash = '{passed.anchor}'")
    expect(page.locator("#comparisons tbody tr")).to_have_count(1)
    expect(page.locator("#comparisons tbody tr")).to_contain_text(passed.system)


def first_map(page):
    drawn = page.locator("[data-drawn]").first
    drawn.scroll_into_view_if_needed()
    return drawn


def test_a_map_gives_values_as_text_to_a_pointer_and_to_the_keyboard(show, campaigns):
    areas = campaigns.details["areas"].assign(name=AWKWARD_NAMES[0])
    page = show(render(replace(campaigns, details=campaigns.details | {"areas": areas})))
    drawn = first_map(page)
    drawn.locator(".ground path").nth(5).hover(force=True)
    expect(drawn.locator(".tip")).to_contain_text(re.compile("<b>x</b>100%"))
    page.mouse.move(0, 0)
    expect(drawn.locator(".tip")).to_be_hidden()
    drawn.get_by_label("Zoom in").focus()
    page.keyboard.press("Shift+Tab")
    expect(drawn.locator(".canvas")).to_have_css("outline-style", "solid")
    expect(drawn.locator(".tip")).to_contain_text(re.compile("<b>x</b>100%"))


def test_a_map_is_dragged_moved_and_zoomed_and_its_bar_stays_true(show, campaigns_page):
    page = show(campaigns_page)
    drawn = first_map(page)

    def ground():
        return drawn.locator(".ground").evaluate("part => part.getBoundingClientRect().toJSON()")

    def metres_across():
        number, unit = drawn.locator(".bar + text").text_content().split()
        length = drawn.locator(".bar").evaluate("bar => bar.getTotalLength()")
        return ground()["width"] / length * float(number) * {"km": 1000, "m": 1}[unit]

    start = ground()
    # Three steps of 0.01° and two radii of about 0.0045°, at 40.5° north.
    assert metres_across() == pytest.approx(0.039 * 84_700, rel=0.04)
    page.mouse.move(start["x"] + 50, start["y"] + 50)
    page.mouse.down()
    page.mouse.move(start["x"] + 80, start["y"] + 60)
    page.mouse.up()
    assert (ground()["x"], ground()["y"]) == pytest.approx(
        (start["x"] + 30, start["y"] + 10), abs=1
    )
    drawn.get_by_label("Move east").click()
    assert ground()["x"] < start["x"]
    drawn.get_by_label("Zoom in").click()
    assert ground()["width"] == pytest.approx(2 * start["width"], rel=0.01)
    assert metres_across() == pytest.approx(0.039 * 84_700, rel=0.04)
    drawn.get_by_label("Reset the map").click()
    assert (ground()["x"], ground()["width"]) == pytest.approx((start["x"], start["width"]))


def test_tiles_lie_under_the_ground_that_they_show(show, campaigns):
    report = {"tiles": "http://127.0.0.1:8/{z}/{X}/{y}.png", "tiles_credit": "<b>mappers</b>"}
    config = campaigns.manifest.config | {"report": report}
    run = replace(campaigns, manifest=campaigns.manifest.model_copy(update={"config": config}))
    asked, pixel = [], '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'

    def serve(route):
        asked.append(route.request.url)
        route.fulfill(body=pixel, content_type="image/svg+xml")

    show.context.route("http://127.0.0.1:8/**", serve)
    drawn = first_map(show(render(run)))
    expect(drawn).to_contain_text("<b>mappers</b>")
    zoom = int(drawn.locator("image").first.get_attribute("href").split("/")[3])
    # The first area is a disc around 40.5°N 74°W.
    x, y = 2**zoom * (180 - 74) / 360, 2**zoom * (1 - asinh(tan(radians(40.5))) / pi) / 2
    url = f"http://127.0.0.1:8/{zoom}/{int(x)}/{int(y)}.png"
    tile = drawn.locator(f"image[href='{url}']").bounding_box()
    area = drawn.locator(".ground path").first.bounding_box()
    for start, size, within in (("x", "width", x % 1), ("y", "height", y % 1)):
        assert tile[start] + within * tile[size] == pytest.approx(
            area[start] + area[size] / 2, abs=2
        )
    assert url in asked


def test_a_filter_lives_in_the_address_and_narrows_the_charts(show, campaigns_page):
    def shown():
        titles = page.locator(".story h4, #comparisons td:first-child").all_inner_texts()
        charts = page.locator("[data-figure=fence_coverage] figure:not([hidden])")
        names = re.findall(r"campaign \d+", " ".join([*titles, *charts.all_text_contents()]))
        return set(names), page.input_value("[name=system]")

    page = show(campaigns_page)
    everything = shown()
    page.select_option("[name=system]", index=1)
    first = shown()
    page.select_option("[name=system]", index=2)
    second = shown()
    assert len(first[0]) == len(second[0]) == 1 and first != second
    page.reload()
    page.wait_for_selector(".has-script")
    assert shown() == second
    for earlier in (first, everything):
        page.evaluate("history.back()")
        expect(page.locator("[name=system]")).to_have_value(earlier[1])
        assert shown() == earlier


def test_a_link_to_a_storys_other_finding_tells_that_one_first(show, campaigns_page):
    story = next(own for own in unpacked(campaigns_page)["stories"] if len(own["facets"]) > 1)
    *_, group, _, anchor = story["facets"][1]
    page = show(campaigns_page, f"#{anchor}")
    expect(page.locator(".asked")).to_be_in_viewport()
    expect(page.locator(".asked")).to_contain_text(group)


def test_a_proposal_downloads_from_the_page_under_its_campaigns_name(page):
    page.evaluate(UNFOLD)
    name, rows = saved(page, page.get_by_role("button", name="Download the proposed fence").first)
    assert name == "script-c-script-proposed-fence-2026-03-09.csv"
    assert sorted(row["change"] for row in rows) == ["", "add"]


def test_a_release_in_which_all_pass_says_so_of_each_model(show):
    rows = [
        compared("hit_rate_change", 0, 0, 0.01, recommender=name, attribute="age", group=group)
        | {"limit": 0.03, "verdict": "pass"}
        for name in ("retrained", "distilled")
        for group in ("old", "young")
    ]
    rows.append(compared("parity_kl", 0.1, recommender="current", attribute="age", group="old"))
    run = stored(rows, limits={"hit_rate_change": 0.03})
    run.manifest.config["recommenders"]["compare"] = {"baseline": "current"}
    lines = show(render(run)).locator(".leading li").all_inner_texts()
    said = {re.search("“(.*?)”", line)[1]: line for line in lines}
    assert "Baseline" in said.pop("current") and said.keys() == {"retrained", "distilled"}
    assert all("Within its limits" in line and "can ship" in line for line in said.values())
