"""One small set for each fault that users have reported, and sound sets that look like them."""

from pathlib import Path

import ase.io
import pytest

from app import scan
from app.files.hints import as_data_key, as_flag
from app.scan.labels import sample
from app.scan.labels.repairs import with_its_repair
from tests.places import LABELS

SETS = Path(__file__).parent / "sets"


def scanned(name, frames=":", **options):
    structures = SETS / f"{name}.xyz.gz"
    if frames != ":":
        structures = ase.io.read(structures, frames)
    settings = {"cutoff": 3, "within": 0, "layers": 1} | options
    return scan(structures, **settings)


@pytest.mark.parametrize("name", ["sheared", "liquid_and_crystal"])
def test_a_sound_set_gets_no_warning(name):
    result = scanned(name)
    assert result.judged_frames == result.frames
    assert not result.bad_frames and not result.label_warnings


def test_a_bond_scan_is_no_second_level_of_theory():
    result = scanned("thermal", ":40", against=SETS / "stretch_scan.xyz.gz")
    assert result.judged_frames == 65 and not result.bad_frames and not result.label_warnings


def test_the_noise_of_an_scf_is_no_suspect():
    result = scanned("scf_noise", within=0.02)
    assert result.duplicates and not result.suspect_labels


@pytest.mark.parametrize(
    ("name", "frames", "kind", "flags"),
    [
        ("stress_all_wrong", ":24", "sign", "--flip stress"),
        ("stress_unit_fixed_cell", ":24", "unit", "--stress-unit kbar --flip stress"),
        ("gradients", ":24", "sign", "--flip forces"),
        ("off_by_one", ":", "shifted_labels", ""),
        ("npt_first_cell", ":", "wrong_cells", ""),
        ("bohr", ":", "length_unit", "--units bohr --forces-unit eV/A"),
    ],
)
def test_a_fault_of_the_set_gets_one_warning_and_blames_no_frame(name, frames, kind, flags):
    result = scanned(name, frames)
    [fault] = result.set_faults
    [warning] = result.label_warnings
    repairs = [as_flag(repair["setting"], repair["value"]) for repair in fault["repairs"]]
    assert fault["kind"] == kind
    assert " ".join(repairs) == flags
    assert flags in warning
    assert not result.bad_frames
    if kind == "shifted_labels":  # only the text tells which way
        assert "frame before" in warning


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("coincident", {"within": 0.02}, {4: "overlap"}),
        ("two_keys", {"label": "dft_energy"}, {7: "not_a_number", 31: "huge_force"}),
        ("zeroed_forces", {}, dict.fromkeys([3, 11, 19, 27, 35], "zero_forces")),
        ("lost_cell", {}, dict.fromkeys([5, 22], "lost_cell")),
        ("wrong_e0", {}, dict.fromkeys(range(3), "isolated_atom")),
    ],
)
def test_bad_frames_are_named_with_their_cause(name, options, expected):
    result = scanned(name, **options)
    assert {bad["frame"]: bad["kind"] for bad in result.bad_frames} == expected
    assert not result.label_warnings


def test_swapped_elements_are_named_inside_and_outside_the_fitted_sample(monkeypatch):
    monkeypatch.setattr(sample, "MOST_FRAMES", 50)
    kinds = {bad["frame"]: bad["kind"] for bad in scanned("swapped_types").bad_frames}
    assert kinds == dict.fromkeys(range(90, 100), "swapped_elements")


def test_a_torn_molecule_is_worth_only_a_note():
    result = scanned("torn")
    assert not result.bad_frames
    assert "Frame 20 " in result.notes[0]
    assert "bonds" in result.notes[0]


@pytest.mark.parametrize(
    ("name", "key"), [("md_grad", "data.flip=forces"), ("stress_gpa", "data.stress_unit=GPa")]
)
def test_a_fit_is_told_the_key_that_repairs_its_set(name, key):
    [fault] = scan(ase.io.read(LABELS / f"{name}.xyz.gz", ":20"), cutoff=3, within=0).set_faults
    assert len(fault["repairs"]) == 1
    assert key in with_its_repair(fault, as_data_key)
