"""Structures that are about a tolerance apart."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, molecule
from hypothesis import given, settings
from hypothesis import strategies as st

from app import compare, scan
from app.oracle.colours import joint
from benchmarks.near_tolerance import cube
from tests.places import CASES
from tests.scan.test_near_search import shaken

TOLERANCE = 1e-4
SYMMETRIC = [molecule("C60"), cube(4, 4, 4), bulk("Si", cubic=True).repeat(3), bulk("Cu").repeat(7)]


@settings(max_examples=24)
@given(st.integers(0, 2**31), st.sampled_from(SYMMETRIC), st.sampled_from([0, 0.3, 0.6, 1, 2, 5]))
def test_a_copy_within_half_a_tolerance_is_never_called_different(seed, base, asymmetry):
    rng = np.random.default_rng(seed)
    base = shaken(base, asymmetry * TOLERANCE, rng)
    base.positions[rng.integers(len(base), size=3), 0] += 2 * TOLERANCE
    copy = shaken(base, 0.45 * TOLERANCE, rng)
    assert compare(base, copy, cutoff=3, group="SO3").verdicts["isomorphic"]
    assert scan([base, copy], cutoff=3).duplicates == [[0, 1]]


@pytest.mark.parametrize("name", ["relax32_last_two.xyz", "c60_nudged.xyz"])
def test_distances_settle_a_near_miss_without_the_costly_tests(monkeypatch, name):
    monkeypatch.setattr(joint, "MAX_TUPLES", 0)
    result = compare(CASES / name)
    assert (result.verdicts["igwl_2"], result.verdicts["gwl"], result.undecided) == (1, 1, [])
    assert (result.tolerance, result.near_match["mirrored"]) == (TOLERANCE, False)
    assert compare(CASES / name, tolerance=1.01 * result.near_match["error"]).alignment
    scanned = scan(CASES / name, cutoff=5)
    assert (scanned.tests["igwl_2"]["classes"], scanned.undecided) == ([], [])


def test_a_piece_that_moves_a_little_out_of_reach_stays_unseen_despite_noise():
    rng = np.random.default_rng(0)
    frames = []
    for shift in (0, 10 * TOLERANCE):
        atoms = molecule("C6H6") + Atoms("He", [(0, 0, 8 + shift)])
        frames.append(shaken(atoms, 0.2 * TOLERANCE, rng))
    verdicts = compare(*frames).verdicts
    assert (verdicts["isomorphic"], verdicts["gwl"]) == (False, None)
    assert scan(frames, cutoff=5).tests["gwl"]["classes"] == [[0, 1]]


def test_atoms_far_outside_a_rounded_cell():
    assert compare(CASES / "unwrapped_crystal.xyz", cutoff=4).verdicts["isomorphic"]


def test_a_typed_frame_loosens_only_its_own_comparisons(write):
    scanned = scan(CASES / "isolated_atom.extxyz", cutoff=3)
    assert (scanned.duplicates, scanned.tolerance, scanned.coarsest_tolerance) == ([], 1e-4, 3e-3)

    text = ""
    for bond in ("1.0", "1.00200000", "0.99950000"):
        text += f"3\n\nO 0 0 0\nH {bond} 0 0\nH 0 0.95 0\n"
    path = write("a.xyz", text)
    scanned = scan(path, cutoff=3)
    assert scanned.duplicates == scanned.tests["gwl"]["classes"] == [[0, 2]]


def test_a_scan_lists_the_tests_that_are_too_costly(monkeypatch):
    monkeypatch.setattr(joint, "MAX_TUPLES", 1)
    waters = [([8, 1, 1], [(0, 0, 0), (1, 0, 0), second]) for second in [(0, 1, 0), (-1, 0, 0)]]
    scanned = scan(waters, cutoff=1.2)
    assert scanned.undecided == ["igwl_3", "igwl_4", "directional"]
    assert list(scanned.tests) == ["wl", "igwl_2", "igwl", "gwl"]
