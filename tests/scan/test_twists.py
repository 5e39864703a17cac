from dataclasses import replace

import numpy as np
import pytest

from app import scan
from app.families.real import allene, biphenyl, butane, butyne, ethane
from app.families.torsion import rattled_ethane
from app.geometry.motion import displaced, random_copy


def rattled(build, noise=0.02, size=60):
    rng = np.random.default_rng(0)
    turns = rng.uniform(0, 360, size)
    graphs = [displaced(one, rng.normal(0, noise, one.pos.shape)) for one in map(build, turns)]
    return [(one.z, one.pos) for one in (random_copy(g, rng) for g in graphs)], np.radians(turns)


@pytest.mark.parametrize(
    ("build", "fold", "cutoff", "need"),
    [
        (butane, 1, 1.7, (1, 2)),
        (allene, 2, 1.5, (2, 2)),
        (biphenyl, 2, 1.65, (2, 2)),
        (butyne, 3, 1.7, (3, 3)),
        (ethane, 3, 3.0, (0, 1)),
    ],
)
def test_labels_that_follow_a_twist_need_its_order(build, fold, cutoff, need):
    frames, turns = rattled(build, size=150)
    found = scan(frames, cutoff=cutoff, label=np.cos(fold * turns).tolist())
    assert found.needs == [dict(zip(("order", "layers"), need, strict=True))]


def test_labels_that_ignore_the_twist_need_nothing():
    frames, _ = rattled(ethane)
    stretch = [np.linalg.norm(np.diff(pos[z == 6], axis=0)) ** -2 for z, pos in frames]
    found = scan(frames, cutoff=1.7, label=stretch)
    assert (found.needs, found.twists) == ([{"order": 0, "layers": 1}], [])


def test_labels_that_are_noise_are_weak_evidence():
    frames, _ = rattled(ethane)
    found = scan(frames, cutoff=1.7, label=np.random.default_rng(1).normal(size=60).tolist())
    assert found.needs == [{"order": 0, "layers": 1}]
    assert "the evidence is weak" in str(found)


def test_the_torque_shows_the_twist_where_vibrations_swamp_the_energy():
    frames = rattled_ethane(size=40, noise=0.05).frames
    rng = np.random.default_rng(0)
    frames = [replace(one, properties={"energy": rng.normal()}) for one in frames]
    [twist] = scan(frames, cutoff=1.7).twists
    assert twist["evidence"] == "forces" and twist["needs"] == [[{"order": 3, "layers": 2}]]
    assert twist["cost"] == pytest.approx(0.125 / 8**0.5, rel=0.15)
