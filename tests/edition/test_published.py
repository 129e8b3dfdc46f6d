"""The published edition in book/ against its sources and against a fresh run."""

import json
import re
from collections import Counter

import pytest

from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import chapters, pages, read, tags
from cbtlib.publishing.classroom import assignments
from cbtlib.publishing.editions import differences, with_passages
from cbtlib.publishing.website import exhibits

every_chapter = pytest.mark.parametrize("chapter", chapters(), ids=lambda chapter: chapter.name)


@every_chapter
def test_a_fresh_run_gives_the_published_numbers(chapter, build, missing):
    fresh = read(build / "notebooks" / f"{chapter.name}.ipynb")
    if "cbtlib" in fresh.metadata:
        missing(fresh.metadata.cbtlib.kept)
    assert not list(differences(read(chapter.published), fresh)), "if intended: `make publish`"


@every_chapter
def test_the_published_chapter_is_its_source_fully_run(chapter):
    source, published = chapter.source(), read(chapter.published)
    assert [(c.source, tags(c)) for c in published.cells] == [
        (c.source, tags(c)) for c in source.cells
    ]
    # nbval compares nothing in a cell without a count.
    assert all(cell.execution_count for cell in published.cells if cell.cell_type == "code")
    assert not re.search(r"/home/|/root/|/tmp/|/work/|site-packages", json.dumps(published))


def test_the_readme_states_the_published_findings():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert with_passages(readme.replace("<!-- finding -->", "<!-- finding -->stale")) == readme


def test_result_chapters_name_no_cohort_outside_their_parameters():
    for chapter in filter(lambda chapter: chapter.shows_a_study, chapters()):
        text = " ".join(c.source for c in chapter.source().cells if "parameters" not in tags(c))
        assert not re.search("aomic|abide|qtim", text, re.IGNORECASE), chapter.name


def test_every_source_is_in_the_contents_and_the_book_is_small():
    files = [*ROOT.glob("notebooks/*.py"), *ROOT.glob("book/*.md"), *ROOT.glob("book/*.ipynb")]
    assert {file.stem for file in files} == {*pages(ROOT), *(a.name for a in assignments())}
    assert sum(file.stat().st_size for file in ROOT.glob("book/**/*")) < 15e6


def test_exhibits_have_their_own_names_and_cover_the_survey():
    found = [c.metadata.cbtlib for ch in chapters() for _, c in exhibits(read(ch.published))]
    assert Counter(exhibit.name for exhibit in found).most_common(1)[0][1] == 1
    assert all(len(exhibit.csv.splitlines()) > 1 for exhibit in found)
    wanted = {"Table 1", "Table 2", "Figure 5", "Figure 13", "Figure 14"}
    assert wanted <= {exhibit.survey for exhibit in found}
