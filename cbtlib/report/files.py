"""A comparison as a folder of tables, figures and a summary."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from tqdm import tqdm

from cbtlib import __version__
from cbtlib._runtime.output import write_csv
from cbtlib.evaluation import CRITERIA, Comparison, verdicts
from cbtlib.plots.style import freeze_layout
from cbtlib.report import cohorts, exhibits, findings, overview
from cbtlib.report.prose import listing, text


def write(result: Comparison, folder: str | Path) -> None:
    """Write ``summary.md``, ``tables/*.csv`` and ``figures/*.{png,svg,csv}`` into `folder`.

    Nothing in them identifies a subject or holds one subject's data.
    """
    Path(folder, "tables").mkdir(parents=True, exist_ok=True)
    claims = verdicts(result)
    places = [exhibits.all_standings(result, name) for name in result.criteria]
    summaries = {"verdicts": claims, "standings": pd.concat(places) if places else pd.DataFrame()}
    for name, frame in (result.frames | summaries).items():
        if not frame.empty:
            shown = frame.drop(columns="template", errors="ignore")
            write_csv(shown, Path(folder, "tables", f"{name}.csv"))

    lines = ["# Comparison of template methods", f"Made by cbtlib {__version__}.", _studies(result)]
    lines += [cohorts.choices(result.studies), findings.scope(result)]
    lines.append("A panel is one group, or pair of groups, in one hemisphere.")
    for name in result.criteria:
        lines += [f"## {CRITERIA[name].title}", findings.about(result, name)]
    if claims.contests.any():
        lines += ["## The survey's claims", "They are spelt out in `tables/verdicts.csv`."]
        lines.append(overview.by_verdict(claims))
    drawn = (exhibit for draw in exhibits.ALL for exhibit in draw(result))
    lines += ["## Figures and tables", *write_exhibits(drawn, folder)]
    Path(folder, "summary.md").write_text("\n\n".join(filter(None, lines)) + "\n", "utf-8")


def write_exhibits(drawn: Iterable[exhibits.Exhibit], folder: str | Path) -> list[str]:
    """Save these under ``tables/`` and ``figures/``, and return the Markdown that shows them."""
    tables, figures = Path(folder, "tables"), Path(folder, "figures")
    for part in (tables, figures):
        part.mkdir(parents=True, exist_ok=True)
    lines = []
    for exhibit in tqdm(drawn, "Drawing", unit=" figures", delay=1, leave=False):
        if isinstance(exhibit.content, Figure):
            freeze_layout(exhibit.content, dpi=200)
            for suffix in ("png", "svg"):
                exhibit.content.savefig(figures / f"{exhibit.name}.{suffix}", dpi=200)
            plt.close(exhibit.content)
            write_csv(exhibit.numbers, figures / f"{exhibit.name}.csv")
            lines += [f"![{exhibit.alt}](figures/{exhibit.name}.png)", exhibit.caption]
        else:
            write_csv(exhibit.content.reset_index(), tables / f"{exhibit.name}.csv")
            lines.append(f"[Table](tables/{exhibit.name}.csv). {exhibit.caption}")
    return lines


def _studies(result: Comparison) -> str:
    lines = []
    for study in result.studies:
        simulated = " (simulated data)" if study.simulated else ""
        sizes = pd.Series(study.groups).value_counts()
        groups = listing(f"{size} in group {group}" for group, size in sizes.items())
        lines.append(
            f"- **{text(study.name, study.hemisphere)}**{simulated}: {groups}; "
            f"{len(study.regions)} regions; views {listing(study.views)}."
        )
    return "\n".join(lines)
