"""How a result was made, for a paper: a methods paragraph, its BibTeX and a LaTeX table."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cbtlib
from cbtlib._runtime.cache import versions
from cbtlib._runtime.output import latex_text
from cbtlib._runtime.source import ROOT
from cbtlib.data import Study
from cbtlib.evaluation import CRITERIA, Comparison, score_table
from cbtlib.report.prose import listing, text

#: What `write_methods` writes, and what each file holds.
FILES = {
    "methods.md": "a methods paragraph",
    "references.bib": "the works that it cites",
    "table.tex": "the main table, as LaTeX",
}
#: The keys in the book's bibliography for a step or an open cohort.
CITATIONS = {
    "ComBat": ["johnson2007", "fortin2018"],
    "aomic": ["snoek2021"],
    "abide": ["dimartino2014"],
    "abide-fmri": ["dimartino2014", "craddock2013"],
    "qtim": ["strike2019"],
    "mice": ["wang2020"],
}
#: What an edge is, for each way in which loading can build it.
EDGES = {
    "correlation": "the correlation between two regions' time series",
    "partial": "the partial correlation between two regions' time series",
    "similarity": "the correlation between two regions across their standardised measures",
}
UNNAMED_VIEW = re.compile(r"view\d+")
#: Marks of a note that gives advice, or that lists files, whose names may be people's.
NOT_FOR_PAPERS = re.compile(r"is there too|\bfiles\b|[/\\]|\w\.[a-z]{3,4}\b")


def cited(keys: Iterable[str]) -> str:
    """A citation as pandoc reads it, after a space; or nothing if there are no keys."""
    marks = "; ".join(f"@{key}" for key in keys)
    return f" [{marks}]" if marks else ""


def parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters, also if it is a reader's plain class."""
    method = estimator.inner if isinstance(estimator, cbtlib.methods.PerView) else estimator
    return dict(method.get_params() if hasattr(method, "get_params") else vars(method))


def described(estimators: Mapping[str, Any]) -> str:
    """Methods as a phrase, each with its parameters and its paper."""
    phrases = []
    for name, estimator in estimators.items():
        given = [(key, v) for key, v in parameters(estimator).items() if v is not None]
        values = ", ".join(
            f"{key} = {'given' if isinstance(v, np.ndarray) else v}" for key, v in given
        )
        keys = cbtlib.methods.REGISTER.get(type(getattr(estimator, "inner", estimator)), [])
        phrases.append(text(f"{name} ({values})" if values else name) + cited(keys))
    return "; ".join(phrases)


def of_comparison(result: Comparison) -> tuple[str, pd.DataFrame, str]:
    """What `compare` did, its table of methods × criteria, and the table's caption."""
    criteria, first = [CRITERIA[name] for name in result.criteria], result.random_state
    ran = {name: result.methods[name] for name in result.templates.method.unique()}
    seeds = listing(range(first, first + len(result.repeats) + 1))
    noun = "seeds" if result.repeats else "seed"
    sentences = [
        f"Templates were estimated for each group by {described(ran)}.",
        f"They were scored on {listing(c.title.lower() for c in criteria)} under "
        f"{result.n_folds}-fold cross-validation, after the survey{cited(['chaari2023'])}, with "
        f"the {noun} {seeds}.",
        *(
            f"The data were adjusted by {text(name)}{cited(CITATIONS.get(name, []))}."
            for name in (type(step).__name__ for step in result.steps)
        ),
        *map(text, result.notes),
    ]
    settings = {name: result.settings[name] for c in criteria for name in c.settings}
    if used := [f"{name} = {value}" for name, value in settings.items() if value is not None]:
        sentences.append(f"The criteria's settings were {listing(used)}.")

    scores = score_table(result)
    scores["cell"] = [f"{r.score:.3g} ({r.low:.3g} to {r.high:.3g})" for r in scores.itertuples()]
    rows = ["study", "family", "method"] if scores.study.nunique() > 1 else ["family", "method"]
    table = scores.pivot_table("cell", rows, "criterion", "first", sort=False).reset_index()
    table.columns = [
        *map(str.capitalize, rows),
        *(CRITERIA[c].title for c in table.columns[len(rows) :]),
    ]
    scalings = dict(zip(scores.criterion, scores.scaling, strict=True))
    units = (f"{c.title}: {c.unit} ({scalings[c.name]})." for c in criteria if c.name in scalings)
    return " ".join(sentences), table, " ".join(["Mean scores, with 95 % intervals.", *units])


def write_methods(
    folder: Path,
    studies: list[Study],
    analysis: str,
    table: pd.DataFrame,
    caption: str,
    sources: Iterable[str] = (),
    prefix: str = "",
) -> None:
    """Write `FILES`, with `prefix` before their names. `analysis` is Markdown that uses `cited`.

    Of the `sources`, open cohorts are cited. No path is written.
    """
    by_name = groupby(studies, key=lambda study: study.name)
    sentences = [_data(list(hemispheres)) for _, hemispheres in by_name]
    if papers := [key for source in sources for key in CITATIONS.get(str(source).lower(), [])]:
        sentences.append(f"The data are openly available{cited(papers)}.")
    software = listing(f"{name} {number}" for name, number in versions().items())
    paragraph = " ".join([*sentences, analysis, f"The software was {software}."])
    # It will be pasted as it stands, and these escapes are needless inside a paragraph.
    paragraph = re.sub(r"\\(?=[:=%])|(?<=[^\W_])\\(?=_[^\W_])", "", paragraph)
    # The entries are copied as they are written: pybtex would escape each \& a second time.
    bibliography = (ROOT / "book" / "references.bib").read_text("utf-8")
    entries = {
        found[1]: found[0] for found in re.finditer(r"(?ms)^@\w+\{(\w+),.*?^\}", bibliography)
    }
    keys = dict.fromkeys(re.findall(r"(?<!\\)@(\w+)", paragraph))
    if any(study.simulated for study in studies):
        caption += " The data are simulated."
    contents = [
        f"# Methods\n\n{paragraph}\n",
        "".join(f"{entries[key]}\n\n" for key in keys),
        latex_text(table, caption),
    ]
    for name, content in zip(FILES, contents, strict=True):
        (folder / f"{prefix}{name}").write_text(content, "utf-8")


def _data(studies: list[Study]) -> str:
    """The hemispheres of one study, in a few sentences."""
    first = studies[0]
    sides = [study.hemisphere for study in studies if study.hemisphere in ("lh", "rh")]
    noun = "hemispheres" if len(sides) > 1 else "hemisphere"
    where = f" in the {listing(sides)} {noun}" if sides else ""
    data = "simulated data" if first.simulated else "data"
    regions = _once(studies, lambda study: [f"{len(study.regions)} regions"])
    sentences = [
        f"The {data}, {text(first.name)}, were networks of {regions}{where}, from "
        f"{_once(studies, _subjects)}.",
        _edge(first),
    ]
    if not all(UNNAMED_VIEW.fullmatch(view) for view in first.views):
        views = _once(studies, lambda study: [listing(study.views)])
        sentences.append(f"The {'views were' if first.views[1:] else 'view was'} {views}.")
    elif first.views[1:]:
        sentences.append(f"Each subject had {len(first.views)} views.")

    papers = {choice: CITATIONS.get(step, []) for step, choice in first.treatments.items()}
    done = _once(studies, lambda study: [text(c) + cited(papers.get(c, [])) for c in study.choices])
    if done:
        sentences.append(f"In preparing the networks, {done}.")
    if notes := reading_notes(studies):
        sentences.append(f"In reading the files: {'; '.join(map(text, notes))}.")
    return " ".join(sentences)


def _edge(study: Study) -> str:
    """What an edge of this study is, as far as that is known."""
    if study.regional_values is not None:
        return "An edge was the absolute difference between two regions' values of one measure."
    connectivity = study.treatments.get("connectivity")
    if connectivity in EDGES:
        return f"An edge was {EDGES[connectivity]}."
    kind = "" if study.kind == "unknown" else f"{study.kind} "
    return f"An edge was the {kind}connection between two regions, with its weight from the files."


def reading_notes(studies: list[Study]) -> list[str]:
    """What the readers decided, without advice and without any note that names a person or file."""
    ids = {str(name) for study in studies for name in [*study.subjects, *study.left_out]}
    # A single letter or a short number is more likely to be a count or a code than an ID.
    telling = [name for name in ids if len(name) > (4 if name.isdigit() else 1)]
    notes = dict.fromkeys(note for study in studies for note in study.notes)
    public = [note for note in notes if not NOT_FOR_PAPERS.search(note)]
    return [note for note in public if not any(name in note for name in telling)]


def _subjects(study: Study) -> list[str]:
    count, sizes = f"{len(study.subjects)} subjects", sorted(Counter(study.groups).items())
    if len(sizes) > 1:
        return [f"{count} ({listing(f'{n} in group {group}' for group, n in sizes)})"]
    return [count if study.groups[0] == "all" else f"{count} in group {text(study.groups[0])}"]


def _once(studies: list[Study], facts: Callable[[Study], Iterable[str]]) -> str:
    """Each hemisphere's facts. One that holds for both is said once, without naming a side."""
    sides = defaultdict(list)
    for study in studies:
        for fact in facts(study):
            sides[fact].append(study.hemisphere)
    return "; ".join(
        fact if len(where) == len(studies) else f"{fact} on the {text(*where)}"
        for fact, where in sides.items()
    )
