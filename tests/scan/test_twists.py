"""The twists that a set's labels depend on, and what it takes to see them."""

from dataclasses import replace

import numpy as np
import pytest

from app import scan
from app.families.real import allene, biphenyl, butane, butyne, ethane
from app.families.torsion import rattled_ethane
from app.geometry.motion import displaced, random_copy
from app.report.blocks import Kind


def rattled(build, noise=0.02, size=60):
    """Noisy frames at random dihedrals, and those dihedrals in radians."""
    rng = np.random.default_rng(0)
    degrees = rng.uniform(0, 360, size)
    graphs = [build(dihedral) for dihedral in degrees]
    graphs = [displaced(graph, rng.normal(0, noise, graph.pos.shape)) for graph in graphs]
    graphs = [random_copy(graph, rng) for graph in graphs]
    return [(graph.z, graph.pos) for graph in graphs], np.radians(degrees)


@pytest.mark.parametrize(
    ("build", "fold", "cutoff", "order", "layers"),
    [
        (butane, 1, 1.7, 1, 2),
        (allene, 2, 1.5, 2, 2),
        (biphenyl, 2, 1.65, 2, 2),
        (butyne, 3, 1.7, 3, 3),
        (ethane, 3, 3.0, 0, 1),
    ],
)
def test_labels_that_follow_a_twist_need_its_order(build, fold, cutoff, order, layers):
    frames, dihedrals = rattled(build, size=150)
    result = scan(frames, cutoff=cutoff, label=np.cos(fold * dihedrals).tolist())
    assert result.needs == [{"order": order, "layers": layers}]


def test_labels_that_ignore_the_twist_need_nothing():
    frames, _ = rattled(ethane)
    stretch = [np.linalg.norm(np.diff(pos[z == 6], axis=0)) ** -2 for z, pos in frames]
    result = scan(frames, cutoff=1.7, label=stretch)
    assert result.needs == [{"order": 0, "layers": 1}]
    assert result.twists == []


def test_labels_that_are_noise_are_weak_evidence():
    frames, _ = rattled(ethane)
    result = scan(frames, cutoff=1.7, label=np.random.default_rng(1).normal(size=60).tolist())
    assert result.needs == [{"order": 0, "layers": 1}]
    assert [twist["is_clear"] for twist in result.twists] == [False]
    assert [finding.kind for finding in result.findings if finding.key == "twist"] == [Kind.NOTE]
    assert "weak" in " ".join(result.report().answer)


def test_the_torque_shows_the_twist_where_vibrations_swamp_the_energy():
    frames = rattled_ethane(size=40, noise=0.05).frames
    rng = np.random.default_rng(0)
    frames = [replace(frame, properties={"energy": rng.normal()}) for frame in frames]
    [twist] = scan(frames, cutoff=1.7).twists
    assert twist["evidence"] == "forces" and twist["needs"] == [[{"order": 3, "layers": 2}]]
    assert twist["cost"] == pytest.approx(0.125 / 8**0.5, rel=0.15)
