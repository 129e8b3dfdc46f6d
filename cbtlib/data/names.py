"""What the names in neuroimaging files mean: regions, hemispheres, measures and subjects."""

import re
from functools import lru_cache
from typing import NamedTuple

DESIKAN = """bankssts caudalanteriorcingulate caudalmiddlefrontal cuneus entorhinal fusiform
    inferiorparietal inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual
    medialorbitofrontal middletemporal parahippocampal paracentral parsopercularis parsorbitalis
    parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus
    rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
    supramarginal frontalpole temporalpole transversetemporal insula""".split()  # noqa: SIM905
NOT_IN_DKT = {"bankssts", "frontalpole", "temporalpole"}
#: Desikan's names that other atlases use too, so that they are no evidence of FreeSurfer.
COMMON = re.compile(
    r"(pre)?cuneus|entorhinal|fusiform|lingual|insula|para.*|.*(central|ginal|pole)"
)

#: Each morphological view's name, and what the usual programs call it.
ALIASES = {
    "thickness": "thickavg cortthick thick thck ct",
    "curvature": "meancurv",
    "area": "surfavg surfarea cortsurf sa",
    "volume": "grayvol gmvol vol",
    "thicknessstd": "thickstd",
    "gauscurv": "",
    "foldind": "",
    "curvind": "",
    "sulcal_depth": "sulc",
    "average_curvature": "curv",
    "max_curvature": "maxcurv",
}
MEASURES = {word: view for view, words in ALIASES.items() for word in [view, *words.split()]}
SIDES = {"lh": "lh", "l": "lh", "left": "lh", "rh": "rh", "r": "rh", "right": "rh"}

# Words that say what a file holds, or whose it is. They are matched whole, in lower case.
STRUCTURAL = (
    r"g?fa|md|rd|qa|nos|sc|n?counts?|len(gth)?s?|streamlines?|sift2?|fib(er|re)s?|fdt|dwi|dti"
)
FUNCTIONAL = (
    r"fc|func(tional)?|(rs)?fmri|bold|rest|(pearson)?corr(elations?)?|relmat|pconn|resultsroi"
)
MEASURE = re.compile(
    rf"({STRUCTURAL}|{FUNCTIONAL}|{'|'.join(MEASURES)}|view\d+|lgi|myelin|weights?|partial)"
)
GROUP = re.compile(
    r"(patients?|pat|pt|cases?|controls?|ctrl?s?|ctl|con|hcs?|healthy|cn|nc|td|[el]?mci|asd|autism"
    r"|adhd|mdd|scz|sz|schiz\w*|pd|(fe)?males?|(wo)?men|young(er)?|old(er)?|placebo|sham|treat\w*"
    r"|wt|ko|train|test)|(group|grp|site|cohort|batch)\w*|(?!fibers)[a-z]{3,}(er|nt|an|ic|lt)s"
)
SESSION = re.compile(
    r"(ses|run)-[a-z\d]+|(t|tp|v|m|y|mr|fu|ses|session|visit|time|timepoint|wave|scan|run)\d{1,2}"
    r"|(day|week|month|year)\d+|\d+(mo|yr|wk|days?|weeks?|months?|years?)|d\d{4}|scan[ab]"
    r"|bl|base(line)?|follow-?up|pre|post|before|after|retest|rescan|(19|20)\d\d-?[01]\d-?[0-3]\d"
)

# Headings, matched whole after `simple`.
#: Whole-brain totals, and the parts of a parcellation that are not grey matter.
NOT_A_REGION = re.compile(
    r"mean(thick.*)?|(white)?surf(ace)?area|(brainseg|supratent|cortexvol|total).*|numvert|icv|e?tiv"
    r"|estimatedtotal.*|[lr]?(thickness|surfarea)|unknown|\?+|.*(medialwall|hypointensities)|vessel"
)
#: The participants' standard columns, and their usual headings.
STANDARD = {
    "site": r"(scan(ning)?|study)?site(id|name)?|cent(er|re)",
    "age": r"age(atscan|atmri|(in)?y(ea)?rs)?",
    "sex": r"(pt)?(sex|gender)",
    "family": r"(rel)?fam(ily)?(id)?",
    "zygosity": r"(twin)?zyg(osity)?(gt|sr)?",
    "head_size": r"headsize|e?(tiv|icv)|(fs|estimatedtotal)?int(ra|er)cranialvol(ume)?",
    "session": r"ses(sion)?(id)?|visit(id)?|viscode|eventname|time(point)?|wave",
}
COVARIATE = re.compile(
    "|".join(STANDARD.values()) + r"|age.*|(dx)?group|s?dx|diagnosis|scanner|hand.*|.?iq|bmi|educ.*"
    r"|mmse|moca|height|weight|.*(score|motion|euler|duration).*|meanfd|fdmean|[sc]nr"
)
REGION_HEADING = r"(region|roi|label|parcel|node|struct(ure)?)(s|name)?"
#: Headings of a column that may only count the rows.
COUNTER = r"|x|index|row|no?|nr|unnamed0"
#: Headings of a column of identifiers, the likeliest first.
ID_HEADINGS = (
    r"participantid|[lr]haparc.*",
    r"(src)?subj(ect)?(id|name|key)?s?|(sub|patient|person)id|participants?",
    r"id|fileid|ptid|rid|eid|sub|names?",
)
#: Names of rows and files that sum up the subjects.
SUMMARY = re.compile(
    r"(.*[\W_])?(totals?|mean|average|median|template)([\W_].*|values?)?|.*%.*"
    r"|grandtotal|sum|count|(min|max)(imum|\W?values?)?|sd|std\W*(d?ev.*)?",
    re.IGNORECASE,
)
QUARTILE = re.compile(r"q[123]|iqr|p(25|50|75)|(1st|3rd)\W*qu.*", re.IGNORECASE)
#: A word that is evidently a person's ID.
ID_WORD = re.compile(r"sub-.+|[a-z]?\d{2,}|(s|p|sub[a-z]*|pat[a-z]*)\d+")
BIDS_SUBJECT = re.compile(r"(?<![^-_./ ])sub-[^-_./ ]+(?:-[^-_./ ]*\d(?![^-_./ ]))*", re.IGNORECASE)


class Label(NamedTuple):
    """A column heading taken apart. What the heading does not say is empty."""

    hemisphere: str
    region: str
    measure: str

    @property
    def style(self) -> tuple[str, str]:
        """What the columns of one hemisphere and measure have in common."""
        return self.hemisphere, self.measure

    def spellings(self) -> set[tuple[str, str]]:
        """The pairs of hemisphere and plain name by which a user's list may choose this column."""
        return {(self.hemisphere, simple(self.region)), ("", simple(self.region))}


@lru_cache(4096)
def simple(text: str) -> str:
    """`text` without its case, spaces and punctuation."""
    return re.sub(r"[^\w?]|_", "", text.lower())


def words_in(text: str) -> list[str]:
    """The words of a name, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def standard_name(heading: str) -> str:
    """The standard name of a participants' column, or "" if it has none."""
    return next((n for n, usual in STANDARD.items() if re.fullmatch(usual, simple(heading))), "")


@lru_cache(4096)
def parse_label(heading: str, measures: bool = True) -> Label:
    """Take a heading apart. Without `measures`, a word such as "area" stays in the region's name.

    Examples
    --------
    >>> from cbtlib.data.names import parse_label
    >>> parse_label("L_bankssts_thickavg")
    Label(hemisphere='lh', region='bankssts', measure='thickness')
    """

    def peel(text: str, meanings: dict[str, str]) -> tuple[str, str]:
        words = "|".join(meanings)
        for form in (
            rf"(?P<w>{words})[-_. ](?P<rest>.+)",
            rf"(?P<rest>.+)[-_. ](?P<w>{words})",
        ):
            if found := re.fullmatch(form, text, re.IGNORECASE):
                return meanings[found["w"].lower()], found["rest"]
        return "", text

    text = re.sub(r"(?i)^(ctx|fs)[-_. ]| ?[(\[][cmµ][ml].*[)\]]$", "", heading)
    text = re.sub(r"(?i) ?\((l|r|left|right)( hemisphere)?\)$", r"_\1", text)
    side, text = peel(text, SIDES)
    measure, text = peel(text, MEASURES) if measures else ("", text)
    side, text = (side, text) if side else peel(text, SIDES)
    # The side may touch the name, as in CAT12's lbankssts and rG_cuneus, or in LeftPutamen.
    touching = rf"([lr]|Left|Right)([A-Z].+|unknown|corpuscallosum|{'|'.join(DESIKAN)})"
    if not side and (found := re.fullmatch(touching, text)):
        side, text = SIDES[found[1].lower()], found[2]
    return Label(side, text.replace("G&S", "G_and_S"), measure)  # FreeSurfer writes both


def spellings(name: str) -> set[tuple[str, str]]:
    """The pairs of hemisphere and plain region that a name in a user's list may stand for."""
    labels = [Label("", name, ""), parse_label(name), parse_label(name, measures=False)]
    return {(side, simple(region)) for side, region, _ in labels}


def may_be_region(name: str) -> bool:
    """False for totals and for the medial wall."""
    return not NOT_A_REGION.fullmatch(simple(name))


def in_atlas(region: str) -> bool:
    """Whether this is a name in one of FreeSurfer's atlases."""
    return simple(region) in DESIKAN or bool(re.match(r"(G|S|Lat_Fis|Pole)[-_]", region))


def split_hemisphere(name: str) -> tuple[str, str]:
    """The hemisphere that a file's name mentions, and the rest of the name."""
    word = r"(?<![^-_./ ])(?:hemi-([lr]h?)|(lh|rh|left|right))(?![^-_./ ])"
    if not (found := re.search(word, name, re.IGNORECASE)):
        return "", name
    before, after = name[: found.start()], name[found.end() :]
    return SIDES[(found[1] or found[2]).lower()], before + after[1:] if after else before[:-1]


def measure_in(name: str) -> str:
    """The morphological measure that a file's name mentions, if it mentions just one."""
    words = rf"(?<![a-z])({'|'.join(MEASURES)})(?![a-z])"
    found = {MEASURES[word] for word in re.findall(words, name.lower())}
    # A lesion's volume is not the region's, and may well be zero.
    return found.pop() if len(found) == 1 and not re.search("(?i)lesion|wmh", name) else ""


def view_name(word: str) -> str:
    """The usual name of a view, such as thickness for ThickAvg."""
    return MEASURES.get(word.lower(), word)


def subject_key(identifier: str) -> str:
    """What two files must share to mean one person: ``sub-01`` is ``01``, but ``1`` is not."""
    return identifier[4 if identifier[:4].lower() == "sub-" else 0 :].rstrip("/")


def column_for(headings: list[str], pattern: str) -> int | None:
    """Position of the first heading whose plain form matches."""
    return next((c for c, h in enumerate(headings) if re.fullmatch(pattern, simple(h))), None)


def id_column(headings: list[str], stated: str | None = None) -> int | None:
    """Position of the heading that names a column of identifiers: `stated`, if that is there."""
    patterns = [re.escape(simple(stated)), *ID_HEADINGS] if stated else ID_HEADINGS
    return next((c for p in patterns if (c := column_for(headings, p)) is not None), None)


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A user's pattern for a heading or for the end of a path: fields in braces, and ``*``.

    Examples
    --------
    >>> from cbtlib.data.names import compile_pattern
    >>> compile_pattern("{subject}_{view}.csv").search("data/NYU_01_fa.csv").groupdict()
    {'subject': 'NYU_01', 'view': 'fa'}
    """
    # IDs and regions often hold the separator themselves, so they take as much as they can.
    forms = {"subject": r"[^/]*\d|[^/]+", "region": ".+", "hemisphere": f"(?i:{'|'.join(SIDES)})"}
    regex, last = "", ""
    for piece in filter(None, re.split(r"(\{[A-Za-z]\w*\}|\*)", pattern.removeprefix("./"))):
        field = piece[1:-1] if re.fullmatch(r"\{[A-Za-z]\w*\}", piece) else ""
        field = {"measure": "view", "hemi": "hemisphere"}.get(field, field)
        if field and last and "hemisphere" not in (field, last):
            # Touching fields part at a number's edge, or at a capital.
            regex += r"(?:(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z]))"
        if not field:
            regex += "[^/]*?" if piece == "*" else re.escape(piece)
        elif f"(?P<{field}>" in regex:
            regex += f"(?P={field})"
        else:
            regex += f"(?P<{field}>{forms.get(field, '[^/]+?')})"
        last = field
    return re.compile(rf"(?<![^/]){regex}\Z")
