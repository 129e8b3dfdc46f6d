"""Describing the studies of an edition. Nothing here shows a single subject."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cbtlib.data import Study
from cbtlib.plots import words
from cbtlib.report.prose import joined, text

#: The cohorts on which the published edition tests the survey's claims.
PUBLISHED = [{"sources": ["aomic"]}, {"sources": ["abide"]}, {"sources": ["qtim"]}]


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
    rows = []
    for study in studies:
        ages = np.full(len(study.groups), np.nan) if study.ages is None else study.ages
        for group, age in pd.Series(ages).groupby(study.groups):
            rows.append(
                {
                    "study": study.name,
                    "group": group,
                    "regions": len(study.regions),
                    "views": ", ".join(study.views),
                    "subjects": len(age),
                    "mean age": round(age.mean(), 1),
                    "SD of age": round(age.std(), 1),
                    "hemisphere": study.hemisphere,
                }
            )
    table = pd.DataFrame(rows)
    place = table.groupby(["study", "group"], sort=False).ngroup()
    table = table.iloc[place.argsort(kind="stable")]
    same = list(table.columns.drop("hemisphere"))
    table = table.groupby(same, sort=False, dropna=False).hemisphere.agg(words).reset_index()
    if not table.duplicated(["study", "group"]).any():
        table = table.drop(columns="hemisphere")
    return table.dropna(axis="columns", how="all").set_index(["study", "group"])
