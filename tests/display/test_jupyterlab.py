"""The example notebooks and every display, in JupyterLab in Chromium, on the Sporeling kernel."""

import json
import math
import shutil
from pathlib import Path

import gallery
import lab
import pytest

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"

# Each element's styles and image, as the browser understands them.
DESCRIBE = """(root, html) => {
    const describe = (top) => [top, ...top.querySelectorAll("*")].map(
        (element) => [element.tagName, element.style.cssText, element.getAttribute("src")]);
    const parsed = new DOMParser().parseFromString(html, "text/html").body.firstChild;
    return [describe(root), describe(parsed)];
}"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("notebooks"), dirs_exist_ok=True)


@pytest.fixture(scope="module")
def open_notebook(root, tmp_path_factory):
    pytest.importorskip("jupyterlab", reason="needs JupyterLab")
    driver = pytest.importorskip("playwright.sync_api", reason="needs Playwright for Python")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium")
    with (
        lab.serve(tmp_path_factory.mktemp("jupyter"), root) as address,
        driver.sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        yield lambda name: lab.Notebook(page, address.format(name))


def test_the_tour_plots_trains_and_follows_its_slider(open_notebook):
    notebook = open_notebook("tour.ipynb")
    notebook.run_all()
    for shown in ("1 NaN", "4,547 parameters", "step 900/900", "one device"):
        notebook.cards.filter(has_text=shown).wait_for()
    assert notebook.cards.filter(has_text="loss by step").count() == 1

    widget = notebook.page.locator(".widget-interact")
    plot = widget.locator(".jp-RenderedImage img")
    before = plot.get_attribute("src")
    widget.locator(".noUi-handle").press("ArrowRight")
    slope = (2 * math.cos(1.5) - 0.375 * math.sin(1.5)) * math.exp(-(0.75**2) / 4)
    widget.get_by_text(f"the slope at 0.75 is {slope:.3f}").wait_for()
    assert plot.get_attribute("src") != before
    assert notebook.errors == []


def test_the_sharding_notebook_shows_blocks_and_collectives(open_notebook):
    notebook = open_notebook("sharding.ipynb")
    notebook.use_theme("Dark")
    notebook.run_all()
    notebook.page.locator(".jp-OutputArea").get_by_text("one device   [").wait_for()
    for shown in ("rank 7", "ranks 6, 7", "hidden = self.relu(hidden)"):
        notebook.cards.filter(has_text=shown).first.wait_for()
    assert notebook.errors == []
    assert notebook.cards.first.evaluate("(card) => getComputedStyle(card).color").startswith(
        ("rgb(255", "rgba(255")
    )


def test_the_sanitiser_of_an_untrusted_notebook_changes_no_display(open_notebook, root):
    pictures = gallery.pictures()
    outputs = [
        {"output_type": "display_data", "metadata": {}, "data": {"text/html": html}}
        for html in [*pictures.values(), '<b class="witness" onclick="">sanitised</b>']
    ]
    cell = {"cell_type": "code", "execution_count": 1, "metadata": {}, "source": ""}
    notebook = json.loads((root / "tour.ipynb").read_text())
    notebook["cells"] = [{**cell, "id": "all", "outputs": outputs}]
    (root / "untrusted.ipynb").write_text(json.dumps(notebook))

    notebook = open_notebook("untrusted.ipynb")
    assert notebook.page.locator("b.witness").get_attribute("onclick") is None
    for at, (name, html) in enumerate(pictures.items()):
        shown, sent = notebook.cards.nth(at).evaluate(DESCRIBE, html)
        assert [b for a, b in zip(shown, sent, strict=True) if a != b] == [], name
    notebook.page.wait_for_function(
        "[...document.querySelectorAll('.sporeling img')].every((image) => image.naturalWidth)"
    )
