"""Four faults that each hide a breach, from the files to the verdicts."""

from types import SimpleNamespace

import pandas as pd
import pytest

import fairness
from tests.audit.town import GROUPS, VENUES, events

pytestmark = pytest.mark.usefixtures("no_report")

DAYS = [str(day.date()) for day in pd.date_range("2026-01-05", periods=14)]
CONFIG = """
window_days = 14
inputs.groups.path = "groups.csv"
inputs.recommendations.path = "log"
inputs.recommendations.max_set_aside = 0.1
inputs.deliveries.path = "ads"
recommenders.locations = { kind = "decimal", digits = 2 }
ads = {}
evidence.replicates = 99
limits = { parity_kl = 0.5, delivered_gap = 0.5 }
"""


def write_day(folder, number, count="impressions", point=None, has_log=True):
    rows = events(DAYS[number], number).merge(VENUES)
    ads = rows[["user", "time"]].assign(campaign="loans", targeted=rows.index % 2, **{count: 3})
    ads.to_csv(folder / "ads" / f"{number}.csv", index=False)
    if has_log:
        log = rows[["user", "time", "lat", "lon"]].assign(**point or {})
        log.to_csv(folder / "log" / f"{number}.csv", index=False)


@pytest.fixture(scope="module")
def nights(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("incomplete")
    for name in ("log", "ads"):
        (folder / name).mkdir()
    (folder / "audit.toml").write_text(CONFIG)
    GROUPS.to_csv(folder / "groups.csv", index=False)
    for number in range(9):
        write_day(folder, number)
    whole = fairness.audit(folder / "audit.toml", spark=spark, date=DAYS[8])

    write_day(folder, 9, point={"lat": 0, "lon": 0})
    write_day(folder, 10)
    for number in (11, 12, 13):
        write_day(folder, number, count="views", has_log=False)
    GROUPS[:90].to_csv(folder / "groups.csv", index=False)
    short = fairness.audit(folder / "audit.toml", spark=spark, date=DAYS[13])
    return SimpleNamespace(whole=whole, short=short)


def test_a_whole_night_passes(nights):
    run = nights.whole
    assert not (run.failed or run.manifest["incomplete"] or run.manifest["warnings"])
    passed = run.measurements.query("verdict == 'pass'")
    assert set(passed["metric"]) == {"parity_kl", "delivered_gap"}


def test_each_fault_is_named_and_no_pass_is_left(nights):
    run = fairness.open_run(nights.short.path)
    causes = [each["cause"] for each in run.manifest["incomplete"]]
    assert set(causes) == {
        "recommendations: no rows on 2026-01-14, 2026-01-16 to 2026-01-18 (600 were set aside)",
        "deliveries: 1,800 rows on 2026-01-16 to 2026-01-18 come from files without the column "
        "“count” (or visits, checkins, impressions), which other files have",
        "groups: 90 rows, where the night of 2026-01-13 had 124",
        "groups of “side” have shrunk since 2026-01-13: labelled users from 124 to 90, "
        "“=west” from 60 to 30",
    }
    warnings = " ".join(run.manifest["warnings"])
    assert all(cause in warnings for cause in causes) and "34 of its 124 users" in warnings
    assert run.manifest["rows"]["deliveries"]["files_reused"] == 9
    assert run.failed and causes[0] in run.summary()[0]
    assert "pass" not in set(run.measurements["verdict"])


@pytest.mark.each_engine
def test_a_last_file_that_stops_short_is_found_from_the_stored_state(spark, tmp_path):
    def audit(hours):
        times = pd.date_range(DAYS[0], periods=hours * 60, freq="min")
        users = GROUPS["user"].sample(len(times), replace=True, random_state=0).to_numpy()
        log = pd.DataFrame({"user": users, "time": times, "campaign": "loans"})
        for day, rows in log.groupby(times.date):
            if day >= times[-1].date() or not (tmp_path / f"{day}.csv").exists():
                rows.to_csv(tmp_path / f"{day}.csv", index=False)
        config = {"window_days": 1, "inputs": {"deliveries": {"path": str(tmp_path / "*.csv")}}}
        return fairness.audit(
            config, spark=spark, date=DAYS[3], output=tmp_path / "out", groups=GROUPS
        )

    assert not audit(4 * 24).failed
    cut = audit(3 * 24 + 14)
    assert cut.failed and f"to 24:00 on {DAYS[3]}" in cut.summary()[0]
    assert cut.manifest["rows"]["deliveries"]["files_reused"] == 3
