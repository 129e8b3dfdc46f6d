# %% [markdown]
# # Your own cohort
#
# You have FreeSurfer output and a file that says who is in which group. This chapter takes you from
# there to group templates, a comparison of the methods, or this whole book rebuilt on your data. No
# step needs code of your own.
#
# After about 20 minutes you will be able to:
#
# - give `cbtlib` your files, and check that it understood them;
# - write templates in the format that your next program needs;
# - state a layout that the files do not show;
# - load networks that were made elsewhere or are in memory, or time series;
# - rerun the survey's original analysis, if you hold GSP or ADNI.

# %% tags=["parameters"]
seed = 0

# %%
import json
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.data import simulate_tables
from cbtlib.export import fit_to_files

# %% [markdown]
# ## The short version
#
# In a terminal, with `subjects/` the folder that holds one FreeSurfer folder for each person:
#
# ```bash
# cbtlib fit subjects/ --participants participants.tsv \
#     --group-by sex --out template.csv --picture
#
# cbtlib compare subjects/ --participants participants.tsv \
#     --group-by sex --out results
#
# cbtlib book subjects/ --participants participants.tsv \
#     --group-by sex --out my-book
# ```
#
# `fit` writes templates, by the method that suits your kind of data unless you give `--method`.
# `compare` scores the methods and writes tables, figures (PNG and SVG) and
# a summary. `book` builds an edition whose result chapters are about your study. You can stop any
# of them with Ctrl-C: the same command carries on from the fits that were finished. Everything runs
# on your machine, and their outputs name no subject.
#
# In place of `subjects/` you can give any of these:
#
# | You have | Give | Useful options |
# |---|---|---|
# | FreeSurfer's `stats` files | the subjects folder | `--measures thickness,area`, `--atlas dkt` |
# | FreeSurfer's surfaces | the subjects folder | `--measures survey` |
# | tables from `aparcstats2table`, ENIGMA, ABCD, ADNI or UK Biobank | the files, one for each view | `--hemisphere both`, `--session ses-1` |
# | networks in one `.npy`, `.npz` or `.mat` array | the file | `--regions names.txt`, `--negative zero` |
# | a matrix or edge list for each subject and view | their folder | `--symmetrise mean`, `--log-weights` |
# | the output of XCP-D, CONN or micapipe | its folder | `--negative keep` |
# | regional time series for each subject | their folder | `--connectivity partial` |
#
# The rest of the chapter does the same from Python, where each option is an argument of
# `cbtlib.load`.
#
# ## A cohort with the usual flaws
#
# So that the chapter runs anywhere, we write a small **simulated** cohort to a temporary folder, as
# FreeSurfer's `aparcstats2table` would. Like a real one, it is untidy: one region of one subject was
# lost and recorded as 0, the two tables list people in different orders, the participants file
# drops the `sub-` from the IDs, and one person has no diagnosis.

# %%
scratch = tempfile.TemporaryDirectory()  # It is removed when Python ends.
folder = Path(scratch.name)

attributes, people, _ = simulate_tables(n_subjects=20, random_state=seed)
ids = [f"{s:02d}" for s in range(1, 41)]
attributes["thickness"].loc["sim-007", "entorhinal"] = 0

for view, step in [("thickness", 1), ("area", -1)]:
    table = attributes[view].round(3).add_prefix("lh_").add_suffix(f"_{view}")
    table.index = pd.Index([f"sub-{s}" for s in ids], name=f"lh.aparc.{view}")
    table["eTIV"] = 1.5e6
    table[::step].to_csv(folder / f"lh.{view}.tsv", sep="\t")

participants = pd.DataFrame({"participant_id": ids})
participants["diagnosis"] = ["control"] * 20 + ["patient"] * 20
participants["Age"] = people["age"].to_numpy()
participants.loc[30, "diagnosis"] = "n/a"
participants.to_csv(folder / "participants.tsv", sep="\t", index=False)

# %% [markdown]
# ## Load it, and read the summary

# %%
study = cbtlib.load(
    folder / "lh.thickness.tsv",
    folder / "lh.area.tsv",
    participants=folder / "participants.tsv",
    group_by="diagnosis",
    name="Simulated clinic",
)
print(study.summary())

# %% tags=["hide-input"]
assert set(study.left_out) == {"sub-07", "sub-31"}
assert study.networks.shape == (38, 34, 34, 2)

# %% [markdown]
# Every command prints this summary first. Check three things in it:
#
# 1. **The groups** have the sizes you expect, and are alike in whatever is known of site, age, sex
#    and head size. People are matched by ID, never by row, and IDs are text: `sub-07` is `07`, but
#    neither is `7`.
# 2. **The regions** number 34 (Desikan–Killiany), 31 (DKT) or 74 (Destrieux). Totals such as `eTIV`,
#    the size of the head, are not regions.
# 3. **Who was left out.** A thickness of 0 is a failed measurement. Taken as a value, it would give
#    that subject 33 edges that are false and far too heavy. A code such as −999 is caught in the
#    same way. A value that is merely odd removes nobody: `load` stops and asks.
#
# The study keeps the rest of the table as `study.participants`, and a mask chooses subjects.

# %%
younger = study[study.participants.age < 25]
younger

# %% [markdown]
# ## When the files do not say enough
#
# `load` acts only on what is known or stated. Here are two folders of matrices, each numbered from 1. Are
# these three people with two views each, or six people? Nothing in the files can tell, so `load`
# stops. It tries each reading, and prints its options with what they would give.

# %%
for s, network in enumerate(study.networks[:6, ..., 0]):
    place = folder / "matrices" / ("dancers", "singers")[s // 3]
    place.mkdir(parents=True, exist_ok=True)
    np.savetxt(place / f"{s % 3 + 1}.csv", network, delimiter=",")

try:
    cbtlib.load(folder / "matrices")
except ValueError as error:
    question = str(error)

# %% tags=["hide-input"]
assert "6 people in 2 groups" in question
assert "3 people, 34 regions, 2 views" in question
lines = [textwrap.fill(line, 76, subsequent_indent="  ") for line in question.splitlines()]
print("\n".join(lines))

# %%
six = cbtlib.load(folder / "matrices", paths="{group}/{subject}.csv")
six.subjects.tolist()

# %% [markdown]
# In the same way, `columns=` says how a table's headings are made, and `session=` chooses one of a
# person's scans, so that nobody counts twice. `site_column=` and `family_column=` name the columns
# that tests and folds must respect, if their headings leave a doubt.

# %% [markdown]
# ## Fit and save the templates
#
# This call is what `cbtlib fit` runs. With no group named, it writes a template for everyone and one
# for each group. The ending of the name chooses the format: `.csv`, `.tsv`, `.npy`, `.npz`, `.mat`,
# `.graphml`, or `.edge` for BrainNet Viewer.

# %%
written = fit_to_files(study, methods.Median(), folder / "template.csv")

# %% tags=["hide-input"]
page.table(
    pd.DataFrame({"File": [path.name for path in written], "Holds": written.values()}),
    "own-files",
    caption="**What `fit` writes.** It never replaces a file that it did not make, or one that you edited.",
)

# %% [markdown]
# The record gives the method, its parameters, the software's versions, and what each view was divided
# by. Keep it with the templates.

# %%
saved = {
    group: pd.read_csv(folder / f"template_{group}.csv", index_col=0)
    for group in ("control", "patient")
}
record = json.loads((folder / "template.csv.json").read_text())
record["method"], record["views"], np.round(record["view_scales"], 2).tolist()

# %% tags=["hide-input"]
controls = study.networks[study.groups == "control"]
assert np.allclose(saved["control"], methods.Median().fit(controls).template_)
assert np.corrcoef(*(np.ravel(template) for template in saved.values()))[0, 1] > 0.9
page.figure(
    plots.heatmaps({g: t.to_numpy() for g, t in saved.items()}, shared_scale=True),
    "own-templates",
    caption="**The two groups' templates.** Simulated, and read back from their files. They are much alike, as "
    "two groups of brains usually are: [test a difference](group_tests.ipynb) before you report it.",
    alt="Two similar heat maps, for controls and for patients.",
)

# %% [markdown]
# ## Compare methods
#
# `cbtlib compare` runs the survey's methods and the baselines on every criterion unless you choose some, with
# `--methods` and `--criteria`. Each group needs at least as many subjects as there are folds.

# %%
result = cbtlib.compare(study, ["sca", "netnorm", "median"], "centeredness")
scores = result.centeredness.query("family == 'multi-view' and fold != 'all'")
means = scores.pivot_table("distance", ["group", "method"], "scaling")

# %% tags=["hide-input"]
page.table(
    means.rename_axis(columns=None),
    "own-centeredness",
    caption="**Centeredness on your study.** Simulated. Mean distance from each template to held-out subjects; lower is better. "
    "[Centeredness](centeredness.ipynb) explains why the templates are also scored after matching "
    "their scale to the data.",
)

# %% [markdown]
# ## Networks made elsewhere
#
# Structural and functional networks often come ready-made, as one array of shape (subjects, regions,
# regions), with a fourth axis if there are several views. Give `load` the array itself, or a file that
# holds it; MATLAB's usual (regions, regions, subjects) is recognised too. A DataFrame of regional
# values works in the same way, and `load` correlates a file of time series. Correlations can be
# negative, which the survey's methods refuse, so you choose what negative weights become. The study
# records the choice.

# %%
rng = np.random.default_rng(seed)
mixing = rng.standard_normal((10, 10))
activity = rng.standard_normal((12, 100, 10)) @ mixing
matrices = np.array([np.corrcoef(series.T) for series in activity])

rows = {}
for choice in ("keep", "zero", "absolute"):
    functional = cbtlib.load(matrices, negative=choice)
    rows[choice] = functional.networks.mean(), functional.choices[-1]

# %% tags=["hide-input"]
assert rows["keep"][0] < rows["zero"][0] < rows["absolute"][0]
choices = pd.DataFrame.from_dict(rows, orient="index", columns=["Mean weight", "Recorded"])
page.table(
    choices.rename_axis("negative").round(3),
    "own-negative",
    caption="**Three choices for negative weights.** Simulated signals, mixed at random. `zero` "
    "discards anticorrelation, and `absolute` counts it as connection. Both raise the mean weight, "
    "so say which you used.",
)

# %% [markdown]
# ## If you hold GSP or ADNI
#
# The survey {cite:p}`chaari2023` used the Brain Genomics Superstruct Project (GSP; 308 men and 391
# women) {cite:p}`holmes2015` and ADNI GO (35 people with Alzheimer's disease and 32 with late mild
# cognitive impairment). Both need a data agreement, so this book cannot include them. If you have
# one:
#
# 1. Run FreeSurfer's `recon-all` on one scan of each person.
# 2. Write a participants file with each folder's name under `participant_id`, and a column `sex`
#    (GSP) or `diagnosis` (ADNI). Anyone who is not in it, or has `n/a` there, is left out.
# 3. Ask for the survey's four views:
#
# ```bash
# cbtlib book gsp/ --measures survey --name GSP \
#     --participants gsp.tsv --group-by sex --out gsp-book
# ```
#
# The `stats` files have no sulcal depth (how deep in a fold a point lies), so `--measures survey`
# averages four per-vertex files over each region of `label/lh.aparc.annot`:
#
# | View | File in `surf/` |
# |---|---|
# | maximum principal curvature | `lh.smoothwm.K1.crv` |
# | cortical thickness | `lh.thickness` |
# | sulcal depth | `lh.sulc` |
# | average curvature | `lh.curv` |
#
# Despite its usual name, FreeSurfer's `K1` is not the larger principal curvature, but the one of
# larger magnitude, with its sign. `curv` is the smoothed mean of the two, also signed. Folds bend
# both ways, so a region's average of either partly cancels. Neither is the `curvature` of the
# `stats` files, which averages absolute values.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# Expect the survey's protocol, not its digits. Reading its four attributes from these four files is
# our choice. It has 35 regions in each hemisphere and we keep the 34 cortical ones. We divide each
# view by its mean weight, which `--no-scale-views` turns off, and your subjects and folds will not be
# exactly its own. The [replay](replay.ipynb) shows the published numbers to hold yours against.
#
# </div>
#
# A template is an average over people, but check what your agreement says about sharing derived
# results, above all for small groups. The commands refuse a group of fewer than three.
#
# ## Exercises
#
# **Exercise 1 (predict).** If you load only the area table, with no participants file, how many
# subjects are there, and what are the units of an edge?

# %% [markdown] tags=["solution"]
# All 40. The lost region was in the thickness table, and without groups nobody needs a diagnosis. A
# single view is not scaled, so an edge is in square millimetres.

# %% tags=["solution"]
area = cbtlib.load(folder / "lh.area.tsv")
assert len(area.subjects) == 40
assert area.view_scales == (1.0,)

# %% [markdown]
# **Exercise 2 (compute).** Suppose the 0 had been taken for a thickness, as `missing="none"` does.
# Write `distances`, which loads a table in that way and returns each subject's Frobenius distance
# from the mean network. In the thickness table, how far out is the subject with the 0?


# %% tags=["solution"]
def distances(source):
    # BEGIN SOLUTION
    networks = cbtlib.load(source, missing="none").networks[..., 0]
    return np.linalg.norm(networks - networks.mean(axis=0), axis=(1, 2))
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

values = [[2.5, 2.0, 3.0], [2.4, 2.1, 3.2], [2.6, 1.9, 2.9], [2.5, 0, 3.1]]
example = pd.DataFrame(values, columns=["bankssts", "cuneus", "insula"])
assert np.shape(distances(example)) == (4,), (
    "Give a distance for each subject, also for the one with a 0."
)
assert matches(distances(example), "0a82888a1699"), (
    "The distances have the wrong size. Use the mean, and the whole matrix."
)

# %% [markdown] tags=["solution"]
# The furthest subject is sub-07, at more than twice the median subject's distance. A single
# cell of a table is enough to make an outlier.

# %% tags=["solution"]
found = distances(folder / "lh.thickness.tsv")
assert ids[found.argmax()] == "07"
assert found.max() > 2 * np.median(found)
