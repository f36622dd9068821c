"""The input that the docs declare goes all the way, with nothing added but its registration."""

import datetime as dt
import re
from functools import partial

import pytest

from fairness import inputs
from fairness.checking.checked import check_inputs
from fairness.checking.set_aside import Scope
from fairness.daily_counts import InputState, StateRequest
from fairness.engine.driver import keep_in_memory
from fairness.inputs.kind import InputSource
from fairness.inputs.settings import Input
from fairness.onboarding import init
from fairness.onboarding.check import describe_inputs
from fairness.reading.files import files_of
from fairness.reading.reader import Reader
from fairness.settings import Capacity
from fairness.storage import open_folder
from tests.conftest import ROOT
from tests.reading.shorthand import rows_of, write

RATINGS = """uid;date;meal;stars
7;2024-05-01;Soup;5
7;2024-05-02;Soup;4
8;2024-05-02;soup;3
8;2024-05-02;Soup;6
8;2024-05-02;;2
"""


@pytest.fixture(scope="module")
def ratings():
    [code] = re.findall(r"```py\n(.*?)```", (ROOT / "docs/your-data.md").read_text(), re.S)
    declared = {}
    exec(code, declared)
    return declared["Ratings"]()


def test_init_recognises_it(ratings, tmp_path, monkeypatch):
    monkeypatch.setattr(init, "INPUTS", (*inputs.INPUTS, ratings))
    text = init.starter_config([write(tmp_path, {"a.csv": RATINGS}) / "a.csv"], tmp_path)
    assert "[inputs.ratings]" in text and 'dish = "meal"' in text


def test_it_is_shown_stored_and_checked(spark, ratings, tmp_path):
    path = write(tmp_path, {"a.csv": RATINGS}) / "a.csv"
    source = InputSource("ratings", ratings, Input(path=path, max_set_aside=0.5))
    reader, folder = Reader(spark, "UTC", Capacity()), open_folder(tmp_path / "out")
    assert "5 read, 3 kept, 1 bad_stars, 1 missing_dish" in describe_inputs(
        reader, [source], Scope()
    )

    request = StateRequest("settings", dt.date(2024, 5, 2), None, None, by_day=False)
    for night in ("first", "second"):
        state = InputState(spark, folder, ratings, night)
        stored = state.refresh(files_of(spark, source), partial(reader.read, source), request)
    assert (stored.files_read, stored.files_reused) == (0, 1)
    table = check_inputs({source: stored.rows}, Scope(), Capacity(), keep_in_memory).tables[
        "ratings"
    ]
    assert sorted(rows_of(table, "user", "dish", "stars", "day")) == [
        ("7", "Soup", 4, "2024-05-02"),
        ("7", "Soup", 5, "2024-05-01"),
        ("8", "Soup", 3, "2024-05-02"),
    ]
