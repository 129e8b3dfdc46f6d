"""Execute and render the book: the published edition, or one on a reader's own study."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
import nbformat
from nbformat import NotebookNode
from tqdm import tqdm

from cbtlib._runtime import carried, plain_results
from cbtlib._runtime.output import output_folder
from cbtlib._runtime.source import ROOT
from cbtlib.data import DataUnavailable, Study, download, load_cohorts, load_hemispheres
from cbtlib.data.catalogue import COHORTS
from cbtlib.data.loading import ReadyCohort
from cbtlib.data.privacy import require_anonymous
from cbtlib.evaluation import cluster
from cbtlib.publishing import execution, proving, template_files
from cbtlib.publishing.chapters import Chapter, ChapterError, chapters, pages, read
from cbtlib.publishing.rendering import render
from cbtlib.report import precompute
from cbtlib.report.cohorts import PUBLISHED
from cbtlib.report.provenance import FILES, of_comparison, write_methods

#: Two levels of cross-validation must leave a subject for each of three clusters.
FEWEST_SUBJECTS = 7
NO_DATA = "This chapter was not rerun, for want of its data. It shows the published results."
NOT_YOURS = "This chapter does not use this edition's study. It shows the published results."
ONLY_PUBLISHED = "This edition is on your own study or methods, so it does not offer them."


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
    fresh: bool = False,
) -> Path:
    """Write ``out/html`` and the executed chapters in ``out/notebooks``; return the front page.

    Without `sources`, every chapter is rerun; those whose data cannot be had keep their published
    outputs. With `sources` and `options`, as for `cbtlib.load`, the result chapters are run on
    that study and the other chapters are kept; pass its `studies` if they are loaded already. The
    comparison that the chapters share takes `methods` and `steps` as `cbtlib.compare` does, and can
    run on a Dask `scheduler`. Its methods paragraph, BibTeX and LaTeX table are written too.

    A `fresh` build uses no stored result, and fails if one that the edition carries is wrong.
    """
    if fresh and scheduler:
        raise ValueError("A fresh build cannot use a cluster, whose workers have their own caches.")
    out, everything = Path(out), chapters(root)
    given: dict[str, Any] = {"methods": methods, "steps": steps}
    given = {name: value for name, value in given.items() if value}
    is_own = bool(sources or given)

    with output_folder(out, ["html/index.html", *FILES], owner="book") as staging:
        scratch = staging.parent  # Even after a kill, the next run clears what is kept there.
        with _settings(scratch, fresh, is_own):
            shown = {name: _as_code(name, value) for name, value in given.items()}
            if sources:
                studies = studies or load_hemispheres(*sources, **(options or {}))
                _require_subjects(studies)
                cohort = ReadyCohort(_without_paths(sources, options or {}))
                cohort.studies = studies
                given["cohorts"], shown["cohorts"] = [cohort], _cohort_as_code(cohort)
            elif any(chapter.shows_a_study for chapter in everything):
                _fetch_all()
                studies = _open_cohorts(required=is_own)

            if studies:
                print("Comparing the methods, before the reruns and the chapters.", flush=True)
                with cluster(scheduler):  # once, on every core; the chapters find it cached
                    result = precompute(studies, methods, steps, n_jobs)
                named = sources or [source for each in PUBLISHED for source in each["sources"]]
                write_methods(staging, studies, *of_comparison(result), named)

            handover = execution.Handover(scratch / "handover", shown) if is_own else None
            if handover:
                joblib.dump(given, handover.pickled)
            executed = _executed(everything, handover, n_jobs)
            (staging / "notebooks").mkdir()
            for chapter, notebook in executed.items():
                nbformat.write(notebook, staging / "notebooks" / f"{chapter.name}.ipynb")

            files = ONLY_PUBLISHED
            if not is_own and template_files.PAGE in pages(root):
                files = template_files.write(scratch / template_files.FOLDER, n_jobs)

        if not is_own:
            computed = carried.recorded(scratch / "ledger")
            if fresh:
                is_complete = not any("cbtlib" in each.metadata for each in executed.values())
                _require_proven(computed, root, is_complete)
            plain_results.save(computed.entries, staging / carried.NAME)

        print("Rendering the pages", flush=True)
        render(staging / "notebooks", staging / "html", root, files)
        if (scratch / template_files.FOLDER).exists():
            shutil.move(scratch / template_files.FOLDER, staging / "html")
    return out / "html" / "index.html"


@contextmanager
def _settings(scratch: Path, fresh: bool, is_own: bool) -> Iterator[None]:
    """Set the variables through which a build speaks to its workers and kernels."""
    settings: dict[str, str] = {}
    if fresh:
        settings |= {"CBTLIB_FRESH": "1", "CBTLIB_CACHE": str(scratch / "cache")}
    if not is_own:
        (scratch / "ledger").mkdir()
        settings["CBTLIB_LEDGER"] = str(scratch / "ledger")
    with patch.dict(os.environ, settings):
        yield


def _fetch_all() -> None:
    """Download what can be had, and say what cannot."""
    try:
        download.fetch_all()
    except DataUnavailable as error:
        print(error)
        os.environ["CBTLIB_OFFLINE"] = "1"  # Nothing need wait for the same failures again.


def _open_cohorts(required: bool) -> list[Study]:
    """The cohorts that the result chapters share; none if one of them is missing."""
    try:
        return load_cohorts(PUBLISHED)
    except DataUnavailable:
        if required:
            raise
        return []


def _executed(
    everything: list[Chapter], handover: execution.Handover | None, n_jobs: int
) -> dict[Chapter, NotebookNode]:
    """Each chapter as it has just run, or as it was published."""
    to_run = everything
    if handover:
        to_run = [each for each in everything if each.shows_a_study or not each.published.exists()]
    executed = {each: _kept(each, NOT_YOURS) for each in everything if each not in to_run}
    with closing(execution.execute(to_run, handover, joblib.effective_n_jobs(n_jobs))) as running:
        for chapter, notebook in tqdm(running, "Running chapters", len(to_run), smoothing=0):
            if notebook is None:
                tqdm.write(f"Kept the published outputs of {chapter.name}: no data to rerun it.")
            executed[chapter] = notebook or _kept(chapter, NO_DATA)
    names = [chapter.name for chapter in everything if "carried" in executed[chapter].metadata]
    if names:
        print(f"Slow results came from the edition in: {', '.join(names)}. --fresh computes them.")
    return executed


def _require_proven(computed: carried.Results, root: Path, is_complete: bool) -> None:
    stored = carried.in_file(root / "book" / carried.NAME)
    if faults := list(proving.faults(stored, computed, is_complete)):
        raise ChapterError(
            f"In book/{carried.NAME}, {' and '.join(faults)}. If that is intended, delete the "
            "file and run `make publish`."
        )
    if is_complete:
        print(f"All {len(stored.entries)} stored results were computed again, and agree.")


def _cohort_as_code(cohort: ReadyCohort) -> str:
    code = f"cohorts = {[dict(cohort)]!r}"
    return f"{code}  # to rerun, put your own files for PATH" if "'PATH'" in code else code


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
