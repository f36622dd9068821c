"""The release's commands, jobs, flags and exit codes. `test_new_nights` runs `audit` to its end."""

import re
import shutil

import pytest

import fairness
from tests.audit.town import write_town
from tests.conftest import ROOT
from tests.release.common import DATES, STORED, python, run_folder

SPARK = "--master local[1] --verbose"
CHECK = f"absent.toml --date 2026-01-02 --output out {SPARK}"
AUDIT = f"{CHECK} --since 2026-01-01"

# Each has every flag, and is refused for the reason beside it: past the parser, and before Spark.
COMMANDS = {
    "audit": (AUDIT, "absent.toml"),
    "check": (CHECK, "absent.toml"),
    "init": ("absent.csv other.csv --output new.toml", "absent.csv"),
    "demo": (f"--users 0 --output out {SPARK}", "--users"),
    "report": ("absent --date 2026-01-02", "absent"),
    "judge": ("run absent.toml --date 2026-01-02 --report new.html", "absent.toml"),
}
JOBS = {
    "nightly.py": AUDIT,
    "audit_recommenders.py": AUDIT,
    "audit_ads.py": AUDIT,
    "ingest.py": CHECK,
}


def flags(text):
    return set(re.findall(r"--[\w-]+", text))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_its_arguments_and_bad_input_exits_with_2(placefair, command):
    arguments, cause = COMMANDS[command]
    refused = placefair(command, *arguments.split())
    assert refused.code == 2 and cause in refused.err and "usage:" not in refused.err
    helped = placefair(command, "--help")
    assert helped.code == 0 and flags(arguments) <= flags(helped.out)


@pytest.mark.parametrize("job", JOBS)
def test_a_job_takes_its_arguments_and_bad_input_exits_with_2(job, tmp_path):
    refused = python(ROOT / "jobs" / job, *JOBS[job].split(), cwd=tmp_path)
    assert refused.returncode == 2
    assert "absent.toml" in refused.stderr and "usage:" not in refused.stderr


def test_the_version(placefair):
    shown = placefair("--version")
    assert shown.code == 0 and re.search(r"\d+\.\d+", shown.out)


def test_the_defaults_of_the_demo(placefair):
    assert {"2230", "placefair-demo"} <= set(re.findall(r"[\w-]+", placefair("demo", "-h").out))


def test_init_writes_audit_toml(placefair, tmp_path):
    write_town(tmp_path / "town")
    assert placefair("init", "town/checkins.csv", "town/venues.csv", "town/groups.csv").code == 0
    assert "town/checkins.csv" in (tmp_path / "audit.toml").read_text()


@pytest.mark.parametrize(("arguments", "folder"), [([], "dist"), (["--output", "to"], "to")])
def test_bundle_writes_the_zip_and_the_jobs(placefair, tmp_path, arguments, folder):
    assert placefair("bundle", *arguments).code == 0
    assert {"placefair.zip", *JOBS} <= {path.name for path in (tmp_path / folder).iterdir()}


def test_report_writes_into_the_run_of_its_date(placefair, tmp_path):
    output = shutil.copytree(STORED, tmp_path / "out")
    assert placefair("report", output, "--date", DATES[0]).code == 0
    assert list(output.rglob("report.html")) == [run_folder(output, DATES[0]) / "report.html"]


@pytest.mark.parametrize(
    ("rules", "date", "code"),
    [
        ("limits.parity_kl = 9", [], 0),
        ("limits.homepage.parity_kl = 0.05", [], 3),
        ("limits.homepage.parity_kl = 0.05", ["--date", DATES[0]], 0),
        ('fail_on = ["inconclusive"]\nlimits.nobody.parity_kl = 9', [], 3),
    ],
    ids=["within", "breach", "the night before", "fail_on"],
)
def test_judge_exits_with_0_or_3(placefair, tmp_path, rules, date, code):
    (tmp_path / "limits.toml").write_text(rules)
    assert placefair("judge", STORED, "limits.toml", *date).code == code


def test_a_crash_exits_with_1(placefair, tmp_path, monkeypatch):
    def crash(*_, **__):
        raise ZeroDivisionError

    monkeypatch.setattr(fairness.Run, "report", crash)
    crashed = placefair("report", shutil.copytree(STORED, tmp_path / "out"))
    assert crashed.code == 1 and "ZeroDivisionError" in crashed.err
