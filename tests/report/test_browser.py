"""The page as headless Chromium lays it out."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium")
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on the PATH")

TEXT_OUTSIDE_ITS_FIGURE = """[...document.querySelectorAll("svg text")].filter(text => {
    const [inner, outer] = [text, text.closest("svg")].map(e => e.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
}).map(text => text.textContent)"""

SMALLEST_FIGURE_TEXT = """Math.min(...[...document.querySelectorAll("svg text")].map(text => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""


@pytest.fixture(scope="module")
def opened(awkward_page, tmp_path_factory):
    """The page, offline and unfolded, with every request and complaint that loading it made."""
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(awkward_page, encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        yield page, [event for event in events if event != path.as_uri()]


@pytest.fixture
def page(opened):
    return opened[0]


def test_it_loads_nothing_else_and_raises_no_complaint(opened):
    assert opened[1] == []


def test_names_stay_text_in_the_page_and_in_the_figures(page):
    assert page.locator("script, b:text-is('x'), i:has-text('r')").count() == 0
    drawn = page.locator("[data-figure=delivered_ads] svg text").all_text_contents()
    assert {"<b>x</b>", "$x$", "=1+1", "_x", r"$\frac{$", "日本", "الإمارات"} <= set(drawn)
    text = page.inner_text("body")
    assert all(name in text for name in ("<i>$r$</i>", "{{ 7 * 7 }}", '"><script>c</script>'))


def test_the_first_screen_holds_the_verdict_the_changes_and_the_leading_findings(page):
    page.set_viewport_size(DESKTOP)
    for part in (".headline h2", ".changes", ".leading li:nth-child(3) .title"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= DESKTOP["height"], part


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_scrolls_sideways_is_cut_off_or_is_tiny(page, screen):
    page.set_viewport_size(screen)
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    assert page.evaluate(TEXT_OUTSIDE_ITS_FIGURE) == []
    assert page.evaluate(SMALLEST_FIGURE_TEXT) >= 7


def test_it_prints_within_the_width_of_a4_with_folded_maps_shown(page):
    page.set_viewport_size({"width": 688, "height": 1000})
    page.emulate_media(media="print")
    try:
        page.evaluate("document.querySelector('details').open = false")
        assert page.evaluate("document.querySelector('details svg').checkVisibility()")
        assert page.evaluate("document.documentElement.scrollWidth") <= 688
    finally:
        page.evaluate("document.querySelector('details').open = true")
        page.emulate_media(media="screen")
