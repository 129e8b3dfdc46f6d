"""What is a subject, a view and a region: known, stated, or asked about."""

import re

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy import io

from cbtlib import load
from cbtlib.data import load_hemispheres
from cbtlib.data.names import DESIKAN

halves = np.random.default_rng(0).random((6, 5, 5, 2))
X = (halves + halves.swapaxes(1, 2)) * (1 - np.eye(5))[..., None]
AAL = ["Precentral", "Frontal_Sup", "Supp_Motor_Area", "Insula", "Cuneus", "Angular", "Heschl"]


@pytest.fixture
def folder(write, tmp_path):
    """Write X with a file for each subject s and each of the words v."""

    def folder(pattern, words=("",)):
        for s, (v, word) in ((s, each) for s in range(6) for each in enumerate(words)):
            np.savetxt(write("m/" + pattern.format(s=s, v=word), ""), X[s, ..., v], delimiter=",")
        return tmp_path / "m"

    return folder


def advice(option, *sources, **options):
    """The values that a refusal suggests for an option."""
    with pytest.raises(ValueError, match=option) as refusal:
        load(*sources, **options)
    return [a or b for a, b in re.findall(rf"{option} (?:'([^']*)'|([\w-]+))", str(refusal.value))]


def table(headings, n_subjects=6, level=3.0):
    values = np.random.default_rng(1).uniform(0.8, 1.2, (n_subjects, len(headings))) * level
    ids = pd.Index([f"P{s:02d}" for s in range(n_subjects)], name="ID")
    return pd.DataFrame(values.round(3), ids, headings)


@pytest.mark.parametrize(
    ("pattern", "words", "first"),
    [
        ("P0{s}.AAL2.{v}.pass.connectivity.csv", ("count", "fa"), "P00"),
        ("P0{s}/dwi/{v}.csv", ("count", "fa"), "P00"),
        ("P0{s}/dwi/P0{s}_{v}.csv", ("fa", "md"), "P00"),
        ("NYU_005{s}-{v}.csv", ("fa", "md"), "NYU_0050"),
        ("sub-0{s}-{v}.csv", ("fa", "md"), "sub-00"),
        ("002_S_029{s}_{v}.csv", ("fa", "fiber_count"), "002_S_0290"),
        ("{v}/M0{s}.csv", ("fa", "md"), "M00"),
        ("CT0{s}_{v}.csv", ("fa", "md"), "CT00"),
        ("{v}/sub-0{s}.csv", ("fa", "md"), "sub-00"),
        ("0{s}_{v}.csv", ("view1", "view2"), "00"),
    ],
)
def test_subjects_and_views_are_found_in_paths(folder, pattern, words, first):
    study = load(folder(pattern, words), scale_views=False)
    assert (study.subjects[0], study.views) == (first, words)
    np.testing.assert_array_equal(study.networks, X)


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("{v}/0{s}.csv", ("controls", "patients")),
        ("{v}/0{s}.csv", ("dancers", "singers")),
        ("{v}/sub-0{s}_fa.csv", ("asd", "td")),
        ("{v}/P{s}/dwi/lh.csv", ("group1", "group2")),
        ("{v}_0{s}.csv", ("east", "west")),
        ("0{s}_{v}.csv", ("nonsmoker", "smoker")),
        ("{v}/0{s}.csv", ("AD", "MD")),
        ("P0{s}_{v}.csv", ("nback", "rest")),
        ("P0{s}/dwi/P0{s}_{v}.csv", ("alff", "reho")),
    ],
)
def test_groups_that_number_their_own_people_are_not_views(folder, pattern, words):
    source = folder(pattern, words)
    as_groups, as_views, *_ = advice("--paths", source)
    study = load(source, paths=as_groups)
    for v, word in enumerate(words):
        np.testing.assert_array_equal(study.networks[study.groups == word, ..., 0], X[..., v])
    assert "different people" in study.summary()
    assert load(source, paths=as_views).views == words


@pytest.mark.parametrize(
    "words", [("patients", "controls"), ("ad_fa", "hc_fa"), ("ad", "md"), ("east", "west")]
)
def test_two_arrays_are_not_paired_without_evidence(tmp_path, words):
    paths = [tmp_path / f"{word}.npy" for word in words]
    for v, path in enumerate(paths):
        np.save(path, X[..., v])
    as_groups, as_views, *_ = advice("--paths", *paths)
    assert load(*paths, paths=as_groups).networks.shape == (12, 5, 5, 1)
    assert load(*paths, paths=as_views).networks.shape == (6, 5, 5, 2)


def test_arrays_are_views_if_the_user_names_them_so(tmp_path):
    np.save(tmp_path / "alff.npy", X[..., 0])
    np.save(tmp_path / "reho.npy", X[..., 1])
    assert load(tmp_path, measures="alff,reho").views == ("alff", "reho")


def test_tables_of_different_people_are_joined(thickness, write):
    study = load(write("north.csv", thickness[:2]), write("south.csv", thickness[2:]))
    assert (list(study.subjects), study.views) == (list(thickness.index), ("view1",))


def test_tables_of_groups_are_not_views(thickness, write):
    paths = [write(f"{name}.csv", thickness) for name in ("patients", "controls")]
    assert len(load(*paths, paths=advice("--paths", *paths)[0]).subjects) == 8


def test_people_never_become_views(tmp_path, write):
    for s, name in enumerate(["ann", "bob", "cy"]):
        io.savemat(write(f"numbered/S0{s}.mat", ""), {"A": X[s]})
        io.savemat(write(f"named/{name}.mat", ""), {"A": X[s]})
    stated = advice("--paths", tmp_path / "named")[3]
    for study in (load(tmp_path / "numbered"), load(tmp_path / "named", paths=stated)):
        np.testing.assert_allclose(study.networks * study.view_scales, X[:3])
        assert study.views == ("view1", "view2")
    assert load(tmp_path / "numbered" / "S00.mat").views == ("view1",)


def test_ids_never_become_groups(thickness, write):
    path = write("t.csv", thickness.rename_axis("id").assign(scan=thickness.index))
    with pytest.raises(ValueError, match="may not become groups"):
        load(path, group_by="scan")


def test_results_and_strangers_in_the_folder_are_not_subjects(folder, write):
    source = folder("P0{s}.csv")
    for name in ("t1.csv", "t1_F.csv", "distances.csv"):
        np.savetxt(source / name, X[0, ..., 1], delimiter=",")
    write("m/t1.csv.json", '{"templates": [{"file": "t1.csv"}]}')
    write("m/.cbtlib-fit.json", '{"format": 1, "files": {"t1_F.csv": []}}')
    for given in (source, source / "*"):
        numbered, everyone = advice("--paths", given)
        assert len(load(given, paths=everyone).subjects) == 7
        study = load(given, paths=numbered)
        np.testing.assert_array_equal(study.networks, X[..., :1])
        assert "distances.csv" in study.summary()


@pytest.mark.parametrize(
    "scans",
    [
        ("sub-0{}_ses-1", "sub-0{}_ses-2"),
        ("sub-0{}_ses-1_run-1", "sub-0{}_ses-1_run-2"),
        ("P0{}_t1", "P0{}_t2"),
        ("P0{}_pre", "P0{}_post"),
        ("P0{}_test", "P0{}_retest"),
        ("P0{}_off", "P0{}_on"),
        ("P0{}_3T", "P0{}_7T"),
        ("OAS300{0}_MR_d001{0}", "OAS300{0}_MR_d075{0}"),
        ("sub-0{}_acq-mp2rage", "sub-0{}_acq-mprage"),
        ("P0{}_20200101", "P0{}_20210101"),
        ("P0{}_V1", "P0{}"),
        ("P0{}_1", "P0{}_2"),
        ("P0{}a", "P0{}b"),
        ("P0{} (1)", "P0{}"),
        ("P0{}T1", "P0{}T2"),
        ("t1_P0{}", "t2_P0{}"),
        ("P0{}_6mo", "P0{}_12mo"),
        ("P0{0}_2020010{0}", "P0{0}_2021010{0}"),
        ("first{0}.long.P0{0}", "second{0}.long.P0{0}"),
    ],
)
@pytest.mark.parametrize("with_participants", [False, True])
def test_two_scans_are_one_person(thickness, write, edges, scans, with_participants):
    ids = [scan.format(s) for s in (1, 2) for scan in scans]
    path = write("thickness.csv", thickness.set_axis(ids))
    people = pd.DataFrame({"age": [20, 21, 30, 31]}, ids) if with_participants else None
    session = advice("--session", path, participants=people)[0]
    session = "first1,first2" if ".long." in ids[0] else session
    study = load(path, session=session, participants=people)
    assert [subject[-2:] for subject in study.subjects] == ["01", "02"]
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness[::2]))
    assert not with_participants or list(study.ages) == [20, 30]
    assert len(load(path, session="none").subjects) == 4


def test_one_person_scanned_twice_is_noticed(thickness, write):
    ids = ["P01_pre", "P01_post", "P02", "P03", "P04"]
    with pytest.raises(ValueError, match="P01_pre, P01_post may be several sessions"):
        load(write("t.csv", table(DESIKAN, 5).set_axis(ids)))


def test_a_site_with_two_samples_is_no_person(write):
    ids = ["NYU_0050952", "NYU_0050953", "Yale_0050551", "UM_1_0050272", "UM_1_0050273"]
    assert list(load(write("t.csv", table(DESIKAN, 5).set_axis(ids))).subjects) == ids


def test_a_session_in_a_column_does_not_split_the_ids(write):
    ids = ["NYU_1", "NYU_2", "NYU_3"]
    path = write("t.csv", table(DESIKAN, 3).set_axis(ids).assign(visit=1))
    assert list(load(path, session=1).subjects) == ids


def test_regions_down_a_later_column(thickness, write):
    turned = thickness.T.reset_index(drop=True).assign(name=DESIKAN)
    assert list(load(write("t.csv", turned)).subjects) == list(thickness.index)


def test_wide_digits(thickness, write, edges):
    text = thickness.to_csv().replace("2", "\uff12").replace(".", "\uff0e")
    np.testing.assert_allclose(load(write("t.csv", text)).networks[..., 0], edges(thickness))


def test_people_numbered_within_sites_are_not_scans(write):
    ids = [f"site{site}_{n}" for site in (1, 2) for n in (1, 2, 3)]
    assert list(load(write("t.csv", table(DESIKAN).set_axis(ids))).subjects) == ids


def test_a_session_can_be_chosen_among_arrays(tmp_path):
    np.save(tmp_path / "pre.npy", X[..., 0])
    np.save(tmp_path / "post.npy", X[..., 1])
    paths = advice("--paths", tmp_path)[2]
    session = advice("--session", tmp_path, paths=paths)[0]
    study = load(tmp_path, paths=paths, session=session)
    np.testing.assert_array_equal(study.networks, X[..., :1])


def test_sheets_of_one_measure_are_not_views(thickness, tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        thickness.to_excel(book, sheet_name="Leeds")
        (thickness * 1.02).to_excel(book, sheet_name="York")
    study = load(tmp_path, paths=advice("--paths", tmp_path)[0])
    assert list(study.groups) == ["Leeds"] * 4 + ["York"] * 4


def test_sites_with_the_same_bids_ids_are_not_views(write, tmp_path):
    for site, s in ((site, s) for site in ("Leeds", "York") for s in range(3)):
        noise = X[s, ..., int(site == "York")] / 20
        np.savetxt(write(f"{site}/sub-0{s}.csv", ""), X[5, ..., 0] + noise, delimiter=",")
    assert len(load(tmp_path, paths=advice("--paths", tmp_path)[0]).subjects) == 6


def test_measures_within_sites_do_not_make_sites_views(write, tmp_path):
    for site, s, v in ((site, *at) for site in ("Leeds", "York") for at in np.ndindex(3, 2)):
        np.savetxt(write(f"{site}/0{s}_{('fa', 'md')[v]}.csv", ""), X[s, ..., v], delimiter=",")
    study = load(tmp_path, paths=advice("--paths", tmp_path)[0])
    assert (len(study.subjects), study.views) == (6, ("fa", "md"))


def test_a_summary_is_no_subject_but_a_mean_is_a_view(folder):
    source = folder("sub-0{s}_{v}.csv", ("fa", "mean_length"))
    for name in ("mean_n6_fa.csv", "atlas90_distances.csv"):
        np.savetxt(source / name, X[0, ..., 1], delimiter=",")
    np.testing.assert_array_equal(load(source, scale_views=False).networks, X)


def test_sessions_in_a_column_or_a_path(thickness, write, edges, folder):
    visits = thickness.set_axis(["a", "a", "b", "c"]).assign(visit=["bl", "m06", "sc", "m06"])
    study = load(write("thickness.csv", visits), session="bl,sc")
    assert (list(study.subjects), study.left_out) == (["a", "b"], {"c": "no session bl, sc"})
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness[::2]))
    source = folder("sub-0{s}/{v}/sub-0{s}_{v}_fa.csv", ("ses-01", "ses-02"))
    assert advice("--session", source)[0] == "ses-01"
    np.testing.assert_array_equal(load(source, session=2).networks, X[..., 1:])
    with pytest.raises(ValueError, match="no session 3; found ses-01, ses-02"):
        load(source, session=3)
    with pytest.raises(ValueError, match="name no sessions"):
        load(write("t.csv", thickness), session=1)


def test_a_row_counter_is_no_id(thickness, aparc, write, edges):
    area = aparc(thickness * 900, "area")[::-1]
    paths = [
        write(f"{n}.csv", t.rename_axis("scan").reset_index())
        for n, t in (("a", aparc(thickness)), ("b", area))
    ]
    study = load(*paths, scale_views=False)
    np.testing.assert_allclose(study.networks[..., 1], 900 * edges(thickness))
    coded = write("c.csv", thickness.rename_axis("id").assign(code=list("wxyz")))
    assert list(load(coded, id_column="code").subjects) == list("wxyz")


@pytest.mark.parametrize("heading", ["cohort_id", "wave3", "code"])
def test_tables_join_by_the_id_that_they_share(thickness, aparc, write, edges, heading):
    thickness.index = [70000, 70037, 70074, 70111]
    tables = {"a": aparc(thickness), "b": aparc(thickness * 900, "area")[::-1]}
    paths = []
    for name, frame in tables.items():
        frame = frame.rename_axis(heading).reset_index().rename_axis("Unnamed: 0")
        paths.append(write(f"{name}.csv", frame.assign(**{f"file_{name}": list("wxyz")})))
    study = load(*paths, scale_views=False)
    assert list(study.subjects) == ["70000", "70037", "70074", "70111"]
    np.testing.assert_allclose(study.networks[..., 1], 900 * edges(thickness))


def test_two_possible_ids_are_asked_about(thickness, write, answers):
    frame = thickness.set_axis([11, 12, 13, 14]).rename_axis("code").assign(file=list("wxyz"))
    path = write("t.csv", frame)
    assert answers(path) == [{"id_column": "code"}, {"id_column": "file"}]


def test_a_counter_headed_id_is_asked_about(thickness, write, answers):
    frame = thickness.rename_axis("scan").reset_index().set_axis([1, 2, 3, 4]).rename_axis("id")
    assert answers(write("t.csv", frame)) == [{"id_column": "id"}, {"id_column": "scan"}]


def test_subtotals_are_not_subjects(thickness, write):
    blocks = [
        pd.concat([half, half.agg(["mean", "std"])]) for half in (thickness[:2], thickness[2:])
    ]
    assert list(load(write("t.csv", pd.concat(blocks))).subjects) == list(thickness.index)


def test_groups_means_are_not_subjects(thickness, write):
    frame = thickness.assign(dx=["HC", "PD", "HC", "PD"])
    means = frame.groupby("dx").mean().rename("Mean {}".format)
    assert len(load(write("t.csv", pd.concat([frame, means]))).subjects) == 4


@pytest.mark.parametrize("session", [None, "first"])
def test_covariates_come_from_the_visit_that_was_scanned(write, session):
    path = write("t.csv", table(DESIKAN, 2).set_axis(["sub-1_ses-2", "sub-2_ses-1"]))
    people = write("p.csv", "id,session,age\n1,ses-1,20\n1,ses-2,22\n2,ses-1,30\n2,ses-2,32\n")
    assert list(load(path, participants=people, session=session).ages) == [22, 30]


def test_a_question_keeps_to_the_stated_session(write, answers):
    ids = [f"sub-{s}_ses-{visit}_run-{run}" for s in "ab" for visit in "12" for run in "12"]
    path = write("t.csv", table(DESIKAN, 8).set_axis(ids))
    offered = [answer["session"] for answer in answers(path, session="ses-1")]
    assert offered == ["ses-1_run-1", "ses-1_run-2", "none"]


@pytest.mark.parametrize("ids", ["Anna Ben Fa", "AB_net MD_net FA_net", "AD_1 AD_2 MD_1 MD_2"])
def test_ids_may_look_like_measures(write, tmp_path, answers, ids):
    for s, name in enumerate(ids.split()):
        np.savetxt(write(f"{name}.csv", ""), X[s, ..., 0], delimiter=",")
    assert load(tmp_path, **answers(tmp_path)[-1]).networks.shape == (len(ids.split()), 5, 5, 1)


def test_a_persons_views_come_from_one_session(write):
    visits = table(DESIKAN, 4).set_axis(list("aabb")).assign(visit=["6mo", "1yr"] * 2)
    paths = write("thickness.csv", visits[1:]), write("area.csv", visits)
    study = load(*paths, session="first")
    np.testing.assert_array_equal(study.regional_values[..., 1], visits[DESIKAN][1:3])
    paths = write("thickness.csv", visits[::2]), write("area.csv", visits[1::2])
    assert "different sessions" in load(*paths).summary()


def test_ids_that_repeat_across_sites_are_explained(write):
    frame = table(DESIKAN, 4).set_axis(list("abab")).assign(site=list("xxyy"))
    with pytest.raises(ValueError, match="rows differ in site"):
        load(write("t.csv", frame))


def test_people_numbered_like_sessions_come_first_in_the_advice(write, answers):
    ids = [f"S{site}_M{n:02d}" for site in (1, 2) for n in range(1, 7)]
    path = write("t.csv", table(DESIKAN, 12).set_axis(ids))
    assert answers(path)[0] == {"session": "none"}
    study = load(path, session="M01")
    assert (len(study.subjects), len(study.left_out)) == (2, 10)
    assert "10 of the 12 found" in study.summary()


def test_a_stated_view_replaces_that_of_the_headings_on_both_sides(write, tmp_path):
    frame = table([f"{side}_{name}_thickness" for side in ("lh", "rh") for name in DESIKAN[:4]])
    write("roi_myelin_x.csv", frame * 400)
    write("roi_thickness_x.csv", frame)
    study = load(tmp_path, paths="roi_{view}_x.csv", hemisphere="both")
    assert (study.views, len(study.regions)) == (("myelin", "thickness"), 8)


def test_an_array_takes_the_participants_order_and_not_the_tables(thickness, write, tmp_path):
    np.save(tmp_path / "fa.npy", X[:4, ..., 0])
    people = pd.DataFrame({"sex": list("FMFM")}, thickness.index[::-1])
    sources = write("thickness.csv", thickness.iloc[:, :5]), tmp_path / "fa.npy"
    study = load(*sources, participants=people, scale_views=False)
    np.testing.assert_array_equal(study.networks[..., 1], X[3::-1, ..., 0])


@pytest.mark.parametrize("measures", [["thickness", "area"], ["lgi", "t1w"]])
def test_a_table_for_each_subject(thickness, write, edges, tmp_path, measures):
    for subject, row in thickness.iterrows():
        both = pd.concat([row.add_prefix("Left-"), (2 * row).add_prefix("Right-")])
        frame = pd.DataFrame({measures[0]: both, measures[1]: both * 7}).rename_axis("name")
        write(f"{subject}_desc-DK_stats.tsv", frame, sep="\t")
    left, right = load_hemispheres(tmp_path, scale_views=False)
    assert (list(left.subjects), list(left.views)) == (list(thickness.index), measures)
    np.testing.assert_allclose(right.networks, edges(thickness)[..., None] * [2, 14])


@pytest.mark.parametrize(
    ("form", "views"),
    [
        ("{side}h_{region}_{m}", {"CT": "thickness", "SA": "area"}),
        ("{side}h_{region}_{m}", {"lgi": "lgi", "myelin": "myelin"}),
        ("{side}h_{region}_{m}", {"thickness": "thickness", "thickness_sd": "thickness_sd"}),
        ("FS_{SIDE}_{Region}_{m}", {"Thck": "thickness", "Area": "area"}),
        ("{m}.{region}.{side}h", {"thickness": "thickness", "vol": "volume"}),
        ("{side}{region}", {"": "t"}),
    ],
)
def test_desikans_names_under_any_heading(write, form, views):
    def heading(side, region, m):
        return form.format(side=side, SIDE=side.upper(), region=region, Region=region.title(), m=m)

    regions = ["unknown", "corpuscallosum", *DESIKAN]
    headings = [heading(side, r, m) for m in views for r in regions for side in "lr"]
    studies = load_hemispheres(write("t.csv", table(headings).assign(score=2.5)))
    assert [(s.regions, s.views) for s in studies] == [(tuple(DESIKAN), (*views.values(),))] * 2


def test_another_atlas_keeps_every_region(write):
    frame = table([f"{region}_{side}" for region in AAL for side in "LR"]).assign(Vermis=3.1)
    path = write("volume.csv", frame)
    assert [(*s.regions,) for s in load_hemispheres(path)] == [(*AAL,)] * 2
    for listing in ("Insula_L\nSupp_Motor_Area_L\n", "index,name\n1,Insula_L\n2,Supp_Motor_Area_L"):
        study = load(path, regions=write("regions.csv", listing))
        assert (study.regions, study.hemisphere) == (("Insula", "Supp_Motor_Area"), "lh")
    nuclei = [f"{side}-{r}" for side in ("Left", "Right") for r in ("Putamen", "Caudate")]
    aseg = table([*nuclei, "Left-Accumbens-area", "Right-Accumbens-area", "CSF"])
    study = load(write("aseg.csv", aseg.rename_axis("Measure:volume")))
    assert (study.regions, study.views) == (("Putamen", "Caudate", "Accumbens-area"), ("volume",))
    parcels = table([f"lh_7Networks_LH_Vis_{i}_thickness" for i in range(4)]).set_axis(range(1, 7))
    assert len(load(write("s.csv", parcels.rename_axis("lh.Schaefer.thickness"))).regions) == 4


@pytest.mark.parametrize("beside", [{"dx": list("aabbab")}, {"age": range(20, 26)}])
def test_bare_headings_beside_covariates_are_asked_about(write, answers, beside):
    frame = table([*AAL, "creatinine"])
    assert len(load(write("t.csv", frame)).regions) == len(AAL) + 1
    path = write("t.csv", frame.assign(**beside))
    listed, everything = answers(path, match="creatinine")
    assert load(path, **listed).regions == tuple(AAL)
    assert load(path, **everything).regions == (*AAL, "creatinine")


def test_listed_regions_are_kept_whatever_they_look_like(write):
    regions = ["HandMotor", "MT_motion", "Age", "Total", "Insula_L", "unknown"]
    path = write("t.csv", table([*regions, "other"]).assign(dx="a"))
    assert load(path, regions=regions).regions == tuple(regions)


def test_the_medial_wall_is_set_aside_in_a_finer_atlas(write):
    parcels = [f"{name}_part1" for name in ("unknown", "corpuscallosum", "cuneus", "insula")]
    study = load(write("t.csv", table([f"lh_{parcel}_thickness" for parcel in parcels])))
    assert study.regions == ("cuneus_part1", "insula_part1")


def test_no_region_is_lost_for_its_name(write):
    brodmann = ["BA1", "BA2", "BA44", "BA45", "MT", "perirhinal"]
    path = write("a.csv", table(brodmann))
    assert load(path).regions == tuple(brodmann)
    glasser = ["V1", "4", "3b", "FEF"]
    for form in ("{side}_{name}", "{name} ({side})"):
        headings = [form.format(side=side, name=name) for name in glasser for side in "LR"]
        assert load(write("b.csv", table(headings))).regions == tuple(glasser)
    misspelt = [name.replace("entorhinal", "entorhil") for name in DESIKAN]
    assert load(write("c.csv", table(misspelt))).regions == tuple(misspelt)


@pytest.mark.parametrize("regions", [["Rolandic", "Heschl", "Rectus"], ["L_V1_ROI", "L_4_ROI"]])
def test_another_atlas_down_the_side(write, regions):
    frame = table(regions).rename_axis(None)
    assert list(load(write("t.csv", frame.T)).subjects) == list(frame.index)


@pytest.mark.parametrize("form", ["ST{i}{m}", "{r}_{m}", "{m}.{r}", "mri_{m}_aal_{r}", "{r}{m}"])
def test_unknown_measures_are_not_pooled(write, form):
    regions = ["Rolandic", "Rectus", "Heschl", "Angular"]
    headings = [
        form.format(i=i + 10, r=r, m=m) for i, r in enumerate(regions) for m in ("TA", "TS")
    ]
    path = write("t.csv", table(headings))
    study = load(path, columns=advice("--columns", path)[0])
    assert (len(study.regions), study.views) == (4, ("TA", "TS"))


def test_rows_that_sum_up_are_not_subjects(thickness, write):
    summary = pd.DataFrame({"Mittelwert": thickness.mean(), "Std. Deviation": thickness.std()}).T
    study = load(write("t.csv", pd.concat([thickness, summary])))
    assert list(study.subjects) == list(thickness.index)
    for extra in (summary[:1], thickness.describe(), summary[:1].set_axis(["Mean (n=4)"])):
        assert len(load(write("t.csv", pd.concat([thickness, extra]))).subjects) == 4
    assert "Pilot" in load(write("t.csv", thickness.rename(index={"sub-04": "Pilot"}))).subjects


@pytest.mark.parametrize(
    "labels", [["Q1", "Median", "q3"], ["1st Qu.", "p50", "3rd Qu."], ["P25", "50%", "P75"]]
)
def test_quartiles_are_not_subjects(thickness, write, labels):
    quartiles = thickness.quantile([0.25, 0.5, 0.75]).set_axis(labels).round(2)
    study = load(write("t.csv", pd.concat([thickness, quartiles])))
    assert (list(study.subjects), list(study.set_aside)) == (list(thickness.index), labels)


@pytest.mark.parametrize("ids", ["Q1 Q2 Q3 Q4", "P25 P50 P75 HC1", "Ann Max Min SD", "a b c Mean"])
def test_ids_may_look_like_summaries(thickness, write, ids):
    people = thickness[: len(ids.split())].set_axis(ids.split())
    assert list(load(write("t.csv", people)).subjects) == ids.split()


@pytest.mark.parametrize("labels", [DESIKAN[:5], [f"CM.{i}" for i in range(1, 6)]])
def test_a_matrix_from_r_has_numbered_rows(write, tmp_path, labels):
    for s in range(6):
        write(f"P0{s}.csv", pd.DataFrame(X[s, ..., 0], range(1, 6), labels), quoting=2)
    np.testing.assert_array_equal(load(tmp_path).networks, X[..., :1])
    values = table(DESIKAN[:5], 5).set_axis(range(1, 6))
    assert load(write("t/t.csv", values)).networks.shape == (5, 5, 5, 1)


@pytest.mark.parametrize("corner", [np.nan, 0])
def test_numeric_labels_are_not_weights(tmp_path, corner):
    def save(name, labels):
        framed = np.block([[corner, labels], [labels[:, None], X[0, ..., 0]]])
        np.savetxt(tmp_path / name, framed, delimiter=",")

    save("01.csv", np.arange(1001, 1006))
    study = load(tmp_path)
    assert study.regions[0] == "1001"
    np.testing.assert_array_equal(study.networks, X[:1, ..., :1])
    save("02.csv", np.array([1001, 1002, 1004, 1005, 1006]))
    with pytest.raises(ValueError, match="atlases differ"):
        load(tmp_path)
    assert load(tmp_path, regions="1001,1002,1005").networks.shape == (2, 3, 3, 1)


@pytest.mark.parametrize("top", [range(5), [f"X7Net.{name}" for name in "abcde"]])
def test_a_symmetric_body_is_a_network_whatever_its_labels(write, top):
    matrix = pd.DataFrame(X[0, ..., 0], [f"7Net-{name}" for name in "abcde"], top)
    np.testing.assert_array_equal(load(write("m.csv", matrix)).networks, X[:1, ..., :1])


def test_counted_labels_around_counts(tmp_path):
    counts, labels = (X[0, ..., 0] * 50).round(), np.arange(1, 6)
    np.savetxt(tmp_path / "m.txt", np.block([[0, labels], [labels[:, None], counts]]))
    np.testing.assert_array_equal(load(tmp_path).networks[0, ..., 0], counts)


def test_one_persons_rows_are_not_subjects(write, tmp_path):
    for s in range(3):
        signals = pd.DataFrame(np.random.default_rng(s).normal(size=(40, 7)).cumsum(0), columns=AAL)
        write(f"times/P0{s}.csv", signals + 500)
        write(f"rows/P0{s}.csv", table(AAL)[s : s + 1])
        measures = pd.DataFrame({"thickness": signals.abs().max(), "area": 90 * signals.std()})
        write(f"regions/P0{s}.csv", measures[1:3].rename_axis("name"))
    times = load(tmp_path / "times", layout=advice("--layout", tmp_path / "times")[0])
    for study in (times, load(tmp_path / "rows"), load(tmp_path / "regions")):
        assert list(study.subjects) == ["P00", "P01", "P02"]


def test_the_participants_ids_are_not_their_row_numbers(write):
    path = write("t.csv", table(DESIKAN, 3).set_axis(["1", "2", "3"]))
    people = write("p.csv", "n,code,dx\n1,3,c\n2,1,a\n3,2,b\n")
    assert list(load(path, participants=people, group_by="dx").groups) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="No table has the column cod,"):
        load(path, participants=people, id_column="cod")


def test_a_participant_without_a_session_fits_any(write):
    path = write("t.csv", table(DESIKAN, 3).set_axis(["P1_t1", "P1_t2", "P2_t1"]))
    people = write("p.csv", "id,dx\nP1,a\nP2_t1,b\n")
    assert list(load(path, participants=people, group_by="dx", session="t1").groups) == ["a", "b"]


def test_conn_and_cifti(tmp_path):
    labels = np.array([*"abcde", "Grey Matter"], dtype=object)
    z = np.c_[X[0, ..., 0] + np.diag([np.nan] * 5), np.ones(5)]
    io.savemat(tmp_path / "resultsROI.mat", {"Z": z, "names": labels[:5], "names2": labels})
    cortex = nibabel.cifti2.BrainModelAxis.from_surface
    parcels = [(name, cortex([i], 5, "CortexLeft")) for i, name in enumerate("abcde")]
    axis = nibabel.cifti2.ParcelsAxis.from_brain_models(parcels)
    nibabel.Cifti2Image(X[0, ..., 0], (axis, axis)).to_filename(tmp_path / "x.pconn.nii")
    for path in tmp_path.iterdir():
        study = load(path)
        assert (study.regions, study.kind) == (tuple("abcde"), "functional")
        np.testing.assert_array_equal(study.networks, X[:1, ..., :1])


def test_any_file_can_be_named_by_a_pattern(folder):
    source = folder("{v}/0{s}/net", ("a",))
    assert len(load(source, paths=advice("--paths", source)[0]).subjects) == 6
    assert set(load(source, paths="{site}/{subject}/net").participants.site) == {"a"}
    with pytest.raises(ValueError, match="no file whose path ends like"):
        load(source, paths="{subject}.csv")


def test_a_studys_name_shows_no_path(folder, write):
    source = folder("sub-0{s}_fa.csv")
    assert load(source).name == "Structural study"
    write("m/dataset_description.json", '{"Name": "Sleep and memory"}')
    assert (load(source).name, load(source, name="Mine").name) == ("Sleep and memory", "Mine")
