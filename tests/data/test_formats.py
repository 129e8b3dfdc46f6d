"""The known formats, and data that is already in memory."""

import nibabel
import numpy as np
import pandas as pd
import pytest
from nilearn.connectome import ConnectivityMeasure, sym_matrix_to_vec
from scipy import io
from scipy.spatial.distance import squareform

from cbtlib import load
from cbtlib.data import load_hemispheres
from cbtlib.data.names import DESIKAN
from cbtlib.data.readers.formats import ABCD_CODES

rng = np.random.default_rng(0)
SERIES = rng.standard_normal((4, 40, 6)) @ rng.standard_normal((6, 6))
CORRELATIONS = np.array([np.corrcoef(series.T) for series in SERIES])
NETWORKS = (CORRELATIONS * (1 - np.eye(6)))[..., None]
NAMES = [f"ROI{number}" for number in range(1, 7)]


def table(headings, id_heading):
    values = np.random.default_rng(1).uniform(2, 3, (4, len(headings))).round(3)
    return pd.DataFrame(values, pd.Index(["a1", "b2", "c3", "d4"], name=id_heading), headings)


def test_abcd(write):
    codes = [f"{code}{side}" for side in ("lh", "rh") for code in [*ABCD_CODES, "mean"]]
    frame = table([f"smri_thick_cdk_{code}" for code in [*codes, "mean"]], "src_subject_id")
    left, right = load_hemispheres(write("t.csv", frame.assign(eventname="baseline_year_1_arm_1")))
    assert (left.regions, right.regions, left.views) == ((*DESIKAN,), (*DESIKAN,), ("thickness",))
    assert load(write("u.csv", frame.rename(columns=str.upper))).regions == left.regions
    precuneus = right.regional_values[:, DESIKAN.index("precuneus"), 0]
    np.testing.assert_array_equal(precuneus, frame["smri_thick_cdk_pcrh"])


def test_uk_biobank(write, answers):
    regions = [name for name in DESIKAN if name != "temporalpole"]
    totals = {"Mean thickness": "GlobalMeanMean thickness", "Area": "TotalSurface"}
    titles = [
        f"{measure} of {region} ({side} hemisphere) | Instance {visit}"
        for visit in (2, 3)
        for measure, total in totals.items()
        for side in ("left", "right")
        for region in [total, *regions]
    ]
    frame = table(titles, "Participant ID")
    study = load(write("one.csv", frame.filter(like="Instance 2")))
    assert (study.regions, study.views) == (tuple(regions), ("thickness", "area"))
    _, later = answers(path := write("two.csv", frame))
    insula = load(path, **later).regional_values[:, -1, 1]
    np.testing.assert_array_equal(insula, frame["Area of insula (left hemisphere) | Instance 3"])


def test_adni(write, answers):
    numbers = {"bankssts": (13, 72), "precuneus": (52, 111), "insula": (129, 130)}
    headings = [f"ST{n}{m}" for pair in numbers.values() for n in pair for m in ("CV", "TA")]
    frame = table(["ST10CV", *headings, "ST29SV", "ST88SV"], "RID")
    path = write("t.csv", frame.assign(VISCODE="init", VISCODE2=["sc", "sc", "sc", "m12"]))
    right = load(path, hemisphere="rh", session="sc")
    assert (right.regions, right.views) == (tuple(numbers), ("volume", "thickness"))
    np.testing.assert_array_equal(right.regional_values[:, 1, 1], frame["ST111TA"][:3])
    assert answers(path, columns="{region}{view}") == [{"measures": "CV,TA"}]


def test_a_whole_xcpd_folder(write, tmp_path, answers):
    def save(atlas):
        for s, (matrix, series) in enumerate(zip(CORRELATIONS, SERIES, strict=True)):
            stem = f"sub-0{s}/func/sub-0{s}_task-rest"
            frame = pd.DataFrame(matrix, NAMES, NAMES).rename_axis("Node")
            write(f"{stem}_seg-{atlas}_stat-pearsoncorrelation_relmat.tsv", frame, sep="\t")
            write(f"{stem}_seg-{atlas}_stat-mean_timeseries.tsv", pd.DataFrame(series), sep="\t")
            write(f"{stem}_motion.tsv", "trans_x\ttrans_y\n0.1\t0.2\n")
        write(f"atlases/atlas-{atlas}/atlas-{atlas}_dseg.tsv", "index\tlabel\n1\tROI1\n")

    save("Glasser")
    study = load(tmp_path, negative="keep")
    np.testing.assert_allclose(study.networks, NETWORKS)
    assert "XCP-D" in study.summary()
    assert load(tmp_path, layout="time-series").networks.shape == (4, 6, 6, 1)
    save("Gordon")
    _, only_gordon = answers(tmp_path, negative="keep")
    assert "seg-Gordon" in only_gordon["paths"]
    np.testing.assert_allclose(load(tmp_path, negative="keep", **only_gordon).networks, NETWORKS)


def test_a_whole_conn_folder(tmp_path):
    labels = {"names": np.array(NAMES, dtype=object), "names2": np.array(NAMES, dtype=object)}
    io.savemat(tmp_path / "_list_sources.mat", {"sourcenames": labels["names"]})
    io.savemat(tmp_path / "resultsROI_Condition001.mat", {"Z": CORRELATIONS.T} | labels)
    for s, matrix in enumerate(CORRELATIONS):
        io.savemat(tmp_path / f"resultsROI_Subject00{s}_Condition001.mat", {"Z": matrix} | labels)
    study = load(tmp_path, negative="keep")
    assert (study.subjects[0], list(study.regions)) == ("Subject000", NAMES)
    np.testing.assert_allclose(study.networks, NETWORKS)


def test_gifti_matrices(tmp_path):
    def save(array, name):
        arrays = [nibabel.gifti.GiftiDataArray(array.astype(np.float32))]
        nibabel.GiftiImage(darrays=arrays).to_filename(tmp_path / name)

    for s, matrix in enumerate(CORRELATIONS):
        save(np.triu(matrix), f"sub-0{s}_surf-fsLR-32k_atlas-aparc_desc-FC.shape.gii")
        save(np.ones(50), f"sub-0{s}_hemi-L_thickness.shape.gii")
    np.testing.assert_allclose(load(tmp_path, negative="keep").networks, NETWORKS, atol=1e-6)
    with pytest.raises(ValueError, match="it is an image"):
        load(tmp_path / "sub-00_hemi-L_thickness.shape.gii")


@pytest.mark.parametrize("form", ["{}-{}", "{}_{}", "fc_{}_{}", "{} - {}"])
@pytest.mark.parametrize("pairs", [np.tril_indices(6, -1), np.triu_indices(6, 1)])
def test_a_column_for_each_edge(write, form, pairs):
    headings = [form.format(NAMES[i], NAMES[j]) for i, j in zip(*pairs, strict=True)]
    frame = pd.DataFrame(CORRELATIONS[:, *pairs], list("abcd"), headings).rename_axis("subject")
    study = load(write("t.csv", frame.assign(age=30)), negative="keep")
    assert list(study.regions) == NAMES
    np.testing.assert_allclose(study.networks, NETWORKS)
    with pytest.raises(ValueError, match="14 pairs among 6 regions"):
        load(write("t.csv", frame.drop(columns=headings[4])))


@pytest.mark.parametrize("transposed", [False, True])
def test_vectors_in_squareforms_order(tmp_path, write, answers, transposed):
    vectors = np.array([squareform(network[..., 0], checks=False) for network in NETWORKS])
    io.savemat(path := tmp_path / "e.mat", {"edges": vectors.T if transposed else vectors})
    assert answers(path, negative="keep")[0] == {"layout": "vectors", "triangle": "upper"}
    frame = pd.DataFrame(vectors, list("abcd")).add_prefix("edge").rename_axis("id")
    bare = write("bare.csv", frame, index=False, header=False)
    for source in (path, write("e.csv", frame), bare):
        study = load(source, layout="vectors", negative="keep")
        np.testing.assert_allclose(study.networks, NETWORKS)


def test_vectors_in_nilearns_order(answers):
    options = {"layout": "vectors", "negative": "keep"}
    np.testing.assert_allclose(load(sym_matrix_to_vec(CORRELATIONS), **options).networks, NETWORKS)
    vectors = sym_matrix_to_vec(CORRELATIONS, discard_diagonal=True)
    lower = answers(vectors, **options)[0]
    np.testing.assert_allclose(load(vectors, **options, **lower).networks, NETWORKS)


def test_an_array_in_memory_gets_the_checks_and_options_of_a_file():
    matrices = ConnectivityMeasure(kind="correlation").fit_transform(list(SERIES))
    people = pd.DataFrame({"score": [3, 3, 5, 8], "dx": ["a", "b", "n/a", "b"]})
    before = matrices.copy()
    for source in (matrices, list(matrices)):
        study = load(source, participants=people, group_by="dx", regions=NAMES, negative="zero")
        assert (list(study.groups), study.left_out) == (list("abb"), {"3": "no value for dx"})
        expected = matrices[[0, 1, 3]].clip(0) * (1 - np.eye(6))
        np.testing.assert_allclose(study.networks[..., 0], expected)
    np.testing.assert_array_equal(matrices, before)
    with pytest.raises(ValueError, match="negative='keep'"):
        load(matrices)


def test_data_frames_in_memory(thickness, edges):
    study = load(thickness.assign(dx=list("aabb")), group_by="dx")
    assert (list(study.subjects), list(study.groups)) == (list(thickness.index), list("aabb"))
    np.testing.assert_array_equal(study.networks[..., 0], edges(thickness))
    unnamed = load(
        thickness.reset_index(drop=True), participants=pd.DataFrame({"id": list("wxyz")})
    )
    assert list(unnamed.subjects) == list("wxyz")

    area = (thickness * 900)[::-1]
    area.loc["sub-02", "insula"] = 0
    both = load({"thickness": thickness, "area": area}, scale_views=False)
    assert both.left_out == {"sub-02": "no area for insula"}
    np.testing.assert_allclose(both.networks[..., 1], 900 * edges(thickness.drop("sub-02")))


def test_faults_in_memory_are_named(thickness):
    for sources, message in [
        ((thickness, thickness * 900), "Name each view"),
        (({},), "Name each view"),
        ((np.zeros((0, 4, 4)),), "Wanted one array"),
        (([np.ones((3, 3)), np.ones((4, 4))],), "only by position"),
        ((thickness.to_numpy(),), "Regional values need names"),
    ]:
        with pytest.raises(ValueError, match=message):
            load(*sources)


def test_an_index_of_numbers_holds_ids(thickness):
    people = pd.DataFrame({"id": [104, 103, 102, 101], "dx": list("dcba")})
    study = load(thickness.set_axis(range(101, 105)), participants=people, group_by="dx")
    assert list(study.groups) == list("abcd")


def test_two_levels_of_headings(thickness):
    study = load(pd.concat({"thickness": thickness, "area": thickness * 900}, axis=1))
    assert (study.views, study.regions) == (("thickness", "area"), tuple(DESIKAN))


def test_lists_and_dictionaries_of_people():
    frames = [pd.DataFrame(matrix, NAMES, NAMES) for matrix in CORRELATIONS]
    frames[1] = frames[1].iloc[::-1, ::-1]
    np.testing.assert_allclose(load(frames, negative="keep").networks, NETWORKS)
    by_name = load(
        dict(zip(["ann", "bob", "cy", "di"], CORRELATIONS, strict=True)), negative="keep"
    )
    assert (by_name.subjects[1], by_name.views) == ("bob", ("view1",))
    assert load({"fa": np.ones((3, 3)), "md": np.ones((3, 3))}).views == ("fa", "md")
    scrubbed = [series[: 40 - s] for s, series in enumerate(SERIES)]
    assert load(scrubbed, layout="time-series").networks.shape == (4, 6, 6, 1)


def test_edge_headings_whose_regions_hold_the_separator(write, answers):
    regions = ["Amygdala_L", "Frontal_L", "Frontal_Orb_L", "Insula_L", "Pons_L", "V1_L"]
    pairs = np.triu_indices(6, 1)
    headings = [f"{regions[i]}_{regions[j]}" for i, j in zip(*pairs, strict=True)]
    frame = pd.DataFrame(CORRELATIONS[:, *pairs], list("abcd"), headings).rename_axis("id")
    study = load(frame, negative="keep")
    assert list(study.regions) == regions
    np.testing.assert_allclose(study.networks, NETWORKS)
    numbered = frame.set_axis([f"edge_{number}" for number in range(15)], axis=1)
    assert answers(numbered, negative="keep")[0]["layout"] == "vectors"


def test_one_edge_list_for_everyone(write):
    rows = [
        (f"P{s}", "ab"[s % 2], NAMES[i], NAMES[j], CORRELATIONS[s, i, j])
        for s in range(4)
        for i, j in zip(*np.triu_indices(6, 1), strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["subject", "dx", "source", "target", "weight"])
    study = load(write("edges.csv", frame, index=False), group_by="dx", negative="keep")
    assert list(study.groups) == list("abab")
    np.testing.assert_allclose(study.networks, NETWORKS)


def test_enigmas_subcortical_sheet(write):
    headings = [side + name for name in ("LatVent", "thal", "hippo") for side in "LR"]
    study = load(write("t.csv", table(headings, "SubjID").assign(ICV=1.5e6)))
    assert (study.regions, study.hemisphere) == (("LatVent", "thal", "hippo"), "lh")


def test_data_frames_are_aligned_by_their_row_numbers(thickness):
    frame = thickness.reset_index(drop=True)
    both = load({"thickness": frame, "area": (frame * 900)[::-1]}).regional_values
    np.testing.assert_allclose(both[..., 1], 900 * both[..., 0])
    people = pd.DataFrame({"dx": list("baba")}).sort_values("dx")
    assert list(load(frame, participants=people, group_by="dx").groups) == list("baba")


@pytest.mark.parametrize("variable", ["subj_id", "who"])
def test_an_array_file_names_its_subjects_under_any_variable(tmp_path, variable):
    np.savez(path := tmp_path / "x.npz", data=np.abs(NETWORKS), **{variable: list("dcba")})
    people = pd.DataFrame({"id": list("abcd"), "dx": list("wxyz")})
    assert list(load(path, participants=people, group_by="dx").groups) == list("zyxw")


def test_times_and_confounds_are_no_regions(write):
    frame = pd.DataFrame(SERIES[0], columns=NAMES).assign(
        TR=range(40), global_signal=SERIES[1, :, 0]
    )
    assert list(load(write("timeseries.csv", frame, index=False)).regions) == NAMES


def test_networkxs_default_edge_list(write):
    path = write("a.edgelist", "0 1 {'weight': 0.5}\n1 2 {'weight': 2}\n")
    assert load(path).networks[0, 1, :, 0].tolist() == [0.5, 0, 2]


def test_a_row_of_descriptions_and_an_unnamed_row_of_means(thickness, write):
    header, body = thickness.to_csv(lineterminator="\n").split("\n", 1)
    described = ",".join(f"The {name} in mm" for name in ["ID", *DESIKAN])
    means = ",".join(["", *thickness.mean().astype(str)])
    study = load(write("t.csv", f"{header}\n{described}\n{body}{means}\n"))
    assert list(study.subjects) == list(thickness.index)
