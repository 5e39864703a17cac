"""The experiments of `causes.py`. Each takes one fault away, and tests for a symptom again.

All take the setup, the card so far, and the finding of the symptom, and return a `Symptom`.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from ase import Atoms
from ase.neighborlist import neighbor_list
from ase.stress import voigt_6_to_full_3x3_stress

from app.audit.card import Card
from app.audit.potential import dimers
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.forces import step_direction
from app.audit.potential.lines import jumps
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import differ_on_average, nth_rotation
from app.audit.potential.structures import from_centre, rotated
from app.geometry.graph import Array, lengths

STEP = 1e-3  # Å, or of a strain
SHORT_STEP = 1e-6  # so short that it hardly ever crosses a jump
STRAIN = np.array([(0.9, 0.3, -0.5), (0.3, -0.4, 0.7), (-0.5, 0.7, 0.2)])  # of no symmetry
TOLERANCE = 2e-3  # of a slope, as in the check of the stress
TOO_NOISY = 0.01  # of a slope; a fault of a few percent could hide in more
REMAINDER = 0.25  # of a symptom, which may be left of one that counts as gone
ORIENTATIONS = 8  # enough for an error that depends on them to show its range
ALIKE = 10  # two relative errors within this factor may be one
NEAR = 2e-3  # Å; a distance this close to that of a dimer's jump may be crossing it


class Symptom(Enum):
    """What becomes of a symptom when its possible cause is taken away."""

    GOES = auto()
    STAYS = auto()
    UNTESTED = auto()  # the experiment cannot be made, as with a file of results


@dataclass(frozen=True)
class Slope:
    """The slope of the energy along one deformation, in eV for a unit of it."""

    stated: float  # by the forces or the stress
    numerical: float  # by central differences of the energy
    noise: float

    @property
    def error(self) -> float:
        return self.stated - self.numerical


def no_experiment(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """For a cause that nothing outside the potential can take away."""
    return Symptom.UNTESTED


def take_a_short_step(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """If a jump made the gradient look wrong, it is right over a step that crosses none."""
    return _goes_if_slopes_agree(_slope(setup, finding, step=SHORT_STEP), TOLERANCE)


def step_without_rigid_motion(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """A net force or torque does no work along a step that neither shifts nor rotates."""
    atoms = _structure(setup, finding)
    direction = step_direction(atoms)
    internal = direction - _rigid_part(atoms, direction)
    return _goes_if_slopes_agree(_slope(setup, finding, internal), TOLERANCE)


def move_rigidly(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """If a broken symmetry gave the net force, a rigid motion changes the energy by its work."""
    forces = setup.potential.forces(finding.probes[0])
    assert forces is not None
    rigid = _rigid_part(_structure(setup, finding), forces)
    direction = rigid / lengths(rigid).max()
    return _goes_if_slopes_agree(_slope(setup, finding, direction), REMAINDER)


def average_over_rotations(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """An error that comes from the orientation changes with it, by more than its mean."""
    errors = []
    for number in range(ORIENTATIONS):
        slope = _slope(setup, finding, rotation=nth_rotation(number))
        if slope is not None:
            errors.append(slope.error)
    if len(errors) < ORIENTATIONS:
        return Symptom.UNTESTED
    return _goes_if(np.ptp(errors) > abs(np.mean(errors)))


def average_mirror_images(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """If only their orientation parts two mirror images, they agree in the mean over many."""
    original, mirror_image = finding.probes
    differ = differ_on_average(setup, original, mirror_image)
    if differ is None:
        return Symptom.UNTESTED
    return _goes_if(not differ)


def compare_with_molecules(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """Forces that are about as wrong on molecules as in a cell have no fault of periodicity."""
    return _goes_if(card["periodic_forces"].error < ALIKE * card["forces"].error)


def compare_with_virial(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """If the stress is the virial of the wrong forces, and about as wrong, right forces mend it.

    The virial −Σ r ⊗ F is plain only for a molecule in a large box.
    """
    label = setup.potential.label("periodic_box")
    if label is None or label.stress is None or label.forces is None:
        return Symptom.STAYS
    atoms = setup.potential.probes["periodic_box"]
    virial = -from_centre(atoms).T @ label.forces
    symmetric_virial = (virial + virial.T) / 2
    stated = voigt_6_to_full_3x3_stress(label.stress) * atoms.get_volume()
    is_the_virial = np.abs(stated - symmetric_virial).max() < TOLERANCE * np.abs(virial).max()
    force_error = max(card["forces"].error or 0, card["periodic_forces"].error or 0)
    return _goes_if(is_the_virial and card["stress"].error < ALIKE * force_error)


def look_for_the_dimer_jump(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """A larger structure inherits a dimer's jump if two of its atoms pass that distance."""
    longest = dimers.EVEN_DISTANCES[-1]
    before_name, after_name = finding.probes
    before = neighbor_list("d", setup.potential.probes[before_name], longest)
    after = neighbor_list("d", setup.potential.probes[after_name], longest)
    for pair, numbers in setup.species.pairs.items():
        for jump in jumps(setup, dimers.dimer_line(pair, numbers)):
            for distance in jump.between:
                is_near = np.abs(np.append(before, after) - distance).min() < NEAR
                is_passed = (before < distance).sum() != (after < distance).sum()
                if is_near or is_passed:
                    return Symptom.GOES
    return Symptom.STAYS


def count_neighbours(setup: AuditSetup, card: Card, finding: ProbeFinding) -> Symptom:
    """A cap is ruled out where no atom exceeds it. Elsewhere nothing can lift it, to prove it."""
    for name in finding.probes:
        centres = neighbor_list("i", setup.potential.probes[name], card["reach"].cutoff)
        most_neighbours = np.bincount(centres).max(initial=0)
        if most_neighbours > card["neighbour_cap"]:
            return Symptom.UNTESTED
    return Symptom.STAYS


def _goes_if(is_gone: bool | np.bool_) -> Symptom:
    if is_gone:
        return Symptom.GOES
    return Symptom.STAYS


def _goes_if_slopes_agree(slope: Slope | None, tolerance: float) -> Symptom:
    if slope is None or slope.noise > TOO_NOISY * abs(slope.stated):
        return Symptom.UNTESTED
    return _goes_if(abs(slope.error) <= slope.noise + tolerance * abs(slope.stated))


def _structure(setup: AuditSetup, finding: ProbeFinding) -> Atoms:
    """The probe on which the symptom showed."""
    names = finding.worst or finding.probes
    return setup.potential.probes[names[-1]]


def _rigid_part(atoms: Atoms, displacement: Array) -> Array:
    """The shift, and for a molecule the rotation, closest to a displacement `[atoms, 3]`."""
    motions = [np.broadcast_to(axis, displacement.shape) for axis in np.eye(3)]
    if not atoms.pbc.any():
        motions += [np.cross(axis, from_centre(atoms)) for axis in np.eye(3)]
    basis = np.reshape(motions, (len(motions), -1)).T
    amounts = np.linalg.lstsq(basis, displacement.ravel())[0]
    return (basis @ amounts).reshape(displacement.shape)


def _slope(
    setup: AuditSetup,
    finding: ProbeFinding,
    direction: Array | None = None,
    rotation: Array | None = None,
    step: float = STEP,
) -> Slope | None:
    """Test the gradient again, along a strain if the finding is about the stress.

    Args:
        direction: `[atoms, 3]`, along which the atoms move if the finding is about the forces.
            By default it is the one that the check itself took.
        rotation: `[3, 3]`, applied first to both the structure and the deformation.
        step: In Å, or of a strain.

    Returns:
        None if the potential is a file, or fails.
    """
    atoms = _structure(setup, finding)
    if direction is None:
        direction = step_direction(atoms)
    strain = STRAIN
    if rotation is not None:
        atoms = rotated(atoms, rotation)
        direction = direction @ rotation.T
        strain = rotation @ strain @ rotation.T

    is_about_stress = finding.shows == "stress"
    labels = []
    for size in (-step, 0, step):
        deformed = atoms.copy()  # not rounded, which would spoil a short step
        if is_about_stress:
            deformed.set_cell(atoms.cell.array @ (np.eye(3) + size * strain), scale_atoms=True)
        else:
            deformed.positions += size * direction
        labels.append(setup.potential.try_once(deformed))
    behind, middle, ahead = labels
    if behind is None or middle is None or ahead is None:
        return None

    if is_about_stress and middle.stress is not None:
        stated = atoms.get_volume() * np.vdot(voigt_6_to_full_3x3_stress(middle.stress), strain)
    elif middle.forces is not None:
        stated = -(middle.forces * direction).sum()
    else:
        return None
    numerical = (ahead.energy - behind.energy) / (2 * step)
    noise = MARGIN * setup.noise.unrounded(np.array([middle.energy])) / step
    return Slope(float(stated), numerical, noise)
