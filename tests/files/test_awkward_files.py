"""Valid files that are easily misread or refused, and outputs of calculations that failed."""

import json
import shutil

import numpy as np
import pytest
from ase.units import Ry

from app import InputError, scan
from app.files.formats.scf import SCF_PATTERNS, with_failures
from app.files.hints import Hints
from app.files.reading import read_frames
from tests.places import SETS

STRUCTURE = json.loads((SETS / "structure.json").read_text())


def frames(path, elements=None):
    return list(read_frames(path, Hints.of(elements=elements)))


def failed(read):
    return [number for number, frame in enumerate(read) if not frame.labels.is_converged]


@pytest.mark.parametrize(
    ("name", "elements", "count"),
    [
        ("OUTCAR.vdw", None, 1),
        ("deepmd_flat", None, 3),
        ("deepmd_placeholder", "Cu", 3),
        ("dip", None, 4),
        ("mlip3_selected.cfg", "Cu", 3),
        ("num.gro", None, 3),
        ("props.json", None, 1),
        ("formula_of_the_cell.csv", None, 3),
    ],
)
def test_a_valid_file_is_read_without_a_note(name, elements, count):
    read = frames(SETS / name, elements)
    assert (len(read), [note for frame in read for note in frame.notes]) == (count, [])


def test_the_forces_beside_those_without_dispersion():
    [frame] = frames(SETS / "OUTCAR.vdw")
    assert frame.labels.forces[0].tolist() == [-0.239921, -0.078123, -0.047416]


def test_an_outcar_with_eleven_types_has_all_its_atoms():
    [frame] = frames(SETS / "many_types/OUTCAR")
    assert frame.graph.z.tolist() == [24, 25, 26, 27, 28, 29, 30, 39, 40, 41, 42, 42]


def test_counts_that_an_outcar_leaves_open_come_from_its_poscar(write):
    text = (SETS / "many_types/OUTCAR").read_text()
    path = write("OUTCAR", text.replace("1   1   1   1   1   1   1   1   1   1", "1 " * 9))
    with pytest.raises(InputError, match="12 atoms, and gives the elements of 9"):
        frames(path)
    names = "Cr Mn Fe Co Ni Cu Zn Y Zr Nb Mo"
    write(
        "POSCAR", f"t\n1\n5 0 0\n0 5 0\n0 0 10\n{names}\n{'1 ' * 9}2 1\nDirect\n" + "0 0 0\n" * 12
    )
    assert frames(path)[0].graph.z[-3:].tolist() == [41, 41, 42]


def test_an_outcar_without_its_cell_is_no_molecule(write):
    text = (SETS / "OUTCAR.vdw").read_text().replace("direct lattice", "direct\xa0lattice")
    with pytest.raises(InputError, match="cell is not known"):
        frames(write("OUTCAR", text))


def test_more_forces_than_atoms_are_refused(write):
    text = (SETS / "many_types/OUTCAR").read_text().replace("NIONS", "")
    with pytest.raises(InputError, match="table of forces has more"):
        frames(write("OUTCAR", text))


@pytest.mark.parametrize("name", ["unconverged/vasprun.xml", "unconverged_gaussian.log"])
def test_a_failed_scf_is_a_bad_frame(name):
    bad_frames = scan(SETS / name, cutoff=4).bad_frames
    assert [(bad["frame"], "SCF" in bad["reason"]) for bad in bad_frames] == [(0, True)]


def test_an_scf_that_settles_in_its_last_iteration_has_converged(write):
    text = (SETS / "unconverged/vasprun.xml").read_text().replace('"NELM">5', '"NELM">3')
    assert failed(frames(write("run.xml", text))) == [0]


def test_gaussian_s_second_attempt_counts_and_a_geometry_never_computed_does_not(write):
    log = (SETS / "unconverged_gaussian.log").read_text().partition(" Convergence failure")[0]
    table = log[log.index("      Input") : log.index(" >>>")].replace("0.013823", "0.113823")
    again = " SCF Done:  E(RB3LYP) =  -76.400000000     a.u. after    8 cycles\n"
    read = frames(write("a.log", log + again + table))
    assert (len(read), failed(read)) == (1, [])


PW_HEADER = """     Program PWSCF v.7.2 starts
     number of atoms/cell      =            1
     number of atomic types    =            1
     celldm(1)=   7.000000  celldm(2)=   0.000000  celldm(3)=   0.000000
     crystal axes: (cart. coord. in units of alat)
               a(1) = (   1.000000   0.000000   0.000000 )
               a(2) = (   0.000000   1.000000   0.000000 )
               a(3) = (   0.000000   0.000000   1.000000 )
     site n.     atom                  positions (alat units)
         1           Al  tau(   1) = (   0.0000000   0.0000000   0.0000000  )

"""


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_quantum_espresso_s_last_energy_and_its_failures(write, line_end):
    hybrid = "!    total energy = -4.00 Ry\n!!   total energy = -4.50 Ry\n"
    moved = "ATOMIC_POSITIONS (angstrom)\nAl 0.1 0 0\n\n!    total energy = -4.20 Ry\n"
    failure = "     convergence NOT achieved after 100 iterations: stopping\n"
    text = PW_HEADER + hybrid + moved + failure
    read = frames(write("relax.out", text.replace("\n", line_end)))
    assert [frame.labels.energy for frame in read] == pytest.approx([-4.5 * Ry, -4.2 * Ry])
    assert failed(read) == [1]
    with pytest.raises(InputError, match="SCF did not converge"):
        frames(write("scf.out", PW_HEADER + failure))


@pytest.mark.parametrize("failure", ["NOT CONVERGED", "NOT\xa0CONVERGED"])
def test_orca_s_failed_step(write, failure):
    step = """Number of atoms                             ...      1
CARTESIAN COORDINATES (ANGSTROEM)
---------------------------------
  He     0.000000    0.000000    0.000000

{}
FINAL SINGLE POINT ENERGY        -2.800000
"""
    steps = [step.format(f"* SCF {word} AFTER 9 CYCLES *") for word in (failure, "CONVERGED")]
    text = "ORCA GEOMETRY RELAXATION STEP\n".join(steps) + "ORCA TERMINATED NORMALLY\n"
    read = frames(write("a.out", f"  * O   R   C   A *\n{text}"))
    assert (len(read), failed(read)) == (2, [0])


def test_a_failure_that_fits_no_step_is_noted_on_all():
    text = "Calculation failed to converge\n" + "Total DFT energy = -1.0\n" * 2
    read = with_failures(frames(SETS / "num.gro"), text, SCF_PATTERNS["nwchem-out"])
    assert failed(read) == [] and all("did not converge" in frame.notes[0] for frame in read)


def test_a_formula_that_fits_neither_a_unit_nor_the_cell_is_noted(write):
    text = (SETS / "formula_of_the_cell.csv").read_text().replace("_sum Al4", "_sum Al3")
    assert "_chemical_formula_sum" in frames(write("a.csv", text))[0].notes[0]


@pytest.mark.parametrize("above", ["sep=;\n", "Band gaps;;\n# exported today\n\n"])
def test_decimal_commas_below_a_spreadsheet_s_title(write, above):
    path = write("set/a.csv", above + (SETS / "semi.csv").read_text())
    assert [frame.labels.energy for frame in frames(path.parent)] == [-1.25, -3.5, 2.5]


def test_selenium_a_lone_sodium_and_the_nitrogen_of_heme(write):
    assert frames(SETS / "heme.gro")[0].graph.z.tolist() == [17, 34, 11]
    heme = (SETS / "heme.gro").read_text().replace("SOL", "HEM")
    assert frames(write("a.gro", heme))[0].graph.z[2] == 7


def test_deepmd_s_arrays_in_other_shapes():
    flat = frames(SETS / "deepmd_flat")
    stored = np.load(SETS / "deepmd_flat/set.000/aparam.npy").ravel()
    assert np.array_equal(np.ravel([frame.arrays["aparam"] for frame in flat]), stored)
    assert frames(SETS / "dip")[0].properties["atomic_dipole"].shape == (6,)
    with pytest.raises(InputError, match=r"Type_0.*--elements"):
        frames(SETS / "deepmd_placeholder")


def test_too_few_energies_in_a_deepmd_set_are_refused(tmp_path):
    shutil.copytree(SETS / "deepmd_flat", tmp_path / "a")
    np.save(tmp_path / "a/set.000/energy.npy", [1.0, 2.0])
    with pytest.raises(InputError, match="3 rows of coord, and 2 of energy"):
        frames(tmp_path / "a")


def test_chgnet_s_lists():
    labels = scan(SETS / "chgnet_lists.json", cutoff=4).labels
    assert labels["energy"]["mean"] == pytest.approx(0.06703, abs=1e-5)
    assert labels["forces"]["rms"] == pytest.approx(0.47485, abs=1e-5)


def test_a_moment_on_one_site_only():
    [frame] = frames(SETS / "props.json")
    assert frame.labels.state.moments[:, 2].tolist() == [1, 0]


def test_structures_after_a_long_column_and_labels_named_as_geometry(write):
    forces = {"@module": "numpy", "@class": "array", "data": [[1, 2, 3]] * len(STRUCTURE["sites"])}
    row = {"about": "x" * 60_000, "batch": 2, "z": 4, "structure": STRUCTURE, "forces": forces}
    [frame] = frames(write("a.json", json.dumps([row])))
    assert (frame.properties["z"], frame.labels.forces[0].tolist()) == (4, [1, 2, 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"structure": [STRUCTURE] * 2, "energy": [1.0]}, "2 structures and 1 energy"),
        ({"columns": ["structure"], "data": [[STRUCTURE, 1.0]]}, "should have 1 columns"),
        ({"structure": STRUCTURE, "forces": [[0, 0, 0]] * 7}, "forces are not"),
        ({"sites": [1]}, "no structure of pymatgen's"),
    ],
)
def test_labels_that_do_not_fit_their_structures_are_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        frames(write("a.json", json.dumps(content)))
