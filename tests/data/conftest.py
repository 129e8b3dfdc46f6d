"""Small files in the layouts of FreeSurfer and ENIGMA, made from known values."""

import os
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from cbtlib import load
from cbtlib.data.names import DESIKAN


@pytest.fixture
def thickness():
    values = np.random.default_rng(0).uniform(1.5, 3.9, (4, 34)).round(3)
    return pd.DataFrame(values, ["sub-01", "sub-02", "sub-03", "sub-04"], DESIKAN)


@pytest.fixture
def edges():
    """The networks of a table, worked out without the library."""

    def edges(table):
        return np.array([[[abs(a - b) for b in row] for a in row] for row in np.asarray(table)])

    return edges


@pytest.fixture
def aparc():
    """A table as aparcstats2table lays it out, totals included."""

    def aparc(table, measure="thickness", side="lh"):
        total = {"thickness": "MeanThickness", "area": "WhiteSurfArea"}.get(measure)
        table = table.assign(**{total: 2.5}) if total else table
        table = table.rename(columns=lambda region: f"{side}_{region}_{measure}")
        table = table.assign(BrainSegVolNotVent=1235952.0, eTIV=1560838.76)
        return table.rename_axis(f"{side}.aparc.{measure}")

    return aparc


@pytest.fixture
def write(tmp_path):
    def write(name, contents, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str):
            path.write_text(contents, encoding="utf-8")
        elif path.suffix == ".xlsx":
            contents.to_excel(path, **options)
        else:
            contents.to_csv(path, **options)
        return path

    return write


@pytest.fixture
def answers():
    """The options that a refusal advises, read from its command lines as a shell would."""

    def answers(*sources, match="Add the options", **options):
        with pytest.raises(ValueError, match=match) as refusal:
            load(*sources, **options)
        found = []
        for line in re.findall(r"(?m)^ +(--.*)$", str(refusal.value)):
            words = [word.strip('"') for word in shlex.split(line, posix=os.name != "nt")]
            flags = [flag[2:].replace("-", "_") for flag in words[::2]]
            found.append(dict(zip(flags, words[1::2], strict=True)))
        return found

    return answers
