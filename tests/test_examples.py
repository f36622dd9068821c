"""The docs' links and configs, and their Python and the notebooks, run cell by cell."""

import json
import re
import runpy
import shlex
import subprocess
import tomllib

import pytest

from fairness.ingest.inputs import Inputs
from fairness.pipeline.config.load import load_config
from jobs import cli
from tests.conftest import ROOT
from tests.release.common import without_defaults

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


LINKS = [
    pytest.param(page, target, anchor, id=f"{page.name}: {target}#{anchor}".removesuffix("#"))
    for page in PAGES
    for target, anchor in dict.fromkeys(
        re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    )
]
CONFIGS = [
    pytest.param(text, id=f"{page.name}: {number}")
    for page in PAGES
    for number, text in enumerate(blocks(page, "toml"), 1)
]


def run_cells(cells, name):
    assert cells
    namespace = {}
    for cell in cells:
        exec(compile(cell, name, "exec"), namespace)
    return namespace


@pytest.fixture
def in_scratch(spark, tmp_path, monkeypatch):
    """The examples name no session, so they take the tests' own, which is the active one."""
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("in_scratch")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path):
    cells = [
        "".join(c["source"])
        for c in json.loads(path.read_text())["cells"]
        if c["cell_type"] == "code"
    ]
    assert not re.search(r"(from|import) (fairness\.|jobs|udfs)", "\n".join(cells))
    assert run_cells(cells, path.name)["run"].measurements["value"].notna().any()


@pytest.mark.usefixtures("in_scratch")
def test_the_python_page():
    assert run_cells(blocks(ROOT / "docs" / "python.md", "python"), "python.md")["run"].failed


@pytest.mark.usefixtures("in_scratch")
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guides_commands_end_as_it_says_and_its_python_runs(guide):
    lines = [line for block in blocks(guide, "sh") for line in block.splitlines()]
    assert lines
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        code = cli.main(arguments) if program == "placefair" else subprocess.call(line, shell=True)
        assert code == int(next(iter(re.findall(r"exits with (\d)", line)), 0)), line
    if cells := blocks(guide, "python"):
        run_cells(cells, guide.name)


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(ROOT / "docs" / "generate.py")["pages"]()
    stored = {name: (ROOT / "docs" / name).read_text() for name in pages}
    assert stored == pages, "run `make docs`"


def test_the_examples_are_found():
    """With no cases, a test would only be skipped."""
    assert GUIDES and NOTEBOOKS and LINKS and CONFIGS


@pytest.mark.parametrize(("page", "target", "anchor"), LINKS)
def test_a_link_resolves(page, target, anchor):
    linked = page.parent / target if target else page
    assert linked.exists()
    if anchor:
        headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("text", CONFIGS)
def test_a_config_in_the_docs_is_valid(text):
    """Most are excerpts, so every input counts as given."""
    settings = tomllib.loads(text)
    given = {*settings.get("inputs", ()), *["offers"] * ("offers" not in settings)}
    assert load_config(settings, set(Inputs.model_fields) - given)


def test_the_reference_config_gives_the_true_defaults(tmp_path):
    stated = (ROOT / "conf" / "reference.toml").read_text()
    path = tmp_path / "reference.toml"
    path.write_text(stated)
    expected = load_config(path).model_dump()
    path.write_text(without_defaults(stated))
    assert path.read_text() != stated and load_config(path).model_dump() == expected
