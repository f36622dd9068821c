"""An output folder as the first release wrote it: two nights of the synthetic town.

Its reports and checksum files are left out. Never write it again: it stands for what users hold.
"""

import datetime as dt
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fairness
from tests.audit.town import USERS, write_town

STORED = Path(__file__).parent / "format_1"
DATES = [dt.date(2026, 1, 1), dt.date(2026, 1, 2)]


@pytest.mark.parametrize("date", DATES, ids=str)
def test_a_run_opens_whole(date):
    run = fairness.open_run(STORED, date)
    folder = Path(run.path)
    tables = {path.stem: run.table(path.stem) for path in folder.glob("tables/*.parquet")}
    stored = {name: folder / "tables" / f"{name}.parquet" for name in tables}
    assert len(tables) == 7
    for opened, path in [
        (run.measurements, folder / "measurements.parquet"),
        *zip(tables.values(), stored.values(), strict=True),
    ]:
        written = pd.read_parquet(path)
        assert opened[written.columns].to_csv() == written.to_csv()
    assert run.failed == (date == DATES[1])
    assert sorted(set(run.private_table("policies")["user"])) == USERS


def test_a_run_is_reported_and_judged_again():
    run = fairness.open_run(STORED)
    assert "east" in run.report() and not run.judge({"parity_kl": 5}).failed


def test_a_new_night_continues_the_history(spark, tmp_path):
    output = shutil.copytree(STORED, tmp_path / "out")
    run = fairness.audit(write_town(tmp_path), spark=spark, date="2026-01-03", output=output)
    assert run.manifest["comparison"]["date"] == "2026-01-02"
    assert run.table("drift").query("metric == 'parity_kl'")["change"].notna().any()
    history = fairness.open_history(output)
    earlier = history[history["date"].isin(DATES)]
    pd.testing.assert_frame_equal(earlier, fairness.open_history(STORED))
