"""Execute and render the book: the published edition, or one on a reader's own study."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib
import nbformat
from nbformat import NotebookNode
from tqdm import tqdm

from cbtlib._runtime.output import output_folder
from cbtlib._runtime.source import ROOT
from cbtlib.data import DataUnavailable, Study, download, load_cohorts, load_hemispheres
from cbtlib.data.catalogue import COHORTS
from cbtlib.data.loading import ReadyCohort
from cbtlib.data.privacy import require_anonymous
from cbtlib.evaluation import cluster
from cbtlib.publishing import execution, repository
from cbtlib.publishing.chapters import Chapter, ChapterError, chapters, read
from cbtlib.report import precompute
from cbtlib.report.cohorts import PUBLISHED
from cbtlib.report.provenance import FILES, of_comparison, write_methods

#: Two levels of cross-validation must leave a subject for each of three clusters.
FEWEST_SUBJECTS = 7
NO_DATA = "This chapter was not rerun, for want of its data. It shows the published results."
NOT_YOURS = "This chapter does not use this edition's study. It shows the published results."


def build(
    out: str | Path,
    sources: list[str] | None = None,
    options: dict[str, Any] | None = None,
    n_jobs: int = -1,
    root: Path = ROOT,
    scheduler: str | None = None,
    studies: list[Study] | None = None,
    methods: dict[str, Any] | None = None,
    steps: list[Any] | None = None,
) -> Path:
    """Write ``out/html`` and the executed chapters in ``out/notebooks``; return the front page.

    Without `sources`, every chapter is rerun; those whose data cannot be had keep their published
    outputs. With `sources` and `options`, as for `cbtlib.load`, the result chapters are run on
    that study and the other chapters are kept; pass its `studies` if they are loaded already. The
    comparison that the chapters share takes `methods` and `steps` as `cbtlib.compare` does, and can
    run on a Dask `scheduler`. Its methods paragraph, BibTeX and LaTeX table are written too.
    """
    out, everything, options = Path(out), chapters(root), options or {}
    with (
        output_folder(out, ["html/index.html", *FILES], owner="book") as staging,
        tempfile.TemporaryDirectory() as scratch,
    ):
        offline, to_run = False, everything
        given: dict[str, Any] = {"methods": methods, "steps": steps}
        given = {name: value for name, value in given.items() if value}
        shown = {name: _as_code(name, value) for name, value in given.items()}
        if sources:
            studies = studies or load_hemispheres(*sources, **options)
            _require_subjects(studies)
            cohort = ReadyCohort(_without_paths(sources, options))
            cohort.studies, given["cohorts"] = studies, [cohort]
            shown["cohorts"] = f"cohorts = {[dict(cohort)]!r}"
            shown["cohorts"] += "  # to rerun, put your own files for PATH" * (
                "'PATH'" in str(cohort)
            )
        elif any(chapter.shows_a_study for chapter in everything):
            try:
                download.fetch_all()
                studies = load_cohorts(PUBLISHED)
            except DataUnavailable as error:
                if given:
                    raise
                offline = True
                print(error)
        if studies:
            print("Comparing the methods, before the reruns and the chapters.", flush=True)
            with cluster(scheduler):  # once, on every core; the chapters find it cached
                result = precompute(studies, methods, steps, n_jobs)
            named = sources or [source for each in PUBLISHED for source in each["sources"]]
            write_methods(staging, studies, *of_comparison(result), named)
        handover = execution.Handover(Path(scratch, "handover"), shown) if given else None
        if handover:
            joblib.dump(given, handover.pickled)
            to_run = [c for c in everything if c.shows_a_study or not c.published.exists()]

        executed = {c: _kept(c, NOT_YOURS) for c in everything if c not in to_run}
        running = execution.execute(to_run, handover, joblib.effective_n_jobs(n_jobs), offline)
        with closing(running):
            for chapter, notebook in tqdm(running, "Running chapters", len(to_run), smoothing=0):
                if notebook is None:
                    tqdm.write(
                        f"Kept the published outputs of {chapter.name}: no data to rerun it."
                    )
                executed[chapter] = notebook or _kept(chapter, NO_DATA)

        (staging / "notebooks").mkdir()
        for chapter, notebook in executed.items():
            nbformat.write(notebook, staging / "notebooks" / f"{chapter.name}.ipynb")
        print("Rendering the pages", flush=True)
        render(staging / "notebooks", staging / "html", root)
    return out / "html" / "index.html"


def _require_subjects(studies: list[Study]) -> None:
    for study in studies:
        require_anonymous(study)
        if (largest := max(Counter(study.groups).values())) < FEWEST_SUBJECTS:
            raise ValueError(
                f"The book's grid search needs a group of {FEWEST_SUBJECTS} subjects, and the "
                f"largest has {largest}. Use cbtlib compare or cbtlib fit for a study this small."
            )


def _without_paths(sources: list[str], options: dict[str, Any]) -> dict[str, Any]:
    """The cohort as its chapters speak of it. A path can name a person, so none is kept."""
    files = {"participants", "regions", "coordinates", "paths"}
    cohort = {
        name: "PATH" if name in files and not isinstance(value, list | tuple) else value
        for name, value in options.items()
    }
    named = [source for source in map(str, sources) if source.lower() in COHORTS]
    return {"sources": named or ["PATH"], **cohort}


def _as_code(name: str, estimators: Any) -> str:
    """Code that makes these estimators again, with its imports."""
    outer = list(estimators.values() if isinstance(estimators, dict) else estimators)
    inner = [value for e in outer for value in getattr(e, "get_params", dict)().values()]
    kinds = dict.fromkeys(type(e) for e in [*outer, *inner] if hasattr(e, "fit"))
    imports = [f"from {kind.__module__} import {kind.__name__}" for kind in kinds]
    code = re.sub(r"<[\w.]*?(\w+) object at \w+>", r"\1()", repr(estimators))
    return "\n".join([*imports, f"{name} = {code}"])


def _kept(chapter: Chapter, reason: str) -> NotebookNode:
    if not chapter.published.exists():
        raise ChapterError(
            f"Chapter {chapter.name} has no data to run on, and was never published."
        )
    notebook = read(chapter.published)
    notebook.metadata["cbtlib"] = {"kept": reason}
    return notebook


def render(executed: Path, html: Path, root: Path = ROOT) -> None:
    """Turn a folder of executed chapters, with the book's prose pages, into a website."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(root / "book", Path(scratch, "book"), copy_function=shutil.copyfile)
        shutil.copytree(executed, Path(scratch, "book"), dirs_exist_ok=True)
        for name in ("_config.yml", "_toc.yml"):
            shutil.copyfile(root / name, Path(scratch, name))
        with Path(scratch, "_config.yml").open("a", encoding="utf-8") as settings:
            settings.write(f"    cbt_repository: '{repository.address(root)}'\n")
        jupyter_book = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        done = subprocess.run(
            [*jupyter_book, "build", ".", "--warningiserror", "--keep-going", "--quiet"],
            cwd=scratch,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            complaints = done.stderr.partition("Traceback")[0].strip() or done.stderr
            complaints = re.sub(r"\x1b\[[\d;]*m", "", complaints)  # without their colours
            raise ChapterError(f"Jupyter Book could not render the pages:\n{complaints}")
        shutil.move(Path(scratch, "_build", "html"), html)
