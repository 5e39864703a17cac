import numpy as np
import pytest
import torch
from ase import Atoms
from ase.build import bulk, molecule
from ase.io import read
from torch_geometric.data import Data

from app import compare
from app.report.blocks import Kind
from benchmarks.inputs import shuffled_and_moved
from tests.places import BUTENES, PAIRS, PERIODIC_PAIR, ROOT

CHIRAL = Atoms("CHFClBr", [(0, 0, 0), (1, 0, 0), (0, 1.3, 0), (0, 0, 1.7), (-1, -1, -1.2)])


def moved(atoms, seed=0):
    return shuffled_and_moved(atoms, np.random.default_rng(seed))


@pytest.mark.parametrize("name", ["C60", "C6H6", "CO2", "CH3CH2OH"])
def test_the_evidence_superimposes_two_copies(name):
    a = molecule(name)
    b = moved(a)
    fit = compare(a, b, group="SO3").alignment
    superimposed = a.positions @ np.transpose(fit["rotation"]) + fit["translation"]
    assert np.allclose(superimposed, b.positions[fit["atom_map"]], atol=1e-4)
    assert (a.numbers == b.numbers[fit["atom_map"]]).all()
    assert np.linalg.det(fit["rotation"]) == pytest.approx(1)


def test_mirror_images_are_named_under_both_groups():
    image = moved(Atoms(CHIRAL.numbers, -CHIRAL.positions))
    results = [compare(CHIRAL, image, group=group) for group in ("O3", "SO3")]
    assert [result.verdicts["isomorphic"] for result in results] == [True, False]
    assert all(result.mirror_images for result in results)
    assert not compare(CHIRAL, moved(CHIRAL)).mirror_images


def test_a_near_match_names_a_tolerance_that_works():
    other = CHIRAL.copy()
    other.positions[1, 0] += 0.02
    result = compare(CHIRAL, moved(other))
    assert not result.verdicts["isomorphic"]
    assert compare(CHIRAL, other, tolerance=1.01 * result.near_match["error"]).alignment


def test_the_atoms_that_first_differ_are_those_of_the_double_bond():
    assert compare(*BUTENES, cutoff=1.7).differing_atoms == [[1, 2], [1, 2]]
    assert compare(PAIRS / "two_body.json").differing_atoms == [[0], [0]]


def test_atoms_data_and_arrays_agree_with_the_files():
    atoms = [read(path) for path in BUTENES]
    arrays = [(a.numbers, a.positions) for a in atoms]
    data = [Data(z=torch.tensor(z), pos=torch.tensor(pos).float()) for z, pos in arrays]
    expected = compare(*BUTENES, cutoff=1.7).verdicts
    assert all(compare(*pair, cutoff=1.7).verdicts == expected for pair in (atoms, arrays, data))


def test_a_distance_at_the_cutoff_does_not_split_two_copies(write):
    lines = "3\n\nC 0.000 0.000 0.000\nC {} 0.000 0.000\nO 0.000 1.200 0.000\n"
    paths = [write(f"{x}.xyz", lines.format(x)) for x in ("4.999", "5.001")]
    assert set(compare(*paths, cutoff=5).verdicts.values()) == {True, None}


def test_rounding_at_the_cutoff_does_not_bring_a_verdict_forward():
    def bent_chain(length, side):
        return Atoms("C4", [(-0.5, 1, 0), (0, 0, 0), (length, 0, 0), (length + 0.5, side, 0)])

    verdicts = compare(bent_chain(1.49999, 1), bent_chain(1.50001, -1), cutoff=1.5).verdicts
    assert (verdicts["wl"], verdicts["igwl"], verdicts["gwl"]) == (None, None, 2)


@pytest.mark.parametrize("cutoff", [2.5, 3, 5, 9])
def test_the_periodic_pair_defeats_distances_at_every_cutoff(cutoff):
    verdicts = compare(PERIODIC_PAIR, cutoff=cutoff).verdicts
    assert (verdicts["igwl_2"], verdicts["igwl_3"]) == (None, 1)


def test_a_crystal_is_itself_in_another_basis_origin_and_wrapping():
    crystal = bulk("ZnO", "wurtzite", a=3.25, c=5.2)
    other = crystal.copy()
    other.cell = np.array([[1, 2, 0], [0, 1, 0], [1, 1, 1]]) @ crystal.cell.array
    other.positions[0] += 3 * crystal.cell[1]
    assert compare(crystal, moved(other), group="SO3").verdicts["isomorphic"]
    other.positions[1, 2] += 0.05
    assert compare(crystal, moved(other)).verdicts["gwl"] == 1


def test_close_packings_in_cells_smaller_than_the_cutoff_differ_in_their_angles():
    cubic = bulk("Cu", "fcc", a=2.5 * 2**0.5).repeat((2, 1, 1))
    verdicts = compare(cubic, bulk("Cu", "hcp", a=2.5, c=2.5 * (8 / 3) ** 0.5), cutoff=2.6).verdicts
    assert (verdicts["igwl_2"], verdicts["igwl_3"]) == (None, 1)


def test_the_answer_names_the_order_and_the_settings_that_reach_it():
    result = compare(ROOT / "tests/order/ethane.extxyz", cutoff=1.7)
    assert result.needs == [{"order": 3, "layers": 2}]
    assert result.networks.able == {(2, "model.max_ell=3"): ["TFN", "MACE"]}
    assert {"E-GNN", "GVP-GNN", "PaiNN"} <= set(result.networks.never)
    [blind_spot] = result.texts(Kind.BLIND_SPOT)
    assert "PaiNN" in blind_spot
    for phrase in ("tensor order 3", "2 layers of TFN or MACE", "model.max_ell=3"):
        assert phrase in str(result)


def test_a_difference_in_angles_names_the_harmonics_that_show_it():
    flat = Atoms("CH4", [(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
    methane = molecule("CH4")
    methane.positions /= methane.get_distance(0, 1)
    result = compare(flat, methane, cutoff=1.2)
    assert (result.harmonic_order, result.needs) == (2, [{"order": 0, "layers": 1}])
    assert result.networks.too_coarse == ["E-GNN", "GVP-GNN", "PaiNN"]
    assert compare(ROOT / "tests/order/ferrocene.extxyz", cutoff=2.2).harmonic_order == 5


def test_polymorphs_in_cells_of_different_sizes_are_also_compared_in_equal_ones():
    zincblende = bulk("ZnS", "zincblende", 5.4)
    wurtzite = bulk("ZnS", "wurtzite", 5.4 / 2**0.5)
    result = compare(zincblende, wurtzite, cutoff=2.6)
    assert result.in_equal_cells.needs == [{"order": 3, "layers": 2}]
    assert "tensor order 3" in str(result)
    assert compare(zincblende, bulk("ZnO", "wurtzite", 3.8), cutoff=2.6).in_equal_cells is None
