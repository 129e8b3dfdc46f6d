# %% [markdown]
# # Verdicts, and which method to use
#
# The survey makes ten claims. This chapter says which of them carry over to this edition's data,
# how firmly, and why, and then turns the results into advice.
#
# **You will learn** what cross-diffusion does to a network, how a claim is judged, which verdicts
# depend on a choice that the survey leaves open, and what to use. **Time:** 30 minutes.

# %% tags=["parameters"]
cohorts = [{"sources": [name]} for name in ("aomic", "abide", "qtim")]
methods = None
steps = None
n_jobs = 1

# %%
import numpy as np
import pandas as pd
import seaborn as sns

import cbtlib
from cbtlib import evaluation, metrics, page, plots
from cbtlib.evaluation import select
from cbtlib.evaluation.firmness import examine
from cbtlib.methods import DGN, GeometricMedian, diffusion
from cbtlib.report import exhibits, findings, overview

studies = cbtlib.data.load_cohorts(cohorts)
found = examine(studies, methods, steps, n_jobs)  # compares, judges and reruns
verdicts = select(found.verdicts, reading="as in the survey")

# %% [markdown]
# ## In short

# %% [markdown] tags=["finding"]
# 1. **The survey's main result carries over.** On three open data sets (AOMIC, ABIDE and QTIM) its
#    winner, the neural network DGN, is the most centred of its multi-view methods, and the truest in
#    node-wise topology and in efficiency. No rerun changes that.
# 2. **It wins largely because six of the eight methods do not describe these networks.** They return
#    a nearly empty matrix that runs against the data. The contests among them are decided by very
#    little, and change hands with the variant of the code.
# 3. **DGN approaches an optimum that needs no training,** the geometric median.
# 4. **We found no sign of DGN's lead in biomarkers,** and the claims about modularity cannot be
#    reproduced as specified.
# 5. **So start from a simple average.** [A later chapter](uses.ipynb) asks whether a nearer template
#    does anything better.

# %% tags=["hide-input"]
page.show(overview.at_a_glance(found.verdicts, found.reruns, "verdicts-at-a-glance"))
page.say(findings.scope(found))

# %% [markdown]
# ## Which templates describe the networks?
#
# Two numbers tell. One is a template's correlation with the mean network. The other is its distance
# to held-out subjects, in per cent of the distance of an *empty* network, a matrix of zeros.

# %%
distances = select(found.centeredness, scaling="as is")
empty = select(distances, method="All zeros").set_index(evaluation.PANEL)
scores = distances.dropna(subset="correlation")  # The references have none.
scores = scores.join(empty.distance.rename("of_zeros"), on=evaluation.PANEL)
scores["percent"] = 100 * scores.distance / scores.of_zeros


def draw_camps(scores):
    grid = sns.relplot(
        scores,
        x="correlation",
        y="percent",
        col="family",
        hue="method",
        palette=plots.palette(scores.method),
        linewidth=0,
        height=3.1,
        aspect=0.9,
    )
    grid.refline(y=100, color="black", linewidth=0.8)
    grid.set(xlim=(-1.1, 1.1), ylim=(0, None)).set_titles("{col_name}")
    grid.set_axis_labels("correlation with the mean", "distance, % of empty")
    return grid.figure


# %% tags=["hide-input"]
page.figure(
    draw_camps(scores),
    "two-camps",
    scores,
    caption="**Distance against pattern.** Each point is one method in one *panel*: a group in one "
    "hemisphere of one cohort. Good templates lie low and to the right. One on the dashed line is no "
    "better than an empty network. Points that agree hide one another.",
    alt="Each template's distance against its correlation with the mean network.",
)

# %% [markdown] tags=["finding"]
# There are two camps and nothing between them. cMGI-Net, DGN and the baselines have the subjects'
# pattern, and roughly halve the empty network's distance or better. The other six have a correlation
# of −0.6 to −0.8, and come within 2% of the empty network in every panel. The
# [front page](index.ipynb) shows them side by side. This is no accident of our data or our code: in
# [the survey's own files](replay.ipynb) the same six are far too light, and run against their
# subjects too. What they share is cross-diffusion.

# %% tags=["hide-input", "finding"]
is_diffused = scores.method.isin(findings.DIFFUSING)
diffused, others = scores[is_diffused], scores[~is_diffused]
assert others.correlation.min() > 0.75 and others.percent.max() < 57
assert diffused.correlation.between(-0.8, -0.6).all() and diffused.percent.between(98, 100).all()

# %% [markdown]
# ## What cross-diffusion does to a network
#
# Cross-diffusion keeps the pattern of similarities, and turns over that of differences. A made-up
# example shows how. Six regions form a thin set and a thick set. Two subjects have this very same
# network, so any average would simply return it. Let each region keep $K = 3$ neighbours.

# %%
thickness = [2.0, 2.1, 2.2, 3.0, 3.1, 3.2]
network = cbtlib.data.morphological_networks([thickness])[0]
status = diffusion.status_matrices(network)
local = diffusion.local_matrices(status, n_neighbors=3)
shared = local @ local.T
fused = diffusion.cross_diffuse(np.stack([network, network]), n_neighbors=3)

# %% tags=["hide-input"]
maps = {"Network A": network, "Neighbours S": local, "S Sᵀ": shared * (1 - np.eye(6))}
page.figure(
    plots.heatmaps(maps | {"Template": fused}, columns=2),
    "why-diffusion",
    caption="**From differences to shared neighbours** (made-up data). The template has the blocks "
    "of S Sᵀ, which are the opposite of the network's.",
    alt="Four heat maps. The first two are bright off the diagonal blocks, the last two on them.",
)

# %% [markdown]
# 1. Each region keeps its *heaviest* edges. In a network of differences, these lead to the regions
#    least like it: the thin regions all choose the thick ones, and the reverse.
# 2. The update is $P \leftarrow S P S^\top + I$. Each round adds an $I$, which the next turns into
#    $S S^\top$. That is large for two regions that *chose the same neighbours*, and so for two
#    regions that are alike: just those whose edge in $A$ is light. The pattern is turned over.
# 3. Multiplying by $S$ averages over $K$ rows. When $K$ is most of the regions, as 20 of 34 is,
#    a few rounds leave almost the same number everywhere, and the later rounds only pile that up.
# 4. The last step makes each row sum to one. So the entries end near $1/R$, in any units.
#
# Now give it more neighbours, and then the similarities $e^{-A}$ in place of the differences.

# %%
with_five = diffusion.cross_diffuse(np.stack([network] * 2), n_neighbors=5)
alike = np.exp(-network) - np.eye(6)
from_alike = diffusion.cross_diffuse(np.stack([alike] * 2), n_neighbors=3)

# %% [markdown]
# With $K = 5$ the template is nearly flat: its edges run from 0.14 to 0.18, where they ran from 0.01
# to 0.30. From the similarities, its correlation with its input is 0.90, where it was −0.98.
#
# So nothing is wrong with cross-diffusion. {cite:t}`wang2014` designed it for similarities, and it
# returns a similarity. Trouble comes only from measuring that similarity's distance to networks
# of differences. NAG-FS and SM-netFusion turn their input into similarities before they
# diffuse, so for them the pattern is turned over one step earlier. Given
# [similarities of real brains](fusing.ipynb), all six recover the mean network's pattern, though none
# gets nearer to new people than the mean does.

# %% tags=["hide-input"]
for template, ends in [(with_five, [0.14, 0.18]), (fused, [0.01, 0.30])]:
    edges = cbtlib.arrays.upper(template)
    assert np.allclose([edges.min(), edges.max()], ends, atol=0.005)
assert np.isclose(evaluation.correlation(from_alike, alike), 0.90, atol=0.005)
assert np.isclose(evaluation.correlation(fused, network), -0.98, atol=0.005)

# %% [markdown] tags=["finding"]
# ## What DGN converges to
#
# DGN is trained to bring its template close to the subjects. The [geometric median](baselines.ipynb)
# is by definition the network that is closest to them, and a few lines of NumPy find it. So it is no
# discovery that the median scores better. The question is whether DGN is heading for the same place.
# We train it for 800 epochs on one group of each of two cohorts, with a fifth of the people held out.

# %% tags=["finding"]
curves, stops = [], []
for study in (studies[0], studies[2]):  # the left hemispheres
    group = study.networks[study.groups == study.groups[0]]
    is_held_out = np.arange(len(group)) % 5 == 0
    training, held_out = group[~is_held_out], group[is_held_out]

    median = GeometricMedian().fit(training).template_
    best = metrics.centeredness(median, held_out)
    dgn = DGN(max_epochs=800, patience=None).fit(training)
    # At any epoch, DGN would return its best template so far, as judged on
    # the training subjects.
    history = dgn.distance_history_
    kept = [history[: k + 1].argmin() for k in range(len(history))]
    templates = dgn.template_history_[kept]
    scored = np.array([metrics.centeredness(t, held_out) for t in templates])
    curve = pd.DataFrame({"cohort": study.name, "epoch": dgn.checkpoints_})
    curve["gap"] = 100 * (scored / best - 1)
    curves.append(curve)
    stops.append(curve[curve.epoch == DGN().fit(training).n_epochs_])
curves, stops = pd.concat(curves), pd.concat(stops)


def draw_training(curves, stops):
    figure, ax = plots.panels(height=3, width=6)
    axes = {"x": "epoch", "y": "gap", "ax": ax}
    sns.lineplot(curves, style="cohort", color=plots.colour("DGN"), **axes)
    sns.scatterplot(stops, color="black", zorder=3, **axes)
    ax.set(yscale="log", ylabel="distance beyond the median's, %")
    ax.yaxis.set_major_formatter("{x:g}")
    return figure


# %% tags=["hide-input", "finding"]
page.figure(
    draw_training(curves, stops),
    "dgn-closes-on-the-median",
    curves,
    caption="**DGN closes on the geometric median.** Its distance to held-out subjects, in per cent "
    "above the median's, on a logarithmic axis. The dots are where training stops by default.",
    alt="Two curves that fall steeply at first, and go on falling after training would have stopped.",
)
assert stops.gap.between(0.5, 2).all()
assert curves.gap[curves.epoch == 800].between(0, 0.55).all()
table = select(scores, family="multi-view").pivot_table("distance", evaluation.PANEL, "method")
gaps = 100 * (table.DGN / table["Geometric median"] - 1)
assert np.allclose([gaps.min(), gaps.max()], [0.8, 1.7], atol=0.05)

# %% [markdown] tags=["finding"]
# It is. Over all twelve panels DGN stops 0.8 to 1.7% short of the median, but that gap is mostly
# early stopping: after 800 epochs, half a per cent or less is left. DGN does its job, and on this criterion
# the job can be done without it.

# %% [markdown]
# ## How a claim is judged
#
# Each claim says that one method leads all others of its kind: DGN among the multi-view methods,
# SM-netFusion among the single-view ones. We break it into **contests**: that method against one
# rival, in one panel, on one measure. Each contest gives a lead with a 95% interval, and is a **tie**
# if that includes zero. Claim 7 names two measures that behave differently, so we split it in two.
#
# | Verdict | Rule |
# |---|---|
# | Holds | Every interval is above zero. |
# | Negligible lead | It holds, but by less than 1% of the score in every panel. |
# | Does not hold | Some interval, widened for the number of contests (Bonferroni), is below zero, or below the lead that the survey states. |
# | Turns on cMGI-Net | It holds with that method and fails without it, or the reverse. cMGI-Net has no public code, and [ours cannot match](replay.ipynb) its released templates. |
# | Not reproducible as specified | It is about modularity, and the subjects' networks have none. |
# | Cannot be told | Anything else. |
#
# The intervals come from the held-out subjects for centeredness, and from the five folds for
# topology and distances, widened because folds share training subjects. For biomarkers a cohort's
# panels are averaged, and the interval comes from [random halves of its people](biomarkers.ipynb).
#
# An interval covers the luck of the subjects. It does not cover our own choices, so we make each of
# them another way, one at a time, and judge again.
#
# | Choice | Rerun |
# |---|---|
# | Variant | NAG-FS, SM-netFusion and netNorm as their papers *describe* them, in place of the programs that their authors *released*. |
# | Seeds | Two more, for the folds and the methods together. Only the first hemisphere is rerun, and in a large cohort only the single-view methods. |
# | Tuning | The diffusion methods at the [best point of our grid](parameters.ipynb), once as is and once scale-matched. It is chosen on other people: another cohort, or else the largest group, which is not rerun. A large cohort is rerun in one hemisphere. |
# | Standardising | The MKL-SVM on raw edges. The survey does not say which it used. |
# | cMGI-Net | The race without it. |
# | Resolution | Modularity at other resolutions. |
#
# Contests that are not rerun keep their first result, and a rerun's overlaps keep the first run's
# standard error. The trained methods are not tuned.
#
# ## Claim by claim


# %% tags=["hide-input", "finding"]
def verdict_of(label, reading="as in the survey"):
    """A claim's verdicts on AOMIC, ABIDE and QTIM, in that order."""
    return list(select(found.verdicts, label=label, reading=reading).verdict)


def rerun(label, setting):
    return select(found.reruns, label=label, setting=setting)


def moved_by(label):
    return set(select(found.reruns, label=label, moved=True).setting)


def nearest(label):
    """The contest with the nearest rival in each panel, with the lead in per cent of the score."""
    rows = select(found.contests, label=label, reading="as in the survey", without="")
    rows = rows.sort_values("lead").drop_duplicates([*evaluation.PANEL, "measure"])
    return rows.assign(percent=100 * rows.lead / rows.score)


def pooled(label, rival):
    """The mean lead over the cohorts, which are independent, and its 95% interval."""
    rows = select(found.contests, label=label, rival=rival, reading="as in the survey", without="")
    cohort = rows.groupby("study")[["lead", "error", "dof"]].mean()
    variances = (cohort.error / len(cohort)) ** 2
    dof = variances.sum() ** 2 / (variances**2 / cohort.dof).sum()  # Satterthwaite's
    margin = evaluation.statistics.half_width(np.sqrt(variances.sum()), dof)
    return cohort.lead.mean() + np.array([0, -margin, margin])


HOLDS, BARELY, FAILS = "holds", "holds by a negligible margin", "does not hold"
OPEN, TUNED = "cannot be told", "tuned, scale-matched"

assert verdict_of("1") == verdict_of("1", "scale-matched") == [HOLDS] * 3 and not moved_by("1")
assert set(nearest("1").rival) == {"cMGI-Net"} and nearest("1").percent.between(7.5, 22.5).all()
assert select(verdicts, label="1").p_survey.max() < 1e-4
assert verdict_of("1", "with baselines") == [FAILS] * 3

assert verdict_of("2") == [BARELY] * 3 and nearest("2").percent.between(0.005, 0.02).all()
assert moved_by("2") == {"described", TUNED}
assert list(rerun("2", "described").verdict) == list(rerun("2", TUNED).verdict) == [FAILS] * 3
assert set(rerun("2", TUNED).rival) == {"SNF"}
assert (rerun("2", TUNED).lead / rerun("2", TUNED).score).between(-0.13, -0.09).all()

assert verdict_of("3") == [FAILS, OPEN, OPEN] and nearest("3").lead.max() < 0
assert np.allclose(pooled("3", "MVCF-Net"), [-13, -22, -3], atol=0.7)
assert set(select(found.reruns, label="3", moved=True).verdict) == {FAILS}
assert rerun("3", "not standardised").lead.between(-5.5, 0.5).all()

assert verdict_of("4") == [OPEN] * 3 and moved_by("4") == {"described"}
for rival in ("SNF", "NAG-FS"):
    lead, low, high = pooled("4", rival)
    assert -2.5 < lead < 0 < high < 7
assert list(rerun("4", "described").verdict) == [FAILS, FAILS, OPEN]

assert verdict_of("5") == [HOLDS] * 3 and not moved_by("5")
assert set(nearest("5").rival) == {"cMGI-Net"} and nearest("5").percent.between(45, 105).all()
assert verdict_of("5", "with baselines") == [FAILS] * 3

assert verdict_of("6") == [OPEN, BARELY, OPEN] and nearest("6").percent.abs().max() < 1
assert set(nearest("6").rival) == {"SNF"}
assert list(rerun("6", "described").verdict) == [FAILS] * 3
assert list(rerun("6", TUNED).verdict) == [FAILS, FAILS, OPEN]
assert rerun("6", "tuned, as is").verdict.iloc[0] == HOLDS

for label in ("7a", "8"):
    assert verdict_of(label) == ["cannot be reproduced as specified"] * 3 and not moved_by(label)
assert np.allclose(nearest("8").score, 0)
assert verdict_of("7b") == verdict_of("7b", "scale-matched") == [HOLDS] * 3 and not moved_by("7b")
assert nearest("7b").score.between(8, 21).all() and nearest("7b").lead.min() > 9
assert verdict_of("7b", "with baselines") == [OPEN] * 3

assert verdict_of("9") == ["turns on cMGI-Net"] * 3
assert list(rerun("9", "without it").verdict) == [HOLDS] * 3
assert set(nearest("9").rival) == {"cMGI-Net", "netNorm"}
assert verdict_of("9", "scale-matched") == [FAILS] * 3

assert verdict_of("10") == [FAILS] * 3 and set(nearest("10").rival) == {"NAG-FS"}
assert moved_by("10") == {"described"} and list(rerun("10", "described").verdict) == [HOLDS] * 3

# %% [markdown] tags=["finding"]
# **Claim 1. DGN is the most centred multi-view method: holds.** It is first in all twelve panels,
# with the p < 0.0001 that the survey reports, and stays first when the scales are matched and in
# every rerun. Three of its four rivals are nearly empty. The fourth, cMGI-Net, is a real one, and is
# 8 to 22% further from the subjects. Only a baseline does better.
#
# **Claim 2. SM-netFusion is the most centred single-view method: holds, by a negligible margin.** The
# survey also calls the margin small. Here it is about 0.01%, between templates that all score like an
# empty one. The claim *fails* on every cohort if the methods follow their papers in place of their
# programs. It also fails if they are tuned and scale-matched: SNF then wins by about a tenth.
#
# **Claim 3. DGN leads in biomarker overlap by 12 points or more: we found no sign of it.** DGN is
# behind some rival in every panel. That refutes the claim on AOMIC, while ABIDE and QTIM are each too
# noisy to do so alone. Over the three together, DGN *trails* MVCF-Net by 13 points (3 to 22). If the
# classifier's edges are not standardised, that deficit all but vanishes, but no lead appears. The
# only reruns that change a verdict change it to *does not hold*.
#
# **Claim 4. SM-netFusion has the highest overlap of its kind: cannot be told.** It ties with SNF and
# with NAG-FS over the three cohorts together, and a lead of more than 7 points is ruled out. With
# the papers' variants the claim *fails* on AOMIC and ABIDE.
#
# **Claim 5. DGN is closest in node-wise topology: holds,** in every panel and every rerun. The
# divergence ignores scale, so this is a lead in pattern. The runner-up, cMGI-Net, diverges one and a
# half to two times as much. Here too a baseline does better.
#
# **Claim 6. SM-netFusion is closest of its kind in node-wise topology: too close to matter.** It is
# within 1% of SNF in every panel, which on ABIDE is a steady lead and elsewhere is not. When every
# template runs against the data, the flattest gets least wrong. The claim *fails* everywhere with the
# papers' variants. Tuning moves it both ways: it holds on AOMIC if the methods are tuned as is, and
# fails on AOMIC and ABIDE if they are tuned scale-matched.
#
# **Claim 7b. DGN is closest in global efficiency: holds,** in every panel and every rerun, and with
# the scales matched. It misses the subjects' efficiency by 8 to 20%, and its nearest rival by at least
# 9 points more. No baseline clearly beats it here.
#
# **Claims 7a and 8, on modularity, cannot be reproduced as specified.** A network of differences
# [has no communities](global_topology.ipynb), so every subject's modularity is zero, and so is
# SM-netFusion's. No other resolution that we tried gives the subjects any. The survey plots values
# near 0.5, so it measured something that we could not recover from its description.
#
# **Claim 9. DGN is furthest from the others: turns on cMGI-Net.** Both distances pick out a template
# whose scale no other shares. Our cMGI-Net has the data's scale, as DGN does, so DGN does not stand
# alone and the claim fails. Without it, the claim *holds* on every cohort. In the survey's files
# cMGI-Net is as light as the diffusion methods, so the second reading is nearer to theirs, although
# there DGN is the furthest by Hamming only. With the scales matched, the claim fails.
#
# **Claim 10. SM-netFusion is furthest from the others of its kind: does not hold.** The odd one out
# is NAG-FS, in every panel, as it is in the survey's own files. But the claim *holds* on every cohort
# with the papers' variants.

# %% tags=["hide-input", "own-edition"]
for label, rows in verdicts[verdicts.contests > 0].groupby("label", sort=False):
    outcomes = [f"*{row.verdict}* on {page.text(row.study)}" for row in rows.itertuples()]
    changes = select(found.reruns, label=label, moved=True).choice.unique()
    firmness = (
        f"It depends on {page.listing(changes)}." if len(changes) else "No rerun changes that."
    )
    page.say(f"**Claim {label}. {rows.says.iloc[0]}:** {'; '.join(outcomes)}. {firmness}")

# %% [markdown]
# ## The numbers behind the verdicts
#
# Each claim is also read in two ways that the survey did not claim, to see how far it reaches:
# **scale-matched**, and scale-matched **with baselines** as further rivals.


# %% tags=["hide-input"]
def deciding(row):
    """The deciding contest in words, with enough decimals to show the interval's width."""
    against = plots.words([row.rival, row.measure])
    if row.low == row.high == 0:
        return f"the same as {against}"
    if np.isnan(row.high):
        return f"{row.lead:+.3g} (no interval) against {against}"
    width = max(row.high - row.lead, 1e-6)
    decimals = int(np.clip(-np.floor(np.log10(width)), 0, 6))
    lead, low, high = (f"{value:+z.{decimals}f}" for value in (row.lead, row.low, row.high))
    return f"{lead} ({low} to {high}) against {against}"


tested = found.verdicts[found.verdicts.contests > 0].sort_values(["claim", "label"], kind="stable")
tested = tested.assign(mark=overview.marks(tested), claim=tested.label).drop(columns="label")
if len(tested):
    rows = select(tested, reading="as in the survey").set_index(["claim", "study"])
    table = rows.mark.to_frame("verdict")
    table["contests won"] = [f"{row.won:.0f} of {row.contests}" for row in rows.itertuples()]
    table["deciding lead (interval)"] = [deciding(row) for row in rows.itertuples()]
    page.table(
        table,
        "verdicts",
        numbers=found.verdicts,
        caption="**The contest that decides each verdict,** read as in the survey. It is the one "
        "least favourable to the claim, in the criterion's own units. The interval is the widened "
        "one where the lead falls short of the claim.",
        survey="its conclusions",
    )

moved = select(found.reruns, moved=True).sort_values(["claim", "label"], kind="stable")
if len(moved):
    changes = moved.assign(claim=moved.label, becomes=overview.marks(moved))
    changes = changes.groupby(["claim", "choice", "setting", "becomes"], sort=False).study
    page.table(
        changes.agg(", ".join).rename("on").reset_index(["setting", "becomes"]),
        "verdicts-reruns",
        numbers=found.reruns,
        caption=f"**The {len(moved)} reruns that change a verdict,** out of {len(found.reruns)}. The "
        "download has them all, each with its deciding contest.",
    )

# %% tags=["hide-input", "hide-output"]
if len(tested):
    page.table(
        exhibits.wide(tested, ["claim", "study"], ["reading"], "mark"),
        "verdicts-readings",
        numbers=tested[["claim", "study", "reading", "verdict"]],
        caption="**Each claim in three readings.**",
    )

# %% [markdown]
# ## What this can and cannot show
#
# A claim that holds here has survived new people and an independent implementation, which is
# good evidence for it. A claim that fails here has failed to *carry over*. It may still be true of
# the survey's data, for three reasons.
#
# - **Other people.** A difference between patient groups need not behave like one between the
#   sexes, and a larger cohort resolves smaller leads.
# - **Other views.** The survey merged four measures of the cortex whose scales differ widely. As
#   is, the multi-view contest rewards the template whose scale suits the views, so other views can
#   change it. This does not apply to the single-view claims. Those three templates are far lighter
#   than the subjects' networks in the survey too.
# - **Other code.** Where neither a paper nor a program settles a step, we had to choose, and each
#   method's chapter lists the choices. This matters most for cMGI-Net. A verdict that depends on
#   whether it competes speaks of our reading of that method, and not of its authors' program.
#
# Also, claims 8 to 10 are about being different and not about being better: the most modular
# template is not the most faithful one unless the subjects are modular too.
# [The replay](replay.ipynb) shows what can be checked on the survey's own files.

# %% [markdown]
# ## Which method?

# %%
card = found.scorecard.groupby(["family", "method"], sort=False)
card = card.mean(numeric_only=True).reset_index()
names = found.scorecard.study.unique()
page.show(exhibits.quality_and_cost(card, names, "which-method"))

# %% [markdown] tags=["finding"]
# - **For one network that merges the views,** use the geometric median. None of these methods is
#   closer to new subjects, and it takes a small fraction of DGN's time.
# - **For a single view, or for the regions' centralities,** the plain mean does as well as any.

# %% tags=["hide-input", "finding"]
for _, rows in card.set_index("method").groupby("family"):
    assert (
        rows.centeredness.idxmin() == "Geometric median" and rows.node_topology.idxmin() == "Mean"
    )
single = select(card, family="single-view").set_index("method").centeredness
assert single["Mean"] < 1.001 * single.min()
seconds = select(card, family="multi-view").set_index("method").seconds
assert seconds["Geometric median"] < seconds["DGN"] / 10

# %% [markdown]
# - **To find regions that differ:** no ranking of regions can say whether *any* of them differs.
#   Use a [test of the difference](group_tests.ipynb). [The planted truth](planted.ipynb) shows
#   which methods find a known one.
# - **In any case,** fit the [baselines](baselines.ipynb) too. They cost next to nothing, and a
#   method that does not beat them on your criterion needs another reason to be used. DGN has one:
#   it also learns a function that merges a *new* subject's views into one network. Cross-diffusion
#   has one if your networks are similarities and you want their shared neighbourhoods.
# - **Beyond these methods,** [one table](advice.ipynb) gives a template for each kind of network
#   and purpose.
#
# ## Summary
#
# Stated rules turn the comparison into verdicts, for this data or for yours. Before trusting a
# ranking of templates, ask whether the losers beat an empty network, how large the lead is, whether
# it survives other choices, and whether the winner beats the geometric median.
