import gemmi
import numpy as np
import pytest
from ase.spacegroup import crystal

from app import InputError, compare
from app.files.reading import read_frames

CUBE = (5.431, 5.431, 5.431, 90, 90, 90)
HEXAGONAL = (4.5, 4.5, 11.8, 90, 90, 120)
ORIGIN = "Si1 0 0 0"


@pytest.fixture
def cif(write):
    def make(statements, sites=ORIGIN, cell=CUBE):
        names = [f"length_{x}" for x in "abc"] + [f"angle_{x}" for x in ("alpha", "beta", "gamma")]
        lines = [f"_cell_{name} {value}" for name, value in zip(names, cell, strict=True)]
        loop = ["loop_", "_atom_site_label", *(f"_atom_site_fract_{axis}" for axis in "xyz")]
        return write("a.cif", "\n".join(["data_a", *lines, statements, *loop, sites, ""]))

    return make


def atoms_in(path):
    [frame] = read_frames(path)
    return frame.graph.z.tolist()


@pytest.mark.parametrize(
    ("statements", "atoms"),
    [
        ("_space_group_name_Hall 'F 4d 2 3 -1d'", 8),
        ("_symmetry_space_group_name_Hall '-F 4vw 2vw 3'", 16),
        ("_space_group_IT_number 227\n_space_group_IT_coordinate_system_code '1'", 8),
        ("_space_group.IT_number 227\n_symmetry_space_group_setting 2", 16),
        ("_symmetry_space_group_name_H-M 'F d -3 m :1'", 8),
        ("_symmetry_space_group_name_H-M 'F d -3 m S'", 8),
        ("_symmetry_space_group_name_H-M 'F d -3 m Z'", 16),
        ("_SYMMETRY_SPACE_GROUP_NAME_H-M 'F 41/d -3 2/m (origin choice 1)'", 8),
        ("_space_group_IT_number 227\n_chemical_formula_sum Si\n_cell_formula_units_Z 16", 16),
        ("_symmetry_space_group_name_H-M ?\n_space_group_IT_number 229", 2),
        ("_symmetry_space_group_name_H-M P4_2/mnm", 2),
        ("loop_\n_symmetry_equiv_pos_as_xyz\n'x, y, z'\n'1/2+X, 0.5+y, z'", 2),
    ],
)
def test_each_way_to_state_the_symmetry(cif, statements, atoms):
    assert len(atoms_in(cif(statements))) == atoms


@pytest.mark.parametrize(("cell", "atoms"), [(HEXAGONAL, 6), ((4.7,) * 3 + (57.2,) * 3, 2)])
@pytest.mark.parametrize(
    "statement", ["_space_group_IT_number 166", "_space_group_name_H-M_alt R-3m"]
)
def test_the_cell_tells_hexagonal_from_rhombohedral_axes(cif, statement, cell, atoms):
    site = "Bi1 0 0 0.234" if cell == HEXAGONAL else "Bi1 0.234 0.234 0.234"
    assert len(atoms_in(cif(statement, site, cell))) == atoms


@pytest.mark.parametrize("number", range(1, 231, 3))
def test_a_number_gives_the_crystal_that_ase_builds(cif, number):
    group = gemmi.find_spacegroup_by_number(number)
    cell = {
        "triclinic": (11, 12, 13, 80, 95, 100),
        "monoclinic": (11, 12, 13, 90, 100, 90),
        "orthorhombic": (11, 12, 13, 90, 90, 90),
        "tetragonal": (11, 11, 13, 90, 90, 90),
        "cubic": (23, 23, 23, 90, 90, 90),
    }.get(group.crystal_system_str(), (11, 11, 19, 90, 90, 120))
    statements = f"_space_group_IT_number {number}"
    if group.ext in "12":
        statements += "\n_space_group_IT_coordinate_system_code 1"
    path = cif(statements, "C1 0.071 0.193 0.337", cell)
    expected = crystal("C", [(0.071, 0.193, 0.337)], spacegroup=number, cellpar=cell)
    assert compare(path, expected, cutoff=1, group="SO3").verdicts["isomorphic"]


def test_a_setting_other_than_the_standard_one(cif):
    site = "C1 0.07 0.19 0.33"
    cell = (6, 7, 8, 90, 100, 90)
    [named] = read_frames(cif("_space_group_name_H-M_alt 'P 21/n'", site, cell))
    code = "_space_group_IT_number 14\n_space_group_IT_coordinate_system_code b2"
    [coded] = read_frames(cif(code, site, cell))
    [bare] = read_frames(cif("_space_group_IT_number 14", site, cell))
    assert np.allclose(named.graph.pos, coded.graph.pos)
    assert not np.allclose(named.graph.pos, bare.graph.pos)
    assert "taken as P 1 21/c 1" in bare.notes[0]


def test_a_rounded_special_position_is_one_atom(cif):
    assert len(atoms_in(cif("_space_group_IT_number 194", "Mg1 0.333 0.667 0.25", HEXAGONAL))) == 2


@pytest.mark.parametrize(("formula", "z"), [("'Ca O'", 20), ("'C O'", 6)])
def test_the_formula_settles_a_label(cif, formula, z):
    path = cif(f"_chemical_formula_sum {formula}", "CA1 0 0 0\nOW1 0.5 0.5 0.5")
    assert atoms_in(path) == [z, 8]


@pytest.mark.parametrize(
    ("statements", "sites", "cause"),
    [
        ("_space_group_name_H-M_alt 'F d -3 m'", ORIGIN, "origin choice 1.*origin choice 2"),
        ("_space_group_IT_number 227\n_chemical_formula_sum Si", ORIGIN, "State the origin"),
        ("_space_group_IT_number 225\nloop_\n_symmetry_equiv_pos_as_xyz\nx,y,z", ORIGIN, "listed"),
        ("", "CA1 0 0 0", "may mean C or Ca"),
        ("", "Fe1 0 0 0\nNi1 1 0 0", "Fe1 and Ni1 share a site"),
        ("_space_group_IT_number 231", ORIGIN, "unknown space group number"),
        ("_space_group_IT_number 194", ORIGIN, "do not fit"),
        ("_space_group_IT_number 221\n_space_group_name_H-M_alt Fm-3m", ORIGIN, "not the number"),
        ("_space_group_name_Hall nonsense", ORIGIN, "Hall symbol"),
    ],
)
def test_what_is_ambiguous_or_at_odds_is_named(cif, statements, sites, cause):
    with pytest.raises(InputError, match=cause):
        atoms_in(cif(statements, sites))
