"""Output folders as earlier releases wrote them: two nights of the synthetic town in each format.

Reports and checksum files are left out. Never write them again: they stand for what users hold.
"""

import datetime as dt
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fairness
from tests.audit.town import USERS, write_town

TABLES = {"format_1": 7, "format_2": 11, "format_3": 17}
DATES = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]


@pytest.fixture(params=TABLES)
def stored(request):
    return Path(__file__).parent / request.param


@pytest.mark.parametrize("date", DATES, ids=str)
def test_a_run_opens_whole(stored, date):
    run = fairness.open_run(stored, date)
    folder = Path(run.path)
    tables = {path: run.table(path.stem) for path in folder.glob("tables/*.parquet")}
    assert len(tables) == TABLES[stored.name] and run.table("fences").empty
    for path, opened in (tables | {folder / "measurements.parquet": run.measurements}).items():
        written = pd.read_parquet(path)
        assert opened[written.columns].to_csv() == written.to_csv()
    assert run.failed == (date == DATES[1])


def test_the_first_releases_private_tables_open():
    run = fairness.open_run(Path(__file__).parent / "format_1")
    assert sorted(set(run.private_table("policies")["user"])) == USERS


def test_a_run_is_reported_and_judged_again(stored):
    run = fairness.open_run(stored)
    assert "east" in run.report() and not run.judge({"parity_kl": 5}).failed


def test_a_new_night_continues_the_history(spark, stored, tmp_path):
    output = shutil.copytree(stored, tmp_path / "out")
    run = fairness.audit(write_town(tmp_path), spark=spark, date="2026-01-03", output=output)
    assert run.manifest["comparison"]["date"] == "2026-01-02"
    assert run.table("drift").query("metric == 'parity_kl'")["change"].notna().any()
    history = fairness.open_history(output)
    earlier = history[history["date"].isin(DATES)]
    pd.testing.assert_frame_equal(earlier, fairness.open_history(stored))
