"""Which of a table's columns are regions, and of which hemisphere and measure."""

import re
from collections import Counter, defaultdict
from difflib import get_close_matches
from itertools import product
from pathlib import Path

from cbtlib.data import names
from cbtlib.data.names import Label
from cbtlib.data.questions import Answer, Question
from cbtlib.data.readers import formats
from cbtlib.data.readers.cells import Grid, is_value, transposed
from cbtlib.data.readers.identifiers import is_counter, is_counter_heading
from cbtlib.data.readers.patterns import compile_pattern
from cbtlib.data.study import listed, repeats
from cbtlib.options import Options

Headings = dict[int, str]  #: column → its heading
Labels = dict[int, Label]  #: column → what its heading says

#: The pattern that says no more than "the columns of numbers are regions".
BARE = "{region}"


class NoRegions(Question):
    """A table is not known to hold regional values. In a folder of other data it is passed over."""


def numeric_headings(grid: Grid, key: int | None, options: Options) -> Headings:
    """The columns that hold mostly numbers, but for the IDs and any that the user gave a role."""
    in_use = {"", options.group_by, options.site_column, options.family_column}
    headings = {}
    for column, (heading, *cells) in enumerate(transposed(grid[:50])):
        n_values = sum(is_value(cell) or cell.lower() in options.missing_codes for cell in cells)
        has_role = column == key or heading in in_use or (column < 3 and is_counter(heading, cells))
        if n_values >= len(cells) / 2 and not has_role:
            headings[column] = heading
    return headings


def known_format(header: list[str], options: Options) -> formats.Format | None:
    """The known format that these headings are in, unless the user has stated other columns."""
    for known in formats.TABLES:
        if options.columns:
            # The user may narrow a format's own pattern, as to one of UK Biobank's visits.
            if options.columns.startswith(str(known.layout.columns).rstrip("*")):
                return known
            continue
        labels = _by_pattern(dict(enumerate(header)), str(known.layout.columns), known)
        if len({label.region for label in labels.values()}) > 2:
            return known
    return None


def region_columns(
    grid: Grid, key: int | None, measures: dict[int, str], path: Path, options: Options
) -> Labels:
    """Tell regions from covariates and totals, by what is stated, or else by what is known.

    `key` is the column of IDs, and `measures` has the columns' measures if they are known already.
    """
    headings = numeric_headings(grid, key, options)
    known = known_format(grid[0], options)
    pattern = (options.completed_by(known.layout) if known else options).columns
    labels = _by_pattern(headings, pattern, known) if pattern else _parsed(headings, measures)
    if options.regions and (chosen := _listed_by_user(labels, headings, options.regions)):
        return chosen

    labels = {
        column: label for column, label in labels.items() if names.may_be_region(label.region)
    }
    if pattern in (None, BARE):
        labels = {c: label for c, label in labels.items() if not _is_usual_covariate(headings[c])}
    if pattern and pattern != BARE:
        _require_one_column_each(labels, headings, pattern, path)
        return (_in_freesurfer_atlas(labels) if known else {}) or _without_strays(labels)
    if in_atlas := _in_freesurfer_atlas(labels):
        return in_atlas
    if not pattern:
        _ask_about_unknown_measures(labels, headings, path)
    if marked := _marked(labels):
        return marked
    bare = {column: headings[column] for column in labels}
    if not pattern:
        bare = _bare_regions(bare, grid, key, path)
    return {
        column: Label("", heading, measures.get(column, "")) for column, heading in bare.items()
    }


def _is_usual_covariate(heading: str) -> bool:
    return names.id_column([heading]) == 0 or names.is_covariate(heading)


def _by_pattern(headings: Headings, pattern: str, known: formats.Format | None) -> Labels:
    """The columns that match a pattern, with a known format's codes spelled out."""
    labels = {}
    for column, heading in headings.items():
        found = compile_pattern(pattern).match(heading)
        if known and not found:
            found = compile_pattern(_loosely(pattern)).match(_loosely(heading))
        if not found:
            continue
        fields = found.groupdict()
        region, view = fields["region"], fields.get("view", "")
        if known and known.regions:
            region = known.regions.get(region.lower(), "")
        if known and known.views:
            view = known.views.get(_loosely(view), "")
        if known and not (region and view):
            continue
        if "hemisphere" in fields:
            side = names.SIDES[fields["hemisphere"].lower()]
        else:
            side, region, _ = names.parse_label(region, measures=False)
        labels[column] = Label(side, region, names.view_name(view))
    return labels


def _loosely(text: str) -> str:
    """Spreadsheets and R change the case of headings, and swap spaces for underscores."""
    return text.lower().replace("_", " ")


def _require_one_column_each(labels: Labels, headings: Headings, pattern: str, path: Path) -> None:
    """Ask which ending to take, if the pattern's last ``*`` stands for several."""
    twice = [label for label, count in Counter(labels.values()).items() if count > 1]
    if not twice or not pattern.endswith("*"):
        return
    alike = [headings[column] for column, label in labels.items() if label == twice[0]]
    with_ending = compile_pattern(pattern.removesuffix("*") + "{ending}")
    endings = [found["ending"] for found in map(with_ending.match, alike) if found]
    raise Question(
        f"{path} has more than one column for {twice[0].region}: {listed(alike, 4)}.",
        [
            Answer(f"you want those that end in {ending!r}", {"columns": pattern[:-1] + ending})
            for ending in endings[:4]
        ],
    )


def _parsed(headings: Headings, measures: dict[int, str]) -> Labels:
    """The hemispheres and known measures that the headings carry."""
    plain = {c: names.parse_label(heading, measures=False) for c, heading in headings.items()}
    if measures:
        return {c: label._replace(measure=measures.get(c, "")) for c, label in plain.items()}
    labels = {column: names.parse_label(heading) for column, heading in headings.items()}

    # Where few headings name a measure, the word is part of a name, as in Left-Accumbens-area.
    counts = Counter((bool(label.hemisphere), bool(label.measure)) for label in labels.values())
    for column, label in labels.items():
        has_side = bool(label.hemisphere)
        n_with, n_without = counts[has_side, True], counts[has_side, False]
        are_few = n_with <= n_without and (has_side or n_with < 6)
        if are_few and not names.in_atlas(label.region):
            labels[column] = plain[column]
    return labels | _beside_desikan_names(labels)


def _beside_desikan_names(labels: Labels) -> Labels:
    """Whatever stands beside several of Desikan's own names is a measure, as in bankssts_lgi."""
    by_affix: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in labels.items():
        if names.in_atlas(label.region):
            continue
        words = re.split("[-_. ]", label.region)
        for name, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
            if name.lower() in names.DESIKAN:
                affix = "_".join(word for word in [*rest, label.measure] if word)
                by_affix[affix][column] = name.lower()

    found = {}
    for affix, regions in by_affix.items():
        are_desikans_own = not all(map(names.COMMON.fullmatch, regions.values()))
        numbers_parcels = re.match(r"(part|div)?\d", affix)  # as in insula_part2
        if len(set(regions.values())) < 2 or not are_desikans_own or numbers_parcels:
            continue
        side, measure = names.split_hemisphere(affix)
        for column, region in regions.items():
            hemisphere = labels[column].hemisphere or side
            found[column] = Label(hemisphere, region, names.view_name(measure))
    return found


def _listed_by_user(labels: Labels, headings: Headings, regions: list[str]) -> Labels:
    """The columns that the user's list of regions names, whatever else they look like."""
    wanted = {pair for region in regions for pair in names.spellings(region)}
    chosen = {column: label for column, label in labels.items() if label.spellings() & wanted}
    styles = {(bool(label.hemisphere), bool(label.measure)) for label in chosen.values()}
    whole = {c: Label("", headings[c], "") for c in chosen if headings[c] in regions}
    if len(styles) > 1 and len(whole) == len(regions):
        return whole  # Only some carry a side, as Insula_L does beside Vermis.
    return chosen | _in_freesurfer_atlas(chosen)


def _in_freesurfer_atlas(labels: Labels) -> Labels:
    """The regions, if the names show a FreeSurfer atlas: its own, and any labelled just alike."""
    known = {column: label for column, label in labels.items() if names.in_atlas(label.region)}
    regions = {label.region for label in known.values()}
    styles = {label.style for label in known.values()}
    peers = {label.region for label in labels.values() if label.style in styles}
    # A few names are no evidence, unless they are most of their kind and spelled as FreeSurfer's.
    are_most = len(regions) > max(1, min(len(peers), len(names.DESIKAN)) / 2)
    common = [name for name in regions if names.COMMON.fullmatch(names.simple(name))]
    are_its_own = len(common) < len(regions) or any(name.islower() for name in regions)
    if not (are_most and are_its_own):
        return {}

    lacking = set(names.DESIKAN) - {names.simple(region) for region in regions}
    found = {}
    for column, label in labels.items():
        is_alike = label.hemisphere and label.measure and label.style in styles
        is_misspelt = get_close_matches(label.region, lacking, 1, 0.88)  # as is ENIGMA's entorhil
        word = names.simple(label.region)
        if (column in known or is_alike or is_misspelt) and word != "corpuscallosum":
            found[column] = label._replace(region=word) if word in names.DESIKAN else label
    return found


def _marked(labels: Labels) -> Labels:
    """The columns that carry a hemisphere or a measure, if that is how this table marks regions."""
    marked = {column: label for column, label in labels.items() if any(label.style)}
    marked = _without_strays(marked)
    recurring = repeats(label.region for label in marked.values())
    return marked if len(marked) > len(labels) / 2 or len(recurring) > 2 else {}


def _without_strays(labels: Labels) -> Labels:
    """Without columns that are alone of their kind, or on the midline while others have a side."""
    sizes = Counter(label.style for label in labels.values())
    kept = {column: label for column, label in labels.items() if sizes[label.style] > 1}
    with_side = {column: label for column, label in kept.items() if label.hemisphere}
    return with_side or kept


def _ask_about_unknown_measures(labels: Labels, headings: Headings, path: Path) -> None:
    """Ask if the same names recur beside several unknown words, as in Insula_TA and Insula_TS."""
    if sum(bool(label.measure) for label in labels.values()) >= 0.7 * len(labels):
        return
    forms = ["{region} {view}", "{view} {region}", "* {view} {region}"]
    for separator, form in product(["_", ".", "-", " of ", " ", ""], forms):
        pattern = form.replace(" ", separator)
        views = _regions_by_view([headings[column] for column in labels], pattern)
        if len(views) < 2:
            continue
        in_every_view = set.intersection(*views.values())
        if len(views) * len(in_every_view) > 0.7 * len(labels):
            raise NoRegions(
                f"{path} has the same names under {listed(views)}.",
                [
                    Answer("these are measures", {"columns": pattern}),
                    Answer("each column is a region", {"columns": BARE}),
                ],
            )


def _regions_by_view(headings: list[str], pattern: str) -> dict[str, set[str]]:
    """The words that the pattern takes for views, each with its three or more regions."""
    regions = defaultdict(set)
    for found in filter(None, map(compile_pattern(pattern).match, headings)):
        is_word = found["view"][0].isalpha() and found["view"].lower() not in names.SIDES
        if is_word and re.search("[A-Za-z]{2}", found["region"]):
            regions[found["view"]].add(found["region"])
    return {view: found for view, found in regions.items() if len(found) > 2}


def _bare_regions(bare: Headings, grid: Grid, key: int | None, path: Path) -> Headings:
    """Headings that say nothing are regions only if nothing else stands beside the IDs."""
    has_no_header = any(re.fullmatch(r"-?\d+\.\d+", heading) for heading in grid[0])
    if len(bare) < 3 or len(grid) < 2 or has_no_header:
        return {}
    numbered = rf"{names.REGION_HEADING}\d+"  # as roi1 is, which says what it is
    series = {
        c: heading for c, heading in bare.items() if re.fullmatch(numbered, names.simple(heading))
    }
    if len(series) > len(bare) / 2:
        return series
    others = [
        heading
        for column, heading in enumerate(grid[0])
        if column not in bare and column != key and not _says_nothing_of_people(heading)
    ]
    if not others:
        return bare

    headings = list(bare.values())
    answers = []
    capitalised = [heading for heading in headings if heading[0].isupper()]
    if len(headings) / 2 < len(capitalised) < len(headings) <= 100:
        odd = listed(heading for heading in headings if heading not in capitalised)
        answers.append(Answer(f"all but {odd} are regions", {"regions": ",".join(capitalised)}))
    elif len(headings) <= 12:
        answers.append(Answer("these are the regions", {"regions": ",".join(headings)}))
    raise NoRegions(
        f"{path} has {listed(others, 5)} beside headings of no known atlas, so some of those may "
        f"be covariates too: {listed(headings, 20)}. You can list the regions with regions= "
        "(--regions), in a file or with commas. A file of groups goes in --participants.",
        [*answers, Answer(f"all {len(headings)} are regions", {"columns": BARE})],
    )


def _says_nothing_of_people(heading: str) -> bool:
    """Whether this is a row counter, a session, or a part of the atlas that is not cortex."""
    is_medial_wall = re.fullmatch(names.NOT_GREY_MATTER, names.simple(heading))
    is_session = names.standard_name(heading) == "session"
    return bool(is_medial_wall) or is_session or is_counter_heading(heading)
