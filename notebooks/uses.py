# %% [markdown]
# # What is a template for?
#
# The survey ranks templates by their distance to new people, and so far this book has done the same. A
# sceptic will ask whether a nearer template *does* anything better. This chapter puts every method to
# four uses, always on people from another cohort or another scanner than those it was fitted to.
#
# **After this chapter you can**
#
# - classify people by the nearer template, also inside a scikit-learn pipeline;
# - set a use of templates beside a rival with no network, and beside shuffled labels;
# - say what a nearer template buys, and what it does not.
#
# Allow 50 minutes. You need [centeredness](centeredness.ipynb), [prediction](prediction.ipynb) and
# [a template for each view](fusing.ipynb).

# %% tags=["parameters"]
n_jobs = 1

# %%
from dataclasses import dataclass, replace
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.stats import pearsonr
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import cbtlib
from cbtlib import methods, page, plots
from cbtlib.arrays import from_upper, upper, views_first
from cbtlib.evaluation import correlation, select
from cbtlib.evaluation.folds import whole
from cbtlib.evaluation.panels import fit_panels, panels_of

# %% [markdown]
# ## Three tasks, each done twice
#
# We learn sex in AOMIC and test it in QTIM, and then go the other way. We learn autism at ABIDE's NYU
# site, and test it at the other 19. All use the left hemisphere, and the three views that the cohorts
# share. New people are put in the training cohort's units, so that nothing is learnt from them.

# %%
views = ["thickness", "area", "volume"]
aomic = cbtlib.load("aomic", hemisphere="lh", measures=views)
qtim = cbtlib.load("qtim", hemisphere="lh")
nyu = cbtlib.load("abide", hemisphere="lh")
abide = cbtlib.load("abide", hemisphere="lh", sites="all")
elsewhere = abide[abide.participants.site != "NYU"]


def matched(new, training):
    """`new`, with the regions' order and the views' units of `training`."""
    order = [new.regions.index(region) for region in training.regions]
    new = replace(new, regions=training.regions)
    new = replace(new, view_scales=training.view_scales)
    return new.with_values(new.regional_values[:, order])


cohorts = {
    "Sex, AOMIC to QTIM": (aomic, matched(qtim, aomic)),
    "Sex, QTIM to AOMIC": (qtim, matched(aomic, qtim)),
    "Autism, NYU to other sites": (nyu, matched(elsewhere, nyu)),
}

# %% [markdown]
# Men have larger heads on average, and a larger head has larger differences between its regions. A
# template might tell the sexes apart by that alone. So we repeat everything with size removed: we regress
# each regional value on the total cortical area *in the training cohort*, and subtract that trend from
# everyone. Only QTIM records head size, so total area stands in for it.


# %%
def total_area(study):
    return study.regional_values[..., views.index("area")].sum(axis=1)


def without_size(study, training):
    """`study`, as if everyone had the training cohort's mean total area."""
    usual = total_area(training).mean()
    values = training.regional_values.reshape(len(training.subjects), -1)
    line = LinearRegression().fit(total_area(training)[:, None], values)
    slopes = line.coef_.reshape(training.regional_values.shape[1:])
    trend = np.multiply.outer(total_area(study) - usual, slopes)
    return study.with_values(study.regional_values - trend)


# %% [markdown]
# Every score gets an interval over people. We draw the new cohort's families again, with replacement,
# 500 times, and count how often each person is drawn. The templates stay as they are, so the interval
# says how well *these* templates would do on more people like the new ones.


# %%
@dataclass
class People:
    edges: np.ndarray  # (people, views, edges)
    values: np.ndarray  # (people, views, regions)
    in_second: np.ndarray  # whether each is in the second group: M, or control
    failed: np.ndarray  # whether a rater failed each one's scan
    counts: np.ndarray  # (1 + resamples, people); the first row is all ones


def people_of(study, n_resamples=500):
    table = study.participants
    family, names = pd.factorize(table.get("family", study.subjects))
    chances = np.full(len(names), 1 / len(names))
    rng = np.random.default_rng(0)
    drawn = rng.multinomial(len(names), chances, size=n_resamples)
    return People(
        edges=np.ascontiguousarray(upper(views_first(study.networks))),
        values=study.regional_values.swapaxes(1, 2),
        in_second=study.groups == max(study.groups),
        failed=np.full(len(table), table.get("failed_scan", "no") == "yes"),
        counts=np.vstack([np.ones(len(family)), drawn[:, family]]),
    )


# %% [markdown]
# The entrants are the survey's eight methods, the three baselines, and the mean of each view. Each gives
# a pair of templates, one for each group, with their scales matched on the training people.


# %%
class Pair(NamedTuple):
    first: np.ndarray  # (layers, edges): one layer, or one for each view
    second: np.ndarray
    views: slice = slice(None)  # the views that it stands for


entrants = {method.label: method() for method in methods.ALL}
entrants["Mean per view"] = methods.PerView()


def pairs_of(study):
    panels = list(panels_of(study, [whole(study.networks)], entrants))
    templates, seen = {}, {}
    for panel, _ in fit_panels(panels, n_jobs):
        _, scale_matched = upper(panel.templates())
        for name, (template,) in zip(panel.methods, scale_matched, strict=True):
            if panel.key["family"] == "single-view":
                name += ", thickness"
            templates.setdefault(name, []).append(template)
            seen[name] = panel.everyone.views
    return {name: Pair(*templates[name], seen[name]) for name in templates}


class Task(NamedTuple):
    training: People
    new: People
    pairs: dict


def task_of(training, new):
    return Task(people_of(training), people_of(new), pairs_of(training))


tasks = {}
for title, (training, new) in cohorts.items():
    tasks[title, "kept"] = task_of(training, new)
    adjusted = without_size(training, training), without_size(new, training)
    tasks[title, "removed"] = task_of(*adjusted)

# %% [markdown]
# ## What a template has to beat
#
# A score means little alone, so each use gets two standards.
#
# - **No network.** The same procedure runs on the table of regional values that the networks were built
#   from. The values are standardised on the training people, and a group's "template" is its mean.
# - **Shuffled labels.** We deal the training people to the two groups at random, 100 times, and take the
#   mean of each view, or of thickness alone. We also shuffle which new scans count as failed.
#
# Below, a *use* is a function of a pair and some new people. `try_out` gives it every entrant in every task.


# %%
def mean_pair(features, in_second):
    first, second = features[~in_second], features[in_second]
    return Pair(first.mean(axis=0), second.mean(axis=0))


def without_network(people, training):
    """The people, with standardised regional values in place of edges."""
    centred = people.values - training.values.mean(axis=0)
    return replace(people, edges=centred / training.values.std(axis=0))


def shuffled(use, training, new, seen):
    """The median score of 100 shuffles, and the range of the middle 95 %."""
    rng = np.random.default_rng(0)
    scores = []
    for _ in range(100):
        labels = rng.permutation(training.in_second)
        pair = mean_pair(training.edges[:, seen], labels)._replace(views=seen)
        failed = rng.permutation(new.failed)
        once = replace(new, failed=failed, counts=new.counts[:1])
        scores.append(use(pair, once)[0])
    return np.percentile(scores, [50, 2.5, 97.5])


def interval(scores):
    """The score on the people as they are, and its 95 % interval."""
    margin = 1.96 * scores[1:].std()
    return scores[0], scores[0] - margin, scores[0] + margin


def try_out(use, tasks, rivals=()):
    """A table of scores, and each score on every resample."""
    shuffles = {"Shuffled": slice(None), "Shuffled, thickness": slice(1)}
    rows, resampled = [], {}
    for key, (training, new, pairs) in tasks.items():
        scores = {name: use(pair, new) for name, pair in pairs.items()}
        values = without_network(training, training).edges
        pair = mean_pair(values, training.in_second)
        scores["No network"] = use(pair, without_network(new, training))
        for rival in rivals:
            scores |= rival(training, new)
        rows += [(*key, name, *interval(s)) for name, s in scores.items()]
        for name, seen in shuffles.items():
            rows.append((*key, name, *shuffled(use, training, new, seen)))
        resampled[key] = pd.DataFrame(scores)
    columns = ["task", "head", "method", "score", "low", "high"]
    return pd.DataFrame(rows, columns=columns), resampled


# %% tags=["hide-input"]
TO_QTIM, TO_AOMIC, AUTISM = cohorts
SEX = [TO_QTIM, TO_AOMIC]
ON_THICKNESS = [name for name in tasks[AUTISM, "kept"].pairs if name.endswith("thickness")]
DIFFUSED = ["SCA", "netNorm", "MVCF-Net"]
FUSED = ["cMGI-Net", "DGN", "Mean", "Median", "Geometric median"]
TEMPLATES = [*ON_THICKNESS, *DIFFUSED, *FUSED, "Mean per view"]
KEY = (
    "Filled points keep head size, and hollow ones have it removed. Bars are 95 % intervals over the new "
    "people; for shuffled labels they span 95 % of the shuffles."
)
assert set(TEMPLATES) == set(tasks[AUTISM, "kept"].pairs)
assert elsewhere.participants.site.nunique() == 19


def colour_of(name):
    return plots.colour(name.removesuffix(", thickness")) if name in TEMPLATES else "black"


def draw(table, unit, chance):
    """A panel for each task, and a row for each entrant and rival."""
    names, titles = list(table.method.unique()), table.task.unique()
    width = 7 if len(titles) > 1 else 4.5
    fig, axes = plots.panels(1, len(titles), 4.8, sharex=True, sharey=True, width=width)
    for ax, title in zip(np.atleast_1d(axes), titles, strict=True):
        for row in select(table, task=title).itertuples():
            kept, colour = row.head == "kept", colour_of(row.method)
            y = names.index(row.method) + (-0.17 if kept else 0.17)
            ax.plot([row.low, row.high], [y, y], color=colour, linewidth=1)
            ax.plot(row.score, y, "o", color=colour, ms=4, mfc=colour if kept else "white")
        ax.axvline(chance, color="black", linestyle=":", linewidth=0.8)
        for boundary in (len(ON_THICKNESS), len(TEMPLATES)):
            ax.axhline(boundary - 0.5, color="0.8", linewidth=0.8)
        ax.set(title=title.replace(", ", ",\n"), xlabel=unit, ylim=(len(names) - 0.5, -0.5))
        ax.set_yticks(range(len(names)), names)
    return fig


def got(table, task, head, method):
    """The scores of some methods in some tasks."""
    return select(table, task=task, head=head, method=method).score


def lead(resampled, key, method, rival):
    """One method's lead over another on the same people: (lead, low, high)."""
    return interval((resampled[key][method] - resampled[key][rival]).to_numpy())


# %% [markdown]
# ## Use 1: classifying new people
#
# Give each new person to the group whose template is nearer. `NearestTemplate` does that as a scikit-learn
# classifier, around any method. We score it by the **AUC**: the chance that a man leans further towards
# the men's template than a woman does. Guessing gives 0.5.

# %%
training, new = cohorts["Sex, AOMIC to QTIM"]
model = cbtlib.NearestTemplate(methods.GeometricMedian())
model.fit(training.networks, training.groups)
expected = roc_auc_score(new.groups, model.decision_function(new.networks))
print(f"AUC {expected:.2f}")

# %% [markdown]
# Here is the same by hand, for all resamples at once. We add a rival that knows just one number about
# each person, the total cortical area.


# %%
def auc(scores, positive, counts):
    """The AUC of scores that have no ties, once for each row of counts."""
    order = np.argsort(scores)
    positives = counts[:, order] * positive[order]
    negatives = counts[:, order] * ~positive[order]
    pairs_won = np.sum(positives * negatives.cumsum(axis=1), axis=1)
    return pairs_won / positives.sum(axis=1) / negatives.sum(axis=1)


def distance(template, edges):
    gaps = edges - template
    return np.sqrt(np.vecdot(gaps, gaps)).mean(axis=1)


def nearer_template(pair, new):
    edges = new.edges[:, pair.views]
    leaning = distance(pair.first, edges) - distance(pair.second, edges)
    return auc(leaning, new.in_second, new.counts)


def by_total_area(training, new):
    area = views.index("area")
    known = training.values[:, area].sum(axis=1)
    unknown = new.values[:, area].sum(axis=1)
    if known.std() < 1e-6 * known.mean():  # Size has been removed.
        return {}
    gap = known[training.in_second].mean() - known.mean()
    return {"Total area": auc(gap * unknown, new.in_second, new.counts)}


classified, resampled = try_out(nearer_template, tasks, [by_total_area])
by_hand = resampled["Sex, AOMIC to QTIM", "kept"]["Geometric median"][0]
assert np.isclose(by_hand, expected)

# %% tags=["hide-input"]
page.figure(
    draw(classified, "AUC", 0.5),
    "uses-classifying",
    numbers=classified,
    caption=f"**Classifying new people by the nearer template.** {KEY}",
    alt="AUC of each method in three tasks. For sex, the best templates and total area are level; with size removed, or for autism, most are near chance.",
)
area = got(classified, SEX, "kept", "Total area")
assert np.allclose(area, [0.85, 0.83], atol=0.005)
assert got(classified, SEX, "kept", [*FUSED, "Mean per view"]).between(0.805, 0.845).all()
assert got(classified, SEX, "kept", DIFFUSED).between(0.735, 0.815).all()
for task, of_area in zip(SEX, area, strict=True):
    assert got(classified, task, "kept", TEMPLATES).max() < of_area + 0.002
    assert all(lead(resampled, (task, "kept"), m, "No network")[1] < 0 for m in TEMPLATES)
    assert select(classified, task=task, head="kept", method="Shuffled").high.item() > 0.79
    removed = select(classified, task=task, head="removed").set_index("method")
    assert list(removed.index[removed.score > removed.high["Shuffled"]]) == ["netNorm"] * (
        task == TO_AOMIC
    )
assert np.allclose(got(classified, SEX, "removed", "netNorm"), [0.58, 0.69], atol=0.01)
assert got(classified, SEX, ["kept", "removed"], "Mean, thickness").max() < 0.45
assert got(classified, AUTISM, ["kept", "removed"], TEMPLATES).between(0.455, 0.545).all()
entorhinal = [s.regional_values[:, s.regions.index("entorhinal"), 0].mean() for s in (aomic, qtim)]
assert np.allclose(entorhinal, [3.4, 2.7], atol=0.05)

# %% [markdown]
# **No template tells the sexes apart better than total area alone,** which scores 0.85 and 0.83. The two
# deep methods and the averages of all views reach 0.81 to 0.84, and the three fused by diffusion 0.74 to
# 0.81. What they all find is head size. Even shuffled labels can score 0.8, because two random groups
# differ a little in size too, and half of the time in the right direction.
#
# With size removed, only one template does better than the shuffles: netNorm, the *furthest* of all, with
# 0.69 from QTIM to AOMIC. It scores 0.58 the other way, so we make nothing of it. For autism, every
# template is within 0.05 of guessing.
#
# Thickness does *worse* than guessing, which means that its sex differences change direction between the
# cohorts. They measure thickness quite differently: the entorhinal cortex averages 3.4 mm in AOMIC and
# 2.7 mm in QTIM. A test within one cohort would never show this.
#
# ## Use 2: training on one template for each group
#
# In *one-shot learning* {cite:p}`guvercin2021`, a classifier is trained on the groups' templates in place
# of their people. The authors use graph networks; we use a linear support vector machine. Its fair rivals
# are the same machine trained on one person from each group, and trained on everybody, with its penalty
# chosen by cross-validation among the training people.


# %%
def one_shot(pair, new):
    edges = new.edges[:, pair.views]
    if len(pair.first) == 1:  # A fused template stands for the mean of views.
        edges = edges.mean(axis=1)
    examples = [pair.first.ravel(), pair.second.ravel()]
    model = SVC(kernel="linear").fit(examples, [False, True])
    scores = model.decision_function(edges.reshape(len(edges), -1))
    return auc(scores, new.in_second, new.counts)


def by_one_person(training, new):
    rng = np.random.default_rng(0)
    draws = []
    for _ in range(30):
        first = rng.choice(training.edges[~training.in_second])
        second = rng.choice(training.edges[training.in_second])
        draws.append(one_shot(Pair(first, second), new))
    return {"One person a group": np.mean(draws, axis=0)}


def by_all_people(training, new):
    known = training.edges.reshape(len(training.edges), -1)
    unknown = new.edges.reshape(len(new.edges), -1)
    machine = SVC(kernel="precomputed", class_weight="balanced")
    penalties = {"C": np.logspace(-5, 0, 6)}
    search = GridSearchCV(machine, penalties, scoring="roc_auc", cv=3)
    search.fit(known @ known.T, training.in_second)
    scores = search.decision_function(unknown @ known.T)
    return {"All people": auc(scores, new.in_second, new.counts)}


rivals = [by_one_person, by_all_people, by_total_area]
taught, taught_again = try_out(one_shot, tasks, rivals)

# %% tags=["hide-input"]
page.figure(
    draw(taught, "AUC", 0.5),
    "uses-one-shot",
    numbers=taught,
    caption=f"**A linear classifier trained on two templates.** {KEY} One person a group is a mean over 30 draws.",
    alt="AUC of one-shot classifiers in three tasks, beside training on one person a group and on all people.",
)
averages = ["DGN", "Mean", "Median", "Geometric median"]
assert np.allclose(got(taught, SEX, "kept", averages), 0.8, atol=0.025)
assert got(taught, SEX, "kept", "One person a group").between(0.62, 0.68).all()
for task in SEX:
    for method in averages:
        _, low, high = lead(taught_again, (task, "kept"), method, "All people")
        assert low - 0.005 < 0 < high + 0.005
    for rival in ("Total area", "No network"):
        assert got(taught, task, "kept", TEMPLATES).max() < got(taught, task, "kept", rival).item()
    removed = select(taught, task=task, head="removed").set_index("method")
    assert removed.score[averages].max() < removed.high["Shuffled"]
assert got(taught, AUTISM, ["kept", "removed"], TEMPLATES).max() < 0.55

# %% [markdown]
# **Two templates can stand in for everybody.** Trained on DGN's templates or on a fused baseline's, the
# machine scores about 0.80 for sex. That ties with training on all people, and is well above the 0.65 of
# one person a group. But any of the averages will do, and total area or the table of values does better
# still. With size removed, or for autism, these templates teach the machine nothing.
#
# ## Use 3: finding the same regions in a second cohort
#
# As in [the survey](biomarkers.ipynb), a region's score is its row sum in the absolute difference between
# two templates. Do those scores hold for new people? We correlate them with the scores from the new
# cohort's two mean networks, in the views that the method saw.


# %%
def group_gap(features, people):
    """Second group's mean minus the first's, once for each row of counts."""
    second = people.counts * people.in_second
    first = people.counts * ~people.in_second
    weights = second / second.sum(axis=1, keepdims=True)
    weights -= first / first.sum(axis=1, keepdims=True)
    return np.tensordot(weights, features, axes=1)


def region_scores(difference):
    """From (..., layers, edges) to (..., regions)."""
    sizes = np.abs(difference).sum(axis=-2)
    if sizes.shape[-1] == len(aomic.regions):  # The rival with no network.
        return sizes
    return from_upper(sizes).sum(axis=-1)


def same_regions(pair, new):
    ours = region_scores(pair.second - pair.first)
    theirs = region_scores(group_gap(new.edges[:, pair.views], new))
    return pearsonr(ours, theirs, axis=-1).statistic


located, located_again = try_out(same_regions, tasks)

# %% tags=["hide-input"]
page.figure(
    draw(
        located.assign(high=located.high.clip(upper=1), low=located.low.clip(lower=-1)),
        "correlation",
        0,
    ),
    "uses-regions",
    numbers=located,
    caption=f"**Do the regions' scores hold in the new cohort?** {KEY}",
    alt="Correlation of region scores with those of a second cohort, for each method in three tasks.",
)
assert got(located, SEX, "kept", [*averages, "Mean per view"]).between(0.69, 0.89).all()
assert np.allclose(got(located, SEX, "kept", "Mean per view"), 0.87, atol=0.01)
assert got(located, SEX, "kept", "No network").between(0.5, 0.6).all()
assert got(located, SEX, "kept", [*DIFFUSED, *ON_THICKNESS[:3]]).max() < 0.4
assert np.allclose(select(located, task=SEX, head="kept", method="Shuffled").high, 0.7, atol=0.02)
assert got(located, SEX, "removed", ["DGN", "Median", "Geometric median"]).abs().max() < 0.25
for (task, head), rows in located.groupby(["task", "head"]):
    rows = rows.set_index("method")
    if head == "removed" or task == AUTISM:
        assert rows.score[TEMPLATES[6:]].max() < rows.high["Shuffled"] + 0.01
        assert rows.score[ON_THICKNESS].max() < rows.high["Shuffled, thickness"] + 0.05

# %% [markdown]
# **Here it matters that a template describes its data.** For sex, the mean of each view scores 0.87, DGN and
# the fused baselines 0.7 to 0.85, and the six diffusion methods under 0.4. This is also the one use in which
# networks are well ahead of the table of values, which stays under 0.6.
#
# Yet shuffled labels reach 0.7, because a region that varies much between people gets a high score in any
# two groups. With size removed, or for autism, no template tops the shuffles' range by more than 0.05, and
# DGN no longer agrees with the new cohort's means on sex.
#
# That compared each method with a mean, which favours the means. We can also fit it in both cohorts, and compare it with itself.

# %%
rows = {}
for name in tasks["Sex, AOMIC to QTIM", "kept"].pairs:
    for head in ("kept", "removed"):
        gaps = []
        for title in ("Sex, AOMIC to QTIM", "Sex, QTIM to AOMIC"):
            pair = tasks[title, head].pairs[name]
            order = np.argsort(cohorts[title][0].regions)
            gap = from_upper(pair.second - pair.first)
            gaps.append(gap[:, order][:, :, order])
        scores = [region_scores(upper(gap)) for gap in gaps]
        rows[name, head] = {
            "Regions": pearsonr(*scores).statistic,
            "Signed edges": correlation(*gaps).mean(),
        }
agreement = pd.DataFrame(rows).T.unstack(sort=False)

# %% tags=["hide-input"]
page.table(
    agreement.round(2)
    .rename(columns={"kept": "size kept", "removed": "size removed"})
    .rename_axis("Method"),
    "uses-agreement",
    caption="**Each method against itself.** The correlation between the sex differences that it finds "
    "in AOMIC and in QTIM: of the regions' scores, and of the edges' differences with their signs.",
)
of_thickness = agreement.loc["Mean, thickness"]
assert (
    np.allclose(of_thickness["Regions"], 0.8, atol=0.04)
    and (of_thickness["Signed edges"] < -0.2).all()
)
assert agreement["Regions", "kept"].idxmax() in ("Median", "Geometric median", "Mean per view")
sizeless = agreement.xs("removed", axis=1, level=1).drop(ON_THICKNESS)
assert set(sizeless.idxmax()) == {"DGN"}
assert np.allclose(sizeless.loc["DGN"], [0.65, 0.34], atol=0.01)

# %% [markdown]
# With size kept, a baseline agrees with itself best. With size removed, DGN does best of the multi-view
# templates, at 0.65 for regions and 0.34 for edges, though this one pair of cohorts gives no interval.
#
# Now look at the mean of thickness: its regions agree at 0.8, while
# its edges differ in *opposite* directions in the two cohorts. A region's score drops the sign, so the same
# list of regions is not yet the same finding.
#
# ## Use 4: finding failed scans
#
# ABIDE's raters looked at every scan, and failed 111 of the 856 from outside NYU. A failed scan should
# lie far from a template of sound ones. We take the distance to the template of NYU's controls.


# %%
def failed_scans(pair, new):
    far = distance(pair.second, new.edges[:, pair.views])
    return auc(far, new.failed, new.counts)


rated = {key: task for key, task in tasks.items() if task.new.failed.any()}
flagged, flagged_again = try_out(failed_scans, rated)

# %% tags=["hide-input"]
fig = draw(flagged, "AUC", 0.5)
fig.axes[0].set_title("")
page.figure(
    fig,
    "uses-failed-scans",
    numbers=flagged,
    caption=f"**Finding failed scans at ABIDE's other sites.** {KEY}",
    alt="AUC for failed scans: high for templates of one view each and for no network, at chance for fused ones, below it for diffused ones.",
)
rated_failed = tasks[AUTISM, "kept"].new.failed
either = ["kept", "removed"]
assert (rated_failed.sum(), len(rated_failed)) == (111, 856)
assert np.allclose(
    got(flagged, AUTISM, either, [*ON_THICKNESS[3:], "Mean per view"]), 0.725, atol=0.01
)
assert np.allclose(got(flagged, AUTISM, either, "No network"), 0.69, atol=0.006)
assert got(flagged, AUTISM, either, averages).between(0.42, 0.56).all()
assert got(flagged, AUTISM, either, [*ON_THICKNESS[:3], *DIFFUSED, "cMGI-Net"]).max() < 0.44

# %% [markdown]
# **Only averages that keep the views apart find failed scans.** They score 0.72 to 0.73, with or without
# head size, and the table of values 0.69. DGN and the fused baselines do no better than guessing, since
# most of everyone's distance to them is [the cost of fusing](fusing.ipynb). The survey's other seven do
# worse than that: they put the failed scans *nearer* than the sound ones.
#
# ## Does nearer mean better?
#
# Now set each use against centeredness: the new people's distance to their own group's template. We give
# it as a share of their distance to an empty network, so that templates of different views can share an axis.


# %%
def centeredness(pair, new):
    edges = new.edges[:, pair.views]
    to_first = distance(pair.first, edges)
    to_own = np.where(new.in_second, distance(pair.second, edges), to_first)
    return to_own.mean() / distance(0, edges).mean()


rows = []
for title in cohorts:
    _, new, pairs = tasks[title, "kept"]
    rows += [(title, name, centeredness(p, new)) for name, p in pairs.items()]
near = pd.DataFrame(rows, columns=["task", "method", "distance"])

uses = {
    "Classifying, AUC": classified,
    "One-shot, AUC": taught,
    "Same regions, r": located,
    "Failed scans, AUC": flagged,
}
everything = pd.concat(uses, names=["use"]).reset_index("use")
everything = select(everything, head="kept").merge(near, how="left")
everything["name"] = everything.method.str.removesuffix(", thickness")
on_thickness = everything.method != everything.name
everything["views"] = np.where(on_thickness, "thickness", "all three")

fig, axes = plots.panels(4, 3, height=8, sharex=True, sharey="row")
palette = {name: plots.colour(name) for name in entrants}
dots = {"hue": "name", "hue_order": entrants, "palette": palette}
dots |= {"style": "views", "style_order": ["all three", "thickness"]}
for (use, title), rows in everything.groupby(["use", "task"]):
    ax = axes[list(uses).index(use), list(cohorts).index(title)]
    points = rows.dropna()[::-1]  # so that no baseline hides DGN
    sns.scatterplot(points, x="distance", y="score", **dots, ax=ax)
    standards = rows.set_index("method")
    ax.axhline(standards.score["No network"], color="black", linewidth=0.8)
    low, high = standards.loc["Shuffled", ["low", "high"]]
    ax.axhspan(low, high, color="0.93", zorder=0)
    ax.set(ylabel=use)
plt.close(fig)  # it is shown below, with its caption

# %% tags=["hide-input"]
handles, labels = axes[0, 0].get_legend_handles_labels()
entries = {label: handle for label, handle in zip(labels, handles, strict=True)}
del entries["name"], entries["views"]
for ax in fig.axes:
    ax.legend([], [])
    ax.set(xlabel="")
for ax, title in zip(axes[0], cohorts, strict=True):
    ax.set_title(title)
for column in (0, 1):
    axes[3, column].axis("off")
    axes[2, column].tick_params(labelbottom=True)
axes[3, 2].tick_params(labelleft=True)
axes[3, 2].set_ylabel("Failed scans, AUC", visible=True)
legend = axes[3, 0].legend(
    entries.values(), entries, loc=(-0.2, 0), ncols=3, handletextpad=0, columnspacing=1
)
legend.set_in_layout(False)
fig.supxlabel("Distance to new people, as a share of an empty network's", fontsize=9.5)
page.figure(
    fig,
    "uses-against-centeredness",
    numbers=everything.drop(columns="name"),
    caption="**Each use against centeredness,** with head size kept. Nearer templates are to the left. The "
    "line is the rival with no network, and the band holds 95 % of the shuffles of all three views.",
    alt="Ten scatter plots of each use's score against distance. Scores rise as templates get nearer, and then level off at or below the rival with no network.",
)
for task in SEX:
    spans = select(near, task=task).set_index("method").distance
    assert np.allclose(
        spans[["MVCF-Net", "DGN", "Mean per view"]], [0.635, 0.415, 0.305], atol=0.015
    )
    assert lead(resampled, (task, "kept"), "Mean per view", "DGN")[0] < 0.005
assert -0.005 < lead(resampled, (TO_AOMIC, "kept"), "DGN", "Mean")[0] < 0.015
assert 0.005 < lead(resampled, (TO_QTIM, "kept"), "DGN", "Mean")[0] < 0.03
of_the_survey = [*ON_THICKNESS[:3], *DIFFUSED, "cMGI-Net", "DGN"]
for table in (located, flagged):
    for _, rows in table.groupby(["task", "head"]):
        score = rows.set_index("method").score
        assert score[of_the_survey].max() < score[["Mean per view", "Mean, thickness"]].max()

# %% [markdown]
# Up to a point. The diffused templates, which are unlike their people, classify a little worse, and fail
# at regions and failed scans. Among the templates that do describe them, nearer buys little. DGN gains
# 0.02 of AUC on the plain fused mean in one direction, and nothing in the other. The mean of each view,
# which is nearer by another quarter, classifies no better. That mean does win on regions and on failed
# scans, and it needs no training.
#
# <div class="admonition note">
# <p class="title">Choices</p>
#
# - **Intervals hold the templates fixed.** They leave out the luck of the training cohort. The shuffles
#   show how large that can be.
# - **Only the means are fitted to shuffled labels.** A hundred more fits of every method would take hours.
# - **Size is removed by a straight line,** which leaves any curved trend, and any change of spread with size.
# - **ABIDE's other sites are pooled** and not harmonised, since a template should work at a new site as it is.
# - **These are large regions and three measures.** Finer atlases, or a disease with a larger effect such as
#   the survey's Alzheimer's, might give templates more to find.
#
# </div>
#
# ## Exercises
#
# **Exercise 1 (code).** `NearestTemplate.transform` gives the distances to the templates, so they can be the
# features of another model. Build `pipeline`: the distances to each group's median of each view, and then a
# logistic regression. How well does it tell the sexes apart *within* AOMIC?

# %% tags=["solution"]
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

nearest = cbtlib.NearestTemplate(methods.PerView(methods.Median()))  # SOLUTION
pipeline = make_pipeline(nearest, LogisticRegression())  # SOLUTION

# %% tags=["check"]
learnt = pipeline.fit(aomic.networks, aomic.groups)[0].templates_
assert learnt.ndim == 4, "Keep a template for each view."
assert hasattr(pipeline[-1], "predict_proba"), "End with a logistic regression."
assert "Median" in pipeline[0].method.label, "Take the median of each edge."

# %% [markdown] tags=["solution"]
# Its AUC is 0.83. Within one cohort, then, the templates do about as well as total area does
# across two.

# %% tags=["solution"]
X, y = aomic.networks, aomic.groups
within = cross_val_score(pipeline, X, y, scoring="roc_auc")
assert np.isclose(within.mean(), 0.83, atol=0.006)

# %% [markdown]
# **Exercise 2 (derive).** A linear SVM that is trained on just two points, $a$ and $b$, scores a new point
# $x$ by $x \cdot (b - a)$, up to a factor and a constant. Show that this orders people exactly as
# $\lVert x - a \rVert^2 - \lVert x - b \rVert^2$ does. What does that say about uses 1 and 2?

# %% [markdown] tags=["solution"]
# Expand both squares. The terms $\lVert x \rVert^2$ cancel, which leaves
# $2\, x \cdot (b - a) + \lVert a \rVert^2 - \lVert b \rVert^2$. So one-shot learning with a linear
# machine is the nearer template again, under squared distances. That is why the two figures look alike.

# %% [markdown]
# **Exercise 3 (explain).** A paper reports that its templates tell men from women with an AUC of 0.8, and
# concludes that they capture sex differences in connectivity. Which two controls do you ask for?

# %% [markdown] tags=["solution"]
# The AUC of head size alone, and that of the templates once head size is removed. Here the first was as
# high as any template's, and the second fell to about chance.

# %% [markdown]
# ## Summary
#
# No template told the sexes apart better than total cortical area alone, and none detected autism at a
# new site. Where templates did help, in
# finding regions and failed scans, a plain mean that keeps the views apart did better than any of the
# survey's methods. Before you trust a use of templates, try it with no network, and with shuffled labels.
