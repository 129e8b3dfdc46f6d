"""The commands for teaching a class."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cbtlib.cli import arguments as given
from cbtlib.cli.arguments import text_option
from cbtlib.cli.program import command, tell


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
    timeout: Annotated[
        int, Option(min=1, metavar="SECONDS", help="How long one cell may run.")
    ] = 300,
) -> None:
    """Mark students' notebooks. This runs their code, with your rights.

    \b
    Example:
      cbtlib grade submissions/ --seed 4127 --out marks.csv
    """
    from cbtlib._runtime.output import output_folder, write_csv
    from cbtlib.publishing import marking

    with output_folder(out.parent, [out.name], owner=f"grade-{out.name}") as staging:
        marks = marking.grade(submissions, seed, timeout)
        write_csv(marks, staging / out.name)
    tell(f"Wrote {out}")
    if unmarked := marks.score.isna().sum():
        tell(f"{unmarked} of its {len(marks)} rows could not be marked. Their notes say why.")
