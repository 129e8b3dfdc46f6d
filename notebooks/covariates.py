# %% [markdown]
# # Covariates and sites
#
# Large cohorts are pooled from many scanners, and their groups are seldom matched in age or sex.
# Anything that differs between the groups and also shapes the networks can pass for the effect that
# you are looking for. It is called a *confound*. In this chapter we first make a discovery that
# cannot be true, and then find out how to avoid it.
#
# **After this chapter you can**
#
# - say how a scanner turns into a significant brain region;
# - shuffle and resample a cohort that has sites or families, and check that a test keeps its level;
# - adjust for a covariate whose effect is curved;
# - harmonise sites with ComBat, without leaking held-out subjects into the fit;
# - make a template for a chosen age.
#
# Allow 45 minutes. You need the permutation test from [How sure is a template?](uncertainty.ipynb)

# %% tags=["parameters"]
n_jobs = 1

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.analysis import Adjust
from cbtlib.analysis.covariates import Design
from cbtlib.analysis.shuffles import Shuffler
from cbtlib.arrays import upper, views_first
from cbtlib.evaluation import folds

abide = cbtlib.load("abide", sites="all")
controls = abide[abide.groups == "control"]

# %% [markdown]
# ## A finding that cannot be true
#
# ABIDE {cite:p}`dimartino2014` pools people with and without autism from many sites. We take the left
# hemispheres of its controls only, and draw lots to put them in two *sham* groups. The lots are
# loaded: half of the sites send four people in five to group A, and the rest send one in five. Real
# studies end up like this when patients come from clinics and controls from universities.
#
# Then we hide the participants' table, and test the groups' templates as if the sites did not exist.


# %%
def sham_study(study, n_subjects, seed):
    """Draw whole families, and put each in group A or B by lot."""
    rng, who = np.random.default_rng(seed), Shuffler(study.participants)
    loaded = [0.8, 0.2] if who.n_sites > 1 else [0.5]
    chances = np.resize(loaded, who.n_sites)
    lots = rng.random(who.n_families)
    in_a = lots < rng.permutation(chances)[who.homes]
    groups = np.where(in_a[who.families], "A", "B")

    order = rng.permutation(who.n_families)
    sizes = np.bincount(who.families)[order]
    drawn = order[sizes.cumsum() <= n_subjects]
    return replace(study, groups=groups)[np.isin(who.families, drawn)]


sham = sham_study(controls, len(controls.subjects), seed=0)
blind = replace(sham, participants=pd.DataFrame())
naive = cbtlib.permutation_test(methods.Mean(), blind, n_jobs=n_jobs)
discovered = naive[naive.p_adjusted <= 0.05]

# %% tags=["hide-input"]
page.figure(
    plots.brain(discovered.set_index("region").z, label="Standardised score z"),
    "covariates-false-finding",
    numbers=naive,
    caption=f"**A false finding.** The coloured regions pass a test that ignores sites, after "
    f"correction. All {len(sham.subjects)} people are controls, and their groups were drawn by lot.",
    alt="The left hemisphere, with several regions coloured as significant.",
)
assert 23 <= len(discovered) <= 27 and discovered.p_adjusted.min() < 0.001

# %% [markdown]
# The test reports about 25 of the 34 regions, some with a corrected p-value below 0.001. Nothing in
# that output hints at trouble.

# %% [markdown]
# ## What shapes an edge?
#
# To see why, we ask how much of an edge's variance each property of a person accounts for. Put the
# properties, or *covariates*, into the columns of a *design matrix* $Z$, with a row for each subject.
# A category such as site takes a column of zeros and ones for each level but the first. A number such
# as age takes a few columns that make a curve, as we shall see. Least squares then splits an edge's weights $y$ into a part that the
# covariates predict and a residual $e$:
#
# $$y = Z\gamma + e,$$
#
# $$\text{share explained} = 1 - \frac{\operatorname{var}(e)}{\operatorname{var}(y)}.$$


# %%
def explained(study, covariates):
    """The share of variance explained, averaged over each view's edges."""
    people = study.participants
    Z = Design.learn(people, covariates).matrix(people)
    y = upper(views_first(study.networks))  # (subjects, views, edges)
    gamma = np.tensordot(np.linalg.pinv(Z), y, axes=1)
    e = y - np.tensordot(Z, gamma, axes=1)
    shares = 1 - e.var(axis=0) / y.var(axis=0)
    return pd.Series(shares.mean(axis=1), study.views)


names = ["site", "age", "sex", "diagnosis"]
shares = pd.DataFrame({name: explained(abide, [name]) for name in names})

# %% tags=["hide-input"]
page.table(
    (100 * shares).round(1).rename_axis("view"),
    "covariates-explained",
    caption="**Per cent of an edge's variance that each covariate explains on its own,** in all of "
    "ABIDE. The columns overlap, since the sites recruited people of different ages.",
)
assert shares.site.round(2).between(0.12, 0.23).all() and shares.diagnosis.max() < 0.002

# %% [markdown]
# Site explains 12 to 23% of an edge's variance, and diagnosis no more than 0.2%. A slight imbalance
# in sites is enough to outweigh the effect that the cohort was collected to find.

# %% [markdown]
# ## The cure: shuffle like with like
#
# The test did answer its question correctly: the two groups are not interchangeable. A free shuffle
# evens out the sites, so the real labelling stands out among the shuffles. The question that we
# meant is whether *people at the same site* are interchangeable. So labels must be shuffled within
# each site. Every shuffle then has the same imbalance as the real groups, and only a difference
# beyond it can stand out {cite:p}`winkler2014`.
#
# `cbtlib` does this whenever the participants have a column `site`. We only have to stop hiding it.

# %%
aware = cbtlib.permutation_test(methods.Mean(), sham, n_jobs=n_jobs)
n_left = (aware.p_adjusted <= 0.05).sum()

# %% tags=["hide-input"]
assert n_left == 1 and aware.shuffled[0] == "within each of 20 sites"

# %% [markdown]
# Shuffled within each of the 20 sites, the same groups differ in one region. That one is still false.
# Even a sound test errs in one study in twenty, and below we count how often this one does.

# %% [markdown]
# Relatives cause a like problem. Twins resemble each other, so a pair in one group is less evidence
# than two strangers, and a free shuffle that parts them makes chance differences look too small. With
# a column `family`, whole families trade places with others of the same size, and members are
# shuffled only among themselves. With a column `zygosity`, identical twins trade only with identical
# twins. `cbtlib.bootstrap` of a study, and the folds of `cbtlib.compare`, respect sites and families too.
#
# No shuffle can help if each site has only one group. Then `cbtlib` refuses the test:

# %%
at_nyu = np.where(controls.participants.site == "NYU", "A", "B")
try:
    cbtlib.permutation_test(methods.Mean(), replace(controls, groups=at_nyu))
except ValueError as error:
    page.say(f"> {error}")

# %% [markdown]
# ### Does it keep its level?
#
# One study proves little. We make hundreds of sham studies from ABIDE's controls, and as many from the
# twins and siblings of QTIM {cite:p}`strike2019`, where each family is put in a group by a fair lot.
# Each is given to the test of templates above and to the four tests of the
# [next chapter](group_tests.ipynb). A sound test reports something in 5% of them.


# %%
def findings(study, seed):
    """Whether each test reports anything."""
    # With the real labelling there are 100, so a p-value can be exactly 5%.
    options = {"n_permutations": 99, "random_state": seed}
    found = cbtlib.group_difference(study, ["age", "sex"], **options)
    tables = {
        "Templates": cbtlib.permutation_test("mean", study, **options),
        "Values": found.values,
        "Edges": found.edges,
        "Regions": found.regions,
        "Components": found.components,
    }
    return {name: t.p_adjusted.min() <= 0.05 for name, t in tables.items()}


n_studies, n_subjects = 300, 150
sources = {"ABIDE, by site": controls, "QTIM, by family": cbtlib.load("qtim")}
rows = []
for name, study in sources.items():
    for seed in range(n_studies):
        seen = sham_study(study, n_subjects, seed)
        hidden = replace(seen, participants=seen.participants[["age", "sex"]])
        for how, version in [("Ignoring", hidden), ("Respecting", seen)]:
            rows.append({"cohort": name, "how": how} | findings(version, seed))
outcomes = pd.DataFrame(rows).melt(["cohort", "how"], None, "test", "found")
outcomes["found"] = 100 * outcomes.found


# %%
def wilson(found):
    """The 95% interval of a rate, in per cent."""
    test = stats.binomtest(np.count_nonzero(found), len(found))
    return 100 * np.array(test.proportion_ci(method="wilson"))


def draw_rates(outcomes):
    style = {"palette": ["#D55E00", "#0072B2"], "markers": ["s", "o"]}
    style |= {"errorbar": wilson, "linestyle": "none", "dodge": 0.3}
    fig, axes = plots.panels(2, 1, height=4.8, sharex=True)
    by_cohort = outcomes.groupby("cohort")
    for ax, (name, rows) in zip(axes, by_cohort, strict=True):
        sns.pointplot(rows, x="found", y="test", hue="how", ax=ax, **style)
        ax.axvline(5, color="black", linestyle="--", linewidth=1)
        ax.set(title=name, xlabel="Sham studies with a finding (%)", ylabel="")
        ax.legend(title="Sites and families")
    return fig


# %% tags=["hide-input"]
fig = draw_rates(outcomes)
by_case = outcomes.groupby(["cohort", "how", "test"], sort=False).found
rates = by_case.mean().rename("rate").reset_index()
rates[["low", "high"]] = np.stack(by_case.apply(wilson))
fig.axes[1].set_xlim(left=0)
fig.axes[0].get_legend().remove()
page.figure(
    fig,
    "covariates-level",
    numbers=rates,
    caption=f"**False findings in {n_studies} sham studies of about {n_subjects} people from each "
    "cohort,** with 95% intervals. The dashed line is the promised 5%. Each test has 99 shuffles, "
    "and all but that of templates adjust for age and sex.",
    alt="For each cohort and test, the rate of false findings with and without sites and families.",
)
respecting, ignoring = rates[rates.how == "Respecting"], rates[rates.how == "Ignoring"]
by_site, by_family = (rows.rate for _, rows in ignoring.groupby("cohort"))
assert by_site.between(27, 45).all() and by_family.between(10, 16.5).all()
assert respecting.rate.between(2.4, 6.5).all()
assert ((respecting.low < 5) & (respecting.high > 5)).all()

# %% [markdown]
# With the sites ignored, every test reports a finding in about a third of the studies. With the families
# ignored, they do so two or three times as often as they promise. With both respected, the ten rates lie
# between about 3% and 6%, and every interval includes 5%.

# %% [markdown]
# ## A covariate is seldom a straight line
#
# "Adjusted for age" usually means that a straight line was fitted. But the cortex thins quickly in
# childhood and slowly afterwards. What the line misses stays in the residuals, and if the groups differ
# in age, it passes for a difference between them.
#
# A *natural spline* is a curve made of cubic pieces that join smoothly, with straight ends. It takes a
# few columns of $Z$ in place of one, and every straight line is such a curve too. So using it where the
# truth is straight costs a little power, and never gives a false finding.

# %%
people = controls.participants
thickness = controls.regional_values[..., 0].mean(axis=1)
curves = pd.DataFrame({"age": np.arange(7, 51)})
for name, age in [("Straight line", "age:line"), ("Spline", "age")]:
    design = Design.learn(people, [age])
    gamma = np.linalg.lstsq(design.matrix(people), thickness)[0]
    curves[name] = design.matrix(curves) @ gamma


def draw_curves(curves):
    fig, ax = plots.panels(height=2.8)
    colours = ["#0072B2", "#D55E00"]
    sns.lineplot(curves.set_index("age"), palette=colours, ax=ax)
    ax.set(xlabel="Age (years)", ylabel="Mean thickness (mm)")
    return fig


# %% tags=["hide-input"]
fig = draw_curves(curves)
page.figure(
    fig,
    "covariates-curve",
    numbers=curves,
    caption="**The mean cortical thickness of ABIDE's controls against age,** fitted in two ways. The "
    "line is too low for children and too high for young adults.",
    alt="A straight falling line, and a curve that falls steeply until about twenty and then flattens.",
)
gap = (curves["Straight line"] - curves.Spline).set_axis(curves.age)
assert gap[8] < 0 < gap[24]

# %% [markdown]
# Now we draw sham groups that differ in age: nine in ten of the older half go to A, and one in ten of
# the younger half. Age is the only real difference, and both analyses adjust for it.

# %%
older = (people.age > people.age.median()).to_numpy()
fooled = pd.DataFrame(False, range(100), ["age:line", "age"])
for seed in fooled.index:
    lots = np.random.default_rng(seed).random(len(older))
    groups = np.where(lots < np.where(older, 0.9, 0.1), "A", "B")
    sham = replace(sources["ABIDE, by site"], groups=groups)
    for age in fooled.columns:
        found = cbtlib.group_difference(sham, [age], n_permutations=99)
        fooled.loc[seed, age] = found.values.p_adjusted.min() <= 0.05

# %% tags=["hide-input"]
assert fooled["age:line"].sum() > 80 and fooled["age"].sum() < 10

# %% [markdown]
# With a straight line, more than 80 of the 100 sham studies report a region whose thickness differs.
# With the spline, fewer than 10 do. So `cbtlib` gives every number a spline, as flexible as the
# sample allows.
#
# Codes are a like trap: scanner 3 is not three times scanner 1. So whole numbers with few, repeated
# values are read as categories, which also contain the line. Every result says how each covariate was
# read, and `dose:number` or `scanner:category` overrides the guess.

# %% [markdown]
# ## Harmonising sites
#
# Shuffling protects a test, but leaves the networks as they are. A *template* of a pooled cohort is
# still a blend of its scanners, and a method that clusters subjects may simply find the sites. For
# that we need to take the sites out of the data.
#
# ComBat {cite:p}`johnson2007,fortin2018` supposes that site $k$ shifts and stretches the value $x$
# of a region, such as its thickness:
#
# $$x = \mu + \sigma\,(\gamma_k + \delta_k\,\varepsilon).$$
#
# Here $\mu$ is what the person's age and sex predict, $\sigma$ is the region's spread, and
# $\varepsilon$ is what is the person's own. Solving for $\varepsilon$ gives the value without the site:
#
# $$x^* = \mu + \frac{x - \mu - \sigma\gamma_k}{\delta_k}.$$
#
# A site with a dozen people gives poor estimates of its shifts $\gamma_k$ and stretches $\delta_k$.
# But a scanner tends to treat regions alike, so ComBat draws each estimate towards the site's average
# over the regions, the more so the smaller the site. The networks are then built from $x^*$, so that
# their weights are still absolute differences.
#
# ComBat learns from data, like any method. We fit it on one half of ABIDE and judge it on the other.

# %%
half = folds.split(abide.groups, abide.participants, n_folds=2, random_state=0)
training, held_out = abide[half == 0], abide[half == 1]
combat = cbtlib.ComBat(covariates=["age", "sex"]).fit(training)
harmonised = combat.transform(held_out)


def due_to_site(study):
    without = explained(study, ["age", "sex"])
    return explained(study, ["age", "sex", "site"]) - without


before, after = due_to_site(held_out), due_to_site(harmonised)

# %% tags=["hide-input"]
chance = (len(combat.sites_) - 1) / (len(held_out.subjects) - 1)
page.table(
    (100 * pd.DataFrame({"As measured": before, "After ComBat": after}))
    .round(1)
    .rename_axis("view"),
    "covariates-combat",
    caption="**Per cent of an edge's variance that site explains beyond age and sex,** among people "
    "whom ComBat has not seen.",
)
assert before.round(2).between(0.11, 0.21).all() and after.round(2).between(0.05, 0.06).all()
assert round(chance, 2) == 0.04

# %% [markdown]
# Site explains 11 to 21% before, and 5 or 6% after. It cannot reach zero: 20 labels drawn at random
# would explain about 4%, and the errors in the shifts that were learnt add to that.

# %% [markdown]
# When you compare methods, pass it as a step: `cbtlib.compare(abide, steps=[cbtlib.ComBat()])`, or
# `--harmonise` on the command line. It is then fitted afresh on the training subjects of each fold,
# and never reads a group, because a held-out person's group must stay unknown.
#
# That blindness has a price. Where one site has mostly patients, their illness looks like the site's
# shift. To see how much is lost, we plant a difference in our sham groups, whose sites lean 80 to 20:
# group A's cortex is made 0.2 mm thinner.

# %%
sham = sham_study(controls, len(controls.subjects), seed=0)
in_a = sham.groups == "A"
values = sham.regional_values.copy()
values[in_a, :, 0] -= 0.2
thinned = sham.with_values(values)


def gap(study, keep_groups):
    """A's mean thickness minus B's, after harmonising."""
    step = cbtlib.ComBat(keep_groups=keep_groups)
    thickness = step.fit(study).transform(study).regional_values[..., 0]
    return thickness[in_a].mean() - thickness[~in_a].mean()


planted = [gap(thinned, keep) - gap(sham, keep) for keep in (False, True)]
kept_blind, kept_told = np.array(planted) / -0.2

# %% tags=["hide-input"]
assert 0.6 < kept_blind < 2 / 3 and kept_told > 0.99

# %% [markdown]
# Blind to the groups, ComBat keeps less than two thirds of the planted difference. With
# `keep_groups=True` it keeps all of it. That is the one to use for the groups' own templates, and
# `cbtlib fit --harmonise` does.
#
# <div class="admonition warning">
# <p class="title">Harmonise for templates, not for tests</p>
#
# Values that were harmonised with the groups in the model carry the estimated group difference in
# them, with its error, and a test would take that for certain. To test a difference, use the data as
# measured, and let the test allow for sites.
#
# </div>
#
# ## A template for a chosen age
#
# The same linear model can move everyone to one age. `Adjust` estimates how each regional value changes
# with the covariates, and takes away the part that is due to each person's distance from the target.
# Any method can then be fitted to the result.


# %%
def template_at(age):
    step = Adjust(covariates=["site", "sex"], at={"age": age})
    thickness = step.fit(controls).transform(controls).networks[..., 0]
    template = methods.Mean().fit(thickness).template_
    return template * controls.view_scales[0]  # in millimetres


young, old = template_at(10), template_at(25)

# %% tags=["hide-input"]
change = pd.Series((old - young).sum(axis=1) / (len(young) - 1), controls.regions)
reach = change.abs().max()
page.figure(
    plots.brain(change, label="Change in mean edge (mm)", cmap="RdBu_r", limits=(-reach, reach)),
    "covariates-age",
    numbers=change.rename("change").rename_axis("region").reset_index(),
    caption="**The controls' thickness template at 25 minus that at 10,** averaged over each region's "
    "edges. Red regions grow less like the rest of the cortex. This is a description, not a test.",
    alt="The left hemisphere, coloured by how each region's edges change with age.",
)
assert np.allclose([upper(young).mean(), upper(old).mean()], [0.45, 0.46], atol=0.005)
assert change.abs().idxmax() == "temporalpole" and round(change.max(), 2) == 0.19

# %% [markdown]
# The mean edge hardly moves, from 0.45 mm at 10 to 0.46 mm at 25, because the regions mostly thin
# together. The temporal pole does not, and its edges grow by 0.19 mm.
#
# ## Where this fails
#
# - **A confound that nobody recorded.** Children who move in the scanner seem to have thinner
#   cortices, and no shuffle knows who moved.
# - **A curve, in a template.** Tests give age a spline, but `ComBat` and `Adjust` give it a straight
#   line. For a template of children, leave the adults out first.
# - **A new site.** Its shift is unknown, so ComBat refuses it.
# - **Twins of unknown kind.** Without a column `zygosity`, as in QTIM, identical twins trade places with
#   other siblings. If one group has most of them, the test can be too eager.
#
# ## Exercises
#
# **Exercise 1 (code).** Write the shuffle yourself: `shuffle_within(labels, sites, rng)` returns the
# labels in a random order that moves none of them to another site.


# %% tags=["solution"]
def shuffle_within(labels, sites, rng):
    """A new array of the labels, shuffled separately at each site."""
    # BEGIN SOLUTION
    shuffled = labels.copy()
    for site in np.unique(sites):
        shuffled[sites == site] = rng.permutation(labels[sites == site])
    return shuffled
    # END SOLUTION


# %% tags=["check"]
numbers, places = np.arange(30), np.resize(["north", "south", "east"], 30)
rng = np.random.default_rng(0)
draws = np.array([shuffle_within(numbers, places, rng) for _ in range(200)])
assert draws.shape == (200, 30), "Return an array with a label for everyone."
assert (numbers == np.arange(30)).all(), "Leave the given labels as they are."
assert (np.sort(draws) == numbers).all(), "Use each label exactly once."
assert (places[draws] == places).all(), "A label has moved to another site."
n_seen = [len(set(column)) for column in draws.T]
assert min(n_seen) == 10, "Some labels never trade places."

# %% [markdown]
# **Exercise 2 (predict).** Suppose that the sites' groups were drawn by a fair lot, so that no site
# leans to A or B. Would the test that ignores sites still report too much?

# %% [markdown] tags=["solution"]
# No. With a fair lot, the real labelling is itself a free shuffle, whatever else shapes the networks,
# and about one study in twenty reports a region. A confound has to be tied to *both* the networks and
# the groups.

# %% tags=["solution"]
no_sites = replace(controls, participants=pd.DataFrame())
alarms = []
for seed in range(150):
    fair = sham_study(no_sites, 150, seed)
    test = cbtlib.permutation_test("mean", fair, None, 99, random_state=seed)
    alarms.append(test.p_adjusted.min() <= 0.05)
low, high = wilson(alarms)
assert low < 5 < high

# %% [markdown]
# **Exercise 3 (explain).** A colleague harmonises the whole cohort once and then cross-validates.
# Why does the site's share look better than it will be for new people?

# %% [markdown] tags=["solution"]
# The held-out people helped to estimate their own site's shift, so some of their own noise is removed
# with it. Site then seems to explain less in every view, and even less than random labels would.

# %% tags=["solution"]
on_everyone = cbtlib.ComBat(["age", "sex"]).fit(abide)
leaked = due_to_site(on_everyone.transform(held_out))
assert (leaked < after).all()
assert leaked.mean() < (len(combat.sites_) - 1) / len(held_out.subjects)

# %% [markdown]
# ## Summary
#
# - In a pooled cohort, site can explain far more of an edge than diagnosis does.
# - Give the participants a column `site`, and `family` if there are relatives. Every shuffle, resample
#   and fold then respects them, and says so.
# - Adjusting along a straight line leaves a curve's bend behind. Tests give each number a spline.
# - `cbtlib.ComBat` and `Adjust` prepare a cohort for templates. Fit them on training subjects only.
