# %% [markdown]
# # The CBT book
#
# A brain scan can be turned into a network, with regions for nodes. A **connectional brain
# template** (CBT) is one network that stands for a whole group of people. This book explains the
# eight ways to make one that {cite:t}`chaari2023` surveyed, and puts them to the test again.

# %% tags=["parameters"]
cohorts = [{"sources": [name]} for name in ("aomic", "abide", "qtim")]
methods = None
steps = None
n_jobs = 1

# %% tags=["hide-input"]
import numpy as np

import cbtlib
from cbtlib import evaluation, page, plots
from cbtlib.evaluation.firmness import examine
from cbtlib.report import exhibits, findings, overview

# The picture shows people one by one, so they are simulated.
simulated = cbtlib.simulate(n_views=1)
networks = simulated.networks[simulated.groups == "A", :, :, 0]
drawn = np.stack([*networks[:4], cbtlib.methods.GeometricMedian().fit(networks).template_])

figure, canvas = plots.panels(height=2.3, width=6, layout=None)
canvas.set(position=(0, 0, 1, 1))
canvas.set_axis_off()
small_boxes = [(x, y, 0.22, 0.43) for y in (0.44, 0) for x in (0, 0.22)]
places = plots.coordinates(simulated)
for network, box in zip(drawn, [*small_boxes, (0.54, 0, 0.46, 0.87)], strict=True):
    plots.connectome(network, places, figure.add_axes(box), n_edges=25, label=None, sides="l")
canvas.annotate("", (0.53, 0.44), (0.45, 0.44), arrowprops={"arrowstyle": "simple", "fc": "k"})
canvas.text(0.22, 0.92, "A network for each person", ha="center", size=12)
canvas.text(0.77, 0.92, "One template for the group", ha="center", size=12)
labels = ["person 1", "person 2", "person 3", "person 4", "template"]
page.figure(
    figure,
    "networks-to-template",
    exhibits.edge_table(labels, drawn, simulated.regions),
    caption="**From networks to a template** (simulated people). Lines are the heaviest edges.",
    alt="Four small brains with different networks, and an arrow to one brain with their template.",
)

studies = cbtlib.data.load_cohorts(cohorts)
found = examine(studies, methods, steps, n_jobs)

# %% [markdown]
# **[Start reading](networks.ipynb)** · **[See the verdicts](verdicts.ipynb)** ·
# **[Choose a template](advice.ipynb)** · **[Run it yourself](running.md)**
#
# ## What it finds

# %% [markdown] tags=["finding"]
# **The survey's main result carries over.** We repeated its comparison on three open data sets of
# brain scans: AOMIC, ABIDE and QTIM. On all three its winner, DGN (the deep graph normaliser, a small
# neural network), is the best of its methods at staying close to new people's networks and at keeping
# their hubs. No rerun with other seeds, variants or settings changes that.
#
# **It wins largely because six of the eight methods do not describe these networks.** All six use
# cross-diffusion, which was designed for edges that say how *alike* two regions are. Here, as in the
# survey, an edge is a *difference*. Given differences, they return a nearly empty matrix whose faint
# pattern is the reverse of the data's, and they score within 2% of a matrix of zeros.
#
# **What DGN learns can be had without training.** It approaches the geometric median, which by
# definition is as close to the subjects as any one network can be. DGN stops 1 to 2% short of it, and
# longer training closes most of that gap.
#
# **A nearer template is not always a more useful one.** [Put to use](uses.ipynb) on other cohorts, no
# template told the sexes apart better than total cortical area alone, and none detected autism. Where
# templates did help, in finding regions and failed scans, a plain mean that keeps the views apart did
# better than any of the survey's methods. So start from a simple average:
# [the advice](advice.ipynb) says which suits which data and purpose.

# %% tags=["hide-input", "finding"]
# The chapters on the verdicts and on uses check the sentences about longer training and about use.
main = evaluation.select(found.verdicts, claim=[1, 5], reading="as in the survey")
assert list(main.verdict) == ["holds"] * 6
assert not evaluation.select(found.reruns, claim=[1, 5]).moved.any()
scores = overview.against_the_empty_network(found.centeredness)
diffused = evaluation.select(scores, method=findings.DIFFUSING)
assert diffused.method.nunique() == 6
assert diffused.of_empty.between(98, 100).all() and diffused.correlation.max() < -0.5
table = evaluation.select(scores, family="multi-view").pivot_table(
    "distance", evaluation.PANEL, "method"
)
assert (100 * (table.DGN / table["Geometric median"] - 1)).between(0.5, 2).all()

# %% tags=["hide-input", "own-edition"]
if any(study.simulated for study in studies):
    page.say("**This edition runs on simulated data,** so its results say nothing about brains.")
page.say(overview.by_verdict(found.verdicts))

# %% tags=["hide-input"]
first = cbtlib.compare(studies[0], methods, "centeredness", n_jobs=n_jobs, steps=steps)
page.show(overview.beside_the_mean(first, "templates-beside-the-mean"))

# %% [markdown]
# ## The ten claims
#
# The survey's data is closed, so this companion, written independently of its authors, implements
# its methods and repeats its comparison on [other data](datasets.ipynb). Methods that see one
# description of each brain (*single-view*) are ranked apart from those that merge several
# (*multi-view*). The survey's winners are SM-netFusion among the first and DGN among the second.

# %% tags=["hide-input"]
page.show(overview.at_a_glance(found.verdicts, found.reruns, "verdicts-front"))
page.say(findings.scope(found))

# %% [markdown]
# A claim that fails here may still be true of the survey's own data. Its authors released their
# templates and code, which few do, and that lets us [check much of it directly](replay.ipynb).
# [The verdicts](verdicts.ipynb) give the rules, the size of each lead and the reasons. Every figure
# and table in the book is computed, and its findings are checked against them when it is built.
#
# ## Three ways in
#
# **Read it.** Start with [brain networks](networks.ipynb), which assumes linear algebra and Python
# but no neuroimaging. Each method then has a chapter, from [SNF](snf.ipynb) to [DGN](dgn.ipynb).
# Later parts turn to [functional](functional.ipynb) and [structural](structural.ipynb) networks,
# [group differences](group_tests.ipynb) and [scoring new people](new_people.ipynb). One page lists
# [all figures and tables](exhibits.md) with their numbers.
#
# **Rerun it.** Every chapter is a notebook that [you can run](running.md). To get this book for
# [your own cohort](own_cohort.ipynb):
#
# ```text
# cbtlib book subjects/ --participants people.tsv --group-by sex
# ```
#
# **Teach from it.** The method and criterion chapters end in exercises with folded solutions. The
# [teaching guide](teaching.md) has plans for a lecture, a lab and a two-week unit, and students can
# [add a method of their own](adding_a_method.ipynb) in twenty lines.
