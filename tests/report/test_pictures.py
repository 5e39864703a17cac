"""That what a page draws is true."""

import pickle

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, molecule
from ase.calculators.singlepoint import SinglePointCalculator
from ase.io import read
from scipy.spatial import cKDTree

from app import compare, scan
from app.audit.potential.figure import deepest_well
from app.families.suite.catalogue import suite_pair
from app.families.suite.rotors import rotor
from app.files.in_memory import from_atoms
from app.geometry.motion import MIRROR, displaced, random_copy, rotated, rotation_about
from app.oracle.bound import Bound
from app.report.blocks import Structures
from app.report.scenes import view_of
from app.report.structures import difference, motion, turned_alike
from app.scan.expressivity.twist_ends import both_ends
from app.training.tasks.energy.parity import GRID, Points
from tests.places import BUTENES, ROOT

ORDER = ROOT / "tests" / "order"


def drawings(block):
    return [scene.drawing for scene in view_of(block).scenes]


def gaps(first, second):
    """From each atom of one drawing to the nearest of its element in the other, in Å."""
    points = [
        np.column_stack([each["pos"], 9 * np.array(each["kind"])]) for each in (first, second)
    ]
    return cKDTree(points[1]).query(points[0])[0]


def test_the_atoms_that_first_differ_are_ringed():
    [shown] = compare(*BUTENES, cutoff=1.7).findings[0].structures
    assert [drawing["marked"] for drawing in drawings(shown)] == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    ("name", "cutoff", "coinciding"),
    [("ethane", 1.7, 5), ("biphenyl", 1.7, 14), ("ferrocene", 2.2, 11)],
)
def test_the_common_part_of_two_conformers_coincides(name, cutoff, coinciding):
    """Their files have them turned and in different orders."""
    [shown] = compare(ORDER / f"{name}.extxyz", cutoff=cutoff).findings[0].structures
    assert np.count_nonzero(gaps(*drawings(shown)) < 0.04) >= coinciding


def test_two_tilts_of_a_perovskite_differ_only_in_oxygen_and_every_image_is_ringed():
    result = compare(ORDER / "srtio3.extxyz", cutoff=2.2)
    first, second = drawings(result.findings[0].structures[0])
    is_oxygen = np.array([first["kinds"][kind]["name"] == "O" for kind in first["kind"]])
    apart = gaps(first, second)
    assert len(first["pos"]) == len(second["pos"])
    assert apart[~is_oxygen].max() < 0.04 and np.mean(apart[is_oxygen] < 0.04) > 0.5
    assert [first["marked"], second["marked"]] == result.differing_atoms  # by atom, not by image


@pytest.mark.parametrize("metal", ["Pb", "Mg"])
def test_two_stackings_are_shown_up_to_their_difference_which_alone_is_ringed(metal):
    pair = suite_pair(f"chemistry_stacking_faults_{metal}_3")
    both = drawings(difference("", pair, Bound("gwl", 2, cutoff=5)))
    for drawing, other in (both, both[::-1]):
        apart = gaps(drawing, other)
        assert set(drawing["atoms"]) == set(range(8))
        assert 0 < len(drawing["unmatched"]) < len(apart) / 2
        assert drawing["unmatched"] == np.flatnonzero(apart > 0.1).tolist()
        assert drawing["marked"] == []


@pytest.mark.parametrize("name", ["H", "CO2", "C60", "CH3CH2OCH3"])
def test_a_turned_and_renumbered_copy_is_laid_on_the_original(name):
    graph = from_atoms(molecule(name)).graph
    first, second = turned_alike("AB", [graph, random_copy(graph, np.random.default_rng(0))])
    laid = second.graph.pos - second.centre + first.centre
    assert cKDTree(first.graph.pos).query(laid)[0].max() < 1e-6


def test_a_large_disordered_cell_is_laid_on_its_copy():
    crystal = bulk("Cu", cubic=True).repeat(3)
    crystal.rattle(0.1)
    graph = from_atoms(crystal).graph
    copies = [graph, random_copy(graph, np.random.default_rng(0))]
    assert gaps(*drawings(Structures("", lambda: turned_alike("AB", copies)))).max() < 0.03


def test_a_twist_that_drifted_is_not_shared_between_both_ends():
    flat = rotor((2, 2), 4, turn=0)
    twisted = displaced(rotated(rotor((2, 2), 4, turn=90), rotation_about([1, 2, 3], 50)), 1.0)
    first, _ = drawings(motion("", "AB", [flat, twisted]))
    assert first["marked"] in ([4, 5], [6, 7])


def test_a_mirror_image_is_not_mirrored_back():
    graph = from_atoms(Atoms("CHFCl", np.vstack([np.zeros(3), np.diag([1.1, 1.4, 1.8])]))).graph
    shown = turned_alike("AB", [graph, rotated(graph, MIRROR)])
    volumes = [np.linalg.det(each.graph.pos[1:] - each.graph.pos[0]) for each in shown]
    assert volumes[0] == pytest.approx(-volumes[1])


def test_a_leaked_crystal_looks_like_its_twin_in_another_cell():
    twin = bulk("NaCl", "rocksalt", a=5.6, cubic=True)
    twin.rotate(40, (1, 2, 3), rotate_cell=True)
    found = scan([bulk("NaCl", "rocksalt", a=5.6)], against=[twin], cutoff=3)
    first, second = drawings(found.findings[0].structures[0])
    assert len(first["pos"]) == len(second["pos"]) > 50
    assert gaps(first, second).max() < 0.05


def test_a_move_rings_the_atoms_that_moved_and_keeps_the_others_in_place():
    before = from_atoms(molecule("C2H6")).graph
    is_turned = np.isin(range(8), [5, 6, 7])[:, None]
    steps = before.pos @ rotation_about([0, 0, 1], 60).T - before.pos
    shown = motion("", ["before", "after"], [before, displaced(before, steps * is_turned)])
    first, second = drawings(shown)
    assert first["marked"] == second["marked"] == [5, 6, 7]
    assert first["pos"][:5] == second["pos"][:5]
    arrow_tips = np.add(first["pos"], first["arrows"][0]["vectors"])
    assert np.allclose(arrow_tips, second["pos"], atol=0.02)


@pytest.mark.parametrize(("name", "far_end"), [("C2H6", 60), ("C3H4_D2d", 90), ("H2O2", 180)])
def test_a_twist_is_shown_at_the_torsions_that_its_labels_name(name, far_end):
    atoms = molecule(name)
    ends = [1, 2] if name == "C3H4_D2d" else [0, 1]
    [shown] = both_ends({"frame": 0, "atoms": ends, "kind": name}, from_atoms(atoms).graph, "")
    for structure, torsion in zip(shown.make(), (0, far_end), strict=True):
        path = map(int, structure.label.split()[3].split("–"))
        measured = Atoms(positions=structure.graph.pos).get_dihedral(*path)
        assert np.cos(np.radians(measured - torsion)) == pytest.approx(1)
        assert structure.label.endswith(f" {torsion}°")


def test_the_views_of_bad_frames_go_to_faults_that_a_picture_shows():
    frames = read(ROOT / "tests" / "scan" / "sets" / "thermal.xyz.gz", ":60")
    for number, atoms in enumerate(frames):
        labels = atoms.calc.results
        labels["energy"] += 30 * (number in (4, 9))
        if number == 12:
            labels["forces"][3] = [400, 0, 0]
        if number == 20:
            atoms.positions[5] = atoms.positions[2] + 0.1
        atoms.calc = SinglePointCalculator(atoms, **labels)
    [finding] = [each for each in scan(frames, cutoff=3).findings if each.key == "bad_frames"]
    [overlap], [huge_force] = map(drawings, finding.structures)
    assert (overlap["marked"], huge_force["marked"]) == ([2, 5], [3])
    assert np.linalg.norm(huge_force["arrows"][0]["vectors"], axis=1).argmax() == 3
    assert pickle.loads(pickle.dumps(finding)).listing.make() == finding.listing.make()
    assert sorted(finding.listing.gallery.frames) == [4, 9, 12, 20]


def test_an_arrow_turns_with_its_structure():
    frames = [molecule("H2O") for _ in range(9)]
    for number, atoms in enumerate(frames):
        atoms.positions *= 1 + 0.03 * number
        forces = np.zeros((3, 3)) + 1e-3 * (atoms.positions - atoms.positions.mean(axis=0))
        if number == 0:
            forces[1] = 500 * (atoms.positions[1] - atoms.positions[0])
        atoms.calc = SinglePointCalculator(atoms, energy=0.0, forces=forces)
    [drawing] = drawings(scan(frames, cutoff=2).findings[0].structures[0])
    bond = np.subtract(drawing["pos"][1], drawing["pos"][0])
    arrow = drawing["arrows"][0]["vectors"][1]
    assert bond @ arrow / np.linalg.norm(bond) / np.linalg.norm(arrow) > 0.999


def test_a_large_parity_plot_leaves_out_only_points_that_others_cover():
    rng = np.random.default_rng(0)
    label = rng.standard_t(4, size=50_000)
    predicted = label + 0.1 * rng.standard_t(2, size=len(label))
    points = Points(predicted, label, np.arange(len(label)), np.zeros(len(label), int))
    assert len(points.drawn) < 5_000
    assert set(np.argsort(-np.abs(predicted - label))[:500]) <= set(points.drawn)
    places = np.column_stack([label, predicted])
    to_a_drawn_one = cKDTree(places[points.drawn]).query(places, p=np.inf)[0]
    assert to_a_drawn_one.max() <= np.ptp(points.limits) / GRID


def test_a_dimer_s_well_is_its_bond_and_not_a_hole():
    distances = np.arange(2, 81) / 10
    morse = 3.0 * ((1 - np.exp(-1.5 * (distances - 2.23))) ** 2 - 1)
    morse[1] = -500
    assert deepest_well(distances, morse, 2.4) == pytest.approx((3.0, 2.23), abs=0.01)
    assert deepest_well(distances, 1 / distances, 2.4) is None
