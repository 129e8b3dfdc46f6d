# %% [markdown]
# # Assignment 2: propose and judge a method
#
# Follow [adding a method](adding_a_method.ipynb). A method that loses to the mean can earn full
# marks. It may be random if it is seeded, and its class may be in a file that you hand in beside
# this notebook.
#
# Each check earns a point. For marking, your cells are run in order, and then the checks are run on
# simulated subjects that you have not seen. A cell is stopped after five minutes, unless your
# instructor sets another limit.

# %% tags=["parameters"]
seed = 0

# %%
import numpy as np

import cbtlib

study = cbtlib.simulate(n_subjects=20, random_state=seed)
networks = study.networks[study.groups == "A"]

# %% [markdown]
# **Exercise 1 (code).** Write your method as the class `MyMethod`. First state its equation here, and
# predict how it will do.


# %% tags=["solution"]
class MyMethod(cbtlib.methods.TemplateEstimator):
    label = "My method"

    def _estimate(self, networks):
        """From (subjects, regions, regions, views) to (regions, regions)."""
        # BEGIN SOLUTION
        return np.median(networks, axis=0).mean(axis=-1)
        # END SOLUTION


# %% tags=["check"]
once, again = (MyMethod().fit(networks.copy()).template_ for _ in range(2))
assert np.isfinite(once).all(), "The template must be finite."
assert once.any(), "The template is empty."
assert np.allclose(once, again), "Two fits differ. Seed whatever is random."

# %% tags=["check"]
# A seeded method may move a little when the subjects and regions are listed in
# another order. Still, each edge should go where its two regions went.
generator = np.random.default_rng(seed)
order = generator.permutation(networks.shape[1])
reordered = generator.permutation(networks)[:, order][:, :, order]
before = MyMethod().fit(networks.copy()).template_
after = MyMethod().fit(reordered).template_
from_moved = np.linalg.norm(after - before[order][:, order])
from_unmoved = np.linalg.norm(after - before)
assert from_moved < from_unmoved, "The template does not follow its regions."

# %% tags=["check"]
of_a, of_b = (MyMethod().fit(study.networks[study.groups == group]).template_ for group in "AB")
assert not np.allclose(of_a, of_b), "Two different groups get the same template."

# %% [markdown]
# **Exercise 2 (code).** Compare it with the baselines `"mean"` and `"geometric median"` on `study`,
# by centeredness. Call the comparison `result`.

# %% tags=["solution"]
result = cbtlib.compare(  # SOLUTION
    study, [MyMethod(), "mean", "geometric median"], "centeredness"
)

# %% tags=["check"]
assert isinstance(result, cbtlib.Comparison), "`result` is not a comparison."
entered = set(result.centeredness.method)
assert {"Mean", "Geometric median"} <= entered, "A baseline is missing."
assert len(entered) > 2, "Your own method is not in the comparison."

# %% [markdown]
# ## In writing
#
# In at most three pages below: three checks with known answers; the comparison, scale-matched and
# with paired intervals; and a simulated case in which your method fails. Claim no more than that
# evidence shows. Your instructor marks this part.
