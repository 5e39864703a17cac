"""What `gwl scan` must neither lose nor misjudge."""

import subprocess
import sys

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, molecule
from ase.calculators.emt import EMT
from ase.calculators.singlepoint import SinglePointCalculator
from ase.constraints import FixAtoms, FixBondLengths, FixCartesian

from app import InputError, scan
from app.files.reading import read_frames
from app.stored import replacing
from benchmarks.inputs import shuffled_and_moved
from tests.files.test_formats import MOL, PDB
from tests.places import CASES

FAULTS = CASES / "faults"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.xyz"


def labelled(atoms, *properties):
    copy = atoms.copy()
    labels = {key: EMT().get_property(key, atoms) for key in properties}
    copy.calc = SinglePointCalculator(copy, **labels)
    return copy


@pytest.mark.parametrize("name", ["magnetic_orders", "two_heads"])
def test_one_geometry_in_two_states_is_two_frames(name, out):
    result = scan(FAULTS / f"{name}.extxyz", cutoff=4, write=out, thin=True)
    assert result.duplicates == result.near_duplicates == result.suspect_labels == []
    assert (result.written["frames"], result.charge_and_spin["classes"]) == (2, [[0, 1]])
    assert result.tests["gwl"]["rmse_floor"] == 0


def test_one_magnetic_order_is_one_frame_in_any_cell_order_and_sense():
    first, second = ase.io.read(FAULTS / "magnetic_orders.extxyz", ":")
    up = bulk("Fe")
    down = bulk("Fe", cubic=True)
    down.set_initial_magnetic_moments(-down.get_initial_magnetic_moments())
    again = shuffled_and_moved(second.repeat((1, 2, 1)), np.random.default_rng(0))
    assert scan([first, second, again, up, down], cutoff=4).duplicates == [[1, 2], [3, 4]]
    assert scan([first], against=[second, again], cutoff=4).near_repeats == []


def test_an_elastic_scan_is_not_suspect_and_is_written_whole(out):
    result = scan(FAULTS / "strain_scan.extxyz", cutoff=5, write=out)
    assert (result.suspect_labels, result.written["frames"]) == ([], 12)
    assert out.read_bytes() == (FAULTS / "strain_scan.extxyz").read_bytes()


@pytest.mark.parametrize(
    "labels", [("energy", "forces", "stress"), ("energy", "forces"), ("energy",)]
)
@pytest.mark.parametrize("periodic", [False, True])
def test_only_the_wrong_label_of_a_slow_trajectory_is_suspect(labels, periodic):
    rng = np.random.default_rng(0)
    frames = []
    atoms = bulk("Cu", cubic=True)
    if not periodic:
        atoms.pbc = False
        labels = labels[:2]
    atoms.rattle(0.1)
    for step in range(30):
        atoms.positions += rng.normal(0, 0.002, atoms.positions.shape)
        copies = 1
        if periodic:  # the cell grows, and every second frame is a supercell
            atoms.set_cell(atoms.cell.array * 1.001, scale_atoms=True)
            copies += step % 2
        cell = atoms.repeat((copies, 1, 1))
        frames.append(labelled(shuffled_and_moved(cell, rng), *labels))
    assert scan(frames, cutoff=3).suspect_labels == []
    frames[12].calc.results["energy"] += 1 if len(labels) < 3 else 0.1
    [suspect] = scan(frames, cutoff=3).suspect_labels
    assert 12 in (suspect["frame"], suspect["other_frame"])


def test_write_drops_a_copy_only_if_it_adds_no_label(out):
    water = molecule("H2O")
    rng = np.random.default_rng(0)
    infos = [{}, {"energy": 1.4e-6}, {"energy": 0.01}, {"gap": 2.5}, {"time": 7.5, "name": "b"}]
    frames = [shuffled_and_moved(water, rng) for _ in range(6)]
    for atoms, info in zip(frames, [*infos, {}], strict=True):
        atoms.info = info | {"energy": -14.123 + info.get("energy", 0)}
    frames[-1].arrays["forces"] = np.ones((3, 3))
    result = scan(frames, cutoff=3, write=out)
    assert (result.written["near_duplicates"], result.written["kept_copies"]) == ([1, 4], [2, 3, 5])
    [suspect] = result.suspect_labels
    assert suspect["label_difference"] == pytest.approx(0.01, 1e-3)


def test_a_chain_of_copies_is_not_one_place(out):
    dimers = [Atoms("H2", [(0, 0, 0), (0, 0, 0.74 + 1.5e-4 * step)]) for step in range(9)]
    result = scan(dimers, cutoff=3, write=out)
    assert (len(result.duplicates), result.written["frames"]) == (1, 5)


def test_write_keeps_constraints_and_every_digit(out):
    assert scan(FAULTS / "fixed_atoms.traj", cutoff=4, write=out).written["frames"] == 2
    assert [list(a.constraints[0].index) for a in ase.io.read(out, ":")] == [[0, 1, 2, 3]] * 2
    atoms = labelled(fcc111("Cu", (2, 1, 2), vacuum=5, periodic=True), "energy", "forces", "stress")
    atoms.info.clear()
    atoms.set_constraint([FixAtoms([0]), FixCartesian(1, [0, 0, 1]), FixBondLengths([(2, 3)])])
    scan([atoms], cutoff=3, write=out)
    kept = ase.io.read(out)
    masks = [list(constraint.mask) for constraint in kept.constraints[:2]]
    assert masks == [[1, 1, 1], [0, 0, 1]]
    assert kept.info["constraints"][0]["kwargs"]["pairs"] is not None
    assert (kept.positions == atoms.positions).all()
    for key, values in atoms.calc.results.items():
        assert np.array_equal(kept.calc.results[key], values)


def test_write_keeps_titles_names_and_bytes(tmp_path, write, out):
    sdf = tmp_path / "a.sdf"
    sdf.write_bytes(f"{MOL.replace('name', 'at 25 °C')}> <by>\nJörg\n\n$$$$\n".encode("latin-1"))
    scan(sdf, cutoff=3, write=out)
    assert 'title="at 25 °C" by=Jörg'.encode("latin-1") in out.read_bytes()
    scan(write("a.pdb", PDB), cutoff=3, write=out)
    arrays = ase.io.read(out).arrays
    assert list(arrays["atomtypes"]) == ["CA", "CL", "HG"]
    assert list(arrays["residuenames"]) == ["GLY", "LIG", "SER"]
    scan(FAULTS / "latin1.xyz", cutoff=4, write=out)
    assert out.read_bytes() == (FAULTS / "latin1.xyz").read_bytes()
    scan(CASES / "qm9_style.xyz", cutoff=3, write=out)
    kept = ase.io.read(out)
    assert {"smiles", "inchi", "frequencies", "gap"} <= kept.info.keys()
    assert "mulliken_charges" in kept.arrays


def test_a_read_only_target_is_refused_before_any_frame_is_read(write):
    target = write("out.xyz", "precious")
    target.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        scan(write("broken.xyz", "3\n"), cutoff=3, write=target)


def test_a_kill_leaves_the_old_file_and_the_next_write_removes_its_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    program = (
        "import os, pathlib, app.stored\n"
        "with app.stored.replacing(pathlib.Path('a')) as f:\n"
        "    f.write(b'x'); f.flush(); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -9
    assert (tmp_path / "a").read_text() == "old"
    with replacing(tmp_path / "a") as file:
        file.write(b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_vacuum_is_no_break_and_a_gap_between_layers_is():
    slab = scan(FAULTS / "slab.extxyz", cutoff=[4, 5, 8])
    assert [row["share_in_pieces"] for row in slab.by_cutoff] == [0, 0, 0]
    assert slab.advice["keeps_frames_whole"]
    layers = Atoms("C", cell=[1.4, 1.4, 3.4], pbc=True)
    rows = scan([layers, bulk("Cu")], cutoff=[2, 3, 4]).by_cutoff
    assert [row["share_in_pieces"] for row in rows] == [1, 0.5, 0]


def test_crystals_that_differ_deeper_down_are_not_said_to_look_the_same_to_all(gwl, tmp_path):
    def wire(dihedral):
        arms = [(0, 1, 0), (15.4, np.cos(dihedral), np.sin(dihedral))]
        return Atoms(
            "C22H2", [(1.4 * i, 0, 0) for i in range(22)] + arms, cell=[30.8, 20, 20], pbc=True
        )

    ase.io.write(tmp_path / "a.xyz", [wire(0), wire(np.pi)])
    printed = gwl("scan", "a.xyz", "--cutoff", 1.5).out
    assert "up to 4 hops" in printed
    assert "no depth up to 4" in printed
    assert scan(tmp_path / "a.xyz", cutoff=1.5, layers=8).tests["gwl"]["smallest_depth"] == 7


def test_no_frame_gets_the_label_of_another():
    calculator = EMT()
    frames = [Atoms("Cu2", [(0, 0, 0), (0, 0, d)]) for d in (2.2, 2.3, 2.4)]
    for atoms in frames:
        atoms.calc = calculator
        atoms.get_potential_energy()
    assert ["energy" in next(read_frames(atoms)).properties for atoms in frames] == [0, 0, 1]
    assert scan(frames, cutoff=3).label is None

    def dynamics(atoms):
        for _ in range(3):
            atoms.positions[1, 2] += 0.1
            atoms.get_potential_energy()
            yield atoms

    result = scan(dynamics(frames[0]), cutoff=3)
    assert (result.duplicates, result.label) == ([], "energy")
