"""Whatever a file calls its labels, and in whichever unit, a frame has them in eV and Å."""

import ase.io
import numpy as np
import pytest
from ase import Atoms, units
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from hypothesis import given
from hypothesis import strategies as st

from app import InputError, compare, scan
from app.families.torsion import rattled_ethane
from app.files.hints import Hints
from app.files.keys import Wanted, choose_keys
from app.files.reading import read_frames
from tests.places import LABELS

FORCES = np.array([[0.1, -0.2, 0.3], [-0.1, 0.2, -0.3]])
STRESS = np.array([[1, 6, 5], [6, 2, 4], [5, 4, 3]]) / 100
ENERGY_UNITS = {"eV": 1, "Ha": units.Ha, "Ry": units.Ry, "kcal/mol": units.kcal / units.mol}
ENERGY_UNITS |= {"meV": 1e-3, "kJ mol-1": units.kJ / units.mol}
STRESS_UNITS = {"GPa": units.GPa, "kB": units.GPa / 10, "bar": units.bar, "eV/A^3": 1}


def crystal(energy=-7.0, forces=FORCES, stress=STRESS, length=1.0, **info):
    atoms = bulk("NaCl", "rocksalt", 5.6 / length)
    atoms.info |= {"energy": energy, "stress": stress, **info}
    atoms.arrays["forces"] = forces
    return atoms


def assert_is_the_crystal(frame):
    assert frame.labels.energy == pytest.approx(-7)
    assert frame.labels.forces == pytest.approx(FORCES, rel=1e-5)
    assert frame.labels.stress == pytest.approx(STRESS)


@pytest.mark.parametrize(
    ("name", "quantity", "key", "unit", "figure"),
    [
        ("matpes_like.json.gz", "stress", "stress", "kbar", -0.034767),
        ("mptrj_like.json.gz", "stress", "stress", "kbar", -0.034767),
        ("mptrj_like.json.gz", "energy", "uncorrected_total_energy", "eV", -13.905),
        ("gpumd_dump.xyz.gz", "stress", "virial", "eV", -0.034767),
        ("virial_stress.json.gz", "stress", "virial_stress", "kbar", 0.008267),
        ("cp2k_extxyz", "energy", "energy", "hartree", -4999.933),
        ("cp2k_extxyz", "forces", "forces", "hartree/bohr", 0.47485),
        ("md17_like.npz", "energy", "energy", "kcal/mol", 2.6335),
        ("md17_like.npz", "forces", "forces", "kcal/mol/Å", 4.2005),
        ("smeared/OUTCAR", "energy", "free_energy", "eV", -13.933),
    ],
)
def test_a_scan_says_what_it_read(name, quantity, key, unit, figure):
    scanned = scan(LABELS / name, cutoff=3, within=0)
    read = scanned.labels[quantity]
    assert (read["key"], read["unit"]) == (key, unit)
    assert read.get("mean", read.get("rms")) == pytest.approx(figure, rel=1e-4)
    assert f"'{key}' ({unit}" in str(scanned)


@pytest.mark.parametrize("name", ["matpes_like.json.gz", "virial_stress.json.gz"])
def test_the_shear_stresses_are_in_their_places(name):
    frame = next(read_frames(LABELS / name))
    atoms = Atoms(frame.graph.z, frame.graph.pos, cell=frame.graph.lattice, pbc=True)
    atoms.calc = EMT()
    assert frame.labels.stress == pytest.approx(atoms.get_stress(voigt=False), abs=1e-5)


def test_an_energy_per_atom_is_one_of_the_frame_and_keeps_its_floors_per_atom():
    scanned = scan(LABELS / "mptrj_like.json.gz", cutoff=3, within=0, label="energy_per_atom")
    assert scanned.labels["energy"]["mean"] == pytest.approx(-13.905, abs=1e-3)
    assert scanned.label_unit == "eV an atom"


@given(
    st.sampled_from(list(ENERGY_UNITS)),
    st.sampled_from(list(STRESS_UNITS)),
    st.sets(st.sampled_from(["forces", "stress"])),
)
def test_the_user_s_units_and_signs_undo_the_file_s(energy_unit, stress_unit, flip):
    size = ENERGY_UNITS[energy_unit]
    forces = FORCES / size * (-1 if "forces" in flip else 1)
    stress = STRESS / STRESS_UNITS[stress_unit] * (-1 if "stress" in flip else 1)
    hints = Hints.of(energy_unit=energy_unit, stress_unit=stress_unit, flip=flip)
    assert_is_the_crystal(next(read_frames(crystal(-7 / size, forces, stress), hints)))


def test_a_unit_of_length_converts_forces_and_stress_and_the_copy_needs_no_flag(tmp_path):
    ase.io.write(tmp_path / "nm.xyz", crystal(-7.0, 10 * FORCES, 1000 * STRESS, length=10))
    scan(tmp_path / "nm.xyz", cutoff=3, units="nm", write=tmp_path / "out.xyz")
    [frame] = read_frames(tmp_path / "out.xyz")
    assert_is_the_crystal(frame)
    assert frame.graph.pos[1, 0] == pytest.approx(2.8)


def test_units_leaves_extended_xyz_in_angstrom_beside_a_file_that_states_none(tmp_path):
    water = molecule("H2O")
    ase.io.write(tmp_path / "a.extxyz", water)
    water.positions /= units.Bohr
    ase.io.write(tmp_path / "b.xyz", water, format="xyz")
    assert compare(tmp_path / "a.extxyz", tmp_path / "b.xyz", units="bohr").same_structure


def test_a_frame_may_state_its_units():
    stated = {"energy_unit": "Hartree", "force_units": "Eh/a0", "stress_unit": "GPa"}
    atoms = crystal(-7 / units.Ha, FORCES / (units.Ha / units.Bohr), STRESS / units.GPa, **stated)
    assert_is_the_crystal(next(read_frames(atoms)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"energy_unit": "hartree"}, "--energy-unit would have no effect"),
        ({"stress_unit": "GPa"}, "--stress-unit would have no effect"),
        ({"flip": "stress"}, "--flip stress would have no effect"),
        ({"flip": "energy"}, "Choose from: forces, stress"),
        ({"energy_unit": "erg"}, "'erg' is not known"),
    ],
)
def test_a_setting_is_never_ignored(settings, message):
    with pytest.raises(InputError, match=message):
        scan(LABELS / "md17_like.npz", cutoff=3, **settings)


def test_the_unit_that_a_file_states_is_not_applied_twice():
    scanned = scan(LABELS / "md17_like.npz", cutoff=3, energy_unit="kcal/mol")
    assert scanned.labels["energy"]["mean"] == pytest.approx(2.6335, rel=1e-4)


@pytest.mark.parametrize(
    ("properties", "arrays", "named", "chosen"),
    [
        ("energy REF_energy", "forces REF_forces", "", "energy forces -"),
        ("energy REF_energy REF_stress", "forces", "", "energy forces -"),
        ("E X_energy stress", "forces X_forces", "energy=X_energy", "X_energy X_forces -"),
        ("E X_energy", "forces X_forces", "forces=X_forces", "X_energy X_forces -"),
        ("energy REF_energy", "REF_forces", "", "energy - -"),
        ("REF_energy virial", "forces", "", "REF_energy forces virial"),
        ("energy_a energy_b", "force_b force_a", "energy=energy_a", "energy_a force_a -"),
        ("dft_energy gap_energy", "dft_force gap_force", "", "- - -"),
        ("TotEnergy homo_energy energy_weight", "force force_weight", "", "TotEnergy force -"),
        ("E formation_energy", "F", "energy=formation_energy", "formation_energy F -"),
        ("energy", "forces", "forces=none", "energy - -"),
        ("dft_energy cut_off_energy elec_energy_tol calculate_stress", "F", "", "dft_energy F -"),
        ("E", "F gradient", "", "E F -"),
    ],
)
def test_labels_of_two_methods_are_never_mixed(properties, arrays, named, chosen):
    values = {key: float(number) for number, key in enumerate(properties.split())}
    wanted = Wanted(**dict(word.split("=") for word in named.split()))
    keys = choose_keys(values, dict.fromkeys(arrays.split()), wanted)
    assert [key or "-" for key in keys] == chosen.split()


def test_a_frame_without_the_file_s_energy_does_not_get_another_method_s(write):
    text = "1\nenergy=1 xtb_energy=2\nH 0 0 0\n1\nxtb_energy=3\nH 0 0 0\n"
    assert [frame.labels.energy for frame in read_frames(write("a.xyz", text))] == [1, None]


def test_a_frame_without_the_file_s_forces_does_not_get_another_method_s(write):
    frame = "1\nProperties=species:S:1:pos:R:3:{}:R:3 dft_energy=1\nH 0 0 0 1 2 3\n"
    _, second = read_frames(write("a.xyz", frame.format("dft_force") + frame.format("force")))
    assert second.labels.forces is None


def test_a_key_may_end_in_its_unit(tmp_path):
    atoms = bulk("NaCl", "rocksalt", 5.6)
    atoms.info = {"energy_hartree": -7 / units.Ha, "stress_GPa": STRESS / units.GPa}
    atoms.arrays["gradients_Ry_per_bohr"] = FORCES / (units.Ry / units.Bohr)
    scan([atoms], cutoff=3, flip="forces", write=tmp_path / "out.xyz")
    assert_is_the_crystal(next(read_frames(tmp_path / "out.xyz")))


def test_an_orbital_s_energy_gets_no_advice_about_the_potential_energy():
    frames = rattled_ethane(60).frames
    for frame, homo in zip(frames, np.random.default_rng(0).normal(0, 1e-4, 60), strict=True):
        frame.properties["homo_energy"] = float(homo)
    assert scan(frames, cutoff=1.7).twists[0]["evidence"] == "forces"
    scanned = scan(frames, cutoff=1.7, label="homo_energy")
    assert not any(twist["is_clear"] for twist in scanned.twists)
    assert (scanned.label_unit, "meV" in str(scanned)) == (None, False)


def test_only_the_zeros_on_held_atoms_are_no_labels():
    atoms = bulk("Cu", cubic=True)
    atoms.arrays["forces"] = np.array([[0, 0, 0], [1, 0, 0], [1, 2, 0], [0, 1, 0]], float)
    [without_mask] = read_frames(atoms)
    atoms.arrays["move_mask"] = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0], [1, 1, 1]], bool)
    [masked] = read_frames(atoms)
    assert np.isnan(without_mask.labels.known_forces).sum(axis=1).tolist() == [3, 0, 0, 0]
    assert np.isnan(masked.labels.known_forces).sum(axis=1).tolist() == [3, 0, 1, 0]


def test_cp2k_s_forces_are_not_said_to_be_unread():
    notes = scan(LABELS / "cp2k_extxyz", cutoff=3).notes
    assert not any("-frc-" in note for note in notes)


def test_deepmd_s_spins_are_a_state():
    assert scan(LABELS / "deepmd_states", cutoff=3).duplicates == []


@pytest.fixture(params=["moments", "charge", "head"])
def two_files(request, tmp_path):
    """Three crystals in a file without a state, and each in two states in another."""
    plain = [bulk("Cr", a=2.8 + 0.1 * step, cubic=True) for step in range(3)]
    stated = [atoms.copy() for atoms in plain for _ in range(2)]
    for atoms, sign in zip(stated, [1, -1] * 3, strict=True):
        if request.param == "moments":
            atoms.set_initial_magnetic_moments([2, 2 * sign])
        else:
            atoms.info[request.param] = sign
    ase.io.write(tmp_path / "plain.xyz", plain)
    ase.io.write(tmp_path / "stated.xyz", stated)
    return tmp_path / "plain.xyz", tmp_path / "stated.xyz"


def test_a_state_that_a_file_does_not_give_leaks_into_every_state(two_files, tmp_path):
    plain, stated = two_files
    assert len(scan(plain, against=stated, cutoff=3).near_repeats) == 6
    scanned = scan(stated, against=plain, cutoff=3, write=tmp_path / "out.xyz")
    assert (len(scanned.repeats), scanned.duplicates) == (3, [])
    assert scanned.written["leaking"] == list(range(6))


def test_an_unknown_state_is_a_duplicate_of_one_state_and_never_joins_two(two_files):
    scanned = scan(two_files, cutoff=3)
    assert [(frames[0], len(frames)) for frames in scanned.duplicates] == [(0, 2), (1, 2), (2, 2)]
    assert scanned.near_duplicates == [[0, 3, 4], [1, 5, 6], [2, 7, 8]]


def test_a_first_frame_with_two_methods_takes_that_of_the_rest(tmp_path):
    lone = Atoms("Si", info={"gap_energy": -1.0, "dft_energy": -2.0})
    lone.arrays["gap_force"] = lone.arrays["dft_force"] = np.zeros((1, 3))
    solid = bulk("Si")
    solid.info["dft_energy"] = -9.0
    solid.arrays["dft_force"] = FORCES
    ase.io.write(tmp_path / "a.xyz", [lone, solid])
    assert [frame.labels.energy for frame in read_frames(tmp_path / "a.xyz")] == [-2.0, -9.0]
