import ast

import pytest

from tests.conftest import ROOT


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield node.module


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("fairness", {"jobs", "benchmarks", "tests"}),
        ("udfs", {"jobs", "fairness", "pyspark", "highspy", "ot", "sklearn"}),
        ("fairness/report", {"pyspark"}),
    ],
)
def test_imports_go_one_way(package, forbidden):
    files = list((ROOT / package).rglob("*.py"))
    assert files
    wrong = {
        (p.name, name) for p in files for name in imports(p) if name.split(".")[0] in forbidden
    }
    assert not wrong


def test_rows_reach_the_driver_through_one_door():
    def fetches(path):
        calls = (
            node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)
        )
        names = {call.func.attr for call in calls if isinstance(call.func, ast.Attribute)}
        return names & {"toPandas", "toArrow", "toLocalIterator"}

    assert [p.name for p in (ROOT / "fairness").rglob("*.py") if fetches(p)] == ["driver.py"]
