"""An index of twelve nights, with a breach from the fourth to the seventh."""

import datetime as dt

import pytest
from playwright.sync_api import expect

from fairness.report.index import write_index
from fairness.report.page import render
from fairness.results.archive import Archive
from fairness.results.runs import write_run
from fairness.runtime.storage import open_folder
from tests.report.stored import compared, stored

pytestmark = pytest.mark.slow

KEY = {"recommender": "live", "attribute": "age", "group": "old", "limit": 0.1}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    path = tmp_path_factory.mktemp("nights")
    archive = Archive(open_folder(str(path)))
    for day in (*range(1, 9), *range(10, 14)):
        date = dt.date(2026, 3, day)
        run_id = f"{date}_20260401T000000Z-{day:06x}"
        rows = [compared("parity_kl", 0.5 if 4 <= day <= 7 else 0.12, **KEY)]
        finished = dt.datetime(2026, 4, 1, tzinfo=dt.UTC)
        manifest = {"date": date, "run_id": run_id, "finished": finished}
        run = stored(rows, limits={"parity_kl": 0.1}, manifest=manifest)
        write_run(archive.folder, archive.run_path(run_id), run, render(run))
    write_index(archive)
    return path / "index.html"


def test_a_breach_that_has_ended_keeps_its_dates_and_values(show, index):
    page = show(index)
    [row] = page.locator("#findings tbody tr").all()
    for part in ("Within limit", "4 of 12", "2026-03-04"):
        expect(row).to_contain_text(part)
    labels = " ".join(row.locator("svg text").all_text_contents())
    assert all(part in labels for part in ("1 Mar", "13 Mar", "0.12"))
    expect(page.locator("#nights tbody tr")).to_have_count(12)


def test_a_report_links_to_the_nights_beside_it_across_a_missed_one(show, index):
    page = show(next(index.parent.glob("runs/2026-03-08*/report.html")))
    for link, title in {"Later": "10 March", "Earlier": "8 March", "All nights": "all"}.items():
        page.get_by_role("link", name=link).click()
        expect(page.locator("h1")).to_contain_text(title)
