import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbtlib import load
from cbtlib.data import load_hemispheres
from cbtlib.data.names import DESIKAN, NOT_IN_DKT
from cbtlib.data.readers.cells import to_numbers
from cbtlib.options import Options


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.tsv", {"sep": "\t"}),
        ("t.txt", {"sep": " "}),
        ("t.stats", {"sep": "\t"}),
        ("t.csv", {}),
        ("t.csv", {"sep": ";"}),
        ("t.csv", {"sep": ";", "decimal": ",", "float_format": "%.3f"}),
        ("t.csv", {"decimal": ",", "quoting": 1}),
        ("t.CSV", {"encoding": "utf-8-sig", "lineterminator": "\r\n"}),
        ("t.xlsx", {}),
        ("t.xlsx", {"startrow": 3, "startcol": 2}),
    ],
)
def test_every_layout_gives_one_study(thickness, aparc, write, edges, name, options, transposed):
    table = aparc(thickness)
    table = table.T.rename_axis(table.index.name) if transposed else table
    study = load(write(name, table, **options))
    assert study.regions == tuple(DESIKAN)
    assert (study.views, study.hemisphere, study.view_scales) == (("thickness",), "lh", (1.0,))
    assert list(study.subjects) == list(thickness.index)
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "Cortical thickness, March\n\n" + text,
        lambda text: "sep=,\n" + text,
        lambda text: text + "\n,,,\nExported from the study database\n",
        lambda text: text + text.splitlines()[0],
        lambda text: text.replace("\n", "\n" + ",mm" * 37 + "\n", 1),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("lh.aparc.thickness,", ""),
    ],
)
def test_what_surrounds_a_table_is_not_data(thickness, aparc, write, edges, change):
    study = load(write("t.csv", change(aparc(thickness).to_csv(lineterminator="\n"))))
    assert list(study.subjects) == list(thickness.index)
    assert not study.left_out
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness))


def test_enigma_has_both_hemispheres_and_covariates(thickness, write, edges):
    left = thickness.rename(columns="L_{}_thickavg".format)
    right = (thickness * 2).rename(columns="R_{}_thickavg".format)
    table = left.join(right).assign(LThickness=2.5, RSurfArea=9e4, ICV=1e6, MoCA=[27, 28, 29, 30])
    table = table.assign(Dx=[0, 1, 1, 0], Age=[20, 30, 40, 50]).rename_axis("SubjID")
    path = write("measures.csv", table)
    lh, rh = load_hemispheres(path, group_by="dx")
    assert lh.regions == rh.regions == tuple(DESIKAN)
    np.testing.assert_allclose(rh.networks[..., 0], edges(thickness * 2))
    assert (list(lh.groups), list(lh.ages)) == (["0", "1", "1", "0"], [20, 30, 40, 50])
    assert "MoCA" in lh.summary()
    assert load(path).hemisphere == "lh"
    assert [s.hemisphere for s in load_hemispheres(path, hemisphere="right")] == ["rh"]


def test_sheets_are_views(thickness, tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        pd.DataFrame({"About": ["Notes on the study"]}).to_excel(book, sheet_name="Notes")
        thickness.to_excel(book, sheet_name="lh thickness")
        (thickness * 900).to_excel(book, sheet_name="lh area")
    study = load(tmp_path / "study.xlsx")
    assert (study.views, study.hemisphere) == (("thickness", "area"), "lh")


def test_other_atlases_keep_regions_and_lose_covariates(thickness, aparc, write):
    table = thickness.iloc[:, :5]
    numbered = table.set_axis([f"roi{i}" for i in range(5)], axis=1).assign(age=30, score=3.5)
    assert load(write("a.csv", numbered)).regions == ("roi0", "roi1", "roi2", "roi3", "roi4")
    assert load(write("a.csv", numbered), regions=["roi3", "roi1"]).regions == ("roi3", "roi1")
    schaefer = aparc(table.set_axis([f"7Networks_LH_Vis_{i}" for i in range(5)], axis=1))
    assert len(load(write("b.csv", schaefer)).regions) == 5
    destrieux = aparc(table.iloc[:, :3].set_axis(["G&S_subcentral", "G_cuneus", "S_front"], axis=1))
    assert load(write("c.csv", destrieux)).regions == ("G_and_S_subcentral", "G_cuneus", "S_front")


@pytest.mark.parametrize("lost", [0.0, np.nan, -999])
def test_a_lost_region_leaves_its_subject_out(thickness, aparc, write, edges, lost):
    thickness.loc["sub-02", "cuneus"] = lost
    study = load(write("t.csv", aparc(thickness), float_format="%.3f"))
    assert study.left_out == {"sub-02": "no thickness for cuneus"}
    assert "sub-02: no thickness for cuneus" in study.summary()
    np.testing.assert_allclose(study.networks[..., 0], edges(thickness.drop("sub-02")))


def test_residuals_are_not_taken_for_lost_regions(thickness, write):
    assert not load(write("thickness.csv", (thickness - 2.7).round(1))).left_out


def test_tables_are_matched_by_name_and_scaled(thickness, aparc, write, edges):
    area = (thickness**2 * 400).round()
    shuffled = area.iloc[[3, 1, 0], :0:-1].rename(index=lambda name: name[4:])
    paths = write("t.csv", aparc(thickness)), write("a.csv", aparc(shuffled, "area"))
    study = load(*paths)
    assert study.left_out == {"sub-03": "no data for area"}
    assert study.regions == tuple(DESIKAN[1:])
    assert "lack them: bankssts" in study.summary()
    expected = edges(area.drop("sub-03").iloc[:, 1:])
    assert study.view_scales[1] == pytest.approx(expected.sum() / (3 * 33 * 32))
    np.testing.assert_allclose(study.networks[..., 1] * study.view_scales[1], expected)
    np.testing.assert_allclose(load(*paths, scale_views=False).networks[..., 1], expected)


def test_two_sites_of_one_view_are_joined(thickness, aparc, write, edges):
    first, second = write("a.csv", aparc(thickness[:1])), write("b.csv", aparc(thickness[1:]))
    np.testing.assert_allclose(load(first, second).networks[..., 0], edges(thickness))
    with pytest.raises(ValueError, match=r"more than once.*01"):
        load(first, write("c.csv", aparc(thickness)))


def test_mixed_atlases_are_refused(thickness, aparc, write):
    dkt = write("a.csv", aparc(thickness.drop(columns=NOT_IN_DKT), "area"))
    with pytest.raises(ValueError, match="bankssts, frontalpole, temporalpole"):
        load(write("t.csv", aparc(thickness)), dkt)
    thickness.loc["sub-03", list(NOT_IN_DKT)] = 0
    with pytest.raises(ValueError, match="bankssts, frontalpole, temporalpole for sub-03"):
        load(write("t.csv", aparc(thickness)))


@pytest.mark.parametrize(
    ("cells", "large", "expected"),
    [
        (["2,451", "3,100"], False, [2.451, 3.1]),
        (["2,451", "3"], False, [2.451, 3]),
        (["2,451", "13,100"], True, [2451, 13100]),
        (["906,921", "850,125"], True, [906.921, 850.125]),
        (["1,584", "617"], False, [1584, 617]),
        (["1.584", "617"], True, [1584, 617]),
        (["1.584,5", "617,25"], True, [1584.5, 617.25]),
        (["1,584.5", "617.25"], True, [1584.5, 617.25]),
        (["1 584,5", "617"], True, [1584.5, 617]),
        (["1584,125", "617"], True, [1584.125, 617]),
        (["2.451", "-999"], False, [2.451, -999]),
        (["1e-3", "n/a"], False, [0.001, np.nan]),
    ],
)
def test_decimal_marks(cells, large, expected):
    np.testing.assert_array_equal(to_numbers([cells], "", Options(), large)[0], [expected])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=6), st.sampled_from(".,"))
def test_numbers_survive_either_decimal_mark(values, mark):
    cells = [repr(value).replace(".", mark) for value in values]
    assert to_numbers([cells], "", Options())[0].tolist() == [values]


def test_faults_are_named(thickness, aparc, write, tmp_path):
    broken = aparc(thickness).astype(object)
    broken.iloc[1, 3] = "failed"

    for path, message in [
        (write("a.csv", broken), "subject sub-02, lh_cuneus_thickness: 'failed'"),
        (write("b.csv", thickness, index=False), "no column of subject IDs"),
        (write("c.csv", thickness, index=False, header=False), "4 × 34 numbers and no names"),
        (write("d.csv", "participant_id,sex\n01,F\n"), "participants="),
        (write("h.csv", "id,Rolandic,Heschl,Rectus\n"), "found no subjects"),
        (write("e.csv", ""), "e.csv is empty"),
        (write("f.xlsx", "not a workbook"), "Cannot read .*f.xlsx"),
        (tmp_path / "absent.csv", "no file or folder"),
        ("aomik", "Did you mean aomic"),
    ]:
        with pytest.raises(ValueError, match=message):
            load(path)
    with pytest.raises(ValueError, match="hold only lh"):
        load(write("g.csv", aparc(thickness)), hemisphere="rh")


def test_groups_follow_ids(thickness, write):
    table = write("t.csv", thickness.set_axis(["007", "7", "sub-01", "02"]))
    people = write(
        "p.tsv", "age\tID\tsex\n30\t01\tF\nn/a\t7\tM\n41\tsub-02\tn/a\n25\t007\tF\n9\t9\tM"
    )
    study = load(table, participants=people, group_by="sex")
    assert dict(zip(study.subjects, study.groups, strict=True)) == {
        "007": "F",
        "7": "M",
        "sub-01": "F",
    }
    np.testing.assert_array_equal(study.ages, [25, np.nan, 30])
    assert study.left_out == {"02": "no value for sex"}
    assert "1 row of the participants had no data: 9" in study.notes


def test_a_long_list_of_participants_makes_no_long_summary(thickness, write):
    people = pd.DataFrame({"dx": "a"}, [f"{number:02d}" for number in range(5000)])
    study = load(write("t.csv", thickness), participants=people, group_by="dx")
    assert "left out  nobody" in study.summary()
    assert "4,996 rows" in study.summary()
    assert max(map(len, study.summary().splitlines())) < 200


@pytest.mark.parametrize("cell", ["I10|E11", "I10; E11", "a\tb"])
@pytest.mark.parametrize("quoting", [0, 2])
def test_another_delimiter_inside_a_cell(thickness, write, cell, quoting):
    study = load(write("t.csv", thickness.assign(codes=cell), quoting=quoting))
    assert (len(study.regions), list(study.participants.codes)) == (34, [cell] * 4)


def test_participants_may_be_a_frame_and_scans_may_name_a_session(thickness, write):
    table = write("t.csv", thickness.rename(index="{}_ses-1".format))
    people = pd.DataFrame({"site": [2, 1, 1]}, ["sub-04", "sub-02", "sub-01"])
    study = load(table, participants=people, group_by="site")
    assert list(study.groups) == ["1", "1", "2"]
    assert study.left_out == {"sub-03_ses-1": "not among the participants"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,sex\nsub-01,F\n01,M\n", "more than one row for 01"),
        ("id,sex\n1,F\n2,M\n", "007 is not 7"),
        ("id,arm\n01,F\n", "Cannot group by 'sex'.*arm"),
        ("sex\nF\nM\nF\nM\n", "no column of IDs"),
    ],
)
def test_faults_among_participants_are_named(thickness, write, text, message):
    with pytest.raises(ValueError, match=message):
        load(write("t.csv", thickness), participants=write("p.csv", text), group_by="sex")


def test_real_enigma_tables(formats, edges):
    right = load(formats / "enigma", hemisphere="rh", scale_views=False)
    assert (right.networks.shape, right.views) == ((20, 34, 34, 2), ("thickness", "area"))
    table = pd.read_csv(formats / "enigma" / "metr3_CortSurf.csv").filter(regex="^R_")
    np.testing.assert_allclose(right.networks[..., 1], edges(table))


def test_a_misspelt_region_is_refused_and_not_dropped():
    with pytest.raises(ValueError, match=r"enthorinal.*Did you mean entorhinal"):
        load("simulated", regions=["insula", "cuneus", "enthorinal"])
    assert len(load("simulated", regions=["insula", "cuneus", "unknown"]).regions) == 2
