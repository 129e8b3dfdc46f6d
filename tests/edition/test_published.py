"""The published edition in book/ against its sources and against a fresh run."""

import json
import re
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import cbtlib
from cbtlib._runtime import carried
from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import chapters, pages, read, tags
from cbtlib.publishing.classroom import assignments
from cbtlib.publishing.editions import differences
from cbtlib.publishing.proving import faults, gaps
from cbtlib.publishing.template_files import OFFERS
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


def test_the_edition_carries_the_slow_results_of_the_build(build):
    stored, built = carried.in_file(carried.FILE), carried.in_file(build / carried.NAME)
    is_complete = not any("cbtlib" in read(path).metadata for path in build.glob("notebooks/*"))
    assert built.entries
    assert not [*faults(stored, built, is_complete), *gaps(stored, built)], "run `make publish`"


@pytest.mark.usefixtures("real_data")
def test_a_downloaded_template_is_the_groups_own_with_its_regions_names(build):
    page = (build / "html/book/template_files.html").read_text("utf-8")
    for name in OFFERS:
        assert f"_templates/{name}.zip" in page
    study = cbtlib.load("aomic")
    with zipfile.ZipFile(build / "html/_templates/aomic.zip") as files:
        assert "lh/F/multi-view/DGN.csv" in files.namelist()
        table = pd.read_csv(files.open("lh/F/multi-view/Mean.csv"), index_col="region")
    assert tuple(table.index) == tuple(table) == study.regions
    mean = study.networks[study.groups == "F"].mean(axis=(0, 3))
    np.testing.assert_allclose(table, mean, rtol=1e-5)


def test_result_chapters_name_no_cohort_outside_their_parameters():
    for chapter in filter(lambda chapter: chapter.shows_a_study, chapters()):
        cells = chapter.source(own_edition=True).cells
        text = " ".join(cell.source for cell in cells if "parameters" not in tags(cell))
        assert not re.search("aomic|abide|qtim", text, re.IGNORECASE), chapter.name


def test_every_source_is_in_the_contents_and_the_book_is_small():
    files = [*ROOT.glob("notebooks/*.py"), *ROOT.glob("book/*.md"), *ROOT.glob("book/*.ipynb")]
    assert {file.stem for file in files} == {*pages(ROOT), *(a.name for a in assignments())}
    assert sum(file.stat().st_size for file in ROOT.glob("book/**/*")) < 25e6


def test_exhibits_have_their_own_names_and_cover_the_survey():
    found = [c.metadata.cbtlib for ch in chapters() for _, c in exhibits(read(ch.published))]
    assert Counter(exhibit.name for exhibit in found).most_common(1)[0][1] == 1
    assert all(len(exhibit.csv.splitlines()) > 1 for exhibit in found)
    wanted = {"Table 1", "Table 2", "Figure 5", "Figure 13", "Figure 14"}
    assert wanted <= {exhibit.survey for exhibit in found}
