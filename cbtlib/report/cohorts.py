"""Describing the studies of an edition. Nothing here shows a single subject."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cbtlib.data import Study
from cbtlib.data.catalogue import COHORTS
from cbtlib.plots import words
from cbtlib.report.prose import joined, text

#: The cohorts on which the published edition tests the survey's claims.
PUBLISHED = [{"sources": ["aomic"]}, {"sources": ["abide"]}, {"sources": ["qtim"]}]
ABOUT = {
    "aomic": "**AOMIC** is the PIOP2 sample of the Amsterdam Open MRI Collection "
    "(Snoek et al., 2021): healthy young adults, grouped by sex. It takes the place of GSP.",
    "abide": "**ABIDE** is the Autism Brain Imaging Data Exchange (Di Martino et al., 2014), "
    "grouped by diagnosis. Unless other sites are asked for, only the NYU site is used, so that a "
    "difference between scanners cannot pass for one between groups. It takes the place of ADNI.",
    "qtim": "**QTIM** is the Queensland Twin IMaging study (Strike et al., 2019): healthy twins "
    "and their siblings, grouped by sex. It gives the claims a third test, at GSP's size or more, "
    "and is left out of the chapters on single criteria. Its folds keep each family together.",
    "simulated": "**This edition runs on simulated data.** Its results say nothing about brains.",
}


def about(cohorts: Iterable[Mapping[str, Any]]) -> str:
    """A paragraph on each cohort of an edition."""
    own = "This edition runs on a study that was read from its reader's own files."
    names = [str(cohort["sources"][0]).lower() for cohort in cohorts]
    listed = "This edition runs on one of the [open cohorts](credits.md)."
    return "\n\n".join(ABOUT.get(name, listed if name in COHORTS else own) for name in names)


def choices(studies: Sequence[Study]) -> str:
    """What was done to the weights of each study as it was read."""
    sentences = []
    for study in [study for study in studies if study.choices]:
        alike = all(other.choices == study.choices for other in studies if other.name == study.name)
        side = "" if alike else f" ({text(study.hemisphere)})"
        sentences.append(f"In {text(study.name)}{side}, {joined(map(text, study.choices))}.")
    return " ".join(dict.fromkeys(sentences))


def table_one(studies: Sequence[Study]) -> pd.DataFrame:
    """Size and age of each group. A cohort's hemispheres share a row where they agree."""
    people = pd.concat(
        pd.DataFrame({"group": s.groups, "age": np.nan if s.ages is None else s.ages}).assign(
            study=s.name, hemisphere=s.hemisphere, regions=len(s.regions), views=", ".join(s.views)
        )
        for s in studies
    )
    columns = {"subjects": "size", "mean age": "mean", "SD of age": "std"}
    by = ["study", "group", "regions", "views", "hemisphere"]
    table = (
        people.sort_values("group", kind="stable")
        .groupby(by, sort=False)
        .age.agg(**columns)
        .round(1)
        .reset_index()
    )
    same = list(table.columns.drop("hemisphere"))
    table = table.groupby(same, sort=False, dropna=False).hemisphere.agg(words).reset_index()
    table = table.sort_values(
        "study", key=lambda names: names.map([s.name for s in studies].index), kind="stable"
    )
    if not table.duplicated(["study", "group"]).any():
        table = table.drop(columns="hemisphere")
    return table.dropna(axis="columns", how="all").set_index(["study", "group"])
