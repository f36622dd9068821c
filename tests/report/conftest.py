import pytest

from fairness.report.page import render
from tests.report.stored import AWKWARD_NAMES, whole_run


@pytest.fixture(scope="session")
def awkward_run():
    """Every section has data, and every name is one that something might interpret."""
    return whole_run(
        AWKWARD_NAMES, ["<i>$r$</i>"], ["mf"], topic="{{ 7 * 7 }}", campaign='"><script>c</script>'
    )


@pytest.fixture(scope="session")
def awkward_page(awkward_run):
    return render(awkward_run)
