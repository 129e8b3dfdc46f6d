"""The options that several commands take, and the studies, methods and steps that they name."""

import ast
import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cbtlib
from cbtlib.cli.program import tell


def text_option(metavar: str, text: str, *names: str) -> Any:
    """An option whose `text` says what its default is."""
    return Option(*names, metavar=metavar, help=text, show_default=False)


# Importing the registers for the help would take seconds. A test holds these equal to them.
METHOD_NAMES = (
    "snf, nag-fs, sm-netfusion, sca, netnorm, mvcf-net, cmgi-net, dgn, mean, median, "
    "geometric-median, mgn-net, consensus, fisher-mean, riemannian-mean, rank-matched, "
    "mean-per-view"
)
CRITERION_NAMES = (
    "centeredness, biomarkers, node_topology, global_topology, distances, reliability, prediction"
)
PURPOSE_NAMES = "typical, efficiency, regions, density"
METHOD_HELP = f"{METHOD_NAMES}; any NAME-per-view; or your own package.module:Class."
SOURCES = Argument(
    metavar="SOURCE",
    show_default=False,
    help="An open cohort, such as aomic or abide, or simulated; or a FreeSurfer subjects folder, "
    "tables of regional values (CSV, TSV, xlsx), networks (npy, npz, mat), or a folder of files.",
)
Text = str | None
Loading = dict[str, Any]
Sources = Annotated[list[str], SOURCES]
Folder = Annotated[Path, text_option("DIR", "The folder to write into.")]
MethodList = Annotated[
    Text, text_option("A,B", f"By default the survey's and the baselines. {METHOD_HELP}")
]
Settings = Annotated[
    list[str] | None,
    text_option("[METHOD.]NAME=VALUE", "A parameter of a method. Repeatable.", "--set"),
]
Harmonise = Annotated[bool, Option("--harmonise", help="Remove the sites' effects by ComBat.")]
CovariateList = Annotated[
    Text,
    text_option(
        "A,B", "Columns of the participants to allow for: NAME, NAME:category or NAME:number."
    ),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds every random step.")]
Jobs = Annotated[int, Option(metavar="N", help="Worker processes; -1 is one for each core.")]
Scheduler = Annotated[Text, text_option("ADDRESS", "Run on this Dask scheduler's cluster.")]


def items(text: str | None) -> list[str]:
    """The parts of an option such as ``a, b``."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def studies_in(sources: list[str], loading: Loading, both: bool = True) -> list[Any]:
    """Load each hemisphere, or only the first; say what was found; and refuse a tiny group."""
    from cbtlib.data.privacy import SMALLEST_GROUP, require_anonymous

    data = cbtlib.data
    found = data.load_hemispheres(*sources, **loading) if both else [data.load(*sources, **loading)]
    for study in found:
        tell(study.summary())
        require_anonymous(study)
        if 0 < len(study.left_out) < SMALLEST_GROUP and len(set(study.groups)) > 1:
            tell(
                "  note      publish no other result that includes those left out: "
                "the difference would give them away"
            )
    return found


def steps_for(
    harmonise: bool, covariates: Text = None, at: list[str] | None = None, keep_groups: bool = False
) -> list[Any]:
    """The adjustments that the options ask for, in order."""
    values = dict(map(_assignment, at or []))
    steps = [cbtlib.analysis.ComBat(keep_groups=keep_groups)] if harmonise else []
    if covariates or values:
        steps.append(cbtlib.analysis.Adjust(items(covariates), values))
    return steps


def estimators_for(names: list[str], seed: int, settings: list[str] | None) -> dict[str, Any]:
    """The named methods, seeded, with each setting given to its method or to all that take it."""
    from cbtlib.data.names import simple
    from cbtlib.evaluation.fitting import estimator_for, label, named
    from cbtlib.report.provenance import parameters

    if any(":" in name for name in names):
        # As with python -m, a module in the current folder is found, by the book's kernels too.
        sys.path.append(here := str(Path.cwd()))
        paths = [os.environ.get("PYTHONPATH"), here]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    defaults = [estimator_for(name) for name in names]
    known = [parameters(estimator) for estimator in defaults]
    chosen = [{"random_state": seed} if "random_state" in each else {} for each in known]
    spellings = [{"", simple(n), simple(label(e))} for n, e in zip(names, defaults, strict=True)]
    for setting in settings or []:
        target, value = _assignment(setting)
        owner, _, parameter = target.rpartition(".")
        takers = [
            n for n, has in enumerate(known) if parameter in has and simple(owner) in spellings[n]
        ]
        if not takers:
            offers = (", ".join(f"{k}={v}" for k, v in each.items()) or "nothing" for each in known)
            takes = (f"{label(e)} takes {has}" for e, has in zip(defaults, offers, strict=True))
            raise ValueError(f"Cannot set {setting!r}: {'; '.join(takes)}.")
        for n in takers:
            if isinstance(usual := known[n][parameter], int | float) and isinstance(value, str):
                raise ValueError(f"{parameter} takes a value like {usual}, not {value!r}.")
            chosen[n][parameter] = value
    return named([estimator_for(name, **each) for name, each in zip(names, chosen, strict=True)])


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise ValueError(f"Write NAME=VALUE, not {text!r}.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value
