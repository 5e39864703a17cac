import bz2
import gzip
import lzma

import ase.db
import ase.io
import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.calculators.singlepoint import SinglePointCalculator
from ase.units import Hartree

from app import InputError, compare, scan
from app.files import source
from app.files.reading import read_frames
from app.files.values import number_under
from tests.files.test_formats import SAVED, XYZ
from tests.places import CASES

REFERENCES = sorted(CASES.glob("*_ref.extxyz"))
DUMP = (CASES / "nial.lammpstrj").read_text()
POSCAR = (CASES / "POSCAR").read_text()


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda path: path.stem)
def test_a_file_is_the_structure_of_its_reference(reference):
    name = reference.stem.removesuffix("_ref")
    [path] = [path for path in CASES.iterdir() if path.stem == name]
    assert compare(path, reference, cutoff=3.2).verdicts["isomorphic"]


@pytest.mark.parametrize(
    ("name", "duplicates", "floor"),
    [
        ("crest_ensemble.xyz", [0, 2], 8.164966e-05),
        ("xtb_path.xyz", [1, 2], 8.164966e-05 * Hartree),
        *((path.name, [0, 2], 0.008164966) for path in sorted(CASES.glob("ammonia*"))),
    ],
)
def test_the_energies_of_each_format(name, duplicates, floor):
    result = scan(CASES / name, cutoff=3)
    assert (result.duplicates, result.duplicates_rmse_floor) == ([duplicates], pytest.approx(floor))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "text"), [("CONTCAR", POSCAR), ("dump.nial", DUMP)], ids=["vasp", "dump"]
)
def test_however_they_were_saved(write, name, text, saved):
    clean = write(f"clean/{name}", text)
    assert compare(write(name, SAVED[saved](text)), clean, cutoff=3).alignment["error"] < 1e-9


@pytest.mark.parametrize(
    "name", ["a.xsf", "a.gen", "a.cell", "a.json", "XDATCAR", "a.traj.gz", "a.cif"]
)
def test_what_ase_writes(tmp_path, name):
    crystal = bulk("ZnO", "wurtzite", a=3.25, c=5.2)
    plain = tmp_path / name.removesuffix(".gz")
    ase.io.write(plain, crystal)
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(plain.read_bytes()))
    assert compare(tmp_path / name, crystal).verdicts["isomorphic"]


def test_a_database_row_keeps_its_labels(tmp_path):
    water = molecule("H2O")
    water.calc = SinglePointCalculator(water, energy=-1.0, forces=np.ones((3, 3)))
    ase.db.connect(tmp_path / "a@1.db").write(water, gap=2.5, data={"charge": 1})
    [frame] = read_frames(tmp_path / "a@1.db")
    assert (frame.labels.energy, number_under("gap", frame.properties)) == (-1, 2.5)
    assert (frame.labels.state.as_row()[0], frame.labels.forces.sum()) == (1, 9)


def test_lammps_types_need_elements_and_forces_bring_no_energy(write):
    head, rows = DUMP.split("id type element x y z\n")
    rows = [" ".join([*row.split()[:2], *row.split()[3:], "0 0 1"]) for row in rows.splitlines()]
    path = write("a.dump", head + "id type x y z fx fy fz\n" + "\n".join(rows))
    with pytest.raises(InputError, match="--elements"):
        compare(path, CASES / "nial_ref.extxyz")
    assert compare(path, CASES / "nial_ref.extxyz", elements="Ni,Al").verdicts["isomorphic"]
    assert scan(path, cutoff=3, elements=["Ni", "Al"]).label is None


def test_a_poscar_without_elements_or_a_title(write):
    lines = POSCAR.splitlines(keepends=True)
    assert compare(write("POSCAR", "\n" + "".join(lines[1:])), CASES / "POSCAR").alignment
    old = write("POSCAR", "".join(["NO title\n", *lines[1:5], *lines[6:]]))
    with pytest.raises(InputError, match="does not name its elements"):
        compare(old, CASES / "POSCAR")
    assert compare(old, CASES / "POSCAR", elements=lines[5]).alignment


def test_npz_layouts(tmp_path):
    water = molecule("H2O")
    path = tmp_path / "a.npz"
    np.savez(path, nuclear_charges=water.numbers, coords=[water.positions], energies=[-1.0])
    assert compare(path, water).alignment
    padded = np.vstack([water.positions, np.zeros(3)]) / 0.529177210
    np.savez(path, Z=[[8, 1, 1, 0]], R=[padded], r_unit="Bohr", about=np.array([{}]))
    assert compare(path, water).alignment
    np.savez(path, z=water.numbers, R=np.array([water.positions], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        compare(path, water)


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files(tmp_path, ending, packer):
    path = tmp_path / f"a.xyz.{ending}"
    packed = packer.compress(f"\ufeff{XYZ}{XYZ}".encode())
    path.write_bytes(packed)
    assert scan(path, cutoff=2).duplicates == [[0, 1]]
    for broken in (packed[:-12], XYZ.encode()):
        path.write_bytes(broken)
        with pytest.raises(InputError, match="damaged"):
            scan(path, cutoff=2)


@pytest.mark.parametrize(
    ("name", "start", "filler", "cause"),
    [
        ("a.xyz.gz", "900000\n\n", "H 0 0 0\n", "range is 1 to 200,000"),
        ("a.xyz.gz", "1\n", "xxxxxxxx", "unpacks to more than"),
        ("a.cif.gz", "data_a\n", "# filler" * 9 + "\n", "unpacks to more than"),
        ("POSCAR.gz", "\n1\n1 0 0\n0 1 0\n0 0 1\nH\n9000000\nD\n", "0 0 0\n", "range is 1 to"),
        ("a.dump.gz", "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n9000000\n", "1\n", "range is 1"),
    ],
)
def test_the_limits_hold_before_a_compressed_file_fills_memory(
    tmp_path, name, start, filler, cause
):
    block = gzip.compress((filler * (10**6 // len(filler))).encode())
    (tmp_path / name).write_bytes(
        gzip.compress(start.encode()) + block * (2 * source.MAX_UNPACKED // 10**6)
    )
    with pytest.raises(InputError, match=cause):
        scan(tmp_path / name, cutoff=2)


def test_the_format_overrides_the_ending(gwl, write):
    path = write("a.pdb", XYZ + XYZ)
    assert gwl("compare", path, "--format", "XYZ", "--json").json()["same_structure"]
    assert "not known" in gwl("compare", path, "--format", "postgresql").refusal()
