"""The command that fits a template."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import cbtlib
from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import Text, text_option
from cbtlib.cli.program import command, tell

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
    steps = given.steps_for(harmonise, covariates, at, keep_groups=True)
    (study,) = given.studies_in(sources, loading, both=False)
    for step in steps:
        study = step.fit(study).transform(study)
        reading, adjustment = study.choices[-2:]
        tell(f"  adjusted  {adjustment}; {reading}")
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
