"""Every rendered page, as a reader's browser sees it with no network."""

import re
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import nbformat
import pytest

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import pages, read


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site(build):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=build / "html")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def tab(chromium):
    """A phone-sized tab. Whatever goes wrong in it fails the test."""
    tab, faults = chromium.new_page(viewport={"width": 390, "height": 800}), []
    # Leaving a page aborts what it was still fetching.
    tab.on("requestfailed", lambda r: "ERR_ABORTED" not in r.failure and faults.append(r.url))
    tab.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
    tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    yield tab
    assert not faults
    tab.close()


@cache
def anchors(file):
    return set(re.findall(r'\bid="([^"]+)"', file.read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", pages(ROOT))
def test_page(name, site, tab, build):
    tab.goto(f"{site}/book/{name}.html")
    tab.evaluate("window.MathJax?.startup?.promise")
    tab.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")

    def each(selector, expression):
        return tab.eval_on_selector_all(selector, f"all => all.map(e => {expression})")

    assert not each("mjx-merror, [data-mjx-error], .math:not(:has(mjx-container))", "e.textContent")
    assert not each("mjx-container [style*='color: red']", "e.outerHTML")  # an unknown command
    prose = tab.evaluate(
        """() => { const copy = document.querySelector('article').cloneNode(true);
        copy.querySelectorAll('pre, code, script, .math, dt, .field-list').forEach(e => e.remove());
        return copy.textContent }"""
    )
    assert not re.findall(r".{0,30}(?:\$|\\[a-zA-Z]{2}|\*\*\w|\{cite|\]\(|:::).{0,30}", prose)
    assert all(each("img", "e.alt.trim().length > 10 && e.naturalWidth > 0"))
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390

    assert each("nav.cbt-run a[href$='running.html']", "e.textContent") == ["Install"]
    # At this scale a label of 9 points is 9 pixels high.
    assert all(
        each(
            "img.cbt-figure:not([src*=networks-to-template])",
            "e.clientWidth >= Math.floor(e.naturalWidth * 72 / 110)",
        )
    )
    if (source := build / "notebooks" / f"{name}.ipynb").exists():
        ran = [cell.source for cell in read(source).cells if cell.cell_type == "code"]
        shown = each(".cell_input pre", "e.textContent")
        assert [code.strip() for code in shown[1:]] == [code.strip() for code in ran[1:]]

    for link in {urlsplit(link) for link in each("a[href]", "e.href") if link.startswith(site)}:
        target = build / "html" / unquote(link.path).lstrip("/")
        assert target.is_file(), link.path
        assert not link.fragment or unquote(link.fragment) in anchors(target), link.geturl()


def test_search(site, tab):
    tab.goto(f"{site}/search.html?q=Stiefel")
    tab.wait_for_selector("#search-results a[href*='mvcfnet.html']")
    tab.wait_for_load_state("networkidle")
    assert not tab.locator("#search-results a[href*='datasets.html']").count()


def test_solutions_are_folded_until_asked_for(site, tab):
    tab.goto(f"{site}/book/centeredness.html")
    solution = tab.locator(".tag_solution").first
    answer = solution.locator(".cell_output p").first
    assert not answer.is_visible()
    solution.get_by_text("Show the solution's output").click()
    assert answer.is_visible()
    assert not solution.locator(".cell_input").is_visible()  # it would repeat the answer's words


@pytest.mark.parametrize("name", ["snf", "dgn", "templates"])
def test_sliders_step_and_name_the_regions(name, site, tab):
    tab.goto(f"{site}/book/{name}.html")
    box = tab.locator(".cbt-stepper").first
    canvas, data = box.locator("canvas"), box.evaluate("e => JSON.parse(e.dataset.steps)")
    before = canvas.evaluate("e => e.toDataURL()")
    box.locator("input").fill(str(len(data["labels"]) - 1))
    assert box.locator("strong").inner_text() == data["labels"][-1]
    assert canvas.evaluate("e => e.toDataURL()") != before

    regions, cell = data["regions"], canvas.bounding_box()["width"] / len(data["regions"])
    canvas.hover(position={"x": 1.5 * cell, "y": 3.5 * cell})
    names, _, weight = box.locator("output").inner_text().rpartition(": ")
    assert names == f"{regions[3]} – {regions[1]}"
    assert float(weight) == data["edges"][-1][len(regions)]  # edge (1, 3), counting row by row


def test_figures_and_tables_are_readable_in_the_dark(site, tab):
    tab.emulate_media(color_scheme="dark")
    tab.goto(f"{site}/book/centeredness.html")
    assert tab.evaluate("document.documentElement.dataset.theme") == "dark"

    def style(selector, name):
        return tab.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")

    def brightness(colour):
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    assert style("img.cbt-figure", "filter") == "none"
    assert brightness(style("img.cbt-figure", "backgroundColor")) == 255
    assert brightness(style(".cbt-table td", "color")) > 180
    assert brightness(style(".cbt-table tbody tr", "backgroundColor")) < 80


@pytest.mark.parametrize("from_a_folder", [False, True])
def test_download_saves_a_notebook_that_stands_alone(site, tab, build, from_a_folder):
    tab.goto(f"{(build / 'html').as_uri() if from_a_folder else site}/book/snf.html")
    with tab.expect_download() as saving:
        tab.locator("a.cbt-download").click()
    assert saving.value.suggested_filename == "snf.ipynb"
    saved, ran = read(saving.value.path()), read(build / "notebooks" / "snf.ipynb")
    code = [[c.source for c in n.cells if c.cell_type == "code"][1:] for n in (saved, ran)]
    assert code[0] == code[1]
    assert not re.search(r"\{cite|\]\(\w+\.(ipynb|md)", nbformat.writes(saved))


def test_a_slider_agrees_with_its_picture_after_going_back(site, tab):
    tab.goto(f"{site}/book/snf.html")
    box = tab.locator(".cbt-stepper").first
    box.locator("input").fill("3")
    tab.goto(f"{site}/book/sca.html")
    tab.go_back()
    labels = box.evaluate("e => JSON.parse(e.dataset.steps).labels")
    assert box.locator("strong").inner_text() == labels[int(box.locator("input").input_value())]


def test_the_first_screen_shows_the_picture_the_finding_and_the_way_in(site, tab):
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.goto(f"{site}/book/index.html")
    for part in (
        "img.cbt-figure",
        ".cell_output p:has-text('geometric median')",
        "a:has-text('Start reading')",
    ):
        box = tab.locator(f"article {part}").first.bounding_box()
        assert box["y"] + box["height"] <= 900, part


def test_the_equations_of_snf_fit_a_phone(site, tab):
    tab.goto(f"{site}/book/snf.html")
    tab.evaluate("window.MathJax?.startup?.promise")
    spare = (
        "all => all.map(e => e.closest('div.math').clientWidth - e.getBoundingClientRect().width)"
    )
    assert min(tab.eval_on_selector_all("div.math mjx-math", spare)) >= 0


def test_terms_and_citations_lead_to_their_entries(site, tab):
    tab.goto(f"{site}/book/sca.html")
    assert tab.locator("a[href$='glossary.html#term-View']").count() == 1
    cited = tab.locator("article a[href*='references.html#']").first
    words = cited.inner_text()
    address = cited.evaluate("e => e.href")
    tab.goto(address)
    label = tab.locator(f"#{urlsplit(address).fragment} .label")
    assert label.inner_text().strip("[]") == words == "Dhifallah and Rekik, 2019"


def test_the_list_of_exhibits_begins_with_the_surveys_items_by_their_titles(site, tab):
    tab.goto(f"{site}/book/exhibits.html")
    title, _, item, _ = tab.locator("article tbody tr").first.locator("td").all_inner_texts()
    assert item == "Table 1"
    assert title[0].isupper()


def test_no_attribute_has_its_description_for_a_type(site, tab):
    tab.goto(f"{site}/book/api.html")
    planted = tab.locator("[id='cbtlib.data.Study.planted'] + dd").inner_text()
    assert planted.startswith("simulated studies: the regions")
