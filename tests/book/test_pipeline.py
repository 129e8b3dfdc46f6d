"""Building, checking and publishing, on a book of two tiny chapters."""

import copy
import shutil

import joblib
import nbformat
import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from cbtlib import simulate
from cbtlib.data import load_hemispheres
from cbtlib.methods import Mean
from cbtlib._runtime import carried, plain_results
from cbtlib._runtime.plain_results import Entry
from cbtlib.publishing import building, editions, execution, proving
from cbtlib._runtime.source import ROOT
from cbtlib.publishing.chapters import Chapter, ChapterError, read

FRONT = """# %% [markdown]
# # Front

# %% tags=["parameters"]
height = 2.0

# %%
import os, time
import pandas as pd
from cbtlib import page, plots

figure, ax = plots.panels()
ax.plot([1.0, height, 3.0 + float(os.environ.get("NUDGE", 0))])
page.figure(figure, "line", pd.DataFrame({"x": [123.45]}), caption="A line.", alt="It rises.")
page.table(pd.DataFrame({"score": [21.6]}), "scores", caption="Scores.")
page.say("The best is Mean, at 7.25.")
figure, ax = plots.panels()
ax.plot([0, time.time() % 1])
page.figure(figure, "clock", caption="Time.", alt="Elapsed time.", timed=True)
"""
RESULTS = """# %% [markdown]
# # Results

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}]

# %%
from cbtlib import page
from cbtlib.data import load_cohorts

page.say(f"There are {len(load_cohorts(cohorts)[0].subjects)} subjects.")
"""


@pytest.fixture
def root(tmp_path):
    for folder in ("notebooks", "book/_static"):
        (tmp_path / folder).mkdir(parents=True)
    for name in (
        "_config.yml",
        "book/references.bib",
        "book/_static/favicon.svg",
        "book/_static/download.js",
    ):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    (tmp_path / "notebooks/index.py").write_text(FRONT)
    return tmp_path


def run(root, name="index", handover=None):
    ((_, notebook),) = execution.execute([Chapter(name, root)], handover, 1)
    return notebook


def edited(notebook, old, new):
    text = nbformat.writes(copy.deepcopy(notebook))
    assert old in text
    return nbformat.reads(text.replace(old, new, 1), as_version=4)


def test_the_check_fails_for_changed_results_and_only_for_those(root, monkeypatch):
    published = run(root)
    monkeypatch.setenv("NUDGE", "1e-7")  # another CPU's last digits, and another elapsed time
    fresh = run(root)
    assert not list(editions.differences(published, fresh))
    for old, new in [
        ("123.45", "124.68"),
        ("<td>21.6<", "<td>21.8<"),
        ('"The best is Mean, at 7.25."', '"The best is Mean, at 7.32."'),
        ('"The best is Mean, at 7.25."', '"The best is DGN, at 7.25."'),
        ('"parameters"', '"other"'),
    ]:
        assert list(editions.differences(edited(published, old, new), fresh)), old
    monkeypatch.setenv("NUDGE", "0.03")
    assert list(editions.differences(published, run(root))) == ["figure line plots other numbers"]


def test_a_chapter_that_raises_is_named_and_nothing_is_written(root):
    (root / "notebooks/index.py").write_text(FRONT + "\n# %%\n1 / 0\n")
    with pytest.raises(ChapterError, match=r"Chapter index failed.*ZeroDivisionError"):
        building.build(root / "out", root=root)
    assert not (root / "out").exists()
    assert not [p for p in psutil.Process().children() if "ipykernel" in " ".join(p.cmdline())]


def test_a_chapter_that_lost_its_parameters_tag_is_refused(root):
    (root / "notebooks/index.py").write_text(FRONT.replace(' tags=["parameters"]', ""))
    with pytest.raises(ChapterError, match=r"index .*'parameters'"):
        building.build(root / "out", root=root)


def test_offline_builds_keep_what_they_cannot_rerun(root, monkeypatch, capsys):
    (root / "notebooks/results.py").write_text(RESULTS)
    with (root / "_toc.yml").open("a") as contents:
        contents.write("chapters:\n  - file: book/results\n")
    joblib.dump({"cohorts": [{"sources": ["simulated"]}]}, root / "handover")
    earlier = run(root, "results", execution.Handover(root / "handover", {}))
    nbformat.write(edited(earlier, "120 subjects", "225 subjects"), root / "book/results.ipynb")
    monkeypatch.setenv("CBTLIB_DATA", str(root / "empty"))
    monkeypatch.setenv("CBTLIB_OFFLINE", "1")

    front = building.build(root / "out", root=root)
    page = (front.parent / "book/results.html").read_text(encoding="utf-8")
    assert "225 subjects" in page and "was not rerun" in page
    assert "Kept the published outputs of results" in capsys.readouterr().out
    assert (front.parent / "_exhibits/line.csv").read_text() == "x\n123.45\n"

    assert editions.publish(root / "out", root) == ["index"]
    assert editions.publish(root / "out", root) == []
    assert "cbtlib" not in read(root / "book/results.ipynb").metadata


def test_a_readers_files_are_read_once_and_fitted_on_their_cluster(root):
    (root / "notebooks/index.py").write_text(RESULTS)
    source = root / "networks.npy"
    np.save(source, simulate(n_subjects=4, n_regions=6, n_views=1).networks[..., 0])
    studies = load_hemispheres(source)
    source.unlink()
    with LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        front = building.build(
            root / "out",
            [str(source)],
            root=root,
            scheduler=address,
            studies=studies,
            methods={"Mean": Mean()},
        )
        assert any(p.state_counts["memory"] for p in cluster.scheduler.task_prefixes.values())
    paragraph = (root / "out/methods.md").read_text(encoding="utf-8")
    assert "from 8 subjects" in paragraph and "by Mean" in paragraph and "npy" not in paragraph
    assert "There are 8 subjects" in (front.parent / "book/index.html").read_text(encoding="utf-8")


SLOW = """# %% [markdown]
# # Slow

# %% tags=["parameters"]
size = 3

# %%
import numpy as np
from cbtlib._runtime import parallel

print(parallel.run(np.full, [(size, 7.0)], carried=True)[0].sum())
"""


def test_the_edition_carries_slow_results_and_a_fresh_build_proves_them(root, monkeypatch):
    monkeypatch.setattr(building, "render", lambda *given: None)
    (root / "notebooks/index.py").write_text(SLOW)
    stored = root / "book" / carried.NAME
    building.build(root / "out", root=root)
    assert editions.publish(root / "out", root) == ["index", carried.NAME]
    building.build(root / "out", root=root, fresh=True)
    assert editions.publish(root / "out", root) == []

    (entry,) = plain_results.load(stored)
    plain_results.save([Entry.of(*entry[:3], np.full(3, 7.1))], stored)
    with pytest.raises(ChapterError, match=r"differ from what was computed \(1 of full\)"):
        building.build(root / "out", root=root, fresh=True)


def test_a_stored_result_that_no_chapter_asks_for_is_a_fault_only_in_a_complete_build():
    one = carried.Results([Entry.of("fit", "outline", [], 1.0)])
    assert list(proving.faults(one, carried.Results()))
    assert not list(proving.faults(one, carried.Results(), complete=False))
    assert list(proving.gaps(carried.Results(), one)) and not list(proving.gaps(one, one))


def test_a_chapter_that_took_results_from_the_edition_says_so_on_its_page(root):
    notice = "import sys\nfrom cbtlib._runtime import carried\ncarried._say_once()"
    (root / "notebooks/index.py").write_text(f"{SLOW}\n{notice}\n")
    (root / "book/running.md").write_text("# Running\n")
    with (root / "_toc.yml").open("a") as contents:
        contents.write("chapters:\n  - file: book/running\n")
    front = building.build(root / "out", root=root)
    assert "from the published edition" in (front.parent / "book/index.html").read_text("utf-8")
    editions.publish(root / "out", root)
    assert "carried" not in read(root / "book/index.ipynb").metadata


def test_an_own_edition_drops_the_findings_and_only_it_keeps_its_own_cells(root):
    cells = '\n# %% [markdown] tags=["finding"]\n# Ours.\n\n# %% tags=["own-edition"]\nyours = 1\n'
    (root / "notebooks/index.py").write_text(RESULTS + cells)
    chapter = Chapter("index", root)
    published, own = (chapter.source(own).cells for own in (False, True))
    assert (published[-1].source, own[-1].source) == ("Ours.", "yours = 1")
    assert len(published) == len(own)
