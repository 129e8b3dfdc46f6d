# %% [markdown]
# # Assignment 1: rebuild SNF
#
# Write [SNF](snf.ipynb) from the equations in its chapter, in plain NumPy. Your own cells may import
# nothing from `cbtlib.methods`.
#
# Each check earns a point. For marking, your cells are run in order, and then the checks are run with
# further tests, on simulated subjects that you have not seen. A cell is stopped after five minutes,
# unless your instructor sets another limit.

# %% tags=["parameters"]
seed = 0

# %%
import numpy as np

import cbtlib

networks = cbtlib.simulate(n_subjects=8, random_state=seed).networks[..., 0]
networks.shape  # (subjects, regions, regions)

# %% [markdown]
# **Exercise 1 (code).** Turn one network into its status matrix $P$.


# %% tags=["solution"]
def status(network):
    """The status matrix of a (regions, regions) network."""
    # BEGIN SOLUTION
    shares = network / network.sum(axis=1, keepdims=True)
    return (shares + shares.T) / 2
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

found = status(networks[0].copy())
assert np.shape(found) == networks[0].shape, "Return one square matrix."
assert np.allclose(found, found.T), "A status matrix is symmetric."
assert np.allclose(found, status(9 * networks[0])), "Units should not matter."
example = np.array([[0.0, 1, 4], [1, 0, 2], [4, 2, 0]])
assert matches(status(example), "4f2675e92b80"), "Check what you divide by."
# BEGIN HIDDEN
from cbtlib.methods import diffusion

right = diffusion.status_matrices(networks)[0]
assert np.allclose(found, right), "It is wrong for an unseen subject."
# END HIDDEN

# %% [markdown]
# **Exercise 2 (code).** Turn a status matrix into its local matrix $S$. You may assume no ties.


# %% tags=["solution"]
def local(status_matrix, n_neighbors):
    """The local matrix that keeps `n_neighbors` entries in each row."""
    # BEGIN SOLUTION
    smallest_kept = np.sort(status_matrix, axis=1)[:, [-n_neighbors]]
    kept = np.where(status_matrix >= smallest_kept, status_matrix, 0)
    return kept / kept.sum(axis=1, keepdims=True)
    # END SOLUTION


# %% tags=["check"]
from cbtlib.exercises import matches

found = local(networks.mean(axis=0) / 20, 7)
assert np.shape(found) == networks[0].shape, "Return one square matrix."
kept = np.count_nonzero(found, axis=1)
assert (kept == 7).all(), "Some row keeps another number of entries."
assert np.allclose(found.sum(axis=1), 1), "Check the sums of the rows."
example = np.array([[0, 1, 4, 6], [1, 0, 2, 5], [4, 2, 0, 3], [6, 5, 3, 0]])
found = local(example / 10, 2)
assert matches(found, "6949efcd2223"), "Which entries are kept?"
# BEGIN HIDDEN
from cbtlib.methods import diffusion

given = diffusion.status_matrices(networks)
right = diffusion.local_matrices(given, 7)[1]
assert np.allclose(local(given[1], 7), right), "It is wrong for an unseen subject."
# END HIDDEN

# %% [markdown]
# **Exercise 3 (code).** Put the steps together, with $\alpha = 1$.


# %% tags=["solution"]
def my_template(networks, n_neighbors=20, n_iter=20):
    """The SNF template of (subjects, regions, regions)."""
    # BEGIN SOLUTION
    P = np.array([status(network) for network in networks])
    S = np.array([local(matrix, n_neighbors) for matrix in P])
    for _ in range(n_iter):
        others = (P.sum(axis=0) - P) / (len(P) - 1)
        P = S @ others @ S.transpose(0, 2, 1) + np.eye(P.shape[1])
    template = status(P.mean(axis=0))
    np.fill_diagonal(template, 0)
    return template
    # END SOLUTION


# %% tags=["check"]
from cbtlib.arrays import from_upper
from cbtlib.exercises import matches

example = from_upper(2 + np.sin(np.arange(45).reshape(3, 15) ** 2))
found = my_template(example.copy(), n_neighbors=3, n_iter=1)
assert np.shape(found) == (6, 6), "Return one template."
assert not found.diagonal().any(), "No edge joins a region to itself."
assert matches(found, "bbbcf57e0760"), "Check one round, and the last step."
found = my_template(example.copy(), n_neighbors=3, n_iter=20)
assert matches(found, "8bfdf27db2a7"), "Check the later rounds."
# BEGIN HIDDEN
right = cbtlib.methods.SNF().fit(networks).template_
assert np.allclose(my_template(networks), right), "It is wrong for unseen subjects."
# END HIDDEN

# %% [markdown]
# ## In writing
#
# In at most one page below, show an input for which SNF gives a misleading template, of a kind that
# the chapter does not show, and explain why. Your instructor marks this part.
