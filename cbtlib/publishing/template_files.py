"""The open cohorts' templates as files that a reader can download from the book."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbtlib import methods
from cbtlib._runtime import parallel
from cbtlib._runtime.output import csv_text
from cbtlib.data import DataUnavailable, Study, load_hemispheres
from cbtlib.evaluation.fitting import SINGLE_VIEW, by_family, named, try_fit

PAGE, FOLDER = "template_files", "_templates"
#: Where a prose page wants the list of the files.
LIST_HERE = "<!-- the templates' files -->"
ABOUT = """\
Connectional brain templates of {title}, from the CBT book.

Each file is one method's template of all the subjects of one group: a symmetric matrix, with the
regions' names in its first row and column. The methods have their default settings.

{study}

Data: {credit}. The templates come under the same terms.
"""


@dataclass
class Offer:
    title: str
    credit: str
    source: str
    entrants: list[Any]
    options: dict[str, str] = field(default_factory=dict)


_ABIDE = "Di Martino et al. 2014, Preprocessed Connectomes Project; CC BY-NC-SA"
_ALL = list(methods.ALL)
# The trained methods are left out on the large networks, where they take minutes.
_QUICK = [method for method in methods.ALL if not method.trained]
_SIGNED = [m for m in _QUICK if m.signed] + [methods.FisherMean, methods.RiemannianMean]
_SPARSE = [*_QUICK, methods.Consensus, methods.RankMatched]
OFFERS = {
    "aomic": Offer("AOMIC, by sex", "Snoek et al. 2021; CC0", "aomic", _ALL),
    "abide": Offer("ABIDE, by diagnosis", _ABIDE, "abide", _ALL),
    "qtim": Offer("QTIM, by sex", "Strike et al. 2019; CC0", "qtim", _ALL),
    "abide-fmri": Offer("ABIDE's fMRI, signed", _ABIDE, "abide-fmri", _SIGNED),
    "abide-fmri-positive": Offer(
        "ABIDE's fMRI, without negative weights",
        _ABIDE,
        "abide-fmri",
        _SPARSE,
        {"negative": "zero"},
    ),
    "mice": Offer("Mouse tractography, by strain", "Wang et al. 2020; MIT", "mice", _SPARSE),
}


def write(folder: Path, n_jobs: int) -> str:
    """Write a zip file for each cohort that can be had, and return their list in Markdown."""
    folder.mkdir()
    rows = []
    for name, offer in OFFERS.items():
        path = folder / f"{name}.zip"
        with suppress(DataUnavailable):
            n_templates = _write_zip(offer, path, n_jobs)
            link = f'<a href="../{FOLDER}/{path.name}" download>{offer.title}</a>'
            rows.append(f"| {link} | {n_templates} | {offer.credit} |")
    if not rows:
        return "This copy was built without the cohorts' data, so it has no files to offer."
    return "\n".join(["| Download | Templates | Data and terms |", "|---|---|---|", *rows])


def _write_zip(offer: Offer, path: Path, n_jobs: int) -> int:
    studies = load_hemispheres(offer.source, **offer.options)
    n_templates = 0
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        facts = "\n".join(_facts(study) for study in studies)
        about = ABOUT.format(title=offer.title, credit=offer.credit, study=facts)
        archive.writestr("README.txt", about)
        for study in studies:
            for name, table in _tables(study, offer.entrants, n_jobs):
                archive.writestr(name, csv_text(table, index=True, float_format="%.6g"))
                n_templates += 1
    return n_templates


def _facts(study: Study) -> str:
    single = study.views[study.single_view]
    views = f"views {', '.join(study.views)}; single-view templates use {single}"
    return ". ".join([f"{study.name} {study.hemisphere}: {views}", *study.choices])


def _tables(study: Study, entrants: list[Any], n_jobs: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each template with its regions' names, under a path such as lh/F/multi-view/DGN.csv."""
    tasks = {}
    for group in np.unique(study.groups).tolist():
        members = np.flatnonzero(study.groups == group)
        for family, estimators in by_family(named(entrants), len(study.views)).items():
            views = study.views_for(multi_view=family != SINGLE_VIEW)
            for method, estimator in estimators.items():
                parts = filter(None, [study.hemisphere, group, family, method])
                name = "/".join(re.sub(r"\W", "-", part) for part in parts) + ".csv"
                tasks[name] = (estimator, study.networks, members, views)
    fits = parallel.run(try_fit, tasks.values(), n_jobs, "Fitting templates")
    regions = pd.Index(study.regions, name="region")
    for name, (template, _, _) in zip(tasks, fits, strict=True):
        if template is not None:
            yield name, pd.DataFrame(template[0], regions, list(regions))
