# %% [markdown]
# # Centeredness
#
# A template should lie in the middle of its population. The first criterion asks how far it is
# from people who played no part in making it.
#
# **You will learn** to compute centeredness by hand, to tell a template's scale from its pattern,
# and to test whether one method beats another. **Time:** 30 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": ["aomic"]}, {"sources": ["abide"]}]
methods = None
steps = None
n_jobs = 1

# %%
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, metrics, page, plots
from cbtlib.arrays import from_upper
from cbtlib.report import exhibits, findings

# %% [markdown]
# ## The measure, by hand
#
# The Frobenius distance treats two matrices as two long vectors:
#
# $$\lVert T - A\rVert_F = \sqrt{\textstyle\sum_{i,j} \big(T(i,j) - A(i,j)\big)^2}.$$
#
# Centeredness is its mean over the $N$ held-out subjects and their $V$ views. Lower is better.
#
# $$d(T) = \frac{1}{NV} \sum_{s,v} \lVert T - A_{sv} \rVert_F$$

# %%
template = from_upper(np.array([2.0, 4.0, 2.0]))
held_out = from_upper(np.array([[1.0, 4.0, 3.0], [4.0, 6.0, 2.0]]))

# %% tags=["hide-input"]
page.figure(
    plots.small_graphs({"Template": template, "Subject 1": held_out[0], "Subject 2": held_out[1]}),
    "centeredness-by-hand",
    pd.DataFrame(
        {"edge": ["1–2", "1–3", "2–3"], "template": [2, 4, 2], "1": [1, 4, 3], "2": [4, 6, 2]}
    ),
    caption="**A template and two held-out subjects,** with three regions and one view.",
    alt="Three triangles with weights on their edges.",
)

# %% [markdown]
# Subject 1 differs from the template by 1, 0 and 1 on the three edges. Each edge is in the matrix
# twice, so the distance is $\sqrt{2(1 + 0 + 1)} = 2$. Subject 2 differs by 2, 2 and 0, which gives
# $\sqrt{2(4 + 4 + 0)} = 4$. The centeredness is 3.

# %%
distances = np.linalg.norm(template - held_out, axis=(1, 2))
print(distances, metrics.centeredness(template, held_out))

# %% tags=["hide-input"]
assert np.allclose(distances, [2, 4]) and np.isclose(metrics.centeredness(template, held_out), 3)

# %% [markdown]
# ## Scale or pattern?
#
# Divide that template by 100. It has the same pattern, and would draw the same heat map, but now
# it is hardly closer to the subjects than a matrix of zeros. Methods that end in
# [cross-diffusion](snf.ipynb) do something like this: their rows sum to about one, whatever the
# data's units. So we report centeredness twice:
#
# - **as is**, the template as the method returns it, as in the survey;
# - **scale-matched**, after multiplying it by the one positive number that is best on the
#   *training* subjects.
#
# Two references show what it means to know nothing: the all-zero network, and the constant network
# with the same weight on every edge.

# %%
training = from_upper(np.array([[1.0, 3, 2], [2, 4, 2], [3, 5, 2]]))
shrunk = template / 100
factor = evaluation.best_scale(shrunk, training[..., None])

tried = {"all zeros": 0 * shrunk, "as is": shrunk, "matched": factor * shrunk}
scores = {name: metrics.centeredness(t, held_out) for name, t in tried.items()}
pd.Series(scores).round(2).to_dict()

# %% [markdown]
# Three training subjects ask for a factor of 100, which brings the score back to 3.

# %% tags=["hide-input"]
assert np.isclose(factor, 100) and np.isclose(scores["matched"], 3)

# %% [markdown]
# ## The result
#
# `compare` gives a distance for each panel, method, scaling and fold. We average the folds, and
# divide by the empty network's distance so that all panels fit on one axis.

# %%
studies = cbtlib.data.load_cohorts(cohorts)
result = cbtlib.compare(
    studies,
    methods,
    "centeredness",
    n_jobs=n_jobs,
    steps=steps,
)

per_fold = pd.concat([result.centeredness, result.references])
means = evaluation.fold_means(per_fold)
empty = evaluation.select(means, method="All zeros", scaling="as is")
empty = empty.set_index(evaluation.PANEL).distance.rename("of_zeros")
means = means.join(empty, on=evaluation.PANEL)
means["percent"] = 100 * means.distance / means.of_zeros


def draw_distances(means):
    grid = sns.catplot(
        means,
        x="percent",
        y="method",
        row="family",
        col="scaling",
        hue="method",
        palette=plots.palette(means.method) | {"Constant": "black"},
        jitter=False,
        alpha=0.7,
        sharey="row",
        height=2.6,
        aspect=1.3,
    )
    grid.refline(x=100, color="black", linewidth=0.8).set(xlim=(0, None))
    grid.set_titles("{row_name}, {col_name}")
    grid.set_axis_labels("distance, % of the empty network's", "")
    return grid.figure


# %% tags=["hide-input"]
page.say(findings.scope(result))
page.figure(
    draw_distances(means[means.method != "All zeros"]),
    "centeredness-overview",
    means,
    caption="**Distance to held-out subjects.** Each point is one group in one hemisphere, and "
    "further left is better. A template on the dashed line is no better than an empty network.",
    alt="Each method's distance in per cent of the empty network's, as is and scale-matched.",
)

# %% [markdown] tags=["finding"]
# **Six of the eight methods score like an empty network.** As they come, the templates of SNF,
# NAG-FS, SM-netFusion, SCA, netNorm and MVCF-Net are within 2% of all zeros. Matching their scale
# helps, but leaves every one of them behind the constant network, because their pattern is the
# reverse of the subjects'.
#
# **DGN is the most centred of the survey's multi-view methods,** in every panel and either scaling.
# It roughly halves the empty network's distance. The geometric median is nearer still, by 1 to 2%.
# That is no discovery: it is by definition the network with the least mean distance to the
# training subjects, so the best that any method can do on this criterion is to approach it.

# %% tags=["hide-input", "finding"]
table = means.pivot_table("percent", ["scaling", "family", *evaluation.PANEL[:3]], "method")
as_is, matched = table.loc["as is"], table.loc["scale-matched"]
assert as_is[findings.DIFFUSING].min(axis=None) > 98 and as_is.max(axis=None) <= 100 + 1e-9
assert (matched[findings.DIFFUSING].min(axis="columns") > matched.Constant).all()
assert evaluation.select(means, method=findings.DIFFUSING).correlation.max() < -0.5
for scaling in ("as is", "scale-matched"):
    places = evaluation.standings(result, "centeredness", scaling, "survey")
    assert set(evaluation.select(places, method="DGN").outcome) == {"best"}
merged = as_is.loc["multi-view"]
assert merged.DGN.between(40, 55).all()
assert (100 * (1 - merged["Geometric median"] / merged.DGN)).between(0.5, 2).all()

# %% tags=["hide-input", "own-edition"]
page.say(findings.about(result, "centeredness"))

# %% [markdown]
# ## As the survey draws it
#
# Its Figure 5 has a panel for each group and hemisphere, and shows the folds.

# %%
figures = exhibits.centeredness(result)
page.show(figures, first=1)

# %% [markdown]
# The same scale-matched, and for any other cohort:

# %% tags=["hide-input", "hide-output"]
page.show(figures)

# %% [markdown]
# Beside the baselines, single-view methods can look alike. But all methods share their folds, so a
# small lead can still be a steady one.

# %%
page.show(exhibits.close_contest(result))

# %% [markdown] tags=["finding"]
# SM-netFusion is the closest of the three in every panel, as the survey found. But it leads by
# about 0.005 on distances of about 42, which is 0.01%. The lead is real and of no practical size.

# %% tags=["hide-input", "finding"]
places = evaluation.standings(result, "centeredness", "as is", "survey")
places = evaluation.select(places, method="SM-netFusion")
assert set(places.outcome) == {"best"}
assert places.lead.between(0.003, 0.008).all() and places.score.between(40, 44).all()

# %% tags=["hide-input"]
means = means.sort_values("family", ascending=False, kind="stable")
table = exhibits.wide(means, ["family", "method"], ["study", "scaling"], "distance")
table["all studies", "correlation"] = means.groupby(["family", "method"]).correlation.mean()
page.table(
    table.round(2),
    "centeredness-means",
    caption="**Mean distance** over folds, groups and hemispheres, and each template's correlation "
    "with the mean network of its training subjects.",
    survey="the means of Figure 5",
)

# %% [markdown]
# ## Is the difference real?
#
# The survey runs a paired t-test over six numbers per method: the five folds, and the whole group's
# template scored on the whole group. We repeat it for the marks in Figure 5, but rest nothing on it.
# Any two folds share three quarters of their training subjects, so the six are far from independent.
#
# Our test uses subjects instead. Each is held out exactly once, and has one distance per method.
# We take each subject's difference between two methods, and give the mean with its 95% interval.
# Two methods are tied if that includes zero. The download adds p-values with Holm's correction
# {cite:p}`holm1979`, for those who test every pair of methods in a panel at once. The
# interval says how these templates would fare on new people. It does not cover the luck of the
# training set.

# %% tags=["hide-input"]
reference = "Mean" if "Mean" in result.methods else result.centeredness.method.iloc[-1]
tests = evaluation.select(result.paired_tests, other=reference, scaling=evaluation.MATCHED)
cells = [
    f"{t.difference:+.2f} ({t.low:+.2f}, {t.high:+.2f}){', a tie' if t.low <= 0 <= t.high else ''}"
    for t in tests.itertuples()
]
for slug, title, rows in exhibits.parts(tests.assign(cell=cells)):
    rows = rows.assign(
        panel=[plots.words(p) for p in zip(rows.group, rows.hemisphere, strict=True)]
    )
    everything = evaluation.select(result.paired_tests, study=rows.study.iloc[0])
    page.table(
        exhibits.wide(rows, ["family", "method"], ["panel"], "cell"),
        f"paired-tests-{slug}",
        numbers=everything[
            (everything.method < everything.other) | (everything.other == reference)
        ],
        caption=f"**{title}: each method's distance minus that of {page.text(reference)},** "
        "scale-matched, with its 95% interval. Negative is better. The "
        "download has all pairs of methods, in both scalings, with both tests.",
        survey="the tests of Figure 5",
    )

# %% [markdown]
# The standings count, over the panels, how often each method wins by that test.

# %%
page.show(exhibits.rankings(result))

# %% [markdown] tags=["finding"]
# With every method competing, the geometric median is first in every multi-view panel. With a
# single view it always ties with the plain mean.

# %% tags=["hide-input", "finding"]
outcomes = evaluation.standings(result, "centeredness").groupby(["family", "method"]).outcome
outcomes = outcomes.agg(set)
assert outcomes["multi-view", "Geometric median"] == {"best"}
assert outcomes["single-view", "Geometric median"] == outcomes["single-view", "Mean"] == {"tied"}

# %% [markdown]
# ## Exercises
#
# **Exercise 1 (predict).** Double every weight, in the template and in the subjects. What happens
# to centeredness? What happens if you add 10 to every edge of both?

# %% [markdown] tags=["solution"]
# Doubling doubles it, and adding a constant changes nothing. Centeredness has the data's units, so
# its values cannot be compared between studies that scale their views differently.

# %% tags=["solution"]
offset = 10 * (1 - np.eye(3))
doubled = metrics.centeredness(2 * template, 2 * held_out)
shifted = metrics.centeredness(template + offset, held_out + offset)
assert np.allclose([doubled, shifted], [6, 3])

# %% [markdown]
# **Exercise 2 (change the protocol).** Why hold subjects out? Write `on_own_and_others(own, others)`,
# which fits `cbtlib.methods.GeometricMedian` to the networks `own`, and returns two numbers: its
# centeredness on `own`, and on `others`. Try it with 3, 10 and 50 simulated subjects against 50 more.


# %% tags=["solution"]
def on_own_and_others(own, others):
    """The centeredness of `own`'s template: on `own`, and on `others`."""
    # BEGIN SOLUTION
    fitted = cbtlib.methods.GeometricMedian().fit(own).template_
    on_own = metrics.centeredness(fitted, own)
    return on_own, metrics.centeredness(fitted, others)
    # END SOLUTION


# %% tags=["check"]
found = on_own_and_others(template[None], held_out)
assert np.shape(found) == (2,), "Return two numbers."
assert np.isclose(found[0], 0), "One subject is its own template: who is first?"
assert np.isclose(found[1], 3), "Score the others with the template of `own`."
with_outlier = np.stack([template, template, template, 9 * template])
_, on_others = on_own_and_others(with_outlier, held_out)
assert abs(on_others - 3) < 0.01, "An outlier moved it. Which method is it?"

# %% tags=["solution"]
networks = cbtlib.simulate(n_subjects=50, n_views=1, effect=0).networks
scores = pd.DataFrame(
    [(n, *on_own_and_others(networks[:n], networks[50:])) for n in (3, 10, 50)],
    columns=["training subjects", "on them", "on others"],
)
assert scores["on them"].idxmin() == scores["on others"].idxmax() == 0
page.table(
    scores.round(2),
    "why-hold-out",
    caption="**Why subjects are held out** (simulated). Judged on its own "
    "subjects, the worst template looks the best.",
)

# %% [markdown]
# ## Summary
#
# Centeredness is the mean distance to held-out networks. It mixes scale with pattern, so read it
# scale-matched as well, and beside the empty network, the constant one and the geometric median.
