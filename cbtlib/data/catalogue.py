"""The cohorts that have names: five open ones, and the simulated one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cbtlib.data.download import fetch, sources
from cbtlib.data.parts import Part
from cbtlib.data.readers.grids import read_grids
from cbtlib.data.readers.tables import read_table
from cbtlib.data.simulator import simulate_tables
from cbtlib.data.study import listed
from cbtlib.data.timeseries import functional_network
from cbtlib.options import Options


def aomic(options: Options) -> tuple[list[Part], Options]:
    """AOMIC PIOP2 (Snoek et al. 2021): healthy young adults, grouped by sex."""
    pattern = "aomic-piop2/data-cortical_type-aparc_measure-{measure}_hemi-{side}.tsv"
    parts = _tables(pattern, ["thickness", "meancurv", "area", "volume"], options)
    people = fetch("aomic-piop2/participants.tsv")
    return parts, _defaults(options, "AOMIC", people, "sex")


def abide(options: Options) -> tuple[list[Part], Options]:
    """ABIDE I (Di Martino et al. 2014), grouped by diagnosis.

    One site by default, so that differences between scanners cannot pass for a group effect.
    """
    people = _abide_people(options.sites or ["NYU"])
    pattern, parts = "abide1/{side}.aparc_table_{measure}.tsv", []
    for part in _tables(pattern, ["thickness", "area", "volume"], options):
        here = {row: subject for row, subject in enumerate(part.ids) if subject in people.index}
        parts.append(replace(part, covariates={}).take(here))
    return parts, _defaults(options, "ABIDE", people, "diagnosis")


def _abide_people(sites: list[str]) -> pd.DataFrame:
    table = pd.read_csv(fetch("abide1/Phenotypic_V1_0b_preprocessed1.csv"), dtype=str)
    table = table[table["FILE_ID"] != "no_filename"].set_index("FILE_ID")
    sites = [site.upper() for site in sites]
    known = sorted(set(table["SITE_ID"]))
    if unknown := set(sites) - {*known, "ALL"}:
        raise ValueError(
            f"ABIDE has no site {listed(unknown)}. Choose all, or {listed(known, 30)}."
        )
    table = table if "ALL" in sites else table[table["SITE_ID"].isin(sites)]
    failed = (table[["qc_anat_rater_2", "qc_anat_rater_3"]] == "fail").any(axis=1)
    return pd.DataFrame(
        {
            "diagnosis": table["DX_GROUP"].map({"1": "autism", "2": "control"}),
            "sex": table["SEX"].map({"1": "M", "2": "F"}),
            "site": table["SITE_ID"],
            "age": table["AGE_AT_SCAN"],
            "failed_scan": np.where(failed, "yes", "no"),
        }
    )


def abide_fmri(options: Options) -> tuple[list[Part], Options]:
    """Resting-state networks of ABIDE's NYU site, over 111 Harvard–Oxford regions."""
    people, networks, flat = _abide_people(["NYU"]), {}, {}
    view = "partial" if options.connectivity == "partial" else "correlation"
    for name in [name for name in sources() if name.startswith("abide1-fmri/")]:
        subject = name.removeprefix("abide1-fmri/").removesuffix("_rois_ho.1D")
        series = pd.read_csv(fetch(name), sep="\t")
        if series.nunique().min() == 1:
            flat[subject] = "a region has a flat signal"
        else:
            networks[subject] = functional_network(series, view)
    regions = [heading.replace("#", "HO") for heading in series]
    values = np.array([*networks.values()])
    part = Part("abide-fmri", values, view, subjects=[*networks], regions=regions)
    part = replace(part, left_out=flat, connectivity=view)
    return [part], _defaults(options, "ABIDE fMRI", people.loc[[*networks]], "diagnosis")


def qtim(options: Options) -> tuple[list[Part], Options]:
    """QTIM (Strike et al. 2019): twins and siblings, grouped by sex. Some have a second scan."""
    session = listed(options.session or [1]).removeprefix("ses-").lstrip("0")
    if session not in ("1", "2"):
        raise ValueError(f"QTIM has the sessions 1 and 2, not {listed(options.session)}.")
    path = fetch(f"qtim/fs5.3_ses-0{session}.tsv")
    parts = read_table(read_grids(path)[""], path, options)
    scans = pd.read_csv(path, sep="\t", index_col=0, dtype=str)
    table = pd.read_csv(fetch("qtim/participants.tsv"), sep="\t", index_col=0, dtype=str)
    people = pd.DataFrame(
        {
            "family": table["family_id"],
            "sex": table["sex"],
            "age": table["age" if session == "1" else "age_ses02"],
            "head_size": scans["EstimatedTotalIntraCranialVol"],
            "orientation": table[f"ses0{session}_T1w_acq"],
            "retest": (table["group"] == "1").map({True: "yes", False: "no"}),
        },
        index=scans.index,
    )
    options = replace(
        options, measures=options.measures or ["thickness", "area", "volume"], session=[]
    )
    parts = [replace(part, notes=[], covariates={}) for part in parts]
    return parts, _defaults(options, "QTIM", people, "sex")


def mice(options: Options) -> tuple[list[Part], Options]:
    """Streamline counts of 32 mice (Wang et al. 2020), grouped by strain."""
    atlas = pd.read_csv(fetch("mice/atlas.csv"))
    twice = atlas.Structure.duplicated(keep=False)
    names = atlas.Structure.mask(twice, atlas.Structure + "_" + atlas.ROI.astype(str))
    regions = [f"{side}_{name}" for side in ("lh", "rh") for name in names]
    people = pd.read_csv(fetch("mice/participants.csv"), index_col=0)
    networks = np.zeros((len(people), len(regions), len(regions)))
    for network, mouse in zip(networks, people.index, strict=True):
        edges = np.loadtxt(fetch(f"mice/edgelists/{mouse}_ses-1_dti.edgelist"))
        i, j = edges[:, :2].astype(int).T
        network[i, j] = network[j, i] = edges[:, 2]
    part = Part("mice", networks, "streamlines", subjects=list(people.index), regions=regions)
    people = people.rename(columns={"genotype": "strain"})
    return [part], _defaults(replace(options, kind="structural"), "Mice", people, "strain")


def simulated(options: Options) -> tuple[list[Part], Options]:
    """The default study of `cbtlib.simulate`."""
    parts = []
    for side in _sides(options):
        attributes, people, _ = simulate_tables(hemisphere=side)
        for view, table in attributes.items():
            parts.append(
                Part("simulated", table.values, view, side, list(table.index), list(table))
            )
    if options.name:  # captions show the name, and must not pass these off as people
        options = replace(options, name=f"{options.name} (simulated)")
    return parts, _defaults(options, "Simulated", people.astype(str), "group")


COHORTS = {
    "aomic": aomic,
    "abide": abide,
    "qtim": qtim,
    "abide-fmri": abide_fmri,
    "mice": mice,
    "simulated": simulated,
}


def _sides(options: Options) -> list[str]:
    return [options.hemisphere] if options.hemisphere in ("lh", "rh") else ["lh", "rh"]


def _tables(pattern: str, measures: list[str], options: Options) -> list[Part]:
    paths = [fetch(pattern.format(side=s, measure=m)) for s in _sides(options) for m in measures]
    parts = [part for path in paths for part in read_table(read_grids(path)[""], path, options)]
    return [replace(part, notes=[]) for part in parts]


def _defaults(options: Options, name: str, people: pd.DataFrame | Path, group_by: str) -> Options:
    return replace(
        options,
        name=options.name or name,
        participants=people if options.participants is None else options.participants,
        group_by=options.group_by or group_by,
    )
