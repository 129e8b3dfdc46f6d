"""A wheel, away from the checkout, makes a whole book from a reader's awkward files."""

import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from cbtlib.data import simulate_tables
from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import chapters, parameters_cell, read

NAME = "<img src=x onerror=alert(1)> $\\bad{ *a* [b](c) {ref}`d` \"' ::::"
GROUPS = ["=1+1 <script>alert(2)</script>", "single"]


@pytest.fixture(scope="module")
def edition(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(home.glob("dist/*.whl"))).extractall(home / "site")

    attributes, people, _ = simulate_tables(7, n_regions=12, n_views=1)
    subjects = [f"secret{k:02}" for k in range(len(people))]
    table = next(iter(attributes.values())).set_axis(pd.Index(subjects, name="subject"))
    table.set_axis([f"$\\area{{{k}$ <b>" for k in range(12)], axis=1).to_csv(home / "thickness.csv")
    pd.DataFrame({"subject": subjects, "arm": np.repeat(GROUPS, 7)}).to_csv(
        home / "p.csv", index=False
    )
    line = "book thickness.csv --participants p.csv --group-by arm --out my-book --name".split()  # noqa: SIM905
    environment = os.environ | {"PYTHONPATH": str(home / "site"), "CBTLIB_OFFLINE": "1"}
    environment["CBTLIB_DATA"] = str(home / "no-data")
    done = subprocess.run(
        [sys.executable, "-m", "cbtlib", *line, NAME],
        cwd=home,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return home / "my-book"


def test_it_speaks_of_the_readers_study_and_of_no_subject_or_path(edition):
    for chapter in filter(lambda chapter: chapter.shows_a_study, chapters()):
        for file in (f"html/book/{chapter.name}.html", f"notebooks/{chapter.name}.ipynb"):
            text = re.sub(r'"image/png": "[^"]*"', "", (edition / file).read_text(encoding="utf-8"))
            assert not re.search(r"\b(aomic|abide|qtim)\b", text, re.IGNORECASE), file
    for file in filter(lambda file: file.is_file(), edition.rglob("*")):
        assert not re.search(
            rb"secret\d|" + re.escape(os.fsencode(edition.parent)), file.read_bytes()
        ), file
        assert not re.search(rb"thickness\.csv\W{1,4}\]|\bp\.csv", file.read_bytes()), file
    parameters = parameters_cell(read(edition / "notebooks/datasets.ipynb"))
    assert "'sources': ['PATH'], 'participants': 'PATH'" in parameters.source
    assert "'=1+1" in (edition / "html/_exhibits/cohorts.csv").read_text(encoding="utf-8")


def test_names_stay_text_in_a_browser(edition, chromium):
    tab, alerts = chromium.new_page(), []
    tab.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    for name in ("datasets", "templates", "biomarkers", "uncertainty", "verdicts", "index"):
        tab.goto((edition / "html/book" / f"{name}.html").as_uri())
        tab.evaluate("window.MathJax?.startup?.promise")
        assert NAME in tab.locator("article").inner_text(), name
        assert not tab.locator("img[src=x], a[href=c], mjx-merror").count(), name
    assert not alerts
    tab.goto((edition / "html/book/datasets.html").as_uri())
    assert set(GROUPS) <= set(tab.locator(".cbt-table th").all_inner_texts())
