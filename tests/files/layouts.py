"""One data set in each format and layout that `--write` takes, made without our own writers."""

import csv
import json
from dataclasses import dataclass

import ase.db
import h5py
import numpy as np
import pyarrow
from ase import Atoms
from ase.units import Bohr, GPa, Hartree
from pyarrow import parquet

SIDE = 4.0  # Å
CELL = SIDE * np.eye(3)


@dataclass(frozen=True)
class Row:
    """A Cu and an Au, with labels in eV and Å."""

    id: str
    distance: float
    energy: float
    force: float
    pressure: float
    charge: int
    key: str  # of one more label
    value: object

    @property
    def pos(self):
        return np.array([[0, 0, 0], [self.distance, 0.25, 0.5]])

    @property
    def forces(self):
        return self.force * np.array([[1, 0.5, 0], [-1, -0.5, 0]])

    @property
    def stress(self):
        return -self.pressure * np.array([[1, 0.1, 0.2], [0.1, 2, 0.3], [0.2, 0.3, 3]])

    @property
    def structure(self):
        sites = [
            {"species": [{"element": element, "occu": 1}], "abc": (pos / SIDE).tolist()}
            for element, pos in zip(("Cu", "Au"), self.pos, strict=True)
        ]
        return {"charge": self.charge, "lattice": {"matrix": CELL.tolist()}, "sites": sites}

    @property
    def entry(self):
        labels = {"energy": self.energy, "forces": self.forces.tolist(), self.key: self.value}
        return {"structure": self.structure, "stress": self.stress.tolist(), **labels}

    @property
    def from_vasp(self):
        entry = self.entry | {"stress": (-10 * self.stress / GPa).tolist()}
        return {"uncorrected_total_energy": entry.pop("energy"), **entry}


def words(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def as_json(arrange):
    return lambda path, rows: path.write_text(json.dumps(arrange(rows)))


def columns(entries):
    return {key: [entry[key] for entry in entries] for key in entries[0]}


def matbench(rows):
    data = [list(row.entry.values()) for row in rows]
    return {"index": [row.id for row in rows], "columns": list(rows[0].entry), "data": data}


def pandas(rows):
    return {key: {row.id: row.entry[key] for row in rows} for key in rows[0].entry}


def matgl(rows):
    labels = columns([row.entry | {"id": row.id} for row in rows])
    return {"structures": labels.pop("structure"), "labels": labels}


def json_lines(path, rows):
    path.write_text("".join(json.dumps(row.entry | {"id": row.id}) + "\n" for row in rows))


def xyz_in_other_units(path, rows):
    """In hartree and kbar, with gradients and pressures, and no word of that."""
    with path.open("w") as file:
        for row in rows:
            file.write(
                f'2\nLattice="{words(CELL)}" Properties=species:S:1:pos:R:3:forces:R:3 '
                f'energy={row.energy / Hartree} stress="{words(-10 * row.stress / GPa)}" '
                f'id="{row.id}" charge={row.charge}\n'
            )
            for element, pos, force in zip(("Cu", "Au"), row.pos, row.forces, strict=True):
                file.write(f"{element} {words(pos)} {words(-force / Hartree)}\n")


def table_of_cifs(path, rows):
    cell = "".join(f"_cell_length_{axis} {SIDE}\n" for axis in "abc")
    cell += "".join(f"_cell_angle_{angle} 90\n" for angle in ("alpha", "beta", "gamma"))
    loop = "".join(f"_atom_site_{name}\n" for name in ("label", "fract_x", "fract_y", "fract_z"))
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["id", "energy", "charge", rows[0].key, "cif"])
        for row in rows:
            sites = f"Cu1 0 0 0\nAu1 {words(row.pos[1] / SIDE)}\n"
            cif = f"data_a\n_space_group_IT_number 1\n{cell}loop_\n{loop}{sites}"
            writer.writerow([row.id, str(row.energy).replace(".", ","), row.charge, row.value, cif])


def mlip(path, rows):
    with path.open("w") as file:
        for row in rows:
            virial = (-row.stress * SIDE**3).flat[[0, 4, 8, 5, 2, 1]]
            atoms = [f"{i + 1} {i} {words(row.pos[i])} {words(row.forces[i])}" for i in (0, 1)]
            lines = ["BEGIN_CFG", "Size", "2", "Supercell", *map(words, CELL)]
            lines += ["AtomData: id type cartes_x cartes_y cartes_z fx fy fz", *atoms]
            lines += ["Energy", str(row.energy), "PlusStress: xx yy zz yz xz xy", words(virial)]
            lines += [f"Feature id {row.id}", f"Feature charge {row.charge}", "END_CFG\n"]
            file.write("\n".join(lines))


def deepmd(path, rows):
    """Both as text and in two sets."""
    arrays = {
        "coord": np.array([row.pos.ravel() for row in rows]),
        "box": np.array([CELL.ravel() for row in rows]),
        "energy": np.array([row.energy for row in rows]),
        "force": np.array([row.forces.ravel() for row in rows]),
        "virial": np.array([-row.stress.ravel() * SIDE**3 for row in rows]),
    }
    for folder, part in ((path / "set.000", slice(2)), (path / "set.001", slice(2, None))):
        folder.mkdir(parents=True)
        for name, values in arrays.items():
            np.save(folder / name, values[part])
            np.savetxt(path / f"{name}.raw", values)
    (path / "type.raw").write_text("0\n1\n")
    (path / "type_map.raw").write_text("Cu\nAu\n")
    (path / "formal_charges.raw").write_text("1\n0\n")


def database(path, rows):
    with ase.db.connect(path) as connection:
        for row in rows:
            data = {"sid": row.id, "energy": row.energy, "forces": row.forces, row.key: row.value}
            atoms = Atoms("CuAu", row.pos, cell=CELL, pbc=True, charges=[row.charge, 0])
            connection.write(atoms, data=data)


def spice(path, rows):
    with h5py.File(path, "w") as file:
        file["CuAu/atomic_numbers"] = [29, 79]
        file["CuAu/conformations"] = [row.pos / Bohr for row in rows]
        file["CuAu/dft_total_energy"] = [row.energy / Hartree for row in rows]
        file["CuAu/dft_total_gradient"] = [-row.forces * Bohr / Hartree for row in rows]
        file["CuAu/total_charge"] = [row.charge for row in rows]
        file["CuAu/id"] = [row.id for row in rows]


def colabfit(path, rows):
    shared = {"atomic_numbers": [29, 79], "cell": CELL.tolist(), "pbc": [True] * 3}
    entries = [
        {
            "positions": row.pos.tolist(),
            "energy": row.energy,
            "atomic_forces": row.forces.tolist(),
            "cauchy_stress": row.stress.tolist(),
            "configuration_id": row.id,
            row.key: str(row.value),
            **shared,
        }
        for row in rows
    ]
    parquet.write_table(pyarrow.Table.from_pylist(entries), path)


def sdf(path, rows):
    with path.open("w") as file:
        for row in rows:
            file.write("pair\n    3D\n\n  2  0  0  0  0  0  0  0  0  0999 V2000\n")
            for element, (x, y, z) in zip(("Cu", "Au"), row.pos, strict=True):
                file.write(f"{x:10.4f}{y:10.4f}{z:10.4f} {element}  0  0\n")
            file.write(f"M  END\n> <id>\n{row.id}\n\n> <energy>\n{row.energy}\n\n$$$$\n")


def mol2(path, rows):
    with path.open("w") as file:
        for row in rows:
            file.write(f"@<TRIPOS>MOLECULE\n{row.id}\n2 0\nSMALL\nUSER_CHARGES\n@<TRIPOS>ATOM\n")
            file.write(f"1 Cu1 0 0 0 Cu 1 A {row.charge}\n2 Au1 {words(row.pos[1])} Au 1 A 0\n")


def gro(path, rows):
    with path.open("w") as file:
        for row in rows:
            file.write(f"{row.id}\n2\n")
            for element, (x, y, z) in zip(("Cu", "Au"), row.pos / 10, strict=True):
                file.write(f"    1ALY     {element}    1{x:8.3f}{y:8.3f}{z:8.3f}\n")
            file.write("0.4 0.4 0.4\n")


# By a file's name: what makes it, and the flags that it is read with.
LAYOUTS = {
    "entries.json": (as_json(lambda rows: [row.entry | {"id": row.id} for row in rows]), {}),
    "matbench.json": (as_json(matbench), {}),
    "pandas.json": (as_json(pandas), {}),
    "by_id.json": (as_json(lambda rows: {row.id: row.structure for row in rows}), {}),
    "mptrj.json": (as_json(lambda rows: {r.id: {r.id: r.from_vasp} for r in rows}), {}),
    "chgnet.json": (as_json(lambda rows: columns([r.from_vasp | {"id": r.id} for r in rows])), {}),
    "matgl.json": (as_json(matgl), {}),
    "lines.jsonl": (json_lines, {}),
    "other_units.xyz": (
        xyz_in_other_units,
        {"energy_unit": "hartree", "stress_unit": "kbar", "flip": "forces,stress"},
    ),
    "cifs.csv": (table_of_cifs, {}),
    "mlip.cfg": (mlip, {"elements": "Cu,Au"}),
    "deepmd": (deepmd, {}),
    "ase.db": (database, {}),
    "ase.json": (database, {}),
    "ase.aselmdb": (database, {}),
    "spice.hdf5": (spice, {}),
    "colabfit.parquet": (colabfit, {}),
    "pairs.sdf": (sdf, {}),
    "pairs.mol2": (mol2, {}),
    "pairs.gro": (gro, {}),
}
