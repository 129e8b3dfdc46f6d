"""Every rendered page, as a reader's browser sees it with no network."""

import re
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import nbformat
import pytest

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import pages, read, tags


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
            "img.cbt-figure:not([src*=networks-to-template], [src$='-steps.png'])",
            "e.clientWidth >= Math.floor(e.naturalWidth * 72 / 110)",
        )
    )
    if (source := build / "notebooks" / f"{name}.ipynb").exists():
        ran = [cell.source for cell in read(source).cells if cell.cell_type == "code"]
        shown = each(".cell_input pre", "e.textContent")
        assert sorted(map(str.strip, shown[1:])) == sorted(map(str.strip, ran[1:]))
    assert all(each("img[src$='-steps.png']", "e.clientWidth <= e.parentElement.clientWidth"))
    folds = each("article summary", "e.getAttribute('aria-label') ?? e.innerText")
    assert len(set(folds)) == len(folds)

    for link in {urlsplit(link) for link in each("a[href]", "e.href") if link.startswith(site)}:
        target = build / "html" / unquote(link.path).lstrip("/")
        assert target.is_file(), link.path
        assert not link.fragment or unquote(link.fragment) in anchors(target), link.geturl()


def test_search(site, tab):
    tab.goto(f"{site}/search.html?q=Stiefel")
    tab.wait_for_selector("#search-results a[href*='mvcfnet.html']")
    tab.wait_for_load_state("networkidle")
    assert not tab.locator("#search-results a[href*='datasets.html']").count()


@pytest.mark.parametrize(
    ("word", "page"),
    [
        ("install", "running"),
        ("fMRI", "functional"),
        ("FDR", "group_tests"),
        ("NBS", "group_tests"),
    ],
)
def test_search_finds_the_page_that_is_about_a_word(site, tab, word, page):
    tab.goto(f"{site}/search.html?q={word}")
    tab.wait_for_selector(f"#search-results a[href*='{page}.html']")
    tab.wait_for_load_state("networkidle")
    assert not tab.locator("#search-results a[href*='snf.html']").count()


def test_an_exercise_shows_its_stub_and_one_fold_opens_its_whole_solution(site, tab):
    tab.goto(f"{site}/book/snf.html")
    assert tab.locator("pre:has-text('Replace this line')").first.is_visible()
    solution = tab.locator("details:has(> summary:text('Solution to exercise 2'))")
    parts = solution.locator("p, .cell_input").all()
    assert len(parts) >= 2
    assert not any(part.is_visible() for part in parts)
    solution.locator("summary").click()
    assert all(part.is_visible() for part in parts)


def test_a_wide_table_says_that_it_slides_and_keeps_its_labels(site, tab):
    tab.goto(f"{site}/book/group_tests.html")
    box = tab.locator(".cbt-table.cbt-slides").first
    label = box.locator("tbody tr > *").first
    before = label.bounding_box()["x"]
    assert box.evaluate("e => { e.scrollLeft = e.scrollWidth; return e.scrollLeft }") > 0
    assert label.bounding_box()["x"] == pytest.approx(before, abs=2)
    assert "Slide" in box.evaluate("e => getComputedStyle(e, '::before').content")


def test_the_contents_drawer_closes_after_a_choice(site, tab):
    tab.goto(f"{site}/book/snf.html")
    tab.locator(".secondary-toggle:visible").first.click()
    tab.locator("dialog[open] a[href='#cost']").click()
    assert not tab.locator("dialog[open]").count()


def test_copy_takes_an_examples_code_without_prompts_or_outputs(site, tab):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"{site}/book/api.html")
    example = tab.locator("[id='cbtlib.methods.DGN'] + dd div.highlight").first
    example.locator("button.copybtn").click(force=True)
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("import cbtlib\n")
    assert ">>>" not in copied
    assert "((12, 12), True)" not in copied


def test_glossary_links_spare_other_links_and_other_senses(site, tab, build):
    exhibits = (build / "html/book/exhibits.html").read_text("utf-8")
    assert not re.search(r'#exhibit-[\w-]+">[^<]*<a ', exhibits)
    tab.goto(f"{site}/book/nagfs.html")
    assert not tab.locator("a[href$='#term-Density'], a[href$='#term-Atlas']").count()


@pytest.mark.parametrize("name", ["snf", "dgn", "templates"])
def test_sliders_step_and_name_the_regions(name, site, tab):
    tab.goto(f"{site}/book/{name}.html")
    box = tab.locator(".cbt-stepper").first
    canvas, data = box.locator("canvas"), box.evaluate("e => JSON.parse(e.dataset.steps)")
    assert "run its cell" not in box.inner_text()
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
    code = [
        [c.source for c in n.cells if c.cell_type == "code" and not tags(c)] for n in (saved, ran)
    ]
    assert code[0] == code[1]
    assert not any("solution" in tags(cell) for cell in saved.cells)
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
        "p:has-text('main result carries over')",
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
