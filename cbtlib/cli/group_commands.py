"""The commands that test groups and score new people."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import cbtlib
from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import Text, items, text_option
from cbtlib.cli.program import command, results_folder, tell

#: Headings that say that a column holds diagnoses or other groups.
GROUPING = re.compile(r"(?i)(^|[\W_])(dx|diagnosis|group|status|patient|case)($|[\W_])")
ARRAY_FILES = (".mat", ".npz")


@command
def test(
    sources: given.Sources,
    loading: given.Loading,
    out: given.Folder,
    covariates: given.CovariateList = None,
    groups: Annotated[Text, text_option("A,B", "The groups to use. By default all.")] = None,
    paired: Annotated[
        Text, text_option("A,B", "Compare two sessions of the same people: B minus A.")
    ] = None,
    permutations: Annotated[int, Option(min=1, metavar="N", help="How many shuffles.")] = 5000,
    threshold: Annotated[
        float, Option(metavar="T", help="The t beyond which edges form components.")
    ] = 3.1,
    seed: given.Seed = 0,
    jobs: given.Jobs = -1,
    scheduler: given.Scheduler = None,
) -> None:
    """Test where groups or sessions differ, or what goes with a number; write the results.

    With --variable and a column of the participants, such as age, it tests the slope on that
    number. To name a mat or npz file's array as well, give both: --variable fc,age.

    \b
    Examples:
      cbtlib test subjects/ --participants participants.tsv --group-by diagnosis \\
          --covariates age,sex,scanner:category --out findings
      cbtlib test abide --sites all --variable age --covariates sex --out ageing
      cbtlib test qtim --paired ses-1,ses-2 --out retest
    """
    from cbtlib.report.group_studies import stage_difference

    analysis = cbtlib.analysis
    settings: dict[str, Any] = {"n_permutations": permutations, "threshold": threshold}
    settings |= {"n_jobs": jobs, "random_state": seed}
    if paired:
        if covariates:
            raise ValueError("--paired takes no --covariates: each person is their own control.")
        names = _two_names(paired)
        before, after = _scans(sources, loading, names, items(groups))
        run = partial(analysis.paired_difference, before, after, names=names)
    else:
        studies, variable = _studies_and_variable(sources, loading)
        if variable:
            chosen = _of_groups(studies, items(groups))
            run = partial(analysis.association, chosen, variable, items(covariates))
        else:
            compared = items(groups) or None
            run = partial(analysis.group_difference, studies, items(covariates), compared)
    with results_folder(out, "test") as staging:
        with cbtlib.evaluation.cluster(scheduler):
            found = run(**settings)
        tell(found)
        stage_difference(found, staging, sources)


def _studies_and_variable(sources: list[str], loading: given.Loading) -> tuple[list[Any], Text]:
    """The studies, and the participants' column that --variable names, unless it names an array."""
    from cbtlib.analysis.covariates import heading

    options = dict(loading)
    names = items(options.pop("variable", None))
    if not names:
        return given.studies_in(sources, options), None
    has_arrays = _has_array_files(sources)
    if len(names) > (2 if has_arrays else 1):
        raise ValueError(f"--variable takes one number to test, not {', '.join(names)}.")
    if len(names) == 2:
        return given.studies_in(sources, options | {"variable": names[0]}), names[1]
    if not has_arrays:
        return given.studies_in(sources, options), names[0]

    with suppress(ValueError):  # The files may be unreadable until their array is named.
        people = cbtlib.load(*sources, **options).participants
        if heading(people, names[0]) in people:
            return given.studies_in(sources, options), names[0]
    return given.studies_in(sources, loading), None


def _has_array_files(sources: list[str]) -> bool:
    paths = [Path(source).expanduser() for source in sources]
    inside = [file for path in paths if path.is_dir() for file in path.rglob("*")]
    return any(path.suffix.lower() in ARRAY_FILES for path in [*paths, *inside])


def _of_groups(studies: list[Any], groups: list[str]) -> list[Any]:
    """The studies with only these groups' subjects; with everyone, if none is named."""
    import numpy as np

    from cbtlib.export import members_of

    if not groups:
        return studies
    rows = (np.concatenate([members_of(study, group) for group in groups]) for study in studies)
    return [study[np.unique(chosen)] for study, chosen in zip(studies, rows, strict=True)]


def _two_names(paired: str) -> tuple[str, str]:
    names = items(paired)
    if len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"--paired takes two different sessions, as in ses-1,ses-2, not {paired}.")
    return names[0], names[1]


def _scans(
    sources: list[str], loading: given.Loading, names: tuple[str, str], groups: list[str]
) -> list[list[Any]]:
    """The hemispheres of each of two sessions."""
    if "session" in loading:
        raise ValueError("--paired names the sessions, so leave --session out.")
    if "variable" in loading and not _has_array_files(sources):
        raise ValueError("Give --paired or --variable, not both.")
    options = dict(loading)
    pattern = options.get("paths", "")
    if "{group}" in pattern and "{session}" not in pattern:
        # Visits that are kept in a file or folder each look like groups, until they are paired.
        with suppress(ValueError):
            if set(names) <= set(cbtlib.load(*sources, **options).groups):
                options["paths"] = pattern.replace("{group}", "{session}")
    scans = [given.studies_in(sources, options | {"session": name}) for name in names]
    return [_of_groups(studies, groups) for studies in scans]


@command
def reference(
    sources: given.Sources,
    loading: given.Loading,
    out: Annotated[Path, text_option("FILE", "An .npz file for the reference.")],
    group: Annotated[
        Text, text_option("G", "The group to use, such as the controls; or all, to pool them.")
    ] = None,
    covariates: Annotated[
        Text, text_option("A,B", "Columns to allow for, or none. By default age and sex, if known.")
    ] = None,
) -> None:
    """Fit and save what to expect of a person, for cbtlib score.

    \b
    Example:
      cbtlib reference abide --sites all --group control --covariates age,sex --out controls.npz
    """
    import pandas as pd

    from cbtlib._runtime.output import output_folder
    from cbtlib.export import members_of
    from cbtlib.report.group_studies import describe
    from cbtlib.report.provenance import write_methods

    if out.suffix.lower() != ".npz":
        raise ValueError(f"Cannot write {out}: its name must end in .npz.")
    (study,) = given.studies_in(sources, loading, both=False)
    if group is None:
        _refuse_unnamed_groups(study, items(covariates))
    elif group != "all" or "all" in study.groups:
        study = study[members_of(study, group)]
    with output_folder(out.parent, [out.name], owner=f"reference-{out.name}") as staging:
        names = [] if covariates == "none" else items(covariates) or None
        fitted = cbtlib.analysis.Reference(names).fit(study, pool=group == "all")
        fitted.save(staging / out.name)
        usual = pd.Series(fitted.deviations_).quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        table = pd.DataFrame({"Percentile": [f"{100 * share:.0f}" for share in usual.index]})
        table["Deviation"] = [f"{deviation:.2f}" for deviation in usual]
        caption = "The reference subjects' own deviations, each from a model fitted without them."
        write_methods(staging, [study], describe(fitted), table, caption, sources, f"{out.name}.")
    tell(f"{fitted.summary()}\nWrote {out}, and a methods paragraph in {out}.methods.md")


def _refuse_unnamed_groups(study: Any, covariates: list[str]) -> None:
    """Refuse to pool the groups in a column such as dx, although --group-by did not name it."""
    from cbtlib.analysis.covariates import is_grouping, stated_readings
    from cbtlib.analysis.reference import POOLING
    from cbtlib.data.study import listed

    people = study.participants
    modelled = stated_readings(people, [] if covariates == ["none"] else covariates)
    for name in people:
        labels = people[name].dropna().unique()
        is_named = name in modelled or is_grouping(people, name, study.groups)
        if GROUPING.search(name) and not is_named and 1 < len(labels) <= 8:
            raise ValueError(
                f"The column {name} seems to hold groups: {listed(labels)}. {POOLING} Choose "
                f"one with --group-by {name} and --group; or pool them with --group all."
            )


@command
def score(
    sources: given.Sources,
    loading: given.Loading,
    reference: Annotated[Path, text_option("FILE", "What cbtlib reference wrote.")],
    out: given.Folder,
) -> None:
    """Score each person against a reference.

    This is the one command whose output is about individuals, and names them. It is a research
    tool, not a diagnosis.

    \b
    Example:
      cbtlib score new/ --participants new.tsv --reference controls.npz --out scores
    """
    from cbtlib.data.names import ALIASES
    from cbtlib.report.group_studies import write_scores

    fitted = cbtlib.analysis.Reference.load(reference)
    alike: given.Loading = {"hemisphere": fitted.hemisphere_ or None}
    if set(fitted.views_) <= set(ALIASES):  # Files of regional values often hold more measures.
        alike["measures"] = fitted.views_
    if fitted.treatments_.get("connectivity") == "similarity":
        names = ("connectivity", "measures", "negative")
        alike |= {name: fitted.treatments_.get(name) for name in names}
    study = cbtlib.load(*sources, **alike | loading)
    tell(f"{study.summary()}\n{fitted.summary()}")
    write_scores(fitted, study, out, sources)
    tell(f"Wrote {out}: start with {out / 'summary.md'}")
    tell("These files are about individuals and name them: keep them as you keep the data.")
