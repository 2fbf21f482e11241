"""Fixtures that open pages in headless Chromium.

from tests.reports.browser import browser, open_page  # noqa: F401

def test_page(open_page):
    page = open_page(path)  # a playwright page; fails unless it is drawn, quiet and offline
"""

import shutil

import pytest

DESKTOP, PHONE = (1280, 900), (390, 844)
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_DRAWN = "() => !document.querySelector('.chart') || window.Bokeh?.documents[0]?.is_idle"
# For each chart, the pixels that have a colour. Axes, grids and labels are all grey.
_COLOURED_PIXELS = """() => [...document.querySelectorAll('.chart')].map(chart => {
    const canvases = node => [...(node.shadowRoot ?? node).children].flatMap(
        child => child.tagName == 'CANVAS' ? [child] : canvases(child))
    let coloured = 0
    for (const canvas of canvases(chart)) {
        const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height)
        for (let i = 0; i < data.length; i += 4)
            coloured += data[i + 3] > 0 && Math.abs(data[i] - data[i + 2]) > 40
    }
    return coloured
})"""


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH, or a skip."""
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program, args=_OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Open a file at a size, check it, and return the page. Later errors fail the test too.

    The checks: charts drawn (but for at most `blank` of them), no console error, no dialog, no
    request for anything but the file, and no sideways scrolling.
    """
    contexts, faults = [], []

    def open_checked(path, size=DESKTOP, blank=0):
        address = path.resolve().as_uri()
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, offline=True))
        page = contexts[-1].new_page()
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url == address or faults.append(asked.url))
        page.goto(address)
        assert not faults
        page.wait_for_function(_DRAWN, timeout=90_000)
        pixels = page.evaluate(_COLOURED_PIXELS)
        assert pixels.count(0) <= blank, f"coloured pixels in each chart: {pixels}"
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        assert not faults
        return page

    yield open_checked
    for context in contexts:
        context.close()
    assert not faults
