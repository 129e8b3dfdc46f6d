"""What a chapter shows: figures, tables, sentences and sliders.

Each exhibit carries its numbers in the notebook, where the build finds them to offer as CSV
and the tests find them to compare. Outside a notebook, text is printed, and figures are
saved if ``CBTLIB_FIGURES`` names a folder.
"""

import base64
import html
import io
import json
import os
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.colors import CenteredNorm, LogNorm, to_hex
from matplotlib.figure import Figure
from PIL import Image

from cbtlib._runtime.output import csv_text
from cbtlib.arrays import Array, upper
from cbtlib.plots import plotted
from cbtlib.plots.matrices import colour_scale
from cbtlib.plots.style import TITLES, freeze_layout
from cbtlib.report.exhibits import Exhibit, edge_table
from cbtlib.report.prose import listing, p_text, span, text

__all__ = [
    "figure",
    "listing",
    "p_text",
    "say",
    "show",
    "span",
    "stepper",
    "table",
    "text",
]

DOTS_PER_INCH = 110


def say(sentence: str) -> None:
    """Show Markdown. Pass names from people's files through `text` first."""
    _show({"text/markdown": sentence}, {}, sentence)


def figure(
    drawing: Figure,
    name: str,
    numbers: pd.DataFrame | None = None,
    *,
    caption: str,
    alt: str,
    survey: str | None = None,
    timed: bool = False,
) -> None:
    """Show a figure with its caption, and attach its `numbers` (by default, what it plots).

    `name` is unique in the book, and `survey` is the item of the survey that it corresponds to.
    A `timed` figure shows running times, which no two runs share, so the tests skip its numbers.
    """
    raw = io.BytesIO()
    freeze_layout(drawing, DOTS_PER_INCH)
    drawing.savefig(raw, format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 0})
    numbers = plotted.as_table(drawing) if numbers is None else numbers
    fingerprint = plotted.fingerprint(drawing)
    plt.close(drawing)
    # A palette makes the file a third of the size.
    image, png = Image.open(raw).convert("RGB"), io.BytesIO()
    image.quantize(256, Image.Quantize.FASTOCTREE).save(png, format="png")
    if folder := os.environ.get("CBTLIB_FIGURES"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, f"{name}.png").write_bytes(png.getvalue())
    encoded = base64.b64encode(png.getvalue()).decode()
    _show({"image/png": encoded}, {"image/png": {"alt": alt}}, f"[figure {name}]")
    _caption("figure", name, caption, survey, numbers, plotted=fingerprint, timed=timed)


def table(
    frame: pd.DataFrame,
    name: str,
    *,
    caption: str,
    survey: str | None = None,
    numbers: pd.DataFrame | None = None,
) -> None:
    """Show a table with its caption. A named index is shown; `numbers` replaces the download."""
    index = not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None
    shown = frame.rename(index=TITLES, columns=TITLES).replace(TITLES)
    with pd.option_context("display.max_colwidth", None):
        markup = shown.to_html(index=index, border=0, na_rep="", float_format=_number)
    # MathJax must not read a name such as $x$ as a formula.
    markup = f'<div class="cbt-table mathjax_ignore tex2jax_ignore" tabindex="0">{markup}</div>'
    if numbers is None:
        numbers = frame.reset_index() if index else frame
    _caption("table", name, caption, survey, numbers)
    _show({"text/html": markup}, {}, shown.to_string(index=index, float_format=_number))


def show(exhibits: Iterable[Exhibit], first: int | None = None) -> None:
    """Show ready-made figures and tables; with `first`, only so many, leaving the rest."""
    for e in islice(exhibits, first):
        if isinstance(e.content, Figure):
            figure(
                e.content,
                e.name,
                e.numbers,
                caption=e.caption,
                alt=e.alt,
                survey=e.survey,
                timed=e.timed,
            )
        else:
            table(e.content, e.name, caption=e.caption, survey=e.survey, numbers=e.numbers)


def _number(value: float) -> str:
    rounded = float(f"{value:.4g}") if abs(value) > 1e-12 else 0.0
    return f"{rounded:g}"


def stepper(
    matrices: Array | Sequence[Array],
    labels: Sequence[object],
    regions: Sequence[str],
    name: str,
    *,
    caption: str,
) -> None:
    """A slider through symmetric matrices. Pointing at a cell names its two regions."""
    edges = upper(np.asarray(matrices))
    scale = colour_scale(edges)
    data: dict[str, Any] = {
        "labels": list(map(str, labels)),
        "regions": list(map(str, regions)),
        "scale": {CenteredNorm: "signed", LogNorm: "log"}.get(type(scale["norm"]), "linear"),
        "edges": [[float(f"{weight:.4g}") for weight in step] for step in edges],
        "colours": [to_hex(c) for c in plt.get_cmap(scale["cmap"])(np.linspace(0, 1, 64))],
    }
    markup = files("cbtlib.plots").joinpath("stepper.html").read_text(encoding="utf-8")
    markup = markup.replace("NAME", html.escape(name))
    markup = markup.replace("DATA", html.escape(json.dumps(data, separators=(",", ":"))))
    _show({"text/html": markup}, {}, f"[slider {name}]")
    numbers = edge_table(data["labels"], np.asarray(matrices), regions)
    _caption("slider", name, caption, None, numbers)


def _caption(
    kind: str, name: str, caption: str, survey: str | None, numbers: pd.DataFrame, **more: Any
) -> None:
    if isinstance(numbers.columns, pd.MultiIndex):
        flat = [" ".join(str(part) for part in parts).strip() for parts in numbers.columns]
        numbers = numbers.set_axis(flat, axis="columns")
    # Scores keep the digits that a test on them needs. Whole matrices would fill the book.
    scores = "fold" in numbers or numbers.size <= 2000
    csv = csv_text(numbers, float_format="%.11g" if scores else "%.5g")
    exhibit = {"kind": kind, "name": name, "survey": survey, "csv": csv, **more}
    caption += f" *In the survey: {survey}.*" if survey else ""
    _show({"text/markdown": caption}, {"cbtlib": exhibit}, caption)


def _show(data: dict[str, str], metadata: dict[str, Any], in_a_terminal: str) -> None:
    if get_ipython() is None:
        print(in_a_terminal, end="\n\n")
    else:
        display(data, metadata=metadata, raw=True)
