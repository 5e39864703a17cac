"""Whether a potential feels the dihedral angle between the two ends of a cumulene.

A cumulene H2C=(C)n=CH2 is straight, so only the directions of its two ends tell flat from twisted.
"""

from dataclasses import dataclass

import numpy as np

from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import is_real_difference
from app.audit.potential.species import Species
from app.audit.potential.structures import control
from app.families.suite.rotors import rotor
from app.subjects.potential import Potential, Probes

INNER_ATOMS = range(13)  # the n of the cumulenes
DIHEDRALS = (0, 22.5, 45, 67.5, 90)  # degrees
SHAPE = (1.285, 0.944, 0.545)  # Å: C=C, and a hydrogen's place across and along the chain
FAINT = 0.1  # of the reference's barrier; a lower barrier counts as not felt
LEAST_FAINT_BARRIER = 0.005  # eV; where that share is smaller, the reference sets no standard
LEAST_TORQUE = 1e-8  # eV/rad; the last digit of a force in a file, on an arm of 1 Å


@dataclass(frozen=True)
class TorsionProfile:
    """One cumulene, twisted through `DIHEDRALS`.

    Attributes:
        formula: Such as C4H4.
        length: From end to end along the axis, in Å.
        energies: In eV above the flat molecule.
        noise: That of the energies, in eV.
        torque: On one end at 45°, in eV/rad. None where it says nothing.
        torque_noise: In eV/rad.
        seen_in_energy: Whether the energies show the twist.
        seen: Whether the energies or the torque show it.
        reference: The reference's energies, in eV above the flat molecule.
    """

    formula: str
    length: float
    energies: list[float]
    noise: float
    torque: float | None
    torque_noise: float | None
    seen_in_energy: bool
    seen: bool
    reference: list[float] | None


def probe_names(inner_atoms: int) -> list[str]:
    """Those of one cumulene, from flat to twisted."""
    return [f"twist_{inner_atoms}_{dihedral:g}" for dihedral in DIHEDRALS]


def probes(species: Species) -> Probes:
    structures = {}
    for inner_atoms in INNER_ATOMS:
        for name, dihedral in zip(probe_names(inner_atoms), DIHEDRALS, strict=True):
            structures[name] = species.atoms(rotor((2, 2), inner_atoms + 2, dihedral, *SHAPE))
        structures[f"twist_{inner_atoms}_control"] = control(structures[f"twist_{inner_atoms}_45"])
    return structures


def torsion_profiles(setup: AuditSetup, rotation_error: float) -> dict[int, TorsionProfile]:
    """The cumulenes that have all their energies, by the number of inner atoms.

    Args:
        setup: That of the audit.
        rotation_error: How far a rotation changes the energy of a small molecule, in eV.
    """
    torques = {}
    torque_errors = {}  # between a structure and its control, where both have forces
    for inner_atoms in INNER_ATOMS:
        torque = _torque(setup.potential, f"twist_{inner_atoms}_45", inner_atoms)
        control_torque = _torque(setup.potential, f"twist_{inner_atoms}_control", inner_atoms)
        if np.isfinite(torque - control_torque):
            torques[inner_atoms] = torque
            torque_errors[inner_atoms] = abs(torque - control_torque)

    profiles = {}
    for inner_atoms in INNER_ATOMS:
        if np.isnan(setup.potential.energies(probe_names(inner_atoms))).any():
            continue
        if inner_atoms not in torques or rotation_error:  # which gives a torque of its own
            profiles[inner_atoms] = _profile(setup, inner_atoms, rotation_error)
            continue
        # One control can agree by luck, so those of the next shorter and all longer chains count.
        errors = [error for count, error in torque_errors.items() if count >= inner_atoms - 1]
        torque_noise = max(*errors, setup.noise.precision, LEAST_TORQUE)
        profiles[inner_atoms] = _profile(
            setup, inner_atoms, rotation_error, torques[inner_atoms], torque_noise
        )
    return profiles


def _profile(
    setup: AuditSetup,
    inner_atoms: int,
    rotation_error: float,
    torque: float | None = None,
    torque_noise: float | None = None,
) -> TorsionProfile:
    names = probe_names(inner_atoms)
    energies = setup.potential.energies(names)
    barrier = float(np.ptp(energies))
    noise = setup.energy_noise(names)

    reference = None
    is_faint = False
    if setup.reference is not None:
        reference_energies = setup.reference.energies(names)
        if not np.isnan(reference_energies).any():
            reference = (reference_energies - reference_energies[0]).tolist()
            faint_barrier = FAINT * float(np.ptp(reference_energies))
            is_faint = faint_barrier > LEAST_FAINT_BARRIER and barrier < faint_barrier

    in_energy = barrier > MARGIN * noise
    lowest = names[energies.argmin()]
    highest = names[energies.argmax()]
    if in_energy and not is_real_difference(setup, lowest, highest, rotation_error):
        in_energy = False
        noise = barrier  # it is all error of rotation
    in_torque = False
    if torque is not None and torque_noise is not None:
        in_torque = abs(torque) > MARGIN * torque_noise

    flat = setup.potential.probes[names[0]]
    return TorsionProfile(
        formula=flat.get_chemical_formula(),
        length=round(float(np.ptp(flat.positions[:, 2])), 1),
        energies=(energies - energies[0]).tolist(),
        noise=noise,
        torque=torque,
        torque_noise=torque_noise,
        seen_in_energy=in_energy and not is_faint,
        seen=(in_energy or in_torque) and not is_faint,
        reference=reference,
    )


def _torque(potential: Potential, name: str, inner_atoms: int) -> float:
    """On the two hydrogens of the far end, about the chain, in eV/rad. NaN without forces."""
    forces = potential.forces(name)
    if forces is None:
        return np.nan
    positions = potential.probes[name].positions
    last_carbon = inner_atoms + 1
    arms = positions[-2:] - positions[last_carbon]
    return float(np.cross(arms, forces[-2:])[:, 2].sum())
