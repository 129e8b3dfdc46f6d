"""The commands that compare methods: in a folder of results, or in a book."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cbtlib
from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import Text, items, text_option
from cbtlib.cli.program import command, results_folder, tell


@command
def compare(
    sources: given.Sources,
    loading: given.Loading,
    out: given.Folder,
    methods: given.MethodList = None,
    settings: given.Settings = None,
    criteria: Annotated[
        Text, text_option("A,B", f"By default all: {given.CRITERION_NAMES}.")
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Cross-validation folds.")] = 5,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Repeat with this many seeds.")] = 1,
    harmonise: given.Harmonise = False,
    seed: given.Seed = 0,
    jobs: given.Jobs = -1,
    scheduler: given.Scheduler = None,
) -> None:
    """Score methods; write tables, figures and a summary.

    \b
    Examples:
      cbtlib compare subjects/ --participants participants.tsv --group-by sex --out results
      cbtlib compare abide --methods mine:Trimmed,dgn,mean --set trim=0.2 --seeds 3 --out results
    """
    from cbtlib import evaluation, report
    from cbtlib._runtime.output import write_csv
    from cbtlib.report import provenance

    estimators = _compared(methods, seed, settings)
    wanted = [word.replace("-", "_") for word in items(criteria)] or None
    studies, steps = given.studies_in(sources, loading), given.steps_for(harmonise)
    with results_folder(out, "compare") as staging:
        with evaluation.cluster(scheduler):
            result = cbtlib.compare(
                studies, estimators, wanted, folds, jobs, seed, steps=steps, n_seeds=seeds
            )
        tell("Drawing the figures")
        report.write(result, staging)
        write_csv(evaluation.score_table(result), staging / "scores.csv")
        provenance.write_methods(staging, studies, *provenance.of_comparison(result), sources)


def _compared(methods: Text, seed: int, settings: list[str] | None) -> dict[str, Any] | None:
    """The methods that the options ask for, or None if they leave everything at its default."""
    names = items(methods) or [method.label for method in cbtlib.methods.ALL]
    return given.estimators_for(names, seed, settings) if methods or seed or settings else None


@command
def book(
    loading: given.Loading,
    sources: Annotated[list[str] | None, given.SOURCES] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the book.")] = Path("cbt-book"),
    methods: given.MethodList = None,
    settings: given.Settings = None,
    harmonise: given.Harmonise = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Use no stored result, and check those of the edition.")
    ] = False,
    jobs: given.Jobs = -1,
    scheduler: given.Scheduler = None,
) -> None:
    """Build the whole book on your study, or with no SOURCE on the open cohorts.

    \b
    Examples:
      cbtlib book subjects/ --participants participants.tsv --group-by sex --out my-book
      cbtlib book simulated --methods mine:Trimmed,dgn,mean
    """
    from cbtlib.publishing.building import build

    if not sources and (unused := [*loading, *["harmonise"] * harmonise]):
        raise ValueError(f"--{unused[0].replace('_', '-')} describes a SOURCE, but none is given.")
    chosen: dict[str, Any] = {"methods": _compared(methods, 0, settings), "scheduler": scheduler}
    if sources:
        chosen["studies"] = given.studies_in(sources, loading)
        chosen["steps"] = given.steps_for(harmonise) or None
    else:
        tell("No SOURCE is given, so the results are those of the open cohorts.")
    front = build(out, sources or None, loading, jobs, fresh=fresh, **chosen)
    tell(f"Wrote the book: open {front}")
