"""How far a potential reaches: its cutoff, and how far along a chain it feels a push or a twist."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.audit.card import Card, Fact
from app.audit.potential import cumulenes, dimers
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.cumulenes import TorsionProfile
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import LEAST_FORCE, MARGIN
from app.audit.potential.section import NOT_MEASURED, PotentialSection
from app.audit.potential.species import CARBON, HYDROGEN, Species
from app.audit.potential.structures import first_atom_moved
from app.audit.potential.symmetry import rotation_error
from app.families.suite.construction import bent_chain
from app.geometry.graph import lengths
from app.geometry.motion import rotation_about
from app.report.blocks import Finding, Kind, notes
from app.subjects.potential import Probes

CHAIN_ATOMS = 40
CHAIN_BOND = 1.35  # Å
CHAIN_ANGLE = 125  # degrees
PUSH = 0.3 * np.array([0.6, 0.5, -0.6])  # Å, on the chain's first atom


@dataclass(frozen=True)
class Reach:
    """All lengths are in Å, and None where they could not be measured.

    Attributes:
        cutoff: The longest of the dimers' cutoffs. Also None if two atoms feel each other at 12 Å.
        cutoffs: By the pair of elements.
        displacement: How far along a chain a push on its first atom changes the forces.
        twist: The longest cumulene up to which every twist is seen; 0 if none is.
        twist_in_energy: The same, without the help of the torque.
        twists: The cumulenes, from the shortest.
        has_dimers: Whether it has answered enough of them to show a cutoff.
    """

    cutoff: float | None
    cutoffs: dict[str, float | None]
    displacement: float | None
    twist: float | None
    twist_in_energy: float | None
    twists: list[TorsionProfile]
    has_dimers: bool = True


def probes(species: Species) -> Probes:
    zigzag = bent_chain([180] * (CHAIN_ATOMS - 3), CHAIN_BOND, CHAIN_ANGLE)
    onto_z = rotation_about([0, 1, 0], (CHAIN_ANGLE - 180) / 2)
    chain = species.atoms(replace(zigzag, pos=zigzag.pos @ onto_z.T))
    pushed = first_atom_moved(chain, PUSH)
    return cumulenes.probes(species) | {"chain": chain, "chain_pushed": pushed}


def measure(setup: AuditSetup, earlier: Card) -> tuple[Reach, list[Finding]]:
    cutoffs = {}
    for pair, curve in dimers.dimer_curves(setup).items():
        cutoffs[pair] = dimers.dimer_cutoff(setup, curve)
    longest = max((cutoff for cutoff in cutoffs.values() if cutoff is not None), default=None)
    profiles = cumulenes.torsion_profiles(setup, rotation_error(earlier))
    twists = list(profiles.values())
    reach = Reach(
        cutoff=_finite_or_none(longest),
        cutoffs={pair: _finite_or_none(cutoff) for pair, cutoff in cutoffs.items()},
        displacement=_reach_of_a_push(setup),
        twist=_seen_up_to(twists, lambda profile: profile.seen),
        twist_in_energy=_seen_up_to(twists, lambda profile: profile.seen_in_energy),
        twists=twists,
        has_dimers=longest is not None,
    )
    findings = _beyond_the_given_cutoff(setup, reach.cutoff)
    findings += _blind_spot(setup, profiles, rotation_error(earlier))
    return reach, findings


def facts(reach: Reach) -> list[Fact]:
    cutoff = _in_words(reach.cutoff)
    if reach.cutoff is None and reach.has_dimers:
        cutoff = "none within 12 Å"
    longest_chain = None
    if reach.twists:
        longest_chain = reach.twists[-1].length
    return [
        ("Cutoff", cutoff),
        ("Feels a displacement to", _in_words(reach.displacement)),
        ("Feels a twist to", _in_words(reach.twist, longest_chain)),
        ("In the energy alone, to", _in_words(reach.twist_in_energy, longest_chain)),
    ]


SECTION = PotentialSection("reach", Reach, measure, facts, needs=("symmetry",), probes=probes)


def _reach_of_a_push(setup: AuditSetup) -> float | None:
    before = setup.potential.forces("chain")
    after = setup.potential.forces("chain_pushed")
    if before is None or after is None or setup.noise.forces is None:
        return None
    is_felt = lengths(after - before) > MARGIN * max(setup.noise.forces, LEAST_FORCE)
    positions = setup.potential.probes["chain"].positions
    distances = lengths(positions - positions[0])
    return round(float(distances[is_felt].max(initial=0)), 1)


def _seen_up_to(
    profiles: list[TorsionProfile], is_seen: Callable[[TorsionProfile], bool]
) -> float | None:
    """The length of the last cumulene before the first whose twist is not seen."""
    if not profiles:
        return None
    length = 0.0
    for profile in profiles:
        if not is_seen(profile):
            break
        length = profile.length
    return length


def _beyond_the_given_cutoff(setup: AuditSetup, measured: float | None) -> list[Finding]:
    if setup.bound is None or not setup.bound.cutoff or measured is None:
        return []
    given = setup.bound.cutoff
    if measured <= given + dimers.SPACING:
        return []
    return notes([f"Its dimers reach {measured:g} Å, beyond the given cutoff of {given:g} Å."])


def _blind_spot(
    setup: AuditSetup, profiles: dict[int, TorsionProfile], error_of_rotation: float
) -> list[Finding]:
    """On the shortest unseen twist. Without H and C the chain is no molecule, and shows none."""
    unseen = [inner_atoms for inner_atoms, profile in profiles.items() if not profile.seen]
    if not unseen or not {HYDROGEN, CARBON} <= set(setup.species.numbers):
        return []
    profile = profiles[unseen[0]]
    barrier = np.ptp(profile.energies)
    if barrier > MARGIN * profile.noise:
        text = (
            f"It barely feels the twist of {profile.formula}: {barrier:.2g} eV from flat to twisted"
        )
    else:
        text = f"It gives flat and twisted {profile.formula} one energy, at every dihedral angle"
        if error_of_rotation:
            text += ", but for its error of rotation"
    if profile.reference:
        text += setup.reference_says(profile.reference[-1])
    text += "."
    first_flat = next(shorter for shorter in profiles.values() if not shorter.seen_in_energy)
    if first_flat is not profile:
        text += f" From {first_flat.formula} on, only the torque stands out from the noise."
    return [ProbeFinding("twist", Kind.BLIND_SPOT, text, cumulenes.probe_names(unseen[0]))]


def _finite_or_none(length: float | None) -> float | None:
    if length == np.inf:
        return None
    return length


def _in_words(length: float | None, longest_tried: float | None = None) -> str:
    if length is None:
        return NOT_MEASURED
    if length == longest_tried:
        return f"{length:g} Å or more"
    return f"{length:g} Å"
