"""The known formats. Each is a layout that a user could have typed, and perhaps its codes.

To add a format, add a row to one of these lists and a test to ``tests/data/test_formats.py``.
"""

from dataclasses import dataclass, field

from cbtlib.data.names import DESIKAN
from cbtlib.options import Layout


@dataclass(frozen=True)
class Format:
    """A program's or a cohort's own way of naming its files or its columns."""

    name: str
    layout: Layout
    #: What each code in ``{region}`` and ``{view}`` stands for, in lower case. If there are any,
    #: a column with another code is no region, which keeps totals out.
    regions: dict[str, str] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)


# Both lists of codes are in the order of DESIKAN.
ABCD_CODES = """bankssts cdacate cdmdfr cuneus ehinal fusiform ifpl iftm ihcate locc lobfr lingual
    mobfr mdtm parahpal paracn parsopc parsobis parstgris pericc postcn ptcate precn pc rracate
    rrmdfr sufr supl sutm sm frpole tmpole trvtm insula""".split()  # noqa: SIM905
ADNI_LEFT = [13, 14, 15, 23, 24, 26, 31, 32, 34, 35, 36, 38, 39, 40, 44, 43, 45]
ADNI_LEFT += [46, 47, 48, 49, 50, 51, 52, 54, 55, 56, 57, 58, 59, 25, 60, 62, 129]


def _adni_regions() -> dict[str, str]:
    """A right region's number is the left one's plus 59, but the insulas were added later."""
    regions = {}
    for left, region in zip(ADNI_LEFT, DESIKAN, strict=True):
        right = 130 if region == "insula" else left + 59
        regions[str(left)] = f"lh_{region}"
        regions[str(right)] = f"rh_{region}"
    return regions


#: Folders in which only some files hold the subjects' networks.
FOLDERS = [
    Format("XCP-D", Layout(paths="sub-*_relmat.tsv")),
    Format("XCP-D before version 0.6", Layout(paths="sub-*_conmat.tsv")),
    Format("XCP-D", Layout(paths="sub-*_stat-mean_timeseries.tsv", layout="time-series")),
    Format("CONN", Layout(paths="resultsROI_Subject*_Condition*.mat")),
    Format("micapipe", Layout(paths="sub-*_atlas-*.shape.gii")),
]

#: Tables of regional values.
TABLES = [
    Format(
        "ABCD",
        Layout(columns="smri_{view}_cdk_{region}{hemisphere}"),
        regions=dict(zip(ABCD_CODES, DESIKAN, strict=True)),
        views={"thick": "thickness", "area": "area", "vol": "volume", "sulc": "sulcal_depth"},
    ),
    Format(
        "UK Biobank",
        Layout(columns="{view} of {region} ({hemisphere} hemisphere)*"),
        views={"mean thickness": "thickness", "area": "area", "volume": "volume"},
    ),
    Format(
        "ADNI",
        Layout(columns="ST{region}{view}"),
        regions=_adni_regions(),
        views={"ta": "thickness", "sa": "area", "cv": "volume", "ts": "thicknessstd"},
    ),
]

#: Tables with a column for each edge, headed by its two regions.
EDGE_TABLES = [
    Format("a column for each edge", Layout(columns=pattern))
    for separator in (" - ", "--", "__", "_to_", "-", ":", "~", ".", "_", " ")
    for pattern in (f"{{region}}{separator}{{other}}", f"*_{{region}}{separator}{{other}}")
]
