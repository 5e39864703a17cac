"""HDF5, Parquet and FitSNAP's JSON, in which the largest public sets come, and pickles."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pyarrow
import pytest
from ase.units import Bohr, GPa, Hartree
from pyarrow import parquet

from app import InputError, scan
from app.files.hints import Hints
from app.files.keys import Wanted
from app.files.listing import listing
from app.files.reading import read_frames
from tests.places import ROOT, SETS

WATER = np.array([[[0, 0, 0], [0.96 + step, 0, 0], [0, 0.97, 0]] for step in (0, 0.1, 0.2)])
ENERGIES = np.array([-76.0, -76.1, -76.2])
VECTORS = np.arange(27.0).reshape(3, 3, 3) / 100


def frames(path, **hints):
    return list(read_frames(path, Hints.of(**hints)))


@pytest.fixture
def hdf5(tmp_path):
    def make(group, units=None, **arrays):
        with h5py.File(tmp_path / "set.h5", "a") as file:
            for name, values in arrays.items():
                file[f"{group}/{name}"] = values
            for name, unit in (units or {}).items():
                file[f"{group}/{name}"].attrs["units"] = unit
        return tmp_path / "set.h5"

    return make


@pytest.mark.parametrize(
    "charges", [{"smiles": [b"[O+:1]([H:2])[H:3]"]}, {"mbis_charges": np.full((3, 3, 1), 0.333)}]
)
def test_spice_is_in_atomic_units_and_has_gradients(hdf5, charges):
    path = hdf5(
        "water",
        atomic_numbers=[8, 1, 1],
        conformations=WATER / Bohr,
        dft_total_energy=ENERGIES,
        formation_energy=ENERGIES + 76,
        dft_total_gradient=VECTORS,
        scf_dipole=VECTORS[0],
        **charges,
    )
    last = frames(path)[2]
    assert np.allclose(last.graph.pos, WATER[2])
    assert last.labels.energy == pytest.approx(-76.2 * Hartree)
    assert last.properties["formation_energy"] == pytest.approx(-0.2 * Hartree)
    assert np.allclose(last.labels.forces, -VECTORS[2] * Hartree / Bohr)
    assert (last.labels.state.charge, last.properties["group_id"]) == (1, "water")
    assert "scf_dipole" in last.properties


def test_the_units_that_an_array_states_are_followed(hdf5):
    units = {"conformations": "nanometer", "dft_total_energy": "eV", "formation_energy": "hartree"}
    arrays = {"dft_total_energy": ENERGIES, "formation_energy": ENERGIES}
    first, *_ = frames(
        hdf5("w", units, atomic_numbers=[8, 1, 1], conformations=WATER / 10, **arrays)
    )
    assert np.allclose(first.graph.pos, WATER[0])
    assert first.labels.energy == -76
    assert first.properties["formation_energy"] == pytest.approx(-76 * Hartree)


def test_ani_1_has_nested_groups_and_symbols(hdf5):
    letters = np.array([b"O", b"H", b"H"])
    arrays = {
        "coordinatesHE": WATER,
        "energiesHE": ENERGIES,
        "smiles": np.array([b"[", b"O", b"]"]),
    }
    conformers = frames(
        hdf5("s01/s01-0", species=letters, coordinates=WATER, energies=ENERGIES, **arrays)
    )
    assert [frame.labels.energy for frame in conformers] == pytest.approx(ENERGIES * Hartree)
    assert (conformers[0].graph.z.tolist(), conformers[0].properties["smiles"]) == (
        [8, 1, 1],
        "[O]",
    )
    assert "left out" in conformers[0].notes[0]


def test_ani_2x_has_the_elements_of_each_conformer(hdf5):
    species = [[8, 1, 1], [16, 1, 1], [9, 1, -1]]
    conformers = frames(
        hdf5("003", species=species, coordinates=WATER, energies=ENERGIES, forces=VECTORS)
    )
    assert [frame.graph.z.tolist() for frame in conformers] == [[8, 1, 1], [16, 1, 1], [9, 1]]
    assert np.allclose(conformers[2].labels.forces, VECTORS[2, :2] * Hartree)


def test_nan_in_ani_1x_is_a_label_that_was_not_computed(hdf5):
    labels = {
        "wb97x_dz.energy": ENERGIES,
        "wb97x_dz.forces": VECTORS,
        "ccsd(t)_cbs.energy": [np.nan, -77, np.nan],
    }
    path = hdf5("H2O1", atomic_numbers=[8, 1, 1], coordinates=WATER, **labels)
    coupled = [f.labels for f in read_frames(path, Hints(wanted=Wanted("ccsd(t)_cbs.energy")))]
    assert [labels.energy for labels in coupled] == [None, pytest.approx(-77 * Hartree), None]
    assert all(labels.forces is None and not labels.broken for labels in coupled)
    dft = next(read_frames(path, Hints(wanted=Wanted("wb97x_dz.energy")))).labels
    assert np.allclose(dft.forces, VECTORS[0] * Hartree)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"species": [3, 0, 0], "energies": ENERGIES[:2]}, "3 conformers, and energy does not"),
        ({"species": [0, 3, 0]}, "no atomic numbers"),
        ({"species": [8, 1]}, "2 elements for 3"),
        ({}, "atomic_numbers or species"),
        ({"species": h5py.ExternalLink("other.h5", "/z")}, "link to another file"),
    ],
)
def test_a_group_that_could_be_misread_is_refused(hdf5, arrays, message):
    with pytest.raises(InputError, match=message):
        frames(hdf5("a", coordinates=WATER, **arrays))


def test_numbers_in_another_file_are_not_read(hdf5, tmp_path):
    ENERGIES.tofile(tmp_path / "other")
    with h5py.File(hdf5("a", species=[8, 1, 1], coordinates=WATER), "a") as file:
        file.create_dataset("a/energies", (3,), float, external=[(tmp_path / "other", 0, 24)])
    with pytest.raises(InputError, match="in other files"):
        frames(tmp_path / "set.h5")


ROW = {
    "atomic_numbers": [8, 1, 1],
    "positions": WATER[0].tolist(),
    "cell": (2 * np.eye(3)).tolist(),
    "pbc": [True] * 3,
    "energy": -1.5,
    "formation_energy": None,
    "atomic_forces": VECTORS[0].tolist(),
    "cauchy_stress": (0.8 * np.eye(3)).tolist(),
    "cauchy_stress_volume_normalized": False,
    "max_force_norm": 0.1,
    "multiplicity": 3,
    "configuration_id": "CO_1",
}


def test_colabfit_s_rows(tmp_path):
    molecule = {"cell": np.zeros((3, 3)).tolist(), "pbc": [False] * 3, "cauchy_stress": None}
    rows = [ROW, ROW | {"cauchy_stress_volume_normalized": True}, ROW | molecule]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "co_0.parquet")
    parquet.write_table(pyarrow.table({"name": ["about the set"]}), tmp_path / "ds.parquet")
    plain, times_volume, alone = frames(tmp_path)
    assert (plain.labels.energy, plain.labels.state.multiplicity) == (-1.5, 3)
    assert np.array_equal(plain.labels.forces, VECTORS[0])
    assert (plain.labels.stress[0, 0], times_volume.labels.stress[0, 0]) == pytest.approx(
        (0.8, 0.1)
    )
    assert not alone.graph.periodic


def test_colabfit_s_arrays_as_text(tmp_path):
    row = {key: str(value) if isinstance(value, list) else value for key, value in ROW.items()}
    parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "old.parquet")
    [frame] = frames(tmp_path / "old.parquet")
    assert np.array_equal(frame.labels.forces, VECTORS[0]) and frame.graph.periodic


@pytest.mark.parametrize(("style", "gigapascal"), [("bar", 1e-4), ("kB", 0.1)])
@pytest.mark.parametrize("comment", ["", "# {a} comment\n"])
def test_fitsnap_states_its_units_and_counts_pressure_as_positive(
    write, style, gigapascal, comment
):
    content = json.loads((SETS / "fitsnap.json").read_text().partition("\n")[2])
    content["Dataset"] |= {"StressStyle": style, "EnergyStyle": "hartree"}
    [frame] = frames(write("a.json", comment + json.dumps(content, indent=1)))
    [stated] = content["Dataset"]["Data"]
    assert frame.labels.energy == pytest.approx(stated["Energy"] * Hartree)
    assert np.allclose(frame.labels.forces, stated["Forces"])
    assert np.allclose(frame.labels.stress, -np.array(stated["Stress"]) * gigapascal * GPa)


@pytest.mark.parametrize(
    ("name", "count"), [("conformers.hdf5", 5), ("frames.parquet", 4), ("fitsnap.json", 1)]
)
def test_a_sample_under_any_name_compressed_or_truncated(name, count, tmp_path):
    content = (SETS / name).read_bytes()
    (tmp_path / "download").write_bytes(content)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content))
    (tmp_path / name).write_bytes(content[:-200])
    assert len(frames(tmp_path / "download")) == len(frames(tmp_path / f"{name}.gz")) == count
    with pytest.raises(InputError, match=r"not a whole|truncated"):
        frames(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "protocol"), [("a.pkl", 0), ("a.p", 1), ("a.pckl.gz", 4), ("a.xyz", 2), ("a", 5)]
)
def test_a_pickle_is_refused_with_the_reason(name, protocol, tmp_path):
    content = pickle.dumps([1], protocol)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    with pytest.raises(InputError, match=r"pickle.*runs"):
        frames(tmp_path / name)


def test_what_torch_saves_is_a_pickle_and_a_poscar_of_platinum_is_none(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.pt", "w") as archive:
        archive.writestr("data/data.pkl", pickle.dumps([1]))
    for path in (tmp_path, shutil.copy(tmp_path / "data.pt", tmp_path / "data.bin")):
        with pytest.raises(InputError, match="pickle"):
            frames(path)
    shutil.copy(ROOT / "tests/cases/POSCAR", tmp_path / "POSCAR.Pt")
    assert scan(tmp_path, cutoff=3).frames == 1


def test_a_folder_s_other_archives_and_tables_are_passed_over(hdf5, tmp_path):
    hdf5("weights", values=ENERGIES)
    np.savez(tmp_path / "metadata.npz", natoms=[3])
    (tmp_path / "config.json").write_text('{"structure": "fcc"}')
    np.savez(tmp_path / "water.npz", z=[8, 1, 1], R=WATER)
    assert listing(str(tmp_path)).files == [str(tmp_path / "water.npz")]
    (tmp_path / "config.json").unlink()
    assert len(frames(tmp_path / "*")) == 3


def test_a_reader_is_imported_only_when_it_is_needed():
    program = (
        "import sys; from app.files.reading import read_frames\n"
        "next(read_frames('tests/sets/alloy.ref.extxyz'))\n"
        "sys.exit(bool({'h5py', 'pyarrow', 'gemmi'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
