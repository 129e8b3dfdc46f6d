from dataclasses import replace

import pandas as pd

import cbtlib
from cbtlib.report.provenance import write_methods


def paragraph(study, folder):
    write_methods(folder, [study], "", pd.DataFrame({"a": [1]}), "")
    return (folder / "methods.md").read_text("utf-8")


def test_an_edge_is_defined_and_an_unnamed_view_is_not_named(tmp_path):
    study = cbtlib.simulate(4, n_views=1)
    assert "An edge was the absolute difference" in paragraph(study, tmp_path)
    bare = replace(study, regional_values=None, views=("view1",), kind="structural")
    assert "An edge was the structural connection" in paragraph(bare, tmp_path)
    assert "view1" not in paragraph(bare, tmp_path)


def test_the_readers_notes_are_recorded_unless_they_name_a_person_or_a_file(tmp_path):
    study = cbtlib.simulate(4)
    notes = ("scanner was taken for the site", f"odd: {study.subjects[1]}", "skipped smith.csv")
    written = paragraph(replace(study, notes=notes), tmp_path)
    assert "In reading the files: scanner was taken for the site." in written
    assert "odd" not in written and "smith" not in written
