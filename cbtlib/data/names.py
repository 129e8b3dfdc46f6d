"""The known names in neuroimaging files: regions, hemispheres, measures and usual headings."""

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
ENIGMA_NUCLEI = "LatVent|thal|caud|put|pal|hippo|amyg|accumb"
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

# Words that say what a file holds. They are matched whole, in lower case.
STRUCTURAL = (
    r"g?fa|md|rd|qa|nos|sc|n?counts?|len(gth)?s?|streamlines?|sift2?|fib(er|re)s?|fdt|dwi|dti"
)
FUNCTIONAL = (
    r"fc|func(tional)?|(rs)?fmri|bold|rest|(pearson)?corr(elations?)?|relmat|pconn|resultsroi"
)
MEASURE = re.compile(
    rf"({STRUCTURAL}|{FUNCTIONAL}|{'|'.join(MEASURES)}|view\d+|lgi|myelin|weights?|partial)"
)

# Headings, matched whole after `simple`.
TOTALS = (
    r"mean(thick.*)?|(white)?surf(ace)?area|(brainseg|supratent|cortexvol|total|globalmean).*"
    r"|numvert|icv|e?tiv|estimatedtotal.*|[lr]?(thickness|surfarea)"
)
#: The parts of a parcellation that are not grey matter. Finer atlases cut the medial wall up too.
NOT_GREY_MATTER = (
    r"unknown.*|corpuscallosum(part|div)?\d+|\?+|.*medialwall.*|background|.*hypointensities|vessel"
)
#: The participants' standard columns, and their usual headings.
STANDARD = {
    "site": r"(scan(ning)?|study)?site(id|name)?|cent(er|re)",
    "age": r"age(atscan|atmri|(in)?y(ea)?rs)?",
    "sex": r"(pt)?(sex|gender)",
    "family": r"(rel)?fam(ily)?(id)?",
    "zygosity": r"(twin)?zyg(osity)?(gt|sr)?",
    "head_size": r"headsize|e?(tiv|icv)|(fs|estimatedtotal)?int(ra|er)cranialvol(ume)?",
    "session": r"ses(sion)?(id)?|visit(id)?|viscode2?|eventname|time(point)?|wave",
}
#: Other usual covariates. Beside bare headings they raise a question, and never decide it.
COVARIATES = (
    r"age.*|(dx)?group|s?dx|diagnosis|scanner|hand(edness)?|.?iq|bmi|educ.*|mmse|moca|height"
    r"|weight|.*score|(head|mean)?motion|euler.*|.*duration|meanfd|fdmean|[sc]nr"
)
REGION_HEADING = r"(region|roi|label|parcel|node|struct(ure)?)(s|name)?"
#: Headings of a column of identifiers, the likeliest first.
ID_HEADINGS = (
    r"participantid|[lr]haparc.*",
    r"(src)?subj(ect)?(id|name|key)?s?|(sub|patient|person)id|participants?",
    r"id|fileid|ptid|rid|eid|sub|names?",
)

#: The usual forms of a person's ID, in lower case: sub-01, 007, p01, subject1.
ID_WORD = re.compile(r"sub-.+|[a-z]?\d{2,}|(s|p|sub[a-z]*|pat[a-z]*)\d+")
#: A BIDS subject, such as sub-01, wherever it stands in a name. It may go on as in sub-A-01.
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
    """The words of a heading or name, in lower case. ScanSite_2 has scan, site and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", " ", text)
    return re.findall(r"[^\W_]+", spaced.lower())


def standard_name(heading: str) -> str:
    """The standard name of a participants' column, or "" if it has none."""
    for name, usual in STANDARD.items():
        if re.fullmatch(usual, simple(heading)):
            return name
    return ""


def is_covariate(heading: str) -> bool:
    """Whether this is the usual heading of something known about a person."""
    return bool(standard_name(heading) or re.fullmatch(COVARIATES, simple(heading)))


@lru_cache(4096)
def parse_label(heading: str, measures: bool = True) -> Label:
    """Take a heading apart. Without `measures`, a word such as "area" stays in the region's name.

    Examples
    --------
    >>> from cbtlib.data.names import parse_label
    >>> parse_label("L_bankssts_thickavg")
    Label(hemisphere='lh', region='bankssts', measure='thickness')
    """
    text = re.sub(r"(?i)^(ctx|fs)[-_. ]", "", heading)
    text = re.sub(r"(?i) ?[(\[][cmµ][ml].*[)\]]$", "", text)  # a unit, such as (mm2)
    text = re.sub(r"(?i) ?\((l|r|left|right)( hemisphere)?\)$", r"_\1", text)

    side, text = _peel(text, SIDES)
    measure = ""
    if measures:
        measure, text = _peel(text, MEASURES)
    if not side:  # It may have stood inside the measure, as in thickness_lh_insula.
        side, text = _peel(text, SIDES)

    # The side may touch the name, as in CAT12's lbankssts and rG_cuneus, or in LeftPutamen.
    touching = rf"([lr]|Left|Right)([A-Z].+|unknown|corpuscallosum|{'|'.join(DESIKAN)})"
    found = re.fullmatch(touching, text) or re.fullmatch(rf"([LR])({ENIGMA_NUCLEI})", text)
    if found and not side:
        side, text = SIDES[found[1].lower()], found[2]
    return Label(side, text.replace("G&S", "G_and_S"), measure)  # FreeSurfer writes both.


def _peel(text: str, meanings: dict[str, str]) -> tuple[str, str]:
    """The meaning of a known word at either end of `text`, and the rest of the text."""
    word = f"(?P<word>{'|'.join(meanings)})"
    for form in (rf"{word}[-_. ](?P<rest>.+)", rf"(?P<rest>.+)[-_. ]{word}"):
        if found := re.fullmatch(form, text, re.IGNORECASE):
            return meanings[found["word"].lower()], found["rest"]
    return "", text


def spellings(name: str) -> set[tuple[str, str]]:
    """The pairs of hemisphere and plain region that a name in a user's list may stand for."""
    labels = [Label("", name, ""), parse_label(name), parse_label(name, measures=False)]
    return {(side, simple(region)) for side, region, _ in labels}


def may_be_region(name: str) -> bool:
    """False for totals and for the medial wall."""
    return not re.fullmatch(f"{TOTALS}|{NOT_GREY_MATTER}", simple(name))


def in_atlas(region: str) -> bool:
    """Whether this is a name in one of FreeSurfer's atlases."""
    return simple(region) in DESIKAN or bool(re.match(r"(G|S|Lat_Fis|Pole)[-_]", region))


def split_hemisphere(name: str) -> tuple[str, str]:
    """The hemisphere that a file's name mentions, and the rest of the name."""
    word = r"(?<![^-_./ ])(?:hemi-([lr]h?)|(lh|rh|left|right))(?![^-_./ ])"
    if not (found := re.search(word, name, re.IGNORECASE)):
        return "", name
    side = SIDES[(found[1] or found[2]).lower()]
    before, after = name[: found.start()], name[found.end() :]
    rest = before + after[1:] if after else before[:-1]  # One separator goes with the word.
    return side, rest


def measure_in(name: str) -> str:
    """The morphological measure that a file's name mentions, if it mentions just one."""
    if re.search("(?i)lesion|wmh", name):  # A lesion's volume is not the region's.
        return ""
    words = rf"(?<![a-z])({'|'.join(MEASURES)})(?![a-z])"
    found = {MEASURES[word] for word in re.findall(words, name.lower())}
    return found.pop() if len(found) == 1 else ""


def view_name(word: str) -> str:
    """The usual name of a view, such as thickness for ThickAvg."""
    return MEASURES.get(word.lower(), word)


def subject_key(identifier: str) -> str:
    """What two files must share to mean one person: ``sub-01`` is ``01``, but ``1`` is not."""
    if identifier[:4].lower() == "sub-":
        identifier = identifier[4:]
    if identifier.endswith(".0") and identifier[:-2].isdecimal():  # pandas made it a float.
        return identifier[:-2]
    return identifier.rstrip("/")


def column_for(headings: list[str], pattern: str) -> int | None:
    """Position of the first heading whose plain form matches."""
    for column, heading in enumerate(headings):
        if re.fullmatch(pattern, simple(heading)):
            return column
    return None


def id_column(headings: list[str], stated: str | None = None) -> int | None:
    """Position of the heading that names a column of identifiers: `stated`, if that is there."""
    patterns = [re.escape(simple(stated)), *ID_HEADINGS] if stated else ID_HEADINGS
    for pattern in patterns:
        if (column := column_for(headings, pattern)) is not None:
            return column
    return None
