"""The methods that are not trained, their steps, the baselines and the MKL-SVM, beside peers."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import check_array

from benchmarks import peers
from benchmarks.race import Race
from cbtlib import methods, simulate
from cbtlib.arrays import upper, views_first
from cbtlib.evaluation.mkl_svm import learn_kernel_weights
from cbtlib.methods.affinity import affinity
from cbtlib.methods.clustering import k_means
from cbtlib.methods.diffusion import cross_diffuse
from cbtlib.methods.easymkl import kernel_weights
from cbtlib.methods.netnorm import select_subjects
from cbtlib.methods.simlr import cluster_subjects, learn_similarity


def fit(method, networks):
    return lambda: method().fit(networks).template_


def same_clusters(ours, theirs):
    return adjusted_rand_score(ours, theirs) == 1


def races(size):
    networks = simulate(n_subjects=size.of(125), n_regions=size.regions).networks
    yield from steps(networks, networks[: size.of(100)])
    yield from whole_methods(networks, networks[: size.of(100)])
    yield from baselines(networks)
    yield mkl_svm(networks)


def steps(networks, few):
    thickness = np.ascontiguousarray(networks[..., 0])
    yield Race(
        "Cross-diffusion of each of 100 subjects' views",
        "snfpy",
        lambda: cross_diffuse(views_first(few)),
        lambda: peers.fused_views(few),
        target=15,
    )
    yield Race(
        "Affinities of 250 networks",
        "snfpy",
        lambda: affinity(thickness),
        lambda: peers.affinities(thickness),
    )
    yield Race(
        "netNorm's selection, 250 subjects",
        "SciPy cdist per edge",
        lambda: select_subjects(networks),
        lambda: peers.selection(networks),
        np.array_equal,
        target=3,
    )
    fitted, edges = methods.SMNetFusion().fit(thickness), np.ascontiguousarray(upper(thickness))
    yield Race(
        "EasyMKL, 250 subjects",
        "scikit-learn SVC",
        lambda: kernel_weights(fitted.centralities_, fitted.labels_),
        lambda: peers.easymkl(fitted.centralities_, fitted.labels_),
        partial(np.allclose, atol=1e-4),
    )
    embedding = learn_similarity(edges, 3).embedding
    yield Race(
        "k-means on an embedding of 250 subjects",
        "scikit-learn KMeans",
        lambda: k_means(embedding, 3, 0),
        lambda: peers.k_means(embedding),
        same_clusters,
    )
    yield Race(
        "SIMLR, 250 subjects",
        "a script on scikit-learn and SciPy",
        lambda: cluster_subjects(edges, 3),
        lambda: peers.simlr(edges),
        same_clusters,
    )


def whole_methods(networks, few):
    thickness, few_thickness = (np.ascontiguousarray(x[..., 0]) for x in (networks, few))
    yield Race(
        "SNF of 250 networks",
        "snfpy",
        fit(methods.SNF, thickness),
        lambda: peers.snfpy(thickness),
        target=15,
    )
    # These peers are handed the clusters, while our time includes finding them.
    for method, peer, script, X in [
        (methods.NAGFS, "snfpy", peers.nagfs, few_thickness),
        (methods.SMNetFusion, "snfpy, SVC and batched NumPy", peers.sm_netfusion, few_thickness),
        (methods.SCA, "snfpy", peers.sca, few),
    ]:
        yield Race(
            f"{method.label} of 100 subjects",
            f"{peer}, given the clusters",
            fit(method, X),
            partial(script, X, method().fit(X).labels_),
        )
    yield Race(
        "netNorm of 250 subjects",
        "SciPy cdist and snfpy",
        fit(methods.NetNorm, networks),
        lambda: peers.netnorm(networks),
    )
    yield Race(
        "MVCF-Net of 250 subjects",
        "Pymanopt, scikit-learn and snfpy",
        fit(methods.MVCFNet, networks),
        lambda: peers.mvcfnet(networks),
    )


def baselines(networks):
    # A fit checks its input, so the peers pass theirs through scikit-learn's (lighter) check.
    checked = partial(check_array, networks, allow_nd=True)
    for method, peer, script in [
        (methods.Mean, "NumPy", lambda: checked().mean(axis=(0, 3))),
        (methods.Median, "NumPy", lambda: np.median(checked(), axis=(0, 3))),
        (methods.GeometricMedian, "SciPy L-BFGS", lambda: peers.geometric_median(checked())),
    ]:
        yield Race(f"{method.label} of 250 subjects", peer, fit(method, networks), script)


def mkl_svm(networks):
    """One of the learner's models: a fifth of each group."""
    edges = upper(networks[::5, :, :, 0])
    labels = np.arange(len(edges)) < len(edges) / 2
    return Race(
        "One MKL-SVM, 50 subjects",
        "SciPy L-BFGS around scikit-learn SVC",
        lambda: learn_kernel_weights(edges, labels).weights,
        lambda: peers.mkl_svm(edges, labels),
        lambda ours, theirs: np.abs(ours - theirs).max() < 0.02 * ours.max(),
    )
