"""The commands that test groups and score new people."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cbtlib
from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import Text, items, text_option
from cbtlib.cli.program import command, results_folder, tell


@command
def test(
    sources: given.Sources,
    loading: given.Loading,
    out: given.Folder,
    covariates: given.CovariateList = None,
    groups: Annotated[Text, text_option("A,B", "The groups to compare. By default all.")] = None,
    permutations: Annotated[int, Option(min=1, metavar="N", help="How many shuffles.")] = 5000,
    threshold: Annotated[
        float, Option(metavar="T", help="The t beyond which edges form components.")
    ] = 3.1,
    seed: given.Seed = 0,
    jobs: given.Jobs = -1,
    scheduler: given.Scheduler = None,
) -> None:
    """Test where groups differ; write tables, figures and a summary.

    \b
    Example:
      cbtlib test subjects/ --participants participants.tsv --group-by diagnosis \\
          --covariates site,age,sex --out findings
    """
    from cbtlib.report.group_studies import describe, write_difference
    from cbtlib.report.provenance import write_methods

    studies = given.studies_in(sources, loading)
    settings = (items(covariates), items(groups) or None, permutations, threshold, jobs, seed)
    with results_folder(out, "test") as staging:
        with cbtlib.evaluation.cluster(scheduler):
            found = cbtlib.analysis.group_difference(studies, *settings)
        tell(found)
        table = write_difference(found, staging)
        caption = "The regions' tests. The adjusted p-values are family-wise."
        write_methods(staging, found.studies, describe(found), table, caption, sources)


@command
def reference(
    sources: given.Sources,
    loading: given.Loading,
    out: Annotated[Path, text_option("FILE", "An .npz file for the reference.")],
    group: Annotated[Text, text_option("G", "Only this group, such as the controls.")] = None,
    covariates: given.CovariateList = None,
) -> None:
    """Fit and save what to expect of a person, for cbtlib score.

    \b
    Example:
      cbtlib reference abide --sites all --group control --covariates site,age --out controls.npz
    """
    import pandas as pd

    from cbtlib._runtime.output import output_folder
    from cbtlib.export import members_of
    from cbtlib.report.group_studies import describe
    from cbtlib.report.provenance import write_methods

    if out.suffix.lower() != ".npz":
        raise ValueError(f"Cannot write {out}: its name must end in .npz.")
    (study,) = given.studies_in(sources, loading, both=False)
    study = study[members_of(study, group)]
    with output_folder(out.parent, [out.name], owner=f"reference-{out.name}") as staging:
        fitted = cbtlib.analysis.Reference(items(covariates)).fit(study)
        fitted.save(staging / out.name)
        usual = pd.Series(fitted.deviations_).quantile([0.05, 0.25, 0.5, 0.75, 0.95])
        table = pd.DataFrame({"percentile": 100 * usual.index, "deviation": usual.array})
        caption = "The reference subjects' own deviations, each from a model fitted without them."
        write_methods(staging, [study], describe(fitted), table, caption, sources, f"{out.name}.")
    tell(f"{fitted.summary()}\nWrote {out}, and a methods paragraph in {out}.methods.md")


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
    from cbtlib.report.group_studies import describe, write_scores
    from cbtlib.report.provenance import write_methods

    fitted = cbtlib.analysis.Reference.load(reference)
    alike: given.Loading = {"hemisphere": fitted.hemisphere_ or None}
    if set(fitted.views_) <= set(ALIASES):  # Files of regional values often hold more measures.
        alike["measures"] = fitted.views_
    study = cbtlib.load(*sources, **alike | loading)
    tell(f"{study.summary()}\n{fitted.summary()}")
    with results_folder(out, "score") as staging:
        table = write_scores(fitted, study, staging).nlargest(25, "deviation")
        caption = f"The largest deviations among {len(study.subjects)}. They are not diagnoses."
        write_methods(staging, [study], describe(fitted), table, caption, sources)
    tell("These files are about individuals and name them: keep them as you keep the data.")
