"""That what the audit of a potential prints and draws is true, and shows the finding."""

import ase.io
import numpy as np
import pytest
from ase.calculators.lj import LennardJones
from ase.neighborlist import neighbor_list

from app import audit
from app.audit.potential import drift, pairs
from app.audit.potential.probes import all_probes, species_of_a_file
from app.audit.potential.species import Species
from app.audit.potential.specimens import distorted_molecules, triclinic
from app.audit.potential.stress_mistakes import UNITS, mistakes_behind
from app.files.in_memory import from_atoms
from tests.audit.morse import CUTOFF, Morse, morse

SLOPE = np.array([0.11, 0.14, 0.09, -0.02, 0.013, 0.031])
DOUBLED = np.array([1, 1, 1, 2, 2, 2])


class Stepped(Morse):
    def extra(self, atoms, centres, vectors):
        return -0.1 * np.sum(np.linalg.norm(vectors, axis=1) < 4), 0.0


class DoubledShear(Morse):
    def calculate(self, *arguments):
        super().calculate(*arguments)
        if "stress" in self.results:
            self.results["stress"] = DOUBLED * self.results["stress"]


@pytest.fixture(autouse=True)
def short_audits(monkeypatch):
    monkeypatch.setattr(drift, "STEPS", 5)
    monkeypatch.setattr(pairs, "paths_of", lambda species: {})


def finding_of(card, key):
    [finding] = [finding for finding in card.findings if finding.key == key]
    return finding


def test_a_step_is_named_and_drawn_at_its_true_distance(tmp_path):
    card = audit(Stepped(), elements="Cu")
    finding = finding_of(card, "smoothness")
    assert "4.000 Å" in finding.text
    for structure in finding.structures[0].make():
        distance = np.linalg.norm(np.diff(structure.graph.pos, axis=0))
        assert float(structure.label.split()[1]) == pytest.approx(distance, abs=1e-5)

    [plot] = finding.evidence[0].make()
    guide, before, after = plot.layers
    assert before.x[-1] < 4 < after.x[0]
    assert guide.x == pytest.approx(4, abs=2e-4)
    assert after.y[0] - before.y[-1] == pytest.approx(0.2, rel=0.01)
    card.write_html(tmp_path / "page.html")
    assert guide.name in (tmp_path / "page.html").read_text()


def test_a_jump_in_the_force_is_drawn():
    finding = finding_of(audit(Morse(kink=True), elements="Cu"), "force_jump")
    [plot] = finding.evidence[0].make()
    guide, before, after = plot.layers
    last_force = (morse(CUTOFF) - morse(CUTOFF - 1e-6)) / 1e-6
    assert guide.x == pytest.approx(CUTOFF, abs=2e-4)
    assert after.y[0] - before.y[-1] == pytest.approx(last_force, rel=0.01)


def test_a_labelled_file_gives_the_two_probes_between_which_a_step_lies(tmp_path):
    probes = all_probes(Species.of("Cu"))
    assert probes["dimer_Cu_4.0"].get_distance(0, 1) == pytest.approx(4.001)  # as users have it
    frames = []
    for name, atoms in probes.items():
        if name.startswith(("noise", "dimer")):
            atoms.info = {"probe": name, "energy": Stepped().get_potential_energy(atoms)}
            frames.append(atoms)
    ase.io.write(tmp_path / "labelled.extxyz", frames)
    finding = finding_of(audit(tmp_path / "labelled.extxyz"), "smoothness")
    assert "3.901 and 4.001 Å" in finding.text


def test_a_doubled_shear_is_named_beside_all_six_components():
    card = audit(DoubledShear(), elements="Cu")
    assert card["stress"]["cause"] == "shear"
    ratios = [each["stated"] / each["slope"] for each in card["stress"]["components"].values()]
    assert ratios == pytest.approx(DOUBLED, rel=0.02)
    [table] = finding_of(card, "stress_shear").evidence
    assert len(table.rows) == 6


@pytest.mark.parametrize(
    ("stated", "mistakes"),
    [
        (SLOPE / DOUBLED, ["shear"]),
        (SLOPE * [1, 1, 1, 0, 0, 0], ["shear"]),
        (SLOPE * [1, 1, 1, -1, -1, -1], ["shear"]),
        (-SLOPE, ["sign"]),
        (SLOPE[[0, 1, 2, 5, 3, 4]], ["voigt_order"]),
        (-UNITS["kbar"] * SLOPE[[0, 1, 2, 5, 3, 4]], ["unit", "sign", "voigt_order"]),
        (UNITS["GPa"] * DOUBLED * SLOPE, ["unit", "shear"]),
        (SLOPE * [1, 1, 1, 2, 1, 1], []),
        (1.3 * SLOPE, []),
    ],
)
def test_the_mistakes_behind_a_stress(stated, mistakes):
    assert list(mistakes_behind(stated, SLOPE, allowance=3e-4, volume=50)) == mistakes


def test_argon_is_probed_at_van_der_waals_distances():
    species = Species.of("Ar")
    argon = LennardJones(sigma=3.405, epsilon=0.0103)
    for atoms in [*distorted_molecules(species).values(), triclinic(species)]:
        assert 2.7 < neighbor_list("d", atoms, 5).min() < 4
        assert argon.get_potential_energy(atoms) / len(atoms) < 0.1


@pytest.mark.parametrize("van_der_waals", [True, False])
def test_a_file_of_probes_keeps_the_radii_that_it_was_written_with(van_der_waals):
    species = Species((18,), van_der_waals=van_der_waals)
    frames = [from_atoms(atoms) for atoms in all_probes(species).values()]
    assert species_of_a_file(frames) == species
