import numpy as np
import pytest
from ase.units import Hartree

from app import InputError
from app.files.reading import read_frames

LATTICE = 'Lattice="3 0 0 1 4 0 0 0 5"'


@pytest.fixture
def frame(write):
    def read(comment, atoms="H 0.00000000 0 0"):
        [only_frame] = read_frames(
            write("a.xyz", f"{len(atoms.splitlines())}\n{comment}\n{atoms}\n")
        )
        return only_frame

    return read


@pytest.mark.parametrize(
    "other",
    [
        "config_type=",
        'name=""',
        "note=didn't_converge",
        "a=5' b='x",
        'note="never closed',
        r'note="a \" and energy=7"',
        "smiles=[NH4+].CC(=O)[O-]",
        'stress="1 2 3 4 5 6" virial=[[1, 0], [0, 1]] names=["a b", "c]"] tags={a b}',
        '"a key" = 1.5D+2 flag',
    ],
)
def test_no_other_pair_hides_the_lattice_or_the_energy(frame, other):
    for comment in (f"{other} {LATTICE} energy=-1.5", f"energy=-1.5 {other} {LATTICE}"):
        parsed = frame(comment)
        assert parsed.graph.lattice.tolist() == [[3, 0, 0], [1, 4, 0], [0, 0, 5]]
        assert parsed.labels.energy == -1.5


@pytest.mark.parametrize(
    "lattice",
    [
        "Lattice=[[3, 0, 0], [1, 4, 0], [0, 0, 5]] pbc=[T, True, true]",
        "LATTICE = {3 0 0 1 4 0 0 0 5}",
        "lattice='3.0D0 0 0 1 0.4d1 0 0 0 5'",
    ],
)
def test_notations_of_the_lattice(frame, lattice):
    assert frame(lattice).graph.lattice.tolist() == [[3, 0, 0], [1, 4, 0], [0, 0, 5]]


@pytest.mark.parametrize(
    ("comment", "unit"),
    [
        ("  -1.5", 1),
        ("-1.5 !CONF3", 1),
        (" energy: -1.5 gnorm: 0.01 xtb: 6.6.1 (unknown)", Hartree),
        ("Coordinates from ORCA-job water E -1.5", Hartree),
        (" i = 3, time = 1.5, E = -1.5", Hartree),
        ('Energy="-15D-1"', 1),
    ],
)
def test_notations_of_the_energy(frame, comment, unit):
    assert frame(comment).labels.energy == -1.5 * unit


@pytest.mark.parametrize("comment", ["17", "10.0 10.0 10.0", "vitamin E", "homo_energy=1.0"])
def test_what_is_no_energy(frame, comment):
    assert frame(comment).labels.energy is None


@pytest.mark.parametrize(
    "comment",
    ["Lattice=", 'Lattice="3 0 0 1', "Lattice: 3 0 0 1 4 0 0 0 5", "energy=1 energy=2", "pbc=T"],
)
def test_a_lattice_or_an_energy_that_cannot_be_read_is_reported(frame, comment):
    with pytest.raises(InputError, match=r"(?i)frame 0: .*(lattice|twice)"):
        frame(comment)


def test_forces_charge_and_spin(frame):
    layout = "Properties=species:S:1:pos:R:3:force:R:3:initial_charges:R:1 spin_multiplicity=2"
    parsed = frame(layout, "H 1D-1 0 0 1D0 2 3 0.5\nH 1 0 0 4 5 6 0.5")
    assert parsed.graph.pos[0, 0] == 0.1
    assert parsed.labels.forces.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert np.array_equal(parsed.labels.state.as_row(), [1, np.nan, 2, 0], equal_nan=True)


@pytest.mark.parametrize(
    ("lattice", "x", "tolerance"),
    [
        ("5.431 0.0 0.0 0.0 5.431 0.0 0.0 0.0 5.431", 50, 1e-4),  # typed, and so exact
        ("5.431 0.000 0.000 0.000 5.431 0.000 0.000 0.000 5.431", 0, 3e-3),
        ("3.25 0 0 -1.625 2.815 0 0 0 5.207", 0, 3e-3),
        ("3.25 0 0 -1.625 2.815 0 0 0 5.207", 33, 1e-2),
    ],
)
def test_a_rounded_lattice_and_far_atoms_count_towards_the_tolerance(frame, lattice, x, tolerance):
    assert frame(f'Lattice="{lattice}"', f"H {x:.8f} 0 0").tolerance == pytest.approx(tolerance)
