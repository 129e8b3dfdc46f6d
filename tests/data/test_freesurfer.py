import numpy as np
import pytest
from nibabel.freesurfer import write_annot, write_morph_data

from cbtlib import load
from cbtlib.data import load_hemispheres
from cbtlib.data.names import DESIKAN, NOT_IN_DKT

HEADER = """# Table of FreeSurfer cortical parcellation anatomical statistics
# Measure Cortex, MeanThickness, Mean Thickness, 2.50118, mm
# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg ThickStd MeanCurv GausCurv FoldInd CurvInd
"""


@pytest.fixture
def stats(write):
    def stats(row, file="lh.aparc.stats"):
        lines = [
            f"{r:<40} 9 {t * 100} {t * 999} {t} 0.4 {t / 20} 0.02 {t // 1 - 1} 1.1"
            for r, t in row.items()
        ]
        return write(f"subjects/{row.name}/stats/{file}", HEADER + "\n".join(lines) + "\n")

    return stats


@pytest.fixture
def subjects(thickness, stats, tmp_path):
    for _, row in thickness.iterrows():
        stats(row)
    return tmp_path / "subjects"


def test_each_measure_comes_from_its_column(subjects, thickness, edges):
    study = load(subjects, scale_views=False)
    assert study.views == ("thickness", "curvature", "area", "volume")
    assert study.regions == tuple(DESIKAN)
    np.testing.assert_allclose(study.networks, edges(thickness)[..., None] * [1, 1 / 20, 100, 999])
    chosen = load(subjects, measures="foldind,ThickAvg")
    assert chosen.views == ("foldind", "thickness")
    assert not chosen.left_out  # a folding index of zero is a value
    assert len(load(subjects / "sub-0[12]").subjects) == 2
    assert [study.hemisphere for study in load_hemispheres(subjects)] == ["lh"]


def test_all_subjects_without_stats_are_named_and_groups_stay_aligned(subjects, write):
    for name in ("sub-01", "sub-03"):
        (subjects / name / "stats" / "lh.aparc.stats").unlink()
    (subjects / "fsaverage").mkdir()
    write("subjects/participants.tsv", "participant_id\tsex\n04\tM\n03\tM\n02\tF\n01\tM\n")
    study = load(subjects, group_by="sex")
    assert (list(study.subjects), list(study.groups)) == (["sub-02", "sub-04"], ["F", "M"])
    assert study.left_out == dict.fromkeys(["sub-01", "sub-03"], "no stats/lh.aparc.stats")
    assert load(subjects / "*").left_out == study.left_out


def test_a_missing_row_or_another_order_shifts_nothing(subjects, thickness, stats, edges):
    stats(thickness.loc["sub-01"].drop("cuneus"))
    stats(thickness.loc["sub-03"][::-1])
    study = load(subjects, measures=["thickness"])
    assert study.left_out == {"sub-01": "no thickness for cuneus"}
    assert study.regions == tuple(DESIKAN)
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness[1:]))


@pytest.mark.parametrize("file", ["lh.aparc.stats", "lh.aparc.DKTatlas.stats"])
def test_one_dkt_subject_is_refused(subjects, thickness, stats, file):
    stats(thickness.loc["sub-01"].drop(NOT_IN_DKT).rename("sub-05"), file)
    with pytest.raises(ValueError, match="bankssts, frontalpole, temporalpole for sub-05"):
        load(subjects)


def test_atlases_under_the_names_of_every_version(subjects, thickness, stats):
    for s, (_, row) in enumerate(thickness.iterrows()):
        stats(row.drop(NOT_IN_DKT), f"lh.aparc.DKTatlas{'40' * (s % 2)}.stats")
        spelling = ["G&S_subcentral", "G_and_S_subcentral"][s % 2]
        stats(row[:3].set_axis([spelling, "G_cuneus", "S_central"]), "lh.aparc.a2009s.stats")
    assert load(subjects, atlas="dkt").networks.shape == (4, 31, 31, 4)
    assert load(subjects, atlas="destrieux").networks.shape == (4, 3, 3, 4)
    with pytest.raises(ValueError, match=r"no label/lh.yeo.annot|no stats/lh.yeo.stats"):
        load(subjects, atlas="yeo")


def test_a_file_cut_short_is_named(subjects):
    path = subjects / "sub-03" / "stats" / "lh.aparc.stats"
    path.write_text(path.read_text()[:-20])
    with pytest.raises(ValueError, match=r"sub-03.*cut short"):
        load(subjects)


def test_the_surveys_views_are_means_over_vertices(tmp_path):
    labels = np.array([-1, 1, 1, 2, 3, 3, 4, 0])
    entries = ["unknown", "bankssts", "corpuscallosum", "cuneus", "insula"]
    colours = np.array([[10 * i + 5, 5, 25, 0] for i in range(5)])
    values = np.array([99.0, 1, 2, 99, 3, 5, 9, 99])  # regional means 1.5, 4 and 9
    files = {
        "smoothwm.K1.crv": 2 * values,
        "thickness": values,
        "sulc": values - 4,
        "curv": -3 * values,
    }
    for subject in ("a", "b", "c"):
        for folder in ("label", "surf"):
            (tmp_path / subject / folder).mkdir(parents=True)
        write_annot(tmp_path / subject / "label" / "rh.aparc.annot", labels, colours, entries)
        for ending, data in files.items():
            write_morph_data(tmp_path / subject / "surf" / f"rh.{ending}", data)
    (tmp_path / "b" / "surf" / "rh.sulc").unlink()
    study = load(tmp_path, measures="survey", scale_views=False)
    assert study.views == ("max_curvature", "thickness", "sulcal_depth", "average_curvature")
    assert (study.regions, study.single_view) == (("bankssts", "cuneus", "insula"), 1)
    assert study.left_out == {"b": "no surf/rh.sulc"}
    np.testing.assert_allclose(study.networks[0, 0, 1:], np.outer([2.5, 7.5], [2, 1, 1, 3]))
    write_morph_data(tmp_path / "c" / "surf" / "rh.curv", values[:5])
    with pytest.raises(ValueError, match="5 vertices"):
        load(tmp_path)


def test_real_stats_files(formats):
    study = load(formats / "freesurfer-subjects", group_by="sex", measures="thickness")
    assert study.networks.shape == (50, 34, 34, 1)
    assert (study.subjects[0], study.regions[:2]) == ("sub-001", tuple(DESIKAN[:2]))
    assert study.networks[0, 0, 1, 0] == pytest.approx(0.334)
    assert "F: 23, M: 27" in study.summary()
    assert len(load(formats / "freesurfer-dkt").regions) == 31


def test_a_longitudinal_run_is_its_persons_scan(thickness, stats, tmp_path, edges):
    folders = ["A1", "A1_t1", "A1_t1.long.A1", "A1_t2.long.A1"]
    for name, (_, row) in zip(folders, thickness.iterrows(), strict=True):
        stats(row.rename(name))
    with pytest.raises(ValueError, match="several sessions of A1"):
        load(tmp_path / "subjects")
    study = load(tmp_path / "subjects", session="t1", measures="thickness")
    assert (list(study.subjects), study.left_out) == (["A1"], {})
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness[2:3]))


def test_folders_of_groups_and_head_sizes(subjects, tmp_path):
    size = "# Measure EstimatedTotalIntraCranialVol, eTIV, Total Volume, 1500000.5, mm^3\n"
    for s, folder in enumerate(sorted(subjects.iterdir())):
        path = folder / "stats" / "lh.aparc.stats"
        path.write_text(size + path.read_text())
        (subjects / "ab"[s // 2]).mkdir(exist_ok=True)
        folder.rename(subjects / "ab"[s // 2] / f"0{s % 2}")
    study = load(subjects, paths="{group}/{subject}")
    assert (list(study.subjects), list(study.groups)) == (
        ["a/00", "a/01", "b/00", "b/01"],
        [*"aabb"],
    )
    assert list(study.participants.head_size) == [1500000.5] * 4


def test_gaps_in_a_colour_table_and_stray_vertices_shift_nothing(tmp_path, write):
    def numbers(*values):
        return np.array(values, ">i4").tobytes()

    def text(name):
        return numbers(len(name) + 1) + name.encode() + b"\0"

    entries = {0: "unknown", 1: "bankssts", 3: "cuneus", 4: "insula"}  # There is no entry 2.
    vertices = [10, 20, 40, 50, 45]  # Red is ten times one more than the index; nothing is 45.
    annotation = numbers(5, *np.c_[range(5), vertices].ravel(), 1, -2, 5) + text("") + numbers(4)
    for index, name in entries.items():
        annotation += numbers(index) + text(name) + numbers(10 * index + 10, 0, 0, 0)
    write("x/label/lh.aparc.annot", "").write_bytes(annotation)
    write_morph_data(write("x/surf/lh.thickness", ""), np.array([9.0, 2, 3, 2.5, 9]))
    study = load(tmp_path, measures="thickness")
    assert study.regions == ("bankssts", "cuneus", "insula")
    np.testing.assert_array_equal(study.networks[0, 0, :, 0], [0, 1, 0.5])


def test_subjects_one_folder_further_down_are_asked_about(subjects, tmp_path, answers):
    as_groups = answers(tmp_path)[-1]
    assert as_groups == {"paths": "{group}/{subject}"}
    assert len(load(tmp_path, **as_groups).subjects) == 4
