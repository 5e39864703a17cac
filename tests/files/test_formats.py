"""One small molecule, as people and programs write it."""

import json

import numpy as np
import pytest

from app import InputError
from app.files.reading import read_frames

Z = [6, 17, 1]
POS = [[0, 0, 0], [1.75, 0, 0], [-0.5, 0.9, 0.125]]
XYZ = "3\nmethyl\nC 0.0 0.0 0.0\nCl 1.75 0.0 0.0\nH -0.5 0.9 0.125\n"
EXTENDED = """3
Properties=pos:R:3:forces:R:3:species:S:1 energy=-1.5
0.0 0.0 0.0 9 9 9 C
1.75 0.0 0.0 9 9 9 Cl
-0.5 0.9 0.125 9 9 9 H
"""
MOL = """name
  program

  3  0  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 C   0  0  0  0  0  0  0  0  0  0  0  0
    1.7500    0.0000    0.0000 Cl  0  0  0  0  0  0  0  0  0  0  0  0
   -0.5000    0.9000    0.1250 H   0  0  0  0  0  0  0  0  0  0  0  0
M  END
"""
V3000 = """
  program

  0  0  0     0  0            999 V3000
M  V30 BEGIN CTAB
M  V30 COUNTS 3 0 0 0 0
M  V30 BEGIN ATOM
M  V30 1 C 0 0 0 0
M  V30 2 Cl 1.75 0 0 0
M  V30 3 H -0.5 0.9 0.125 0
M  V30 END ATOM
M  V30 END CTAB
M  END
"""
PDB = """\
ATOM      1  CA  GLY A   1       0.000   0.000   0.000  1.00  0.00
HETATM    2 CL   LIG A   1       1.750   0.000   0.000  1.00  0.00
ATOM      3  HG  SER A   2      -0.500   0.900   0.125  1.00  0.00
END
"""
CIF = """data_salt
_cell_length_a 5.64
_cell_length_b 5.64
_cell_length_c 5.64(2)
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'F m -3 m'
loop_
_atom_site_label
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
_atom_site_occupancy
Na1 0 0 0 1
Cl1 0.5 0.5 0.5 1
"""
JSON = json.dumps({"graphs": [{"z": Z, "pos": POS, "edges": [[0, 1]]}]}, indent=1)
CLEAN = {"a.xyz": XYZ, "a.extxyz": EXTENDED, "a.mol": MOL, "a.sdf": V3000, "a.pdb": PDB}
SAVED = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n{text}\n\n",
    "no final newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}


def assert_is_the_molecule(path, frames=1):
    graphs = [frame.graph for frame in read_frames(path)]
    assert [(graph.z.tolist(), graph.pos.tolist()) for graph in graphs] == [(Z, POS)] * frames


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(("name", "text"), [*CLEAN.items(), ("a.json", JSON)], ids=[*CLEAN, "json"])
def test_every_format_however_it_was_saved(write, name, text, saved):
    assert_is_the_molecule(write(name, SAVED[saved](text)))


@pytest.mark.parametrize(
    "text",
    [
        XYZ.replace(" ", "\t"),
        XYZ.lower(),
        XYZ.upper(),
        XYZ.replace("\nCl", "\n\nCl"),
        XYZ.replace("methyl", ""),
        XYZ.replace("methyl", 'E = "unclosed'),
        XYZ.replace("Cl", "17").replace("C", "6").replace("H", "1"),
        XYZ.replace("C ", "C1 ").replace("Cl", "Cl2").replace("H", "H3a"),
    ],
)
def test_xyz_as_people_type_it(write, text):
    assert_is_the_molecule(write("run@1.XYZ", text))


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.xyz", f"{XYZ}\n{XYZ}"), ("a.sdf", f"{MOL}$$$$\n{V3000}$$$$\n"), ("a.pdb", PDB + PDB)],
)
def test_every_frame_is_read(write, name, text):
    assert_is_the_molecule(write(name, text), frames=2)


def test_a_pdb_loses_only_its_second_conformations_and_keeps_its_order(write):
    atoms = [
        " C   UNL A   1",
        " C   UNL A   1",
        " OG BSER A   2",
        " OG CSER A   2",
        " H   UNL A   1",
    ]
    lines = (f"HETATM{n:5} {atom}    {n:8.3f}   0.000   0.000\n" for n, atom in enumerate(atoms))
    [frame] = read_frames(write("a.pdb", "".join(lines)))
    assert (frame.graph.z.tolist(), frame.graph.pos[:, 0].tolist()) == ([6, 6, 8, 1], [0, 1, 2, 4])


@pytest.mark.parametrize("saved", SAVED)
def test_a_cif_is_expanded_by_its_symmetry(write, saved):
    [frame] = read_frames(write("salt.cif", SAVED[saved](CIF)))
    assert sorted(frame.graph.z) == [11] * 4 + [17] * 4
    assert np.allclose(frame.graph.lattice, 5.64 * np.eye(3))


def test_only_the_periodic_directions_are_kept(write):
    [frame] = read_frames(write("a.xyz", '1\nlattice="1 2 0 0 3 0 0 0 4" PBC="T f t"\nH 0 0 0\n'))
    assert frame.graph.lattice.tolist() == [[1, 2, 0], [0, 0, 4]]


@pytest.mark.parametrize(
    ("number", "tolerance"), [("1.2", 3e-3), ("1.2345", 3e-4), ("1.23456789", 1e-4)]
)
def test_the_tolerance_follows_the_decimals_written(write, number, tolerance):
    [frame] = read_frames(write("a.xyz", f"1\n\nH 0 {number} 0\n"))
    assert frame.tolerance == pytest.approx(tolerance)


DAMAGED = [
    ("a.xyz", "", "frame 0: .*empty"),
    ("a.xyz", XYZ + XYZ.replace("1.75", "nan"), "frame 1: .*NaN"),
    ("a.xyz", XYZ + XYZ[:-18], "frame 1: .*truncated"),
    ("a.xyz", XYZ.replace("Cl", "Xx"), "frame 0: unknown element 'Xx'"),
    ("a.xyz", XYZ.replace("Cl", "CA1"), "may mean C or Ca"),
    ("a.xyz", XYZ.replace("1.75", "1,75"), "not a number"),
    ("a.xyz", XYZ.replace("3\n", "2\n", 1), "expected the number of atoms"),
    ("a.xyz", "900000\n", "range is 1 to 200,000"),
    ("a.sdf", f"{MOL}$$$$\n{MOL[:150]}", "frame 1: .*truncated"),
    ("a.mol", MOL.replace("Cl", "Xx"), "unknown element"),
    ("a.pdb", PDB[:110], "truncated"),
    ("a.pdb", PDB.replace("\n", "\0\n", 1), "NUL"),
    ("a.pdb", PDB.replace("HETATM", "\ufeffHETATM"), "shifted columns"),
    ("a.pdb", PDB.replace("  1.750", "    nan"), "NaN"),
    ("a.pdb", PDB.replace("  0.00\n", "  0.00    -0.084 A\n"), "PDBQT"),
    ("a.pdb", "\x1b[31m" + PDB, "colour codes"),
    ("a.cif", CIF[:-6], "truncated"),
    ("a.cif", CIF.replace("0.5 1", "0.5 0.5"), "partly occupied"),
    ("a.cif", CIF.replace("Cl1 0.5", "Cl1 ?"), "missing or NaN"),
    ("a.json", JSON[:-9], "truncated"),
    ("a.json", JSON.replace("edges", "edge"), "Unknown key 'edge'"),
    ("a.json", JSON.replace("{", '{"format_version": 2,', 1), "Upgrade"),
    ("a.txt", XYZ, "name it with --format"),
]


@pytest.mark.parametrize(("name", "text", "cause"), DAMAGED, ids=[row[2] for row in DAMAGED])
def test_a_damaged_file_is_named_with_the_cause(write, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        list(read_frames(write(name, text)))
