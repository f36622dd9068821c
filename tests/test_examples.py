"""The notebooks and the Python examples in the docs, run cell by cell on the tests' session."""

import json
import re
import tomllib

import pytest

from fairness.config.inputs import Inputs
from fairness.config.load import load_config
from tests.conftest import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_cells(cells, name):
    assert cells
    namespace = {}
    for cell in cells:
        exec(compile(cell, name, "exec"), namespace)
    return namespace


@pytest.fixture(autouse=True)
def in_scratch(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path):
    cells = [
        "".join(c["source"])
        for c in json.loads(path.read_text())["cells"]
        if c["cell_type"] == "code"
    ]
    assert not re.search(r"(from|import) (fairness\.|jobs|udfs)", "\n".join(cells))
    assert run_cells(cells, path.name)["run"].measurements["value"].notna().any()


def test_the_python_page():
    assert run_cells(blocks(ROOT / "docs" / "python.md", "python"), "python.md")["run"].failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_configs_in_the_docs_are_valid(page):
    """Most are excerpts, so every input counts as given."""
    for text in blocks(page, "toml"):
        settings = tomllib.loads(text)
        assert load_config(settings, set(Inputs.model_fields) - set(settings.get("inputs", ())))
