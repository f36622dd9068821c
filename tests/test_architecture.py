import ast
import re
import subprocess
import sys

import pytest

from tests.conftest import ROOT

# Each may import only those before it.
LAYERS = """
    runtime tables ingest features stats solvers recommenders ads offers population metrics
    results privacy report run pipeline api synthetic __init__
""".split()  # noqa: SIM905
SOURCE = [path for top in ("jobs", "fairness", "udfs") for path in (ROOT / top).rglob("*.py")]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def files_with(pattern):
    found = (path for path in SOURCE if re.search(pattern, path.read_text()))
    return {str(path.relative_to(ROOT)) for path in found}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("fairness", {"jobs", "benchmarks", "tests"}),
        ("udfs", {"jobs", "fairness", "pyspark", "highspy", "ot", "sklearn"}),
    ],
)
def test_the_top_packages_import_one_way(package, forbidden):
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert not {(p.name, n) for p in files for n in imports(p) if n.split(".")[0] in forbidden}


def test_every_part_has_a_layer():
    parts = {path.relative_to(ROOT / "fairness").parts[0] for path in ROOT.glob("fairness/**/*.py")}
    assert {part.removesuffix(".py") for part in parts} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    files = [*ROOT.glob(f"fairness/{layer}.py"), *ROOT.glob(f"fairness/{layer}/**/*.py")]
    used = {
        name.split(".")[1] for p in files for name in imports(p) if name.startswith("fairness.")
    }
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_no_stage_gets_the_whole_config():
    users = {path.rpartition("/")[0] for path in files_with(r"\bConfig\b")}
    assert users <= {"fairness/pipeline/config", "fairness/pipeline", "jobs"}


@pytest.mark.parametrize(
    ("door", "pattern"),
    [
        (
            "fairness/runtime/engine/jvm.py",
            r"\b_jvm|_jsparkSession|[sS]parkContext|py4j|Py4J|F\.reflect",
        ),
        (
            "fairness/runtime/engine/driver.py",
            r"(?<!gc)\.(toPandas|toArrow|toLocalIterator|collect|isEmpty)\(|\.take\(\d",
        ),
        ("fairness/runtime/storage/file_systems.py", r"fsspec|pyarrow\.fs|import fs\b"),
        ("fairness/privacy/disclosure.py", r"\bDisclosure\("),
        ("fairness/runtime/storage/listing.py", r"import glob|\.iterdir\("),
    ],
)
def test_one_module_is_the_only_door(door, pattern):
    assert files_with(pattern) == {door}


def test_results_to_share_come_only_from_disclosure_or_from_a_stored_run():
    assert files_with(r"\bResults\(") == {
        "fairness/privacy/disclosure.py",
        "fairness/results/runs.py",
    }


def test_stored_runs_and_the_recommender_protocol_need_no_pyspark():
    program = """
import sys
sys.modules["pyspark"] = sys.modules["py4j"] = None
from fairness import CannotTrain, Fit, Requests, Training
assert "pydantic" not in sys.modules
import fairness
run = fairness.open_run(sys.argv[1]).judge({"parity_kl": 5})
assert run.summary() and "matplotlib" not in sys.modules
assert len(fairness.open_history(sys.argv[1])) and len(run.private_table("policies"))
assert run.figure("heat_maps").axes and "matplotlib.pyplot" not in sys.modules
import fairness.report.page
assert fairness.open_policy
"""
    stored = ROOT / "tests" / "release" / "format_1"
    assert subprocess.run([sys.executable, "-c", program, stored]).returncode == 0
