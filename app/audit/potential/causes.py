"""How a cause is assigned, so that one bug is reported once, under its own name.

One bug fails many checks. A jump in the energy, for instance, also makes the forces look wrong
wherever a finite difference steps over it.

`POSSIBLE_CAUSES` lists which fault can lie behind which symptoms. We go through that list in order.
Where a potential shows both the cause and a symptom, an experiment from `removal.py` takes the
cause away, and tests for the symptom again. In the example, it takes a step too short to cross a
jump. Then:

- If the symptom goes, the cause *explains* it. Its finding gives way to a note that says so.
- If the symptom stays, it is a fault of its own, and keeps its finding.
- If no experiment can be made, the symptom is *set aside*. A note names it, and claims no cause.

A fault that has been explained or set aside is not tried as the cause of another.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.audit.card import Card
from app.audit.potential import removal
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.dimers import dimer_curves
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.removal import Symptom
from app.audit.potential.specimens import FIRST_MOLECULE
from app.report.blocks import Finding, Kind, notes
from app.report.wording import listed

FAULT_KINDS = (Kind.VIOLATION, Kind.WARNING)

# Groups of findings, by their keys.
CELL_FAULTS = ("periodic", "short_cell", "supercell", "other_cell", "directions")
FORCE_FAULTS = ("forces", "periodic_forces")
STRESS_FAULTS = ("stress", "stress_slab")
GRADIENT_FAULTS = (*FORCE_FAULTS, *STRESS_FAULTS)
MANY_ATOM_JUMPS = ("trimer", "crossing", "strain")
CURVE_FAULTS = ("smoothness", "force_jump", "force_constants", "minima")


@dataclass(frozen=True)
class PossibleCause:
    """A fault that may lie behind others.

    Attributes:
        key: That of its finding.
        symptoms: The keys of the findings that it may lie behind.
        experiment: Takes it away, and says what becomes of a symptom.
    """

    key: str
    symptoms: tuple[str, ...]
    experiment: Callable[[AuditSetup, Card, ProbeFinding], Symptom] = removal.no_experiment


POSSIBLE_CAUSES = (
    # Random answers spoil every comparison of two energies.
    PossibleCause(
        "random",
        (*CURVE_FAULTS, *MANY_ATOM_JUMPS, *GRADIENT_FAULTS, *CELL_FAULTS, "memory", "extensivity"),
    ),
    # Broken symmetries. Another cell shifts the atoms, and a mirror image lies otherwise in space.
    PossibleCause("translation", (*CELL_FAULTS, "outside", "box")),
    PossibleCause("translation", ("net_force",), removal.move_rigidly),
    PossibleCause("rotation", ("reflection",), removal.average_mirror_images),
    PossibleCause("rotation", ("net_force",), removal.move_rigidly),
    PossibleCause("rotation", GRADIENT_FAULTS, removal.average_over_rotations),
    # A supercell has more atoms, so an energy that does not add up fails there too.
    PossibleCause("extensivity", ("short_cell", "supercell", "own_images")),
    # Wrong forces.
    PossibleCause("net_force", FORCE_FAULTS, removal.step_without_rigid_motion),
    PossibleCause("forces", ("periodic_forces",), removal.compare_with_molecules),
    PossibleCause("forces", ("stress",), removal.compare_with_virial),
    PossibleCause("periodic_forces", ("directions", "box")),
    # A cap on neighbours makes the energy jump wherever atoms are dense.
    PossibleCause("neighbour_cap", ("periodic_forces", *STRESS_FAULTS), removal.take_a_short_step),
    PossibleCause(
        "neighbour_cap",
        (*MANY_ATOM_JUMPS, *CELL_FAULTS, "outside", "force_constants"),
        removal.count_neighbours,
    ),
    # Bugs in the periodic neighbour list, from the most specific to the least.
    PossibleCause("own_images", CELL_FAULTS),
    PossibleCause("missing_images", (*CELL_FAULTS, "outside")),
    PossibleCause("slab_as_molecule", ("stress_slab",)),
    PossibleCause("short_cell", ("supercell", "other_cell", "periodic")),
    PossibleCause("periodic", ("other_cell", "outside")),
    # A jump in a small structure shows again in larger ones. "smoothness" is that of a dimer.
    PossibleCause("smoothness", MANY_ATOM_JUMPS, removal.look_for_the_dimer_jump),
    PossibleCause("no_triplets", ("strain",)),
    # A finite difference across any jump misses the gradient.
    PossibleCause("smoothness", GRADIENT_FAULTS, removal.take_a_short_step),
    PossibleCause("force_jump", GRADIENT_FAULTS, removal.take_a_short_step),
    PossibleCause("trimer", GRADIENT_FAULTS, removal.take_a_short_step),
    PossibleCause("crossing", GRADIENT_FAULTS, removal.take_a_short_step),
    PossibleCause("strain", GRADIENT_FAULTS, removal.take_a_short_step),
)


def root_causes(setup: AuditSetup, card: Card) -> list[Finding]:
    """The card's findings without the faults that follow from others, and with notes on those."""
    if _has_constant_energy(setup):
        text = "Its energy is constant: it does not depend on where the atoms are."
        return [ProbeFinding("constant", Kind.VIOLATION, text, [FIRST_MOLECULE, "step_0_ahead"])]

    faults = _faults_by_key(card)
    explained: dict[str, list[ProbeFinding]] = defaultdict(list)  # by the key of the cause
    set_aside: dict[str, list[ProbeFinding]] = defaultdict(list)
    for cause in POSSIBLE_CAUSES:
        if cause.key not in faults:
            continue
        for key in cause.symptoms:
            if key not in faults:
                continue
            outcome = cause.experiment(setup, card, faults[key])
            if outcome == Symptom.GOES:
                explained[cause.key].append(faults.pop(key))
            elif outcome == Symptom.UNTESTED:
                set_aside[cause.key].append(faults.pop(key))

    # A wrong stress is a violation, also when it is reported under the name of the forces.
    if "forces" in faults and "stress" in _keys(explained.get("forces", [])):
        faults["forces"] = _with_its_stress(faults["forces"], card)

    findings = []
    for finding in card.findings:
        if finding.kind not in FAULT_KINDS:
            findings.append(finding)
        elif finding.key in faults:
            findings.append(faults.pop(finding.key))
    findings += _notes("The fault {cause} also explains {symptoms}.", explained)
    findings += _notes(
        "It also fails {symptoms}. Mend {cause} first, and audit it again.", set_aside
    )
    return findings


def _has_constant_energy(setup: AuditSetup) -> bool:
    """Whether every dimer curve is exactly flat, and a molecule does not feel a step either."""
    spans = []
    for curve in dimer_curves(setup).values():
        energies = curve.energies[np.isfinite(curve.energies)]
        if len(energies) > 0:
            spans.append(np.ptp(energies))
    if not spans or max(spans) > 0:
        return False
    return setup.have_equal_energies("step_0_behind", "step_0_ahead")


def _faults_by_key(card: Card) -> dict[str, ProbeFinding]:
    faults: dict[str, ProbeFinding] = {}
    for finding in card.findings:
        if isinstance(finding, ProbeFinding) and finding.kind in FAULT_KINDS:
            faults.setdefault(finding.key, finding)
    return faults


def _keys(findings: list[ProbeFinding]) -> list[str]:
    return [finding.key for finding in findings]


def _with_its_stress(finding: ProbeFinding, card: Card) -> ProbeFinding:
    percent = 100 * card["stress"].error
    text = f"{finding.text} Its stress follows from those forces, and is wrong by {percent:.2g}%."
    return replace(finding, kind=Kind.VIOLATION, text=text)


def _notes(sentence: str, symptoms_by_cause: dict[str, list[ProbeFinding]]) -> list[Finding]:
    texts = []
    for cause, symptoms in symptoms_by_cause.items():
        keys = listed([repr(key) for key in _keys(symptoms)])
        text = sentence.format(cause=repr(cause), symptoms=keys)
        for symptom in symptoms:
            if symptom.key == "strain":  # who relaxes crystals wants its place, whatever its cause
                text += f" {symptom.text}"
        texts.append(text)
    return notes(texts)
