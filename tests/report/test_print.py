"""A print is the whole record, whatever the screen shows."""

import io
import re

import pytest
from pypdf import PdfReader

from fairness.report.page import render
from tests.report.packed import table_in
from tests.report.stored import many_campaigns

pytestmark = pytest.mark.slow

PIXELS_IN_A_MM, MARGIN_MM = 96 / 25.4, 15

TOO_WIDE = """[...document.querySelectorAll("table, figure, .map, p, dd, pre")]
    .filter(part => part.checkVisibility())
    .filter(part => part.getBoundingClientRect().right > innerWidth + 1
        || part.scrollWidth > part.clientWidth + 1)
    .map(part => part.innerText.slice(0, 80))"""


def printed(page):
    """Each sheet's text, without spaces, since lines break anywhere."""
    sheets = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return ["".join(sheet.extract_text().split()) for sheet in sheets]


def test_it_has_every_verdict_each_map_and_whole_numbers(show):
    html = render(many_campaigns(4, side=4))
    page = show(html, "#?verdict=pass")
    text = "".join(printed(page))
    passes = sum(row.status == "pass" for row in table_in(html, "comparisons"))
    assert text.count("Withinlimit") >= passes > 10
    assert text.count("8,769") == text.count("12,345,678") == 4
    assert text.count("Insidethefence") == text.count("Wholivesinwhatitleavesout") >= 4
    assert text.count("4,321") >= 4 * 12 and not re.search(r"\dof\d+rows", text)
    assert page.input_value("[name=verdict]") == "pass"


def test_the_summary_and_the_record_come_first_with_the_settings_and_versions(show, awkward_page):
    front = "".join(printed(show(awkward_page))).partition("Theportfolioofcampaigns")[0]
    assert all(part in front for part in ("Breach", "placefair0.1.0", "[limits]", "seed1"))


@pytest.mark.parametrize("paper_mm", [210, 215.9], ids=["A4", "Letter"])
def test_nothing_is_wider_than_the_paper(show, awkward_page, paper_mm):
    page = show(awkward_page)
    width = round((paper_mm - 2 * MARGIN_MM) * PIXELS_IN_A_MM)
    page.set_viewport_size({"width": width, "height": 1_000})
    # Firefox cannot pretend to be paper, so the rules for print are turned on by hand.
    page.evaluate("""() => {
        for (const rule of document.styleSheets[0].cssRules)
            if (rule.media?.mediaText === "print") rule.media.mediaText = "all";
        document.querySelectorAll(".section, .story").forEach(part => part.open = true);
        dispatchEvent(new Event("beforeprint"));
    }""")
    assert page.evaluate(TOO_WIDE) == []
