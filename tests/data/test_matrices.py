import pickle
import tracemalloc

import hdf5storage
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from cbtlib import load
from cbtlib.data import load_hemispheres


def random_networks(n_subjects=6, n_regions=4, n_views=2):
    halves = np.random.default_rng(0).random((n_subjects, n_regions, n_regions, n_views))
    return (halves + halves.swapaxes(1, 2)) * (1 - np.eye(n_regions))[..., None]


X = random_networks()
NAMES = ["insula", "cuneus", "lingual", "fusiform"]


def save(path, **variables):
    if path.suffix == ".npy":
        np.save(path, *variables.values())
    elif path.suffix == ".npz":
        np.savez(path, **variables)
    elif "v73" in path.name:
        hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    else:
        io.savemat(path, variables)
    return path


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "v7.mat", "v73.mat"])
@pytest.mark.parametrize(
    "shape", [(6, 4, 2), (1, 4, 2), (6, 4, 1), (1, 4, 1), (2, 4, 3), (4, 4, 4)]
)
def test_every_format_keeps_the_axes(tmp_path, name, shape):
    networks = random_networks(*shape)
    study = load(save(tmp_path / name, data=networks), scale_views=False)
    np.testing.assert_array_equal(study.networks, networks)


@pytest.mark.parametrize("order", [(1, 2, 0, 3), (1, 2, 3, 0), (0, 3, 1, 2), (3, 0, 1, 2)])
def test_other_orders_are_recognised_and_reported(tmp_path, order):
    study = load(save(tmp_path / "x.mat", data=X.transpose(order)), scale_views=False)
    np.testing.assert_array_equal(study.networks, X)
    assert "was read as" in study.summary()


def test_symmetry_or_the_user_settles_an_ambiguous_shape(tmp_path):
    cube = save(tmp_path / "cube.npy", data=X[:4, ..., 0].transpose(1, 2, 0))
    np.testing.assert_array_equal(load(cube).networks, X[:4, ..., :1])
    path = save(tmp_path / "x.npy", data=X.transpose(1, 2, 3, 0))
    assert load(path, axes="rrsv").networks.shape == (2, 4, 4, 6)
    with pytest.raises(ValueError, match="does not describe"):
        load(path, axes="srr")


@pytest.mark.parametrize("name", ["x.npz", "v7.mat", "v73.mat"])
def test_names_travel_with_the_networks(tmp_path, name):
    labels = {"subjects": ["007", *"bcdef"], "regions": NAMES, "views": ["fa", "count"]}
    labels["groups"] = list("xxyyxy")
    kind = str if name == "x.npz" else object
    labels = {key: np.array(names, kind) for key, names in labels.items()}
    study = load(save(tmp_path / name, networks=X, **labels))
    for key, names in labels.items():
        assert list(getattr(study, key)) == list(names)


@pytest.mark.parametrize("name", ["v7.mat", "v73.mat"])
def test_a_cell_array_of_matrices(tmp_path, name):
    cells = np.empty((1, 6), dtype=object)
    for s in range(6):
        cells[0, s] = sparse.csc_array(X[s, ..., 0]) if name == "v7.mat" else X[s, ..., 0]
    np.testing.assert_array_equal(load(save(tmp_path / name, c=cells)).networks, X[..., :1])


def test_unnamed_networks_take_participants_in_order(tmp_path, write):
    paths = [save(tmp_path / f"{view}.npy", x=X[..., v]) for v, view in enumerate(["fa", "md"])]
    people = write("p.csv", "id,dx\nf,a\ne,a\nd,\nc,b\nb,b\na,b\n")
    regions = write("regions.txt", "\n".join(NAMES))
    study = load(*paths, participants=people, group_by="dx", regions=regions, scale_views=False)
    assert (list(study.subjects), list(study.groups)) == (list("fecba"), list("aabbb"))
    assert (study.views, list(study.regions)) == (("fa", "md"), NAMES)
    np.testing.assert_array_equal(study.networks, X[[0, 1, 3, 4, 5]])
    assert (
        load(*paths, participants=write("q.csv", "dx\na\na\nb\nb\nb\nb"), group_by="dx").groups[2]
        == "b"
    )
    with pytest.raises(ValueError, match=r"6 subjects, but .* 2"):
        load(*paths, participants=write("p.csv", "id,dx\nf,a\ne,a\n"))


@pytest.mark.parametrize(
    ("pattern", "views"),
    [
        ("sub-0{s}_{v}.csv", ["fa", "md"]),
        ("{v}_sub-0{s}.txt", ["fa", "md"]),
        ("sub-0{s}/dwi/sub-0{s}_desc-{v}_connectome.tsv", ["desc-fa", "desc-md"]),
        ("sub-0{s}/{v}.npy", ["fa", "md"]),
        ("0{s}/{v}.mat", ["fa", "md"]),
        ("{v}/0{s}.csv", ["fa", "md"]),
        ("0{s}_{v}.edge", ["fa", "md"]),
        ("{v}_0{s}.csv", ["area", "thickness"]),
    ],
)
def test_a_file_for_each_subject_and_view(tmp_path, write, pattern, views):
    for s, v in np.ndindex(6, 2):
        path = write("m/" + pattern.format(s=s, v=views[v].removeprefix("desc-")), "")
        if path.suffix in (".npy", ".mat"):
            save(path, x=X[s, ..., v])
        elif (s, v) != (2, 1):
            np.savetxt(
                path, X[s, ..., v], delimiter={".csv": ",", ".txt": " "}.get(path.suffix, "\t")
            )
        if (s, v) == (2, 1):
            path.unlink()
    people = write("m/groups.csv", "id,dx\n" + "".join(f"0{s},g{s}\n" for s in range(6)))
    study = load(tmp_path / "m", participants=people, group_by="dx", scale_views=False)
    assert (list(study.views), list(study.groups)) == (views, ["g0", "g1", "g3", "g4", "g5"])
    assert list(study.left_out.values()) == [f"no data for {views[1]}"]
    np.testing.assert_array_equal(study.networks, X[[0, 1, 3, 4, 5]])


@pytest.mark.parametrize("pattern", ["{g}_0{s}.npy", "{g}/sub-0{s}.npy", "{g}/0{s}.npy"])
def test_a_site_or_group_in_the_path_is_not_a_view(tmp_path, write, pattern):
    for s in range(6):
        save(write(pattern.format(g="ab"[s // 3], s=s), ""), x=X[s, ..., 0])
    np.testing.assert_array_equal(load(tmp_path).networks, X[..., :1])


def test_hemispheres_and_stacked_views_in_subjects_files(tmp_path):
    for s in range(6):
        save(tmp_path / f"sub-{s}_hemi-L.npy", x=X[s])
        save(tmp_path / f"sub-{s}_hemi-R.npy", x=2 * X[s])
    left, right = load_hemispheres(tmp_path, scale_views=False)
    np.testing.assert_array_equal(left.networks, X)
    np.testing.assert_array_equal(right.networks, 2 * X)


@pytest.mark.parametrize(
    "text",
    [
        lambda m: m.to_csv(),
        lambda m: m.to_csv(index=False),
        lambda m: m.iloc[::-1].to_csv(),
        lambda m: m.rename(index=str.upper).to_csv(sep=";", decimal=","),
        lambda m: pd.DataFrame(m.values).to_csv(),
        lambda m: pd.DataFrame(m.values).to_csv(index=False),
        lambda m: pd.DataFrame(m.values, range(1, 5), ["V1", "V2", "V3", "V4"]).to_csv(),
        lambda m: m.replace(0, np.nan).to_csv(index=False, header=False),
        lambda m: m.replace(0, np.inf).to_csv(index=False, header=False),
        lambda m: (
            "# command_history: x, y\n" + pd.DataFrame(np.triu(m)).to_csv(index=False, header=False)
        ),
    ],
)
def test_text_matrices(write, text):
    study = load(write("m.csv", text(pd.DataFrame(X[0, ..., 0], NAMES, NAMES))))
    np.testing.assert_array_equal(study.networks, X[:1, ..., :1])


def test_matrices_are_matched_by_region_name(tmp_path, write):
    matrix = pd.DataFrame(X[0, ..., 0], NAMES, NAMES)
    write("1.csv", matrix)
    write("2.csv", matrix.iloc[::-1, ::-1])
    np.testing.assert_array_equal(load(tmp_path).networks, X[[0, 0], ..., :1])
    with pytest.raises(ValueError, match="along both sides"):
        load(write("3.csv", matrix.assign(total=1.0)))


def test_negative_weights_need_a_choice(tmp_path):
    signed = (X[..., :1] - 1) * (X[..., :1] > 0)
    path = save(tmp_path / "x.npy", x=signed)
    with pytest.raises(ValueError, match="--negative"):
        load(path)
    for choice, expected in [("keep", signed), ("absolute", abs(signed)), ("zero", signed.clip(0))]:
        np.testing.assert_array_equal(load(path, negative=choice).networks, expected)


@pytest.mark.parametrize(
    ("where", "value", "message"),
    [
        ((2, 0, 1, 1), np.nan, "Subject 3, view view2.*insula and cuneus is nan"),
        ((2, 0, 1, 1), 7, "is 7 one way"),
        ((..., 1), 0, "view2.*all zero"),
    ],
)
def test_bad_weights_are_named(tmp_path, where, value, message):
    networks = X.copy()
    networks[where] = value
    with pytest.raises(ValueError, match=message):
        load(save(tmp_path / "x.npy", x=networks), regions=NAMES)


def test_several_arrays_need_a_choice(tmp_path):
    path = save(tmp_path / "x.mat", patients=X[:3], controls=X[3:])
    with pytest.raises(ValueError, match=r"(?s)patients \(3, 4, 4, 2\).*--variable"):
        load(path)
    np.testing.assert_array_equal(
        load(path, variable="controls", scale_views=False).networks, X[3:]
    )


def test_pickles_are_never_loaded(tmp_path):
    class Trace:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    objects = np.array([Trace()], dtype=object)
    for name in ("x.pkl", "disguised.npy", "disguised.npz"):
        (tmp_path / name).write_bytes(pickle.dumps(objects))
    save(tmp_path / "x.npy", x=objects)
    save(tmp_path / "x.npz", x=objects)
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match="pickle"):
            load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "v7.mat", "v73.mat"])
def test_a_study_too_big_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setenv("CBTLIB_MAX_MEMORY", "1e-6")
    with pytest.raises(ValueError, match=r"needs about .* GB.*limit is 1e-06 GB"):
        load(save(tmp_path / name, x=X))


def test_a_big_array_is_held_once(tmp_path):
    networks = random_networks(60, 150, 2)
    path = save(tmp_path / "x.npy", x=networks)
    tracemalloc.start()
    load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * networks.nbytes
