"""Which of a table's columns are regions, and of which hemisphere and measure."""

import re
from collections import Counter, defaultdict
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from cbtlib.data import names
from cbtlib.data.checks import strays
from cbtlib.data.names import Label
from cbtlib.data.readers.cells import Grid, is_value, rough_numbers, transposed
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options

Labels = dict[int, Label]  #: column → what its heading says


class NoRegions(ValueError):
    """A table is not known to hold regional values."""


def region_columns(
    grid: Grid, key: int | None, measures: dict[int, str], path: Path, options: Options
) -> Labels:
    """Tell regions from covariates and totals, by the best evidence that the table gives.

    `key` is the column of IDs, and `measures` has the columns' measures if they are known already.
    """
    absent, headings = {code.lower() for code in options.missing or []}, {}
    for c, (heading, *cells) in enumerate(transposed(grid[:50])):
        numeric = sum(is_value(cell) or cell.lower() in absent for cell in cells) >= len(cells) / 2
        other = names.COVARIATE.fullmatch(names.simple(heading)) or names.id_column([heading]) == 0
        if numeric and c != key and heading not in ("", options.group_by) and not other:
            headings[c] = heading
    labels = _stated(headings, options.columns) if options.columns else _parsed(headings, measures)
    if options.regions:
        wanted = {pair for region in options.regions for pair in names.spellings(region)}
        labels = {c: x for c, x in labels.items() if x.spellings() & wanted}
        return labels | _freesurfer(labels)
    labels = {c: x for c, x in labels.items() if names.may_be_region(x.region)}
    if known := _freesurfer(labels):
        return known
    if options.columns:
        return _in_blocks(labels)
    if sum(bool(x.measure) for x in labels.values()) < 0.7 * len(labels):
        _refuse_hidden_views([headings[c] for c in labels], path)
    marked = _in_blocks({c: x for c, x in labels.items() if x.hemisphere or x.measure})
    if len(marked) > len(labels) / 2 or len(repeats(x.region for x in marked.values())) > 2:
        return marked
    if (
        len(labels) < 3
        or len(grid) < 2
        or any(re.fullmatch(r"-?\d+\.\d+", heading) for heading in grid[0])
    ):
        return {}
    return {c: Label("", headings[c], "") for c in _alike(list(labels), grid, path)}


def _stated(headings: dict[int, str], pattern: str) -> Labels:
    """The columns that match the user's pattern."""
    labels, regex = {}, names.compile_pattern(pattern)
    for c, heading in headings.items():
        if found := regex.match(heading):
            side, region, _ = names.parse_label(found["region"], measures=False)
            if "hemisphere" in regex.groupindex:
                side, region = names.SIDES[found["hemisphere"].lower()], found["region"]
            labels[c] = Label(side, region, names.view_name(found.groupdict().get("view", "")))
    return labels


def _parsed(headings: dict[int, str], measures: dict[int, str]) -> Labels:
    """What the headings say, taken together."""
    bare = {c: names.parse_label(heading, measures=False) for c, heading in headings.items()}
    if measures:
        return {c: label._replace(measure=measures.get(c, "")) for c, label in bare.items()}
    labels = {c: names.parse_label(heading) for c, heading in headings.items()}
    # Where few headings name a measure, the word is part of a name, as in Left-Accumbens-area.
    counts = Counter((bool(x.hemisphere), bool(x.measure)) for x in labels.values())
    for c, (side, region, _) in labels.items():
        rare = counts[bool(side), True] <= counts[bool(side), False]
        if rare and not names.in_atlas(region) and (side or counts[False, True] < 6):
            labels[c] = bare[c]
    # Whatever else stands beside several of Desikan's own names is a measure, as in insula_lgi.
    affixed: dict[str, dict[int, str]] = defaultdict(dict)
    for c, x in labels.items():
        words = re.split("[-_. ]", x.region)
        for name, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
            if name.lower() in names.DESIKAN and not names.in_atlas(x.region):
                affixed["_".join(filter(None, [*rest, x.measure]))][c] = name.lower()
    for affix, found in affixed.items():
        distinctive = not all(map(names.COMMON.fullmatch, found.values()))
        if len({*found.values()}) > 1 and distinctive and not re.match(r"(part|div)?\d", affix):
            side, measure = names.split_hemisphere(affix)
            measure = names.view_name(measure)
            labels |= {c: Label(labels[c].hemisphere or side, r, measure) for c, r in found.items()}
    return labels


def _freesurfer(labels: Labels) -> Labels:
    """The regions, if the names show a FreeSurfer atlas: its own, and any labelled just alike."""
    known = {c: x for c, x in labels.items() if names.in_atlas(x.region)}
    regions, styles = {x.region for x in known.values()}, {x.style for x in known.values()}
    peers = {x.region for x in labels.values() if x.style in styles}
    # A few names are no evidence, unless they are most of their kind and spelled as FreeSurfer's.
    own = any(r.islower() or not names.COMMON.fullmatch(names.simple(r)) for r in regions)
    if not own or len(regions) <= max(1, min(len(peers), len(names.DESIKAN)) / 2):
        return {}
    # Spreadsheets often misspell a name or two, as in entorhil.
    lacking = set(names.DESIKAN) - set(map(names.simple, regions))
    known |= {c: x for c, x in labels.items() if get_close_matches(x.region, lacking, 1, 0.88)}
    return {
        c: x._replace(region=word) if (word := names.simple(x.region)) in names.DESIKAN else x
        for c, x in labels.items()
        if (c in known or (all(x) and x.style in styles)) and x.region.lower() != "corpuscallosum"
    }


def _in_blocks(labels: Labels) -> Labels:
    """Without columns that are alone of their kind, or on the midline while others have a side."""
    sizes = Counter(x.style for x in labels.values())
    sided = any(side for (side, _), size in sizes.items() if size > 1)
    return {c: x for c, x in labels.items() if sizes[x.style] > 1 and (x.hemisphere or not sided)}


def _refuse_hidden_views(headings: list[str], path: Path) -> None:
    """Refuse headings that repeat the same names under several words, which may be measures."""
    forms = ["{region} {view}", "{view} {region}", "* {view} {region}"]
    for gap, form in product(["_", ".", "-", " of ", " ", ""], forms):
        pattern, regions = form.replace(" ", gap), defaultdict(set)
        for found in filter(None, map(names.compile_pattern(pattern).match, headings)):
            word = found["view"][0].isalpha() and found["view"].lower() not in names.SIDES
            if word and re.search("[A-Za-z]{2}", found["region"]):
                regions[found["view"]].add(found["region"])
        views = {word: found for word, found in regions.items() if len(found) > 2}
        crossed = len(views) * len(set.intersection(*views.values())) if len(views) > 1 else 0
        if crossed > 0.7 * len(headings):
            raise NoRegions(
                f"{path} has the same names under {listed(views)}. If these are measures, give "
                f"columns= (--columns '{pattern}'); if all are regions, --columns '{{region}}'."
            )


def _alike(columns: list[int], grid: Grid, path: Path) -> list[int]:
    """Columns whose names say nothing are regions if they agree in their names and values."""
    values = rough_numbers(grid[1:200])[columns]
    size = values.abs().median()
    odd = strays(size.to_numpy(), 8)
    if len(values) > 3:  # One program wrote the regions' values, to one number of decimals.
        decimals = pd.DataFrame([(values - values.round(n)).any() for n in range(4)]).sum()
        gap = (decimals - decimals.median()).abs()
        odd |= ((gap > 1) | ((decimals == 0) & (gap > 0.5))) & (values.nunique() > 1)
    if len(values) >= 20 and (values > 0).all(axis=None):  # People differ about as much in each.
        odd |= strays(((values - size).abs().median() / size).to_numpy(), 4)
    stems = [re.sub(r"\d+", "#", grid[0][c]) for c in columns]
    if (numbered := np.equal(stems, mode(stems))).mean() > 0.5:  # as in roi1, roi2 and so on
        if (odd | numbered).all():
            return np.array(columns)[numbered].tolist()
        odd = ~numbered
    if odd.any():
        usual, unusual = (np.array(grid[0])[columns][mask] for mask in (~odd, odd))
        raise NoRegions(
            f"{path}: the columns {listed(unusual)} are unlike the others, so they may not be "
            f"regions. List the regions with regions= (--regions '{','.join(usual)}'), or take "
            "all with --columns '{region}'. A file of groups goes in --participants."
        )
    return columns
