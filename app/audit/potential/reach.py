"""How far along a chain a potential feels a displacement, and how far a twist.

A cumulene H2C=(C)n=CH2 is straight, so only the two ends' directions tell flat from twisted.
Without H and C the chain is no molecule. It still measures the reach, but shows no blind spot.
"""

from dataclasses import dataclass

import numpy as np
from ase import Atoms

from app.audit.card import Card, Fact, Section
from app.audit.potential import dimers
from app.audit.potential.bench import NOT_MEASURED, Bench, ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import is_real_difference
from app.audit.potential.species import Species, control, moved
from app.audit.potential.symmetry import rotation_error
from app.families.suite.construction import C, H, bent_chain
from app.families.suite.rotors import rotor
from app.geometry.graph import lengths
from app.geometry.motion import rotation_about
from app.report.blocks import Finding, Kind, notes

INNER_ATOMS = range(13)
ANGLES = (0, 22.5, 45, 67.5, 90)
SHAPE = 1.285, 0.944, 0.545  # Å: C=C, and a hydrogen's place across and along the chain
CHAIN, PUSH = 40, 0.3  # atoms, and Å
FAINT, LEAST_TWIST = 0.1, 0.005  # a share of the reference's barrier, and that share in eV


@dataclass(frozen=True)
class Twist:
    """One cumulene, turned through `ANGLES`. Energies are in eV above the flat molecule."""

    formula: str
    length: float  # Å, from end to end along the axis
    energies: list[float]
    noise: float
    torque: float | None  # eV/rad, at 45°
    torque_noise: float | None
    seen_in_energy: bool
    seen: bool  # in the energy or in the torque
    reference: list[float] | None


@dataclass(frozen=True)
class Reach:
    """All in Å, and None where they could not be measured."""

    cutoff: float | None  # also None if two atoms feel each other at 12 Å
    cutoffs: dict[str, float | None]  # by pair of elements
    displacement: float | None
    twist: float | None  # the longest cumulene up to which every twist is seen; 0 if none is
    twist_in_energy: float | None
    twists: list[Twist]
    has_dimers: bool = True  # it has answered enough of them to show a cutoff


def probes(species: Species) -> dict[str, Atoms]:
    found: dict[str, Atoms] = {}
    for n in INNER_ATOMS:
        found |= {
            name: species.atoms(rotor((2, 2), n + 2, angle, *SHAPE))
            for name, angle in zip(_path(n), ANGLES, strict=True)
        }
        found[f"twist_{n}_control"] = control(found[_path(n)[2]])
    chain = bent_chain([180] * (CHAIN - 3), 1.35, 125)
    chain.pos[:] = chain.pos @ rotation_about([0, 1, 0], -27.5).T  # along z
    still = species.atoms(chain)
    push = PUSH * np.outer(np.arange(CHAIN) == 0, [0.6, 0.5, -0.6])
    return found | {"chain": still, "chain_pushed": moved(still, still.positions + push)}


def measure(bench: Bench, earlier: Card) -> tuple[Reach, list[Finding]]:
    cutoffs = {pair: dimers.cutoff(bench, curve) for pair, curve in dimers.curves(bench).items()}
    longest = max((one for one in cutoffs.values() if one), default=None)
    twists = _twists(bench, rotation_error(earlier))
    listed = list(twists.values())
    reach = Reach(
        _finite(longest),
        {symbol: _finite(one) for symbol, one in cutoffs.items()},
        _displacement(bench),
        _up_to(listed, [one.seen for one in listed]),
        _up_to(listed, [one.seen_in_energy for one in listed]),
        listed,
        has_dimers=longest is not None,
    )
    findings, given = [], bench.bound.cutoff if bench.bound else None
    if given and reach.cutoff and reach.cutoff > given + dimers.SPACING:
        findings = notes(
            [f"Its dimers reach {reach.cutoff:g} Å, beyond the given cutoff of {given:g} Å."]
        )
    blind = [(n, one) for n, one in twists.items() if not one.seen]
    if blind and (bench.species.parts[1], bench.species.parts[6]) == (H, C):
        n, twist = blind[0]
        text = f"It gives flat and twisted {twist.formula} one energy, all along the turn"
        if rotation_error(earlier):
            text += ", but for its error of rotation"
        if (felt := np.ptp(twist.energies)) > MARGIN * twist.noise:
            text = (
                f"It barely feels the twist of {twist.formula}: {felt:.2g} eV from flat to twisted"
            )
        text += f"{bench.reference_says(twist.reference[-1] if twist.reference else None)}."
        if (faint := next(one for one in listed if not one.seen_in_energy)) is not twist:
            text += f" From {faint.formula} on, only the torque stands out from the noise."
        findings.append(ProbeFinding("twist", Kind.BLIND_SPOT, text, _path(n)))
    return reach, findings


def facts(reach: Reach) -> list[Fact]:
    def length(
        value: float | None, longest: float | None = None, unknown: str = NOT_MEASURED
    ) -> str:
        return unknown if value is None else f"{value:g} Å{' or more' if value == longest else ''}"

    longest = reach.twists[-1].length if reach.twists else None
    no_cutoff = "none within 12 Å" if reach.has_dimers else NOT_MEASURED
    return [
        ("Cutoff", length(reach.cutoff, unknown=no_cutoff)),
        ("Feels a displacement to", length(reach.displacement)),
        ("Feels a twist to", length(reach.twist, longest)),
        ("In the energy alone, to", length(reach.twist_in_energy, longest)),
    ]


SECTION = Section("reach", Reach, measure, facts)


def _twists(bench: Bench, rotation_error: float) -> dict[int, Twist]:
    potential, found = bench.potential, {}
    torques = {
        n: [_torque(bench, name, n) for name in (_path(n)[2], f"twist_{n}_control")]
        for n in INNER_ATOMS
    }
    for n, (torque, again) in torques.items():
        energies = potential.energies(_path(n))
        if np.isnan(energies).any():
            continue
        # One control can agree by luck, so those of the next shorter and all longer chains count.
        nearby = [abs(a - b) for m, (a, b) in torques.items() if m >= n - 1 and np.isfinite(a - b)]
        torque_noise = (
            max(*nearby, bench.noise.precision, 1e-8) if np.isfinite(torque - again) else None
        )
        noise, real = (
            bench.noise_of(_path(n)),
            bench.reference.energies(_path(n)) if bench.reference else None,
        )
        in_energy = bool(np.ptp(energies) > MARGIN * noise)
        lowest, highest = (_path(n)[int(at)] for at in (energies.argmin(), energies.argmax()))
        if in_energy and not is_real_difference(bench, lowest, highest, rotation_error):
            in_energy = False
            noise = float(np.ptp(energies))
        if rotation_error:  # which gives a torque of its own
            torque_noise = None
        is_faint = real is not None and np.ptp(energies) < FAINT * np.ptp(real) > LEAST_TWIST
        atoms = potential.probes[_path(n)[0]]
        found[n] = Twist(
            formula=atoms.get_chemical_formula(),
            length=round(float(np.ptp(atoms.positions[:, 2])), 1),
            energies=(energies - energies[0]).tolist(),
            noise=noise,
            torque=None if torque_noise is None else torque,
            torque_noise=torque_noise,
            seen_in_energy=in_energy and not is_faint,
            seen=not is_faint
            and (in_energy or (torque_noise is not None and abs(torque) > MARGIN * torque_noise)),
            reference=None if real is None or np.isnan(real).any() else (real - real[0]).tolist(),
        )
    return found


def _torque(bench: Bench, name: str, n: int) -> float:
    """On the last two atoms, about the chain."""
    forces, pos = (
        getattr(bench.potential.label(name), "forces", None),
        bench.potential.probes[name].positions,
    )
    return (
        np.nan
        if forces is None
        else float(np.cross(pos[-2:] - pos[n + 1], forces[-2:])[:, 2].sum())
    )


def _displacement(bench: Bench) -> float | None:
    labels = bench.potential.all_of(["chain", "chain_pushed"])
    if (
        not labels
        or labels[0].forces is None
        or labels[1].forces is None
        or bench.noise.forces is None
    ):
        return None
    pos = bench.potential.probes["chain"].positions
    is_felt = lengths(labels[1].forces - labels[0].forces) > MARGIN * max(bench.noise.forces, 1e-8)
    return round(float(lengths(pos - pos[0])[is_felt].max(initial=0)), 1)


def _up_to(twists: list[Twist], seen: list[bool]) -> float | None:
    count = [*seen, False].index(False)
    return (twists[count - 1].length if count else 0.0) if twists else None


def _finite(value: float | None) -> float | None:
    return value if value != np.inf else None


def _path(n: int) -> list[str]:
    return [f"twist_{n}_{angle:g}" for angle in ANGLES]
