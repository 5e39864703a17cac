"""What `--write` keeps reads back with all that it had, and no twin with another label is lost."""

import json
import shutil
from dataclasses import replace

import ase.io
import numpy as np
import pytest
from ase.build import molecule
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from app import InputError, scan
from app.files.format_table import FORMATS, format_of
from app.files.hints import Hints
from app.files.reading import read_frames
from app.files.source import SourceFile
from app.files.values import as_tensor
from tests.files.layouts import LAYOUTS, Row
from tests.places import SETS

IDS = st.sampled_from(["007", "12_3", "1e10", "1.50", "T", "mp-1", "a=b", "-0", "1d5"])
KEYS = st.sampled_from(["gap", "Lattice", "pbc", "e above hull", "a=b", 'the "kind"'])
VALUES = st.sampled_from([0, 1.2, -3, "fcc", 'a "b" c\\', "x, y; z=1", "Jörg's", "[NH4+]"])
NUMBERS = st.integers(-5_000, 5_000).map(lambda whole: whole / 1_000)
AWKWARD = [
    Row("007", 2.0, -1.25, 0.5, 0.01, 0, "Lattice", 0),
    Row("12_3", 2.0, -1.25, 0.5, 0.01, 0, "Lattice", 0),  # adds nothing
    Row("1e10", 2.0, -3.5, 0.5, 0.01, 0, "Lattice", 1.2),
    Row("1.50", 1.5, 2.0, -1.0, -0.02, 1, "Lattice", 'a "b" c\\'),
]


@st.composite
def data_sets(draw):
    """Its second row repeats the first, so that the writer has one to leave out."""
    ids = draw(st.lists(IDS, min_size=4, max_size=4, unique=True))
    labels = [NUMBERS, NUMBERS, NUMBERS, st.integers(-1, 1), st.just(draw(KEYS)), VALUES]
    rows = st.builds(Row, st.just(""), st.sampled_from([1.5, 2.0]), *labels)
    first, *others = draw(st.lists(rows, min_size=3, max_size=3))
    return [replace(row, id=id) for row, id in zip([first, first, *others], ids, strict=True)]


def frames(path, **flags):
    return list(read_frames(path, Hints.of(**flags)))


def assert_has_all_of(original, copy):
    assert np.array_equal(copy.graph.z, original.graph.z)
    assert np.allclose(copy.graph.pos, original.graph.pos)
    assert np.allclose(copy.graph.lattice, original.graph.lattice)
    assert copy.labels.origins.keys() == original.labels.origins.keys()
    for quantity in original.labels.origins:
        assert np.allclose(getattr(copy.labels, quantity), getattr(original.labels, quantity))
    states = [frame.labels.state.as_row() for frame in (original, copy)]
    assert np.array_equal(*states, equal_nan=True)
    for key, value in original.properties.items():
        again = copy.properties.get(key, copy.properties.get(f"{key}_label"))
        if isinstance(value, str):
            assert str(again) == value
        elif np.size(value) in (6, 9):
            assert np.allclose(as_tensor(again), as_tensor(value))
        else:
            assert np.allclose(again, value)
    for key, values in original.arrays.items():
        assert np.ravel(copy.arrays[key]).tolist() == np.ravel(values).tolist()


@pytest.mark.parametrize("name", LAYOUTS)
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])  # shrinking takes minutes
@example(rows=AWKWARD)
@given(rows=data_sets())
def test_what_is_kept_reads_back_with_all_that_it_had(name, rows, tmp_path_factory):
    make, flags = LAYOUTS[name]
    path = tmp_path_factory.mktemp("set") / name
    make(path, rows)
    originals = frames(path, **flags)
    for row, frame in zip(rows, originals, strict=True):
        texts = [str(value) for value in frame.properties.values()]
        assert row.id in texts or name == "deepmd"
        for quantity in frame.labels.origins:
            assert np.allclose(getattr(frame.labels, quantity), getattr(row, quantity), atol=1e-6)
        assert "energy" in frame.labels.origins or name in ("by_id.json", "pairs.mol2", "pairs.gro")

    for target in {path.with_name("clean.xyz"), path.with_stem("clean")}:
        dropped = scan(path, cutoff=3, write=target, jobs=1, **flags).written["near_duplicates"]
        assert 1 in dropped
        kept = [frame for number, frame in enumerate(originals) if number not in dropped]
        copies = frames(target) if target.suffix == ".xyz" else frames(target, **flags)
        for original, copy in zip(kept, copies, strict=True):
            assert_has_all_of(original, copy)
        assert {copy.labels.energy for copy in copies} == {f.labels.energy for f in originals}


def test_the_property_test_covers_every_writer(tmp_path):
    covered = set()
    for name, (make, _) in LAYOUTS.items():
        make(tmp_path / name, AWKWARD)
        covered.add(format_of(SourceFile(tmp_path / name)))
    assert {row for row in FORMATS if row.writer} <= covered


@pytest.mark.parametrize("name", list(LAYOUTS)[:7])
def test_json_keeps_its_layout(name, tmp_path):
    make, _ = LAYOUTS[name]
    make(tmp_path / name, [*AWKWARD[:2], AWKWARD[3]])
    make(tmp_path / "expected.json", [AWKWARD[0], AWKWARD[3]])
    scan(tmp_path / name, cutoff=3, write=tmp_path / "clean.json")
    written, expected = ((tmp_path / f"{stem}.json").read_text() for stem in ("clean", "expected"))
    assert json.loads(written) == json.loads(expected)


@pytest.mark.parametrize(
    ("name", "elements"), [("gap.csv", None), ("semi.csv", None), ("feat.cfg", "Cu,Au")]
)
def test_twins_that_differ_in_a_label_both_stay(name, elements, tmp_path):
    result = scan(SETS / name, cutoff=4, elements=elements, write=tmp_path / name)
    assert (result.duplicates, result.written["frames"]) == ([[0, 1]], result.frames)


@pytest.mark.parametrize(
    ("key", "values", "kept"),
    [
        ("is_metal", [True, False], 2),
        ("n_bands", [3, 4], 2),
        ("phase", ["alpha", "beta"], 2),
        ("refractive_index", [1.5, 1.6], 2),
        ("curie_temperature", [300.0, 400.0], 2),
        ("gap", [1, 1.0], 1),
        ("material_id", ["mp-1", "mp-2"], 1),
        ("conformer_index", [1, 2], 1),
        ("step", [1, 2], 1),
    ],
)
def test_what_tells_twins_apart(key, values, kept, tmp_path):
    twins = [molecule("H2O", info={key: value}) for value in values]
    assert scan(twins, cutoff=3, write=tmp_path / "a.xyz").written["frames"] == kept


def test_a_whole_number_on_another_atom_tells_twins_apart(tmp_path):
    twins = [molecule("HCN"), molecule("HCN")]
    twins[0].arrays["is_active"] = np.array([1, 0, 0])
    twins[1].arrays["is_active"] = np.array([0, 1, 0])
    assert scan(twins, cutoff=3, write=tmp_path / "a.xyz").written["frames"] == 2


def test_ase_reads_a_table_s_awkward_columns_too(tmp_path):
    scan(SETS / "ids.csv", cutoff=4, write=tmp_path / "a.xyz")
    assert "id=007 name=1e10 Lattice_label=fcc" in (tmp_path / "a.xyz").read_text()
    assert ase.io.read(tmp_path / "a.xyz").info["e above hull"] == 0.2


def test_a_deepmd_system_keeps_its_other_files(tmp_path):
    LAYOUTS["deepmd"][0](tmp_path / "a", AWKWARD)
    (tmp_path / "a/notes.raw").write_text("PBE")
    (tmp_path / "a/kpoints.raw").write_text("1\n2\n3\n4\n")  # as many as it has frames
    scan(tmp_path / "a", cutoff=3, write=tmp_path / "b")
    names = [{file.relative_to(tmp_path / n) for file in (tmp_path / n).rglob("*")} for n in "ab"]
    assert names[0] == names[1]
    assert (tmp_path / "b/formal_charges.raw").read_text() == "1\n0\n"
    assert (tmp_path / "b/kpoints.raw").read_text() == "1\n2\n3\n4\n"
    assert np.loadtxt(tmp_path / "b/energy.raw").tolist() == [-1.25, -3.5, 2.0]


@pytest.mark.parametrize("flags", [{"flip": "forces"}, {"energy_unit": "Ry"}, {"units": "bohr"}])
def test_a_copy_that_would_still_need_the_flags_is_refused(flags, tmp_path):
    with pytest.raises(InputError, match=r"misread without --.*\.xyz"):
        scan(SETS / "feat.cfg", cutoff=4, elements="Cu,Au", write=tmp_path / "a.cfg", **flags)


def test_forces_follow_the_unit_of_energy_also_in_a_frame_without_one(write, tmp_path):
    frame = "2\nProperties=species:S:1:pos:R:3:forces:R:3 {}\nH 0 0 0 1 0 0\nH {} 0 0 -1 0 0\n"
    path = write("a.xyz", frame.format("energy=1", 0.7) + frame.format("", 0.8))
    scan(path, cutoff=3, energy_unit="meV", label="forces", write=tmp_path / "b.xyz")
    assert [copy.labels.forces[0, 0] for copy in frames(tmp_path / "b.xyz")] == [0.001, 0.001]


def test_cp2k_s_forces_are_an_input_though_they_are_not_named(tmp_path):
    shutil.copytree(SETS / "cp2k_extxyz", tmp_path, dirs_exist_ok=True)
    with pytest.raises(InputError, match="is an input"):
        scan(tmp_path / "run-pos-1.xyz", cutoff=4, write=tmp_path / "run-frc-1.xyz")
