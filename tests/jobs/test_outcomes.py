"""However a night ends, `placefair status` and the webhook say so."""

import datetime as dt
import shutil
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

import fairness
from fairness.pipeline import night, output
from fairness.results.attempts import Attempt, Attempts
from fairness.runtime.storage import Folder, open_folder
from jobs.cli import main
from tests.audit.town import events, write_town
from tests.jobs.receiver import receiver
from tests.release.common import STORED

pytestmark = pytest.mark.usefixtures("no_report")

FIRST, SECOND = "2026-01-01", "2026-01-02"


@pytest.fixture(scope="module")
def passed(placefair, tmp_path_factory):
    """The first night has passed, and the second's log has not come."""
    folder = tmp_path_factory.mktemp("outcomes") / "town"
    config = write_town(folder, 'output = "out"\nwebhook.url_env = "HOOK"\n')
    (folder / "log" / "02.csv").unlink()
    with receiver(200) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOOK", server.url)
        assert placefair("audit", config, "--date", FIRST) == 0
    shutil.copytree(folder, folder.with_name("copy"))
    return config


@pytest.fixture
def town(passed, monkeypatch):
    folder = passed.parent
    shutil.rmtree(folder)
    shutil.copytree(folder.with_name("copy"), folder)
    with receiver(200) as server:
        monkeypatch.setenv("HOOK", server.url)
        yield SimpleNamespace(
            folder=folder, config=passed, output=folder / "out", alerts=server.received
        )


def failing(error):
    def run_night(*_, **__):
        raise error

    return run_night


def test_an_old_pass_is_not_tonights(placefair, town, capsys):
    assert placefair("status", town.output, "--date", FIRST) == 0
    assert placefair("status", town.output, "--date", SECOND) == 4
    assert placefair("status", town.output) == 4
    assert f"The latest run is of {FIRST}" in capsys.readouterr().out
    assert placefair("status", town.folder / "absent") == 4


def test_a_refused_night_is_made_known_and_the_next_has_no_late_rows(placefair, town, capsys):
    log = town.folder / "log" / "02.csv"
    events(SECOND, 2).assign(time="never").to_csv(log, index=False, header=True)
    events(SECOND, 2, rows=20).to_csv(log, index=False, header=False, mode="a")
    assert placefair("audit", town.config, "--exit-zero") == 0
    assert placefair("status", town.config) == 2
    assert f"{SECOND}: refused\nrecommendations" in capsys.readouterr().out
    [alert] = town.alerts
    assert (alert["date"], alert["failed"], alert["error"]) == (SECOND, True, "refused")

    events(SECOND, 2, steered=True).to_csv(log, index=False)
    assert placefair("audit", town.config, "--exit-zero") == 0
    assert placefair("status", town.output) == 3
    assert fairness.open_run(town.output).manifest["rows"]["recommendations"]["late_rows"] == 0
    assert "error" not in town.alerts[1]


def test_a_crash_outranks_the_earlier_pass_of_its_date(placefair, town, monkeypatch):
    monkeypatch.setattr(night, "run_night", failing(KeyError("user-007")))
    assert placefair("audit", town.config, "--date", FIRST, "--exit-zero") == 1
    assert placefair("status", town.output, "--date", FIRST) == 1
    [alert] = town.alerts
    assert alert["error"] == "crashed" and "KeyError" in alert["text"]
    assert "user-007" not in str(alert)


def test_a_run_that_was_killed_has_no_result(placefair, town, monkeypatch):
    monkeypatch.setattr(night, "run_night", failing(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        placefair("audit", town.config, "--date", FIRST)
    assert placefair("status", town.output, "--date", FIRST) == 4


def test_a_damaged_run_is_no_pass(placefair, town):
    next(town.output.glob("runs/*/measurements.parquet")).write_bytes(b"")
    assert placefair("status", town.output, "--date", FIRST) == 4


@pytest.mark.parametrize("mistake", ["windw_days = 3", 'webhook.format = "slak"', "not TOML ["])
def test_a_mistake_in_the_config_is_made_known(placefair, town, mistake):
    town.config.write_text(town.config.read_text() + mistake)
    assert placefair("audit", town.config, "--date", FIRST, "--exit-zero") == 2
    assert placefair("status", town.config, "--date", FIRST) == 2
    assert [alert["error"] for alert in town.alerts] == ["refused"]


def test_an_undelivered_alert_is_shown_and_sent_later(placefair, town, monkeypatch, capsys):
    with receiver(404) as wrong, monkeypatch.context() as patch:
        patch.setenv("HOOK", wrong.url)
        assert placefair("audit", town.config, "--date", FIRST) == 0
    assert placefair("status", town.output, "--date", FIRST) == 5
    assert f"has not delivered the alert of {FIRST}" in capsys.readouterr().out

    town.config.write_text(town.config.read_text() + "windw_days = 3")
    for _ in range(2):
        assert placefair("audit", town.config, "--date", "2026-01-02") == 2
    assert [alert["date"] for alert in town.alerts] == ["2026-01-02", str(FIRST), "2026-01-02"]
    late, [lost] = town.alerts[1], wrong.received
    assert late["text"].endswith(lost["text"]) and late["verdicts"] == lost["verdicts"]
    assert placefair("status", town.output, "--date", FIRST) == 0


def test_a_webhook_without_its_variable_is_refused(placefair, town, monkeypatch, capsys):
    monkeypatch.delenv("HOOK")
    assert placefair("audit", town.config) == 2
    assert "the variable HOOK" in capsys.readouterr().err


@pytest.mark.parametrize(
    "error",
    [
        OSError(28, "anything"),
        RuntimeError("Job aborted\nCaused by: java.io.IOException: No space left on device\n\tat"),
    ],
    ids=["from Python", "from an engine"],
)
def test_a_full_disk_is_one_line(placefair, town, monkeypatch, capsys, error):
    monkeypatch.setattr(output, "load_with_state", failing(error))
    assert placefair("audit", town.config) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "The disk is full" in line and str(town.output) in line
    assert "The disk is full" in town.alerts[0]["text"]


@pytest.mark.parametrize("has_record", [True, False])
def test_a_rerun_that_can_write_nothing_outranks_the_pass(placefair, town, monkeypatch, has_record):
    if not has_record:
        shutil.rmtree(town.output / "private" / "attempts")
    with monkeypatch.context() as full:
        full.setattr(Folder, "write", failing(OSError(28, "No space left on device")))
        assert placefair("audit", town.config, "--date", FIRST, "--exit-zero") == 2
    assert placefair("status", town.output, "--date", FIRST) == 4
    assert placefair("audit", town.config, "--date", FIRST) == 0
    assert placefair("status", town.output, "--date", FIRST) == 0


def test_a_backfill_that_breaks_off_outranks_its_last_pass(placefair, town, monkeypatch):
    monkeypatch.setattr(night, "run_night", failing(OSError(28, "No space left on device")))
    assert placefair("audit", town.config, "--since", "2025-12-30", "--date", FIRST) == 2
    assert placefair("status", town.output, "--date", FIRST) == 4


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_the_night_that_is_due_is_yesterday_in_the_configs_zone(tmp_path, capsys, zone):
    old = Attempt(date=dt.date(2026, 1, 1), zone=zone, outcome="finished")
    Attempts(open_folder(tmp_path / "private")).record(old)
    assert main(["status", str(tmp_path)]) == 4
    yesterday = dt.datetime.now(ZoneInfo(zone)).date() - dt.timedelta(days=1)
    assert capsys.readouterr().out.startswith(f"{yesterday}: missing")


def test_an_output_of_the_first_release_has_a_status():
    failed = fairness.open_run(STORED, SECOND).failed
    assert main(["status", str(STORED), "--date", SECOND]) == (3 if failed else 0)


def test_a_fault_in_drawing_costs_neither_the_result_nor_the_exit_code(
    placefair, town, monkeypatch, capsys
):
    for drawing in ("run.Run.report", "run.summary", "pipeline.output.write_index"):
        monkeypatch.setattr(f"fairness.{drawing}", failing(ZeroDivisionError()))
    before = fairness.open_run(town.output)
    assert placefair("audit", town.config, "--date", FIRST) == 0
    after = fairness.open_run(town.output)
    assert after.path != before.path and after.measurements["verdict"].notna().any()
    assert "The run does not fail" in capsys.readouterr().out and len(town.alerts) == 1
    assert placefair("status", town.output, "--date", FIRST) == 0
