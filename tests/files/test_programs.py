"""Files whose numbers are not elements, Å and positions, though they look like them."""

import shutil

import ase.db
import ase.io
import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.units import Bohr, Hartree

from app import InputError, compare, scan
from app.files.reading import read_frames
from app.geometry.motion import rotation_about
from tests.files.test_formats import MOL, SAVED, V3000, XYZ
from tests.places import CASES

FAULTS = CASES / "faults"
BOX = FAULTS / "box.ref.extxyz"
WATER = FAULTS / "molecule.ref.extxyz"
IPI = (FAULTS / "ipi.pos_0.xyz").read_text()
NANO = (FAULTS / "nano.lammpstrj").read_text()
DATA = (FAULTS / "repartitioned.data").read_text()
TYPES = (FAULTS / "lammps_dump.xyz").read_text()


def n2p2(atoms, unit):
    lattice = [f"lattice {x} {y} {z}" for x, y, z in atoms.cell[atoms.pbc] / unit]
    rows = [
        f"atom {x} {y} {z} {s} 0.0 0.0 0.0 0.0 1.0"
        for (x, y, z), s in zip(atoms.positions / unit, atoms.symbols, strict=True)
    ]
    return "\n".join(["begin", *lattice, *rows, "energy -2.0", "charge 0.0", "end", ""])


def dump(columns, rows):
    head = NANO.replace("nano", "metal").replace("0 0.6\n0 0.65\n0 0.7", "0 6\n0 6.5\n0 7")
    places = ["3 3.25 3.798154", "3 4.013239 3.201846", "3 2.486761 3.201846"]
    body = [
        f"{i + 1} {row} {place}" for i, (row, place) in enumerate(zip(rows, places, strict=True))
    ]
    return head.partition("id element")[0] + "\n".join([f"id {columns} x y z", *body, ""])


RIGHT = {
    "i-PI": ("a.xyz", IPI, BOX, {}),
    "i-PI without units": (
        "a.xyz",
        IPI.replace("positions{atomic_unit}  cell{atomic_unit}", ""),
        BOX,
        {"units": "bohr"},
    ),
    "nano": ("a.lammpstrj", NANO, BOX, {}),
    "lj": ("a.lammpstrj", NANO.replace("nano", "lj"), BOX, {"units": 10}),
    "dump masses": ("a.dump", dump("mass", [16, 1.008, 1.008]), BOX, {}),
    "dump of carbons": ("a.dump", dump("type element mass", ["1 C 16", "2 C 1", "2 C 1"]), BOX, {}),
    "types": ("a.xyz", TYPES, WATER, {"elements": "O,H"}),
    "repartitioned": ("a.data", DATA, BOX, {"elements": "O,H"}),
    "named masses": (
        "a.data",
        DATA.replace("11.967", "11.967 # O").replace("3.024", "3.024 # H"),
        BOX,
        {},
    ),
    "true masses": ("a.data", DATA.replace("11.967", "15.9994").replace("3.024", "1.0"), BOX, {}),
    "n2p2 in Å": ("input.data", n2p2(ase.io.read(BOX), 1), BOX, {}),
    "n2p2 in bohr": ("input.data", n2p2(ase.io.read(BOX), Bohr), BOX, {}),
    "argon": ("input.data", n2p2(bulk("Ar"), 1), bulk("Ar"), {"units": "angstrom"}),
    "stated bohr": ("a.xyz", "3\nunits=bohr\n" + IPI.split("\n", 2)[2], WATER, {}),
}
AMBIGUOUS = [
    *((name, text, f"--{next(iter(hint))}") for name, text, _, hint in RIGHT.values() if hint),
    ("a.xyz", TYPES.replace("Atoms. Timestep: 0", ""), "--elements"),
    ("a.xyz", XYZ.replace("methyl", "geometry in bohr"), "--units"),
    ("a.xyz", IPI.replace("positions", "forces"), "i-PI's forces"),
    ("a.xyz", IPI.replace("90.0", "10.0", 2), "no volume"),
    ("input.data", "begin\nend\n" + n2p2(molecule("H2O"), 1), "0 atoms"),
    ("a.xyz", (FAULTS / "cp2k" / "run-frc-1.xyz").read_text(), "forces or velocities"),
    ("a-frc-1.xyz", (FAULTS / "cp2k" / "run-frc-1.xyz").read_text(), "CP2K's forces"),
    ("a.data", DATA.replace("11.967", "14.027").replace("3.024", "1.008"), "mass 14.027"),
    ("a.dump", dump("mass", [11.967, 3.024, 3.024]), "mass 3.024"),
    ("a.dump", dump("type element", ["1 C", "2 C", "2 C"]), "--elements"),
    ("a.mol", MOL.replace("program", "program       2D").replace("0.1250", "0.0000"), "2D"),
    ("a.mol", MOL.replace("0.1250", "0.0000"), "2D"),  # a flat methane
]


@pytest.mark.parametrize(
    "saved", ["clean", "bom", "crlf", "cr", "trailing spaces", "no final newline"]
)
@pytest.mark.parametrize("case", RIGHT)
def test_it_is_the_structure_of_its_reference(write, case, saved):
    name, text, reference, hints = RIGHT[case]
    result = compare(write(name, SAVED[saved](text)), reference, cutoff=3, **hints)
    assert result.verdicts["isomorphic"]
    assert result.tolerance < 1e-3


@pytest.mark.parametrize(("name", "text", "cause"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
def test_what_the_file_does_not_say_is_asked_for(write, name, text, cause):
    with pytest.raises(InputError, match=cause):
        list(read_frames(write(name, text)))


@pytest.mark.parametrize("case", ["i-PI", "types", "stated bohr", "n2p2 in bohr"])
def test_a_converted_frame_is_written_as_it_was_understood(write, tmp_path, case):
    name, text, reference, hints = RIGHT[case]
    scan(write(name, text), cutoff=3, write=tmp_path / "out.xyz", **hints)
    for written in (tmp_path / "out.xyz", ase.io.read(tmp_path / "out.xyz")):
        assert compare(written, reference, cutoff=3).verdicts["isomorphic"]


def test_n2p2_s_labels_follow_its_unit(write):
    for unit, energy, force in [(1, -2, 1), (Bohr, -2 * Hartree, Hartree / Bohr)]:
        [frame] = read_frames(write("input.data", n2p2(molecule("H2O"), unit)))
        assert frame.labels.energy == pytest.approx(energy)
        assert frame.labels.forces[0, 2] == pytest.approx(force)


def test_a_cp2k_folder_gives_its_positions_with_their_forces_and_cells(tmp_path):
    folder = shutil.copytree(FAULTS / "cp2k", tmp_path / "run")
    for frame, atoms in zip(
        read_frames(folder), ase.io.read(FAULTS / "cp2k.ref.extxyz", ":"), strict=True
    ):
        assert np.allclose(frame.graph.pos, atoms.positions)
        assert np.allclose(frame.labels.forces, atoms.get_forces())
        assert frame.labels.energy == pytest.approx(atoms.get_potential_energy())
    rows = "".join(f"{step} 0.5 {9 + step} 0 0 0 9 0 0 0 9 729\n" for step in range(3))
    (folder / "run-1.cell").write_text(f"#   Step   Time [fs]       Ax [Angstrom]\n{rows}")
    assert [frame.graph.lattice[0, 0] for frame in read_frames(folder)] == [9, 10, 11]
    assert scan(sorted(folder.iterdir()), cutoff=4).frames == 3


@pytest.mark.parametrize(("radical", "multiplicity"), [(1, np.nan), (2, 2), (3, 3)])
def test_an_sdf_radical(write, radical, multiplicity):
    old = MOL.replace("M  END", f"M  RAD  1   1   {radical}\nM  END")
    for text in (old, V3000.replace("C 0 0 0 0", f"C 0 0 0 0 RAD={radical}")):
        [frame] = read_frames(write("a.sdf", text))
        assert frame.labels.state.as_row()[2] == pytest.approx(multiplicity, nan_ok=True)


def test_a_schnetpack_database_in_bohr(tmp_path):
    water = molecule("H2O")
    database = ase.db.connect(tmp_path / "a.db")
    water.positions /= Bohr
    database.write(water, data={"forces": np.ones((3, 3))})
    database.metadata = {"_distance_unit": "Bohr", "_property_unit_dict": {"forces": "Ha/Bohr"}}
    assert compare(tmp_path / "a.db", WATER).same_structure
    assert next(read_frames(tmp_path / "a.db")).labels.forces == pytest.approx(Hartree / Bohr)


TYPED = molecule("H2O").positions @ rotation_about([1, 2, 3], 50) + 1
PULL = 0.01 * np.array(
    [TYPED[1] + TYPED[2] - 2 * TYPED[0], TYPED[0] - TYPED[1], TYPED[0] - TYPED[2]]
)


def gaussian_job(charge, energy, orientations):
    def table(rows, kind=""):
        lines = (
            f" {i + 1} {z} {kind} {x:.6f} {y:.6f} {w:.6f}"
            for i, (z, (x, y, w)) in enumerate(zip((8, 1, 1), rows, strict=True))
        )
        return [" ----", *lines, " ----"]

    lines = [f" Charge = {charge:2} Multiplicity = {1 + charge}"]
    lines += [f" {s}  {x:.5f} {y:.5f} {z:.5f}" for s, (x, y, z) in zip("OHH", TYPED, strict=True)]
    for name in orientations:
        pos = TYPED if name == "Input" else molecule("H2O").positions
        lines += [
            f"   {name} orientation:",
            " ----",
            " Center Atomic",
            " Number Number",
            *table(pos, 0),
        ]
    lines += [f" SCF Done:  E(RHF) =  {energy}     A.U. after    9 cycles"]
    lines += [" Dipole moment (field-independent basis, Debye):", " X= 0.0 Y= 0.0 Z= -2.0 Tot= 2.0"]
    lines += [" Center     Atomic     Forces (Hartrees/Bohr)", " Number Number X Y Z", *table(PULL)]
    return "\n".join([*lines, " 1\\1\\GINC-HOST\\Force", " Normal termination of Gaussian 16", ""])


@pytest.mark.parametrize("orientations", [["Input", "Standard"], ["Standard"], ["Input"]])
def test_every_job_of_a_gaussian_log_with_its_state_and_in_one_set_of_axes(write, orientations):
    jobs = gaussian_job(0, -76.0, orientations) + gaussian_job(1, -75.5, orientations)
    path = write("a.log", f" Entering Gaussian System, Link 0=g16\n{jobs}")
    frames = list(read_frames(path))
    assert [frame.labels.state.as_row()[0:3:2] for frame in frames] == [(0, 1), (1, 2)]
    assert [frame.labels.energy / Hartree for frame in frames] == [-76, -75.5]
    for frame in frames:
        bond = frame.graph.pos[0] - frame.graph.pos[1]
        force = frame.labels.forces[1]
        assert force == pytest.approx(0.01 * bond * Hartree / Bohr, abs=1e-3)
        if "Standard" in orientations:
            axis = frame.graph.pos[1:].mean(axis=0) - frame.graph.pos[0]
            assert np.cross(frame.properties["dipole"], axis) == pytest.approx(0, abs=1e-4)
    assert scan(path, cutoff=2).duplicates == []


def test_gaussian_s_forces_are_left_out_where_their_axes_are_unknown(write):
    job = "\n".join(
        line
        for line in gaussian_job(0, -76.0, ["Standard"]).split("\n")
        if line[:3] not in (" O ", " H ")
    )
    [frame] = read_frames(write("a.log", f" Entering Gaussian System\n{job}"))
    assert frame.labels.forces is None
    assert "PrintInputOrient" in frame.notes[0]


def test_a_gaussian_table_that_has_lost_an_atom_is_refused(write):
    lines = gaussian_job(0, -76.0, ["Input", "Standard"]).split("\n")
    lines.remove(next(line for line in lines if line.startswith(" 3 1 0 ")))
    with pytest.raises(InputError, match="differ in their atoms"):
        list(read_frames(write("a.log", "\n".join(lines))))


GAMESS_STEP = """ BEGINNING GEOMETRY SEARCH POINT NSERCH=   {0} ...

 COORDINATES OF ALL ATOMS ARE (ANGS)
   ATOM   CHARGE       X              Y              Z
 ------------------------------------------------------------
 H           1.0   0.0000000000   0.0000000000   0.0000000000
 H           1.0   0.0000000000   0.0000000000   0.7{0}00000000

          NSERCH=  {0}     ENERGY=      -1.1{0}00000

                                 -----------------------
                                 GRADIENT (HARTREE/BOHR)
                                 -----------------------
        ATOM     ZNUC       DE/DX         DE/DY         DE/DZ
 --------------------------------------------------------------
    1  H            1.0     0.0000000     0.0000000     0.0100000
    2  H            1.0     0.0000000     0.0000000    -0.0100000

          MAXIMUM GRADIENT = 0.0100000    RMS GRADIENT = 0.0057735
"""


def test_each_step_of_a_gamess_optimisation_has_its_own_geometry(write):
    text = "GAMESS VERSION = 1\n" + GAMESS_STEP.format(0) + GAMESS_STEP.format(1)
    frames = list(read_frames(write("a.out", text)))
    assert [frame.graph.pos[1, 2] for frame in frames] == [0.70, 0.71]
    assert [frame.labels.energy / Hartree for frame in frames] == pytest.approx([-1.1, -1.11])
    assert frames[1].labels.forces[1, 2] == pytest.approx(0.01 * Hartree / Bohr)


def test_gaussian_s_mp3_is_not_read_as_mp2(write):
    orders = " E2 = -0.1D+00 EUMP2 = -0.761D+02\n E3= -0.1D+00 EUMP3= -0.762D+02\n"
    job = gaussian_job(0, -76.0, ["Input"]).replace("cycles\n", f"cycles\n{orders}")
    [frame] = read_frames(write("a.log", f" Entering Gaussian System\n{job}"))
    assert frame.labels.energy / Hartree == pytest.approx(-76.2)
