"""The commands."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import cbtlib
from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import Text, items, text_option
from cbtlib.cli.program import command, results_folder, tell

RELATION = (
    "    correlation with the mean network {correlation_with_mean:.2f}; distance {distance:.4g} "
    "(the mean's {distance_of_mean:.4g}); density {density:.0%} (the subjects' "
    "{density_of_subjects:.0%})"
)


@command
def fit(
    sources: given.Sources,
    loading: given.Loading,
    out: Annotated[
        Path, text_option("FILE", "A .csv, .tsv, .npy, .npz, .mat, .graphml or .edge file.")
    ],
    method: Annotated[
        Text, text_option("NAME", f"By default what suits the data. {given.METHOD_HELP}")
    ] = None,
    purpose: Annotated[
        Text,
        text_option("WORD", f"Without --method, what to choose it for: {given.PURPOSE_NAMES}."),
    ] = None,
    settings: given.Settings = None,
    group: Annotated[
        Text, text_option("G", "Only this group. By default everyone, and each group.")
    ] = None,
    picture: Annotated[bool, Option("--picture", help="Also draw each template, as PNG.")] = False,
    harmonise: given.Harmonise = False,
    covariates: given.CovariateList = None,
    at: Annotated[
        list[str] | None,
        text_option("NAME=VALUE", "The template at this value, as in age=12. Repeatable."),
    ] = None,
    seed: given.Seed = 0,
    jobs: given.Jobs = -1,
    scheduler: given.Scheduler = None,
) -> None:
    """Fit a template and write it, with a record of how it was made.

    \b
    Examples:
      cbtlib fit subjects/ --out template.csv --picture
      cbtlib fit abide --sites all --harmonise --at age=12 --out children.mat
      cbtlib fit fmri.mat --negative zero --method snf --set n_neighbors=10 --out template.edge
    """
    from cbtlib.evaluation.advice import recommend
    from cbtlib.export import fit_to_files
    from cbtlib.report.provenance import parameters

    if settings and not method:
        raise ValueError("--set needs --method, to say whose parameter it is.")
    if purpose and method:
        raise ValueError("--purpose chooses a method, so give it or --method, not both.")
    chosen = given.estimators_for([method], seed, settings) if method else {}
    steps = given.steps_for(harmonise, covariates, at)
    (study,) = given.studies_in(sources, loading, both=False)
    for step in steps:
        study = step.fit(study).transform(study)
        tell(f"  adjusted  {study.choices[-1]}")
    if chosen:
        (estimator,), reason = chosen.values(), None
    else:
        estimator, reason = recommend(study, purpose or "typical")
        tell(f"No --method is given, so it is {estimator.label}. {reason}")
    record = {"seed": parameters(estimator).get("random_state", seed), "advice": reason}
    record |= {key: loading.get(key) for key in ("group_by", "atlas", "negative", "sites")}
    if not scheduler and (group or len(set(study.groups)) == 1 or study.networks.nbytes < 1e7):
        jobs = 1  # One template, or small ones, are done before workers would have started.
    with cbtlib.evaluation.cluster(scheduler):
        written = fit_to_files(study, estimator, out, group, picture, jobs, record, sources)

    made = json.loads(Path(f"{out}.json").expanduser().read_text("utf-8"))["templates"]
    relations = {entry["file"]: RELATION.format(**entry) for entry in made}
    for path, contents in written.items():
        tell(f"Wrote {path} ({contents})\n{relations.get(path.name, '')}".rstrip())
    if min(entry["correlation_with_mean"] for entry in made) < 0.5:
        tell("Warning: a template is little like the mean network. Look at it before use.", True)
    if out.suffix.lower() == ".edge" and ".node" not in {path.suffix for path in written}:
        tell("For a .node file too, give the regions' --coordinates.")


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
    front = build(out, sources or None, loading, jobs, **chosen)
    tell(f"Wrote the book: open {front}")


@command
def notebooks(
    out: given.Folder,
    solutions: Annotated[bool, Option("--solutions", help="Keep the solutions.")] = False,
) -> None:
    """Write the chapters as notebooks for students.

    \b
    Examples:
      cbtlib notebooks --out lab
      cbtlib notebooks --out lab-answers --solutions
    """
    from cbtlib.publishing import classroom

    classroom.notebooks(out, solutions)
    tell(f"Wrote the notebooks: open them with jupyter lab {out}")


@command
def grade(
    submissions: Annotated[Path, Argument(help="A folder with a folder for each student.")],
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds the checks' data.")],
    out: Annotated[Path, text_option("FILE", "A CSV file for the marks.")],
) -> None:
    """Mark students' notebooks. This runs their code, with your rights.

    \b
    Example:
      cbtlib grade submissions/ --seed 4127 --out marks.csv
    """
    from cbtlib._runtime.output import output_folder, write_csv
    from cbtlib.publishing import classroom

    with output_folder(out.parent, [out.name], owner=f"grade-{out.name}") as staging:
        write_csv(classroom.grade(submissions, seed), staging / out.name)
    tell(f"Wrote {out}")
