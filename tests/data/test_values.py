"""Which values count, what is done to them, and what a study says about that."""

import struct

import h5py
import hdf5storage
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import io, sparse

from cbtlib import load, simulate
from cbtlib.data import simulate_tables

TABLES = simulate_tables(n_subjects=6).attributes
halves = np.random.default_rng(0).random((6, 5, 5))
X = (halves + halves.mT) * (1 - np.eye(5))


@pytest.fixture
def npy(tmp_path):
    def npy(networks):
        np.save(tmp_path / "x.npy", networks)
        return tmp_path / "x.npy"

    return npy


@pytest.mark.parametrize("code", [-999, 9999, -9, 99999])
@pytest.mark.parametrize(
    ("name", "view"),
    [("meancurv", "curvature"), ("data", "thickness"), ("area", "area"), ("foldind", "curvature")],
)
def test_a_code_leaves_its_subject_out(write, name, view, code):
    table = TABLES[view].copy()
    table.loc["sim-004", "bankssts"] = code
    path = write(f"{name}.csv", table)
    assert list(load(path).left_out) == ["sim-004"]
    assert not load(path, missing="none").left_out


def test_a_code_among_signed_values_and_a_stated_one(write):
    scores = ((TABLES["thickness"] - TABLES["thickness"].mean()) * 5).round(1).astype(object)
    scores.iloc[0, :2], scores.iloc[1, 0], scores.iloc[2, 0] = [-1, 0], -999, 7.7
    assert list(load(write("z.csv", scores)).left_out) == ["sim-002"]
    scores.iloc[3, 0] = "failed"
    study = load(write("z.csv", scores), missing="7.7,Failed")
    assert list(study.left_out) == ["sim-002", "sim-003", "sim-004"]


@pytest.mark.parametrize(("shift", "code"), [(0, -7), (2.5, -777), (2.5, 1e30)])
def test_an_unusual_code_is_asked_about(write, answers, shift, code):
    table = (TABLES["thickness"] - shift).set_axis([f"roi{i}" for i in range(34)], axis=1)
    table.loc["sim-004", "roi3"] = code
    path = write("data.csv", table)
    as_code, as_value = answers(path, match="sim-004")
    assert list(load(path, **as_code).left_out) == ["sim-004"]
    assert not load(path, **as_value).left_out


@pytest.mark.parametrize("code", [-777, 1e30])
def test_an_unusual_code_in_a_network(npy, answers, code):
    networks = X - 0.5
    networks[2, 0, 1] = networks[2, 1, 0] = code
    as_code, _ = answers(npy(networks), negative="keep")
    assert list(load(npy(networks), negative="keep", **as_code).left_out) == ["3"]


def test_an_edge_that_is_heavy_in_everyone_is_a_weight(npy):
    counts = (X * 5).round()
    counts[:, 0, 1] = counts[:, 1, 0] = [999, 1200, 3000, 950, 8888, 4000]
    np.testing.assert_array_equal(load(npy(counts)).networks[..., 0], counts)


@pytest.mark.parametrize(
    "transform",
    [
        lambda t: (t.rank() - 1) * 9,
        lambda t: (t - t.min()) / (t.max() - t.min()),
        lambda t: t / t.mean() - 0.9,
    ],
    ids=["centiles", "scaled to 0-1", "change"],
)
def test_the_lowest_scorers_are_kept(write, aparc, transform):
    scores = transform(TABLES["thickness"])
    assert (scores <= 0).any(axis=None)
    assert load(write("t.csv", aparc(scores))).networks.shape == (12, 34, 34, 1)


def test_none_and_a_code_can_be_stated_together(write):
    table = TABLES["thickness"].copy()
    table.iloc[0, 0], table.iloc[1, 0] = 0, -999
    assert list(load(write("thickness.csv", table), missing="none,0").left_out) == ["sim-001"]


def test_null_may_be_a_genotype(npy, answers):
    options = {"participants": pd.DataFrame({"gene": ["wt", "null"] * 3}), "group_by": "gene"}
    as_group, as_missing = answers(npy(X), **options)
    assert set(load(npy(X), **options, **as_group).groups) == {"wt", "null"}
    assert set(load(npy(X), **options, **as_missing).groups) == {"wt"}


def test_real_values_that_look_like_codes_are_kept(write):
    area = TABLES["area"].round()
    area.loc["sim-001", ["bankssts", "frontalpole"]] = 999, 99
    assert not load(write("area.csv", area)).left_out
    assert len(load(write("area.csv", area[:1])).regions) == 34


def test_a_slipped_decimal_point(write):
    table = TABLES["thickness"].copy()
    table.iloc[2, 5] *= 1000
    with pytest.raises(ValueError, match=r"sim-003 has .* for fusiform"):
        load(write("thickness.csv", table))


@pytest.mark.parametrize("factor", [0.1, 1000])
def test_other_units_are_asked_about(write, npy, answers, factor):
    area = TABLES["area"].copy()
    area.iloc[3] *= factor
    (answer,) = answers(write("area.csv", area), match="sim-004.*other units")
    assert len(load(write("area.csv", area), **answer).subjects) == 12
    with pytest.raises(ValueError, match="other units"):
        load(npy(X * np.r_[1, 1, factor, 1, 1, 1][:, None, None]))
    sites = write("a_area.csv", area[6:]), write("b_area.csv", TABLES["area"][:6] * factor)
    with pytest.raises(ValueError, match=r"not all in one unit: those of sim-0"):
        load(*sites)


@pytest.mark.parametrize("name", ["counts", "lesion_volume", "volume"])
@pytest.mark.parametrize("mean", [0.3, 3])
def test_true_zeros_are_values(write, edges, name, mean):
    table = TABLES["area"] * 0 + np.random.default_rng(0).poisson(mean, (12, 34))
    np.testing.assert_array_equal(load(write(f"{name}.csv", table)).networks[..., 0], edges(table))


def test_one_whole_number_does_not_make_thousands(write):
    lengths = (X[0] * 90).round(3) + 0.001 * (X[0] > 0)
    lengths[0, 1] = lengths[1, 0] = 130
    text = pd.DataFrame(lengths, list("abcde"), list("abcde")).to_csv(float_format="%.3f")
    for written in (text, text.replace(",", ";").replace(".", ",")):
        path = write("m.csv", written.replace("130.000", "130").replace("130,000", "130"))
        np.testing.assert_allclose(load(path).networks[0, ..., 0], lengths)


def test_an_ambiguous_mark_must_be_stated(write):
    path = write("m.csv", ";a;b;c\na;0;120.500;130\nb;120.500;0;140\nc;130;140;0\n")
    with pytest.raises(ValueError, match="--decimal"):
        load(path)
    assert load(path, decimal="point").networks[0, 0, 1] == 120.5
    assert load(path, decimal="comma").networks[0, 0, 1] == 120500


def test_unmeasured_regions_in_networks_are_treated_as_in_tables(npy):
    networks = X.copy()
    networks[:, 4] = networks[:, :, 4] = networks[1, 2] = networks[1, :, 2] = np.nan
    networks[3, 0, 1] = networks[3, 1, 0] = -999
    study = load(npy(networks))
    assert study.left_out == {"2": "no x for region3", "4": "no x for region1, region2"}
    np.testing.assert_array_equal(study.networks[..., 0], X[[0, 2, 4, 5], :4, :4])
    networks[0, 0, 1] = np.nan
    with pytest.raises(ValueError, match="--missing nan"):
        load(npy(networks))
    assert "1" in load(npy(networks), missing="nan,inf").left_out


@pytest.mark.parametrize(
    ("rule", "weight"),
    [("mean", 3), ("max", 4), ("min", 2), ("sum", 6), ("upper", 2), ("lower", 4)],
)
def test_symmetrising(write, tmp_path, rule, weight):
    write("P01/fdt_network_matrix", "0  2  5\n4  0  7\n5  7  0\n")
    with pytest.raises(ValueError, match="--symmetrise"):
        load(tmp_path)
    study = load(tmp_path, symmetrise=rule)
    assert (study.networks[0, 0, 1, 0], study.kind) == (weight, "structural")
    assert rule in study.choices[0]


def test_choices_are_recorded_and_name_nobody(tmp_path):
    networks = np.array([[[0, -1, 3], [-1, 0, 7], [3, 7, 0]]] * 3, float)
    networks[2, 0] = networks[2, :, 0] = np.nan
    np.savez(tmp_path / "secret.npz", networks=networks, subjects=["Ann1", "Bob2", "Cy3"])
    study = load(tmp_path / "secret.npz", negative="zero", log_weights=True)
    assert study.choices == (
        "negative weights (33.3% of the edges) were set to zero",
        "each weight w was replaced by log(1 + w)",
        "1 of 3 subjects were left out",
    )
    np.testing.assert_allclose(study.networks[0, 0, :, 0], [0, 0, np.log(4)])


def test_another_studys_scales_are_applied(write):
    def files(rows):
        return [write(f"{view}.csv", TABLES[view][rows]) for view in ("thickness", "area")]

    everyone = load(*files(slice(None)))
    scales = everyone.view_scales
    by_name = dict(zip(everyone.views[::-1], scales[::-1], strict=True))
    for options in (
        {"view_scales": scales},
        {"view_scales": by_name},
        {"view_scales": f"{scales[0]},{scales[1]}"},
    ):
        alone = load(*files(slice(3, 4)), **options)
        np.testing.assert_allclose(alone.networks, everyone.networks[3:4])
        assert alone.view_scales == scales
    for wrong in ([1], [1, 0], ["a", 2]):
        with pytest.raises(ValueError, match="positive number for each of thickness, area"):
            load(*files(slice(None)), view_scales=wrong)


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["F", "M", "f", "F ", "m", "M"], "FMFFMM"),
        (["1", "1.0", "2", "2.0", "1", "n/a"], "11221"),
        (["+", "-", "+", "-", "-", ""], "+-+--"),
        (["F", "M", "-", "female", "F", "M"], "FMFFM"),
    ],
)
def test_one_group_has_one_spelling(write, npy, cells, groups):
    people = write("p.csv", "id,sex\n" + "".join(f"p{i},{c}\n" for i, c in enumerate(cells)))
    assert "".join(load(npy(X), participants=people, group_by="sex").groups) == groups


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_encodings(tmp_path, npy, encoding):
    sites = ["Zürich", "Genève"] * 3
    text = "id\tsite\r\n" + "".join(f"p{i}\t{site}\r\n" for i, site in enumerate(sites))
    (tmp_path / "p.txt").write_bytes(text.encode(encoding))
    assert list(load(npy(X), participants=tmp_path / "p.txt", group_by="site").groups) == sites


def test_short_utf8_is_not_taken_for_another_encoding(write, npy):
    people = write("p.csv", "dx\n" + "Aβ+\nnone\n" * 3)
    assert load(npy(X), participants=people, group_by="dx").groups[0] == "Aβ+"


def test_participants_get_standard_names_and_types(write, tmp_path):
    write("thickness.csv", TABLES["thickness"][:3].assign(eTIV=[1.4e6, 1.5e6, 1.6e6]))
    write(
        "participants.tsv",
        "SUB_ID\tFILE_ID\tSITE_ID\tAGE_AT_SCAN\tGender\tFamily_ID\tIQ\tcode\n"
        "1\tsim-001\t1\t89+\tmale\t07\t101\t007\n"
        "2\tsim-002\t2\t20,5\tF\t07\tn/a\t010\n"
        "3\tsim-003\t2\t-999\tn/a\t8\t99\t011\n",
    )
    study = load(tmp_path)
    expected = {
        "site": ["1", "2", "2"],
        "age": [np.nan, 20.5, np.nan],
        "sex": ["M", "F", np.nan],
        "family": ["07", "07", "8"],
        "IQ": [101, np.nan, 99],
        "code": ["007", "010", "011"],
        "head_size": [1.4e6, 1.5e6, 1.6e6],
    }
    for column, values in expected.items():
        np.testing.assert_equal(study.participants[column].tolist(), values)
    assert list(study.participants.index) == list(study.subjects)
    assert "89+" in study.summary()
    write("participants.tsv", "participant_id\tage\nother\t20\n")
    assert "participants.tsv was not used" in load(tmp_path).summary()


def test_scans_listed_under_one_person_are_refused(write):
    people = pd.DataFrame({"subject": ["a", "a", "b"], "scan": ["sim-001", "sim-002", "sim-003"]})
    with pytest.raises(ValueError, match="several scans of a"):
        load(write("t.csv", TABLES["thickness"][:3]), participants=people)


def test_the_summary_shows_how_groups_differ():
    study = simulate(n_subjects=4)
    study.participants["age"] = [10, 10, 12, 12, 20, 20, 20, 20]
    study.participants["site"] = list("xxxyyyzz")
    assert study.balance() == {
        "site": "A: 75% x; B: 0% x; the widest gap among 3",
        "age": "A: 11 (SD 1.15); B: 20 (SD 0)",
    }
    assert "A: 75% x" in study.summary()
    assert not study[2:].balance()


def test_one_formatted_cell_far_away_costs_nothing(write):
    path = write("thickness.xlsx", TABLES["thickness"])
    book = openpyxl.load_workbook(path)
    book.active.cell(200_000, 16_000).number_format = "0.00"
    book.save(path)
    assert load(path).networks.shape == (12, 34, 34, 1)


def test_sparse_cells_are_sized_before_they_are_unpacked(tmp_path, monkeypatch):
    monkeypatch.setenv("CBTLIB_MAX_MEMORY", "1")
    cells = np.empty((1, 6), dtype=object)
    cells[0] = [sparse.eye_array(100_000, format="csc")] * 6
    io.savemat(tmp_path / "x.mat", {"networks": cells}, do_compression=True)
    with pytest.raises(ValueError, match="needs about"):
        load(tmp_path / "x.mat")


@pytest.mark.parametrize("version", ["7", "7.3"])
@pytest.mark.parametrize("name", ["atlas", "subjects"])
def test_matlab_strings_are_ignored_unless_they_are_labels(tmp_path, version, name):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    path = tmp_path / "x.mat"
    if version == "7":
        io.savemat(tmp_path / "inner.mat", {"i": np.ones((6, 1), np.uint32)})
        texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", "string"))
        opaque = element(6, struct.pack("<II", 17, 0)) + texts
        opaque = element(14, opaque + (tmp_path / "inner.mat").read_bytes()[128:])
        io.savemat(path, {"networks": X})
        path.write_bytes(path.read_bytes() + opaque)
    else:
        hdf5storage.savemat(str(path), {"networks": X}, store_python_metadata=False)
        with h5py.File(path, "a") as file:
            file.create_dataset(name, data=np.ones((1, 6))).attrs["MATLAB_object_decode"] = 3
    if name == "subjects":
        with pytest.raises(ValueError, match="cellstr"):
            load(path)
    else:
        np.testing.assert_array_equal(load(path).networks[..., 0], X)
