"""Rotors and pairs of the suite: a potential's energy difference, beside the oracle's verdict.

One trained number can agree by accident. So each pair is tried along a path, of three angles or
three sizes, and counts as unseen only if it is all along.
"""

from dataclasses import dataclass

import numpy as np

from app.audit.card import Card, Fact
from app.audit.potential.audit_setup import BY_THE_LEAST_GAP, LEAST_GAP, AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.noise import MARGIN
from app.audit.potential.orientations import is_real_difference
from app.audit.potential.paths import PairPath, paths_of
from app.audit.potential.section import PotentialSection
from app.audit.potential.species import Species
from app.audit.potential.structures import control
from app.audit.potential.symmetry import rotation_error
from app.families.suite.catalogue import CHEMISTRY
from app.files.in_memory import from_atoms
from app.geometry.graph import Pair
from app.oracle.bound import Bound
from app.oracle.demands import Demands
from app.report.blocks import Block, Cell, Finding, Kind, Row, State, Table
from app.report.wording import counted, some_of
from app.subjects.potential import Probes

# The outcomes of a pair.
SEEN = "seen"
BEATS_THE_BOUND = "beats the bound"
MIRROR_IMAGES = "mirror images, rightly equal"
WITHIN_REACH = "within reach but not seen"
OUT_OF_REACH = "out of reach"
UNSEEN = "not seen"  # where no layers and cutoff were given

BLIND_OUTCOMES = {  # with the words that a finding adds
    WITHIN_REACH: ", though its layers reach far enough",
    OUT_OF_REACH: ", whose difference is out of its reach",
    UNSEEN: "",
}
STATES = {SEEN: State.GOOD, MIRROR_IMAGES: State.GOOD, BEATS_THE_BOUND: State.BAD}
MOST_CONFIRMED = 2  # points of a path whose difference is tried in other orientations

_VERDICTS: dict[tuple, bool] = {}  # of the oracle, by the bound and the two structures


@dataclass(frozen=True)
class PairEnergy:
    """What a potential makes of one pair.

    Attributes:
        about: The pair, in a sentence.
        difference: The largest along the path, in eV.
        noise: In eV. It equals the difference where that is all error of rotation.
        separated: Whether the potential tells the two apart.
        allowed: Whether GWL does at the given layers and cutoff. None if they were not given.
        outcome: One of the outcomes above.
        reference: The reference's difference at the path's first point in eV, for an unseen pair.
    """

    about: str
    difference: float
    noise: float
    separated: bool
    allowed: bool | None
    outcome: str
    reference: float | None


def probes(species: Species) -> Probes:
    structures = {}
    for name, path in paths_of(species).items():
        for probe, atoms in path.structures.items():
            structures[probe] = atoms.copy()  # the paths are cached
        first_probe = path.steps[0][0]
        structures[f"{name}_control"] = control(structures[first_probe])
    return structures


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, PairEnergy], list[Finding]]:
    """By the name of each pair that has all its energies."""
    paths = paths_of(setup.species)
    position_noise = _position_noise(setup, paths)
    results = {}
    for name, path in paths.items():
        result = _measure_pair(setup, earlier, name, path, position_noise)
        if result is not None:
            results[name] = result

    findings: list[Finding] = []
    beyond = [name for name, result in results.items() if result.outcome == BEATS_THE_BOUND]
    if beyond:
        text = f"It separates {some_of(beyond)}, which the given layers and cutoff cannot."
        findings.append(ProbeFinding("bound", Kind.VIOLATION, text, paths[beyond[0]].steps[0]))
    for outcome in BLIND_OUTCOMES:
        unseen = {name: result for name, result in results.items() if result.outcome == outcome}
        if unseen:
            findings.append(_blind_spot(setup, unseen, paths))
    return results, findings


def facts(results: dict[str, PairEnergy]) -> list[Fact]:
    seen = [result for result in results.values() if result.separated]
    return [("Sees", f"{len(seen)} of {counted(len(results), 'pair')}")]


def blocks(results: dict[str, PairEnergy]) -> list[Block]:
    header = ["Pair, in eV", "difference", "noise", "outcome"]
    has_reference = any(result.reference is not None for result in results.values())
    if has_reference:
        header.append("reference")
    rows: list[Row] = []
    for name, result in results.items():
        outcome = Cell(result.outcome, STATES.get(result.outcome, State.WEAK))
        row: list[str | Cell] = [name, f"{result.difference:.1e}", f"{result.noise:.0e}", outcome]
        if result.reference is not None:
            row.append(f"{abs(result.reference):.1e}")
        elif has_reference:
            row.append("")
        rows.append(row)
    return [Table(header, rows)]


SECTION = PotentialSection(
    "pairs",
    dict[str, PairEnergy],
    measure,
    facts,
    blocks,
    needs=("symmetry", "extensivity"),
    probes=probes,
)


def _position_noise(setup: AuditSetup, paths: dict[str, PairPath]) -> float:
    """In Å: how far a structure and its control differ in energy, over the size of their forces."""
    errors = []
    for name, path in paths.items():
        copies = (path.steps[0][0], f"{name}_control")
        difference = np.ptp(setup.potential.energies(copies))
        errors.append(difference / max(setup.largest_force_norm(copies), 1))
    if not np.isfinite(errors).any():
        return 0.0
    return float(np.sqrt(np.nanmean(np.square(errors))))


def _measure_pair(
    setup: AuditSetup, earlier: Card, name: str, path: PairPath, position_noise: float
) -> PairEnergy | None:
    """None if one of its energies is missing."""
    differences = np.ptp([setup.potential.energies(step) for step in path.steps], axis=1)
    if np.isnan(differences).any():
        return None
    difference = float(differences.max())
    names = list(path.structures)
    noise = max(setup.energy_noise(names), position_noise * setup.largest_force_norm(names))

    largest_first = np.argsort(-differences)
    above_noise = [path.steps[i] for i in largest_first if differences[i] > MARGIN * noise]
    separated = any(
        is_real_difference(setup, first, second, rotation_error(earlier))
        for first, second in above_noise[:MOST_CONFIRMED]
    )
    if above_noise and not separated:  # it is all error of rotation
        noise = difference

    allowed = None
    if setup.bound is not None:
        allowed = any(_oracle_separates(setup, step, setup.bound) for step in path.steps)
    reference = None
    if not separated:
        reference = setup.reference_gap(*path.steps[0])
    outcome = _outcome(earlier, name, separated, allowed)
    return PairEnergy(path.about, difference, noise, separated, allowed, outcome, reference)


def _outcome(earlier: Card, name: str, separated: bool, allowed: bool | None) -> str:
    if separated:
        # The bound holds only for a potential that is invariant and local.
        premises = [*earlier["symmetry"].values(), earlier["extensivity"]]
        if allowed is False and all(check.ok is not False for check in premises):
            return BEATS_THE_BOUND
        return SEEN
    if name.startswith("chirality"):
        return MIRROR_IMAGES
    if allowed is None:
        return UNSEEN
    if allowed:
        return WITHIN_REACH
    return OUT_OF_REACH


def _oracle_separates(setup: AuditSetup, step: tuple[str, str], bound: Bound) -> bool:
    """It does not depend on the potential, so audits side by side ask the oracle only once."""
    structures = [setup.potential.probes[name] for name in step]
    contents = []
    for atoms in structures:
        for array in (atoms.numbers, atoms.positions, atoms.cell.array, atoms.pbc):
            contents.append(array.tobytes())
    question = (bound, *contents)
    if question not in _VERDICTS:
        first, second = [from_atoms(atoms).graph for atoms in structures]
        pair = bound.as_seen(Pair((first, second), rounded=True))
        _VERDICTS[question] = Demands(pair, bound.group).allows(bound)
    return _VERDICTS[question]


def _blind_spot(
    setup: AuditSetup, unseen: dict[str, PairEnergy], paths: dict[str, PairPath]
) -> Finding:
    """One finding for all the pairs of one outcome, which shows the one that costs most."""
    gaps = {}  # by how much the reference parts each pair that it has labels for
    for name, result in unseen.items():
        if result.reference is not None:
            gaps[name] = abs(result.reference)
    costly = [name for name, gap in gaps.items() if gap >= LEAST_GAP]
    name = _most_realistic(list(unseen))
    if costly:
        name = max(costly, key=lambda name: gaps[name])
    example = unseen[name]

    shapes = "made-up shapes"
    if name.startswith(CHEMISTRY):
        shapes = "structures"
    text = f"It gives one energy to both {shapes} of a pair"
    if example.difference == example.noise:
        text += ", but for its error of rotation"
    text += f"{BLIND_OUTCOMES[example.outcome]}. {example.about} That is the pair {name}"
    if costly or len(unseen) == 1:
        text += setup.reference_says(example.reference)
    text += "."
    if len(unseen) > 1:
        text += f" It is just as blind to {counted(len(unseen) - 1, 'more pair')}."
        if setup.reference is not None and gaps:
            text += _cost_in_words(setup.reference.name, len(unseen), len(gaps), len(costly))
    return ProbeFinding(name, Kind.BLIND_SPOT, text, list(paths[name].structures))


def _cost_in_words(reference: str, unseen: int, labelled: int, costly: int) -> str:
    """Of the `unseen` pairs, the reference has labels for some, and tells some of those apart."""
    pairs = f"the {unseen}"
    if labelled < unseen:
        pairs = f"the {labelled} that it has labels for"
    if costly == 0:
        return (
            f" The reference, {reference}, tells none of {pairs} apart either ({BY_THE_LEAST_GAP})."
        )
    return f" The reference tells {costly} of {pairs} apart, and this pair by the most."


def _most_realistic(names: list[str]) -> str:
    """A real structure if there is one, and a cumulene last, as `reach.py` reports on those."""
    real = [name for name in names if name.startswith(CHEMISTRY)]
    without_cumulenes = [name for name in real if "cumulene" not in name]
    return (without_cumulenes or real or names)[0]
