import runpy

import ase.io
import numpy as np
import pytest
from ase.build import bulk, fcc111, molecule
from ase.calculators.emt import EMT
from ase.calculators.lj import LennardJones
from ase.data import covalent_radii
from vesin import NeighborList

from app import audit
from app.audit.potential import cumulenes, drift, pairs
from app.audit.potential.probes import all_probes
from app.audit.potential.species import Species
from tests.audit import planted_potentials
from tests.audit.planted_potentials import Pair
from tests.places import ROOT

NAMES = {
    None: None,
    "size_dependent": "extensivity",
    "not_equivariant": "rotation",
    "random": "random",
    "constant": "constant",
    "no_self_images": "own_images",
    "no_z_images": "missing_images",
    "cap_12": "neighbour_cap",
    "cap_50": "neighbour_cap",
    "pbc_ignored": "pbc_ignored",
    "slab_as_molecule": "slab_as_molecule",
    "stress_gpa": "stress_unit",
    "stress_sign": "stress_sign",
    "left_handed": "stress_left_handed",
    "slab_stress": "stress_slab",
    "isolated_crash": "isolated_atom",
    "single_atom_crash": "single_atom",
    "unlike_hole": "repulsion_C-O",
    "unlike_jump": "smoothness",
    "periodic_forces": "periodic_forces",
    "net_torque": "net_force",
    "stale_list": "memory",
    "no_triplets": "no_triplets",
}


@pytest.fixture(autouse=True)
def without_blind_spots(monkeypatch):
    """Other tests cover them. The planted potential also gets a faster neighbour list."""
    monkeypatch.setattr(pairs, "paths_of", lambda species: {})
    monkeypatch.setattr(drift, "STEPS", 5)
    monkeypatch.setattr(cumulenes, "INNER_ATOMS", range(1))
    monkeypatch.setattr(planted_potentials, "neighbor_list", neighbours)


def neighbours(quantities, atoms, cutoff):
    cell = np.zeros((3, 3))
    if atoms.pbc.any():
        cell = atoms.cell.array
    finder = NeighborList(cutoff=cutoff, full_list=True, n_threads=1)
    columns = finder.compute(atoms.positions, cell, atoms.pbc, quantities)
    return [column.astype(int) for column in columns]


def faults(card):
    findings = [finding for finding in card["findings"] if finding["kind"] != "blind spot"]
    return {finding["key"]: finding for finding in findings}


@pytest.mark.parametrize(("fault", "key"), NAMES.items())
def test_each_planted_fault_is_reported_once_under_its_own_name(fault, key):
    card = audit(Pair(fault), elements="C,O" if "unlike" in str(fault) else "C")
    assert list(faults(card)) == ([key] if key else [])
    if key == "neighbour_cap":
        assert card["neighbour_cap"] == int(fault[4:])
    if key == "smoothness":
        assert card["smoothness"]["error"] == pytest.approx(0.05 * (1 - (3.03 / 5) ** 2) ** 3, 1e-3)
    if fault == "unlike_hole":  # its bottom lies between two probes
        assert card["repulsion"]["C-O"]["lowest"] < min(card["dimers"]["C-O"]) - 1


class Disordered(Pair):
    def calculate(self, *arguments):
        super().calculate(*arguments)
        if "stress" in self.results:
            self.results["stress"] = self.results["stress"][[0, 1, 2, 5, 4, 3]]


def test_another_voigt_order_is_spelled_out():
    card = audit(Disordered(), elements="C")
    assert card["stress"]["cause"] == "voigt_order"
    assert "xx, yy, zz, xy, xz, yz" in faults(card)["stress_voigt_order"]["text"]


@pytest.mark.parametrize(
    ("calculator", "elements"), [(EMT(), "Cu"), (LennardJones(sigma=1.3, rc=5, smooth=True), "C")]
)
def test_sound_potentials_get_no_fault(calculator, elements):
    card = audit(calculator, elements=elements)
    assert not faults(card) and card["stress"]["ok"]


class WrongOnLargeMolecules(Pair):
    def calculate(self, atoms, *arguments):
        super().calculate(atoms, *arguments)
        if atoms.get_chemical_formula() == "C60":
            self.results["forces"] *= 1.1


def test_a_fault_that_only_the_user_s_structures_show(tmp_path):
    slab = fcc111("C", (1, 1, 2), a=3.0, vacuum=5)
    path = tmp_path / "own.xyz"
    ase.io.write(path, [bulk("C"), molecule("C60"), slab])
    [(key, finding)] = faults(audit(WrongOnLargeMolecules(), structures=path)).items()
    assert key == "forces" and "own_1" in finding["text"]


def test_a_finding_s_script_shows_it_with_plain_ase(gwl, tmp_path, capsys):
    target = f"calculator={ROOT}/tests/audit/planted_potentials.py:Pair"
    outcome = gwl("audit", target, "calculator.fault=no_self_images", "elements=C", "output=a")
    assert outcome.code == 1
    script = tmp_path / "a" / "findings" / "own_images.py"
    assert "app" not in script.read_text().split()
    runpy.run_path(script)
    one_atom, eight_atoms = (
        float(line.split()[2]) for line in capsys.readouterr().out.splitlines()
    )
    assert one_atom == -3
    assert eight_atoms / 8 < -3.1


@pytest.mark.parametrize("elements", ["Cu,O", "Si", "Li,P,S,Cl,O"])
def test_probes_hold_the_chosen_elements_at_sensible_distances(elements):
    species = Species.of(elements)
    probes = all_probes(species)
    assert set(probes["triclinic"].numbers) == set(species.numbers)
    for name, atoms in probes.items():
        if not name.startswith(("dimer", "trimer", "strain")) and len(atoms) > 1:
            radii = covalent_radii[atoms.numbers]
            ratios = atoms.get_all_distances(mic=False) / (radii[:, None] + radii)
            assert np.sort(ratios, axis=1)[:, 1].min() > 0.5, name
