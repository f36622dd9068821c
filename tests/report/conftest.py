import shutil

import pytest
from playwright.sync_api import sync_playwright

from fairness.report.page import render
from tests.report.stored import AWKWARD_NAMES, many_campaigns, whole_run

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="session")
def awkward_run():
    """Every section has data, and every name is one that something might interpret."""
    return whole_run(
        AWKWARD_NAMES, ["<i>$r$</i>"], ["mf"], topic="{{ 7 * 7 }}", campaign='"><script>c</script>'
    )


@pytest.fixture(scope="session")
def awkward_page(awkward_run):
    return render(awkward_run)


@pytest.fixture(scope="session")
def campaigns():
    return many_campaigns(30, side=4)


@pytest.fixture(scope="session")
def campaigns_page(campaigns):
    return render(campaigns)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    name = request.param
    if not (path := shutil.which(name) or shutil.which(f"{name}-esr")):
        pytest.skip(f"{name} is not on the PATH")
    channel = "moz-firefox" if name == "firefox" else None  # As Mozilla builds it.
    with sync_playwright() as playwright:
        yield getattr(playwright, name).launch(executable_path=path, channel=channel)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page offline. It must ask for nothing but mocked tiles, and raise no complaint."""
    context, complaints = browser.new_context(offline=True, viewport=DESKTOP), []

    def opened(html, anchor=""):
        """`html` is a page's text, or its file."""
        path = tmp_path / "report.html" if isinstance(html, str) else html
        if isinstance(html, str):
            path.write_text(html, encoding="utf-8")
        page = context.new_page()
        own = ("file:", "blob:", "data:", "http://127.0.0.1")
        page.on("request", lambda r: r.url.startswith(own) or complaints.append(r.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(path.as_uri() + anchor)
        page.wait_for_selector(".has-script")
        return page

    opened.context = context
    yield opened
    context.close()
    assert complaints == []
