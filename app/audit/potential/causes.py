"""One fault fails many checks. It is reported once, under its own name.

A fault is called the cause of another only if an experiment that removes it removes the symptom.
Where none can be made, the other is set aside without that claim.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.audit.card import Card
from app.audit.potential import removal
from app.audit.potential.bench import Bench, ProbeFinding
from app.audit.potential.dimers import curves
from app.audit.potential.noise import base
from app.report.blocks import Finding, Kind, notes
from app.report.wording import listed

FAULTS = (Kind.VIOLATION, Kind.WARNING)
OF_CELLS = ("periodic", "short_cell", "supercell", "other_cell", "directions")
OF_FORCES = ("forces", "periodic_forces")
OF_SLOPES = (*OF_FORCES, "stress", "stress_slab")
OF_JUMPS = ("trimer", "crossing", "strain")
OF_CURVES = ("smoothness", "force_jump", "force_constants", "minima")


@dataclass(frozen=True)
class Suspect:
    """A fault that may lie behind others, by their findings' keys."""

    cause: str
    effects: tuple[str, ...]
    experiment: Callable[[Bench, Card, ProbeFinding], bool | None] | None = None


# In the order of trying. A fault that is explained, or set aside, explains nothing.
SUSPECTS = (
    Suspect("random", (*OF_CURVES, *OF_JUMPS, *OF_SLOPES, *OF_CELLS, "memory", "extensivity")),
    Suspect("translation", (*OF_CELLS, "outside", "box")),
    Suspect("translation", ("net_force",), removal.net_force_is_a_gradient),
    Suspect("rotation", ("reflection",), removal.mirror_images_agree_on_average),
    Suspect("rotation", ("net_force",), removal.net_force_is_a_gradient),
    Suspect("rotation", OF_SLOPES, removal.on_average_over_rotations),
    Suspect("extensivity", ("short_cell", "supercell", "own_images")),
    Suspect("net_force", OF_FORCES, removal.with_balanced_forces),
    Suspect("forces", ("periodic_forces",), removal.as_wrong_as_on_molecules),
    Suspect("forces", ("stress",), removal.stress_is_the_virial),
    Suspect("periodic_forces", ("directions", "box")),
    Suspect("neighbour_cap", OF_SLOPES[1:], removal.with_a_short_step),
    Suspect(
        "neighbour_cap",
        (*OF_JUMPS, *OF_CELLS, "outside", "force_constants"),
        removal.has_more_neighbours_than_the_cap,
    ),
    Suspect("own_images", OF_CELLS),
    Suspect("missing_images", (*OF_CELLS, "outside")),
    Suspect("slab_as_molecule", ("stress_slab",)),
    Suspect("short_cell", ("supercell", "other_cell", "periodic")),
    Suspect("periodic", ("other_cell", "outside")),
    Suspect("smoothness", OF_JUMPS, removal.a_pair_crosses_a_dimer_s_jump),
    Suspect("no_triplets", ("strain",)),
    *(
        Suspect(jump, OF_SLOPES, removal.with_a_short_step)
        for jump in ("smoothness", "force_jump", *OF_JUMPS)
    ),
)


def root_causes(bench: Bench, card: Card) -> list[Finding]:
    """The card's findings without those that follow from others, and a note on each of those."""
    if _is_constant(bench):
        text = "Its energy is constant: it does not depend on where the atoms are."
        return [ProbeFinding("constant", Kind.VIOLATION, text, [base(0), "step_0_ahead"])]
    faults: dict[str, ProbeFinding] = {}
    for finding in card.findings:
        if isinstance(finding, ProbeFinding) and finding.kind in FAULTS:
            faults.setdefault(finding.key, finding)
    explained: dict[str, list[ProbeFinding]] = {}
    set_aside: dict[str, list[ProbeFinding]] = {}
    for suspect in SUSPECTS:
        for key in suspect.effects:
            if suspect.cause not in faults or key not in faults:
                continue
            goes = suspect.experiment(bench, card, faults[key]) if suspect.experiment else None
            if goes is not False:
                effects = explained if goes else set_aside
                effects.setdefault(suspect.cause, []).append(faults.pop(key))
    for cause, caused in explained.items():
        if cause in OF_FORCES and any(effect.key == "stress" for effect in caused):
            faults[cause] = _with_its_stress(faults[cause], card)
    remarks = [
        _remark("The fault {cause} also explains {effects}.", cause, caused)
        for cause, caused in explained.items()
    ]
    remarks += [
        _remark("It also fails {effects}. Mend {cause} first, and audit it again.", cause, caused)
        for cause, caused in set_aside.items()
    ]
    kept = []
    for finding in card.findings:
        if finding.kind not in FAULTS:
            kept.append(finding)
        elif finding.key in faults:
            kept.append(faults.pop(finding.key))
    return kept + notes(remarks)


def _is_constant(bench: Bench) -> bool:
    known = [curve.energies[np.isfinite(curve.energies)] for curve in curves(bench).values()]
    heights = [np.ptp(energies) for energies in known if len(energies)]
    is_flat = bool(heights) and not any(heights)
    return is_flat and bool(bench.are_equal("step_0_behind", "step_0_ahead"))


def _with_its_stress(finding: ProbeFinding, card: Card) -> ProbeFinding:
    """A wrong stress is a violation, under whichever name it is reported."""
    error = f"{100 * card['stress'].error:.2g}%"
    text = f"{finding.text} Its stress follows from those forces, and is wrong by {error}."
    return replace(finding, kind=Kind.VIOLATION, text=text)


def _remark(sentence: str, cause: str, effects: list[ProbeFinding]) -> str:
    """Who relaxes crystals wants to know the strain of a jump, whatever its cause."""
    keys = listed([repr(effect.key) for effect in effects])
    strains = [effect.text for effect in effects if effect.key == "strain"]
    return " ".join([sentence.format(cause=repr(cause), effects=keys), *strains])
