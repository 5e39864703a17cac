"""Experiments that take one fault away, and look whether another check then passes.

Each takes the failed check's finding. It answers True if the symptom goes, False if it stays, and
None if the experiment cannot be made, as with a file of results.
"""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from ase.neighborlist import neighbor_list
from ase.stress import voigt_6_to_full_3x3_stress

from app.audit.card import Card
from app.audit.potential import dimers
from app.audit.potential.bench import Bench, ProbeFinding
from app.audit.potential.consistency import way
from app.audit.potential.lines import jumps
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import differ_in_any_orientation, rotation, turned
from app.geometry.graph import Array, lengths

STEP = 1e-3  # Å, or of a strain
SHORT_STEP = 1e-6  # hardly ever crosses a jump
STRAIN = np.array([(0.9, 0.3, -0.5), (0.3, -0.4, 0.7), (-0.5, 0.7, 0.2)])  # of no symmetry
AGREE = 2e-3  # of a slope, as in the checks themselves
TOO_NOISY = 0.01  # of a slope; a fault of a few percent could hide in more
LEFT = 0.25  # of a symptom, which may remain of one that counts as gone
ORIENTATIONS = 8
ALIKE = 10  # two errors within this factor may be one
NEAR = 2e-3  # Å; a distance this close to that of a dimer's jump may be crossing it


@dataclass(frozen=True)
class Slope:
    """Of the energy along one deformation, in eV for a unit of it."""

    stated: float  # by the forces or the stress
    true: float  # by central differences
    noise: float

    @property
    def miss(self) -> float:
        return self.stated - self.true

    def agrees(self, share: float) -> bool | None:
        if self.noise > TOO_NOISY * abs(self.stated):
            return None
        return abs(self.miss) <= self.noise + share * abs(self.stated)


def with_a_short_step(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """It steps over no jump."""
    slope = _slope(bench, effect, step=SHORT_STEP)
    return None if slope is None else slope.agrees(AGREE)


def with_balanced_forces(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """A step that neither shifts nor turns the structure does not feel a net force or torque."""
    atoms = _structure(bench, effect)
    internal = way(atoms) - _rigid_part(atoms, way(atoms))
    slope = _slope(bench, effect, internal)
    return None if slope is None else slope.agrees(AGREE)


def on_average_over_rotations(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """A miss that comes from the orientation changes with it, by as much as it is large."""
    slopes = [_slope(bench, effect, turn=rotation(number)) for number in range(ORIENTATIONS)]
    misses = [slope.miss for slope in slopes if slope is not None]
    if len(misses) < ORIENTATIONS:
        return None
    return bool(np.ptp(misses) > abs(np.mean(misses)))


def mirror_images_agree_on_average(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    differ = differ_in_any_orientation(bench, *effect.probes)
    return None if differ is None else not differ


def net_force_is_a_gradient(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """The energy itself then changes under a shift or a turn, by what the forces say."""
    forces = bench.potential.labels[effect.probes[0]].forces
    assert forces is not None
    rigid = _rigid_part(_structure(bench, effect), forces)
    slope = _slope(bench, effect, rigid / lengths(rigid).max())
    return None if slope is None else slope.agrees(LEFT)


def as_wrong_as_on_molecules(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    return card["periodic_forces"].error < ALIKE * card["forces"].error


def stress_is_the_virial(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """Of its own forces, for a molecule in a large box. Right forces would then mend it."""
    label = bench.potential.label("periodic_box")
    if label is None or label.stress is None or label.forces is None:
        return False
    atoms = bench.potential.probes["periodic_box"]
    virial = -(atoms.positions - atoms.positions.mean(axis=0)).T @ label.forces
    stated = voigt_6_to_full_3x3_stress(label.stress) * atoms.get_volume()
    is_virial = np.abs(stated - (virial + virial.T) / 2).max() < AGREE * np.abs(virial).max()
    error = max(card["forces"].error or 0, card["periodic_forces"].error or 0)
    return bool(is_virial) and card["stress"].error < ALIKE * error


def a_pair_crosses_a_dimer_s_jump(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """Two of its atoms alone show the jump, at the distance that they have there."""
    reach = dimers.EVEN[-1]
    before, after = (
        neighbor_list("d", bench.potential.probes[name], reach) for name in effect.probes
    )
    for pair, numbers in bench.species.pairs.items():
        for jump in jumps(bench, dimers.line(pair, numbers)):
            for distance in np.add(jump.between, dimers.OUTSIDE):
                is_near = np.abs(np.append(before, after) - distance).min() < NEAR
                if is_near or (before < distance).sum() != (after < distance).sum():
                    return True
    return False


def has_more_neighbours_than_the_cap(bench: Bench, card: Card, effect: ProbeFinding) -> bool | None:
    """Without them the cap is ruled out. With them it is not proved, as nothing lifts it."""
    for name in effect.probes:
        centres = neighbor_list("i", bench.potential.probes[name], card["reach"].cutoff)
        if np.bincount(centres).max(initial=0) > card["neighbour_cap"]:
            return None
    return False


def _structure(bench: Bench, effect: ProbeFinding) -> Atoms:
    return bench.potential.probes[(effect.worst or effect.probes)[-1]]


def _rigid_part(atoms: Atoms, move: Array) -> Array:
    """The shift, and for a molecule the turn, that comes closest to `move`: `[atoms, 3]`."""
    motions = [np.broadcast_to(axis, move.shape) for axis in np.eye(3)]
    if not atoms.pbc.any():
        motions += [np.cross(axis, atoms.positions - atoms.positions.mean(0)) for axis in np.eye(3)]
    basis = np.reshape(motions, (len(motions), -1)).T
    return (basis @ np.linalg.lstsq(basis, move.ravel())[0]).reshape(move.shape)


def _slope(
    bench: Bench,
    effect: ProbeFinding,
    move: Array | None = None,
    turn: Array | None = None,
    step: float = STEP,
) -> Slope | None:
    """Along a strain for a finding about the stress, and else along a `move` of the atoms.

    `turn` is a rotation of both the structure and the deformation.
    """
    atoms = _structure(bench, effect)
    move = way(atoms) if move is None else move
    strain = STRAIN
    if turn is not None:
        atoms = turned(atoms, turn)
        move = move @ turn.T
        strain = turn @ strain @ turn.T
    labels = []
    for size in (-step, 0, step):
        deformed = atoms.copy()
        if effect.shows == "stress":
            deformed.set_cell(atoms.cell.array @ (np.eye(3) + size * strain), scale_atoms=True)
        else:
            deformed.positions += size * move
        labels.append(bench.potential.try_once(deformed))
    behind, middle, ahead = labels
    if behind is None or middle is None or ahead is None:
        return None
    if effect.shows == "stress" and middle.stress is not None:
        stated = atoms.get_volume() * np.vdot(voigt_6_to_full_3x3_stress(middle.stress), strain)
    elif middle.forces is not None:
        stated = -(middle.forces * move).sum()
    else:
        return None
    noise = MARGIN * bench.noise.unrounded(np.array([middle.energy])) / step
    return Slope(float(stated), (ahead.energy - behind.energy) / (2 * step), noise)
