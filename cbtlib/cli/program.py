"""What all commands share: the options for loading, printing, and how they end."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import cbtlib
from cbtlib.options import Options

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def tell(text: object, error: bool = False) -> None:
    """Print, showing as text any control character that came from a user's file."""
    shown = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
    typer.echo("".join(shown), err=error)


@contextmanager
def results_folder(out: Path, owner: str) -> Iterator[Path]:
    """`output_folder` for a command that writes a summary and a methods paragraph."""
    from cbtlib._runtime.output import output_folder
    from cbtlib.report.provenance import FILES

    with output_folder(out, ["summary.md", *FILES], owner=owner) as staging:
        yield staging
    tell(f"Wrote {out}: start with {out / 'summary.md'}")


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose mistakes and interruptions end in one message and a status.

    If it has a parameter `loading`, it gets all the options of `cbtlib.load`, and there receives
    those that were given.
    """
    parameters = dict(inspect.signature(function).parameters)
    for_loading = _loading_parameters() if parameters.pop("loading", None) else []

    @wraps(function)
    def guarded(**options: Any) -> None:
        if for_loading:
            given = {each.name: options.pop(each.name) for each in for_loading}
            options["loading"] = {n: v for n, v in given.items() if v != getattr(Options, n)}
        try:
            if options.get("jobs") == 0:
                raise ValueError("--jobs must be 1 or more, or -1 for every core.")
            if options.get("scheduler"):
                options["jobs"] = -1  # With one job, joblib would never call the cluster.
            function(**options)
        except KeyboardInterrupt:
            tell("\nStopped. Finished fits are kept: run the same command again to resume.", True)
            raise typer.Exit(130) from None
        except (ValueError, OSError, MemoryError) as error:
            if os.environ.get("CBTLIB_DEBUG"):
                raise
            tell(f"Error: {str(error) or 'the machine ran out of memory.'}", True)
            raise typer.Exit(1) from None

    guarded.__signature__ = inspect.Signature([*parameters.values(), *for_loading])  # type: ignore[attr-defined]
    return app.command()(guarded)


def _loading_parameters() -> list[inspect.Parameter]:
    parameters = []
    for field in fields(Options):
        kind: Any = bool if isinstance(field.default, bool) else str | None
        option = Option(metavar=field.metadata["metavar"] or None, help=field.metadata["help"])
        details = {"default": field.default, "annotation": Annotated[kind, option]}
        parameters.append(inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, **details))
    return parameters


def _show_version(wanted: bool) -> None:
    if wanted:
        tell(f"cbtlib {cbtlib.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Connectional brain templates: one network that stands for a cohort.

    \b
    Examples:
      cbtlib fit simulated --out template.csv
      cbtlib compare aomic --methods sca,netnorm,mean --out results
      cbtlib test abide --sites all --covariates site,age,sex --out findings
      cbtlib book subjects/ --participants participants.tsv --group-by sex --out my-book
    """
