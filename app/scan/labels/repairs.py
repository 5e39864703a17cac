"""A wrong sign or unit of a whole set in words, with the settings that repair it."""

from collections.abc import Callable

from app.report.wording import listed
from app.scan.labels.result import Repair, SetFault
from app.scan.labels.units import Reading

PLURALS = {"energy": "energies", "forces": "forces", "stress": "stresses"}
SIGN_CAUSES = {"forces": "gradients", "stress": "pressures as in VASP"}


def wrong_scales(scales: dict[str, float], reading: Reading, present: list[str]) -> SetFault | None:
    """One fault for all that is wrong, or none.

    Args:
        scales: Each label over what it should be.
        reading: How the labels were read.
        present: The labels that the set has.
    """
    labels = [label for label in PLURALS if scales.get(label, 1) != 1]
    if not labels:
        return None
    reversed_labels = [label for label in labels if scales[label] < 0]
    resized = [label for label in labels if abs(scales[label]) != 1]
    true_units = {label: reading.unit_for(label, scales[label]) for label in resized}
    sentences = [_sentence(label, scales[label], reading) for label in labels]
    if {"energy", "forces"} <= set(resized):
        sentences.append("Only the stiffness of the atoms suggests these units, so check them.")
    if reversed_labels and reading.flipped and set(reversed_labels) != reading.flipped:
        sentences.append("So the flip that was given must be replaced.")
    repairs = _unit_repairs(true_units, reading, present) + _sign_repairs(reversed_labels, reading)
    is_incurable = None in true_units.values() or "energy" in reversed_labels
    is_incurable |= any(map(reading.is_stated, resized))
    is_incurable |= reading.is_virial and resized == ["stress"]
    return SetFault(
        kind="unit" if resized else "sign",
        labels=labels,
        is_test=False,
        reason=" ".join(sentences),
        repairs=[] if is_incurable else repairs,
    )


def unexplained(labels: list[str]) -> SetFault | None:
    """One fault for the labels that most frames get wrong, with no common sign or unit."""
    if not labels:
        return None
    reason = (
        f"The {listed([PLURALS[label] for label in labels])} of most frames contradict what the "
        "other labels predict, and no one sign or unit explains that."
    )
    return SetFault(kind="misfit", labels=labels, is_test=False, reason=reason, repairs=[])


def with_its_repair(fault: SetFault, spelled: Callable[[str, str], str]) -> str:
    """The fault's sentences, and what to do. `spelled` writes a setting as the user would."""
    reason = fault["reason"]
    if fault["is_test"]:
        reason = f"In the test set, {reason[0].lower()}{reason[1:]}"
    if not fault["repairs"]:
        return f"{reason} Only a corrected file repairs this."
    added = []
    steps = []
    for repair in fault["repairs"]:
        words = spelled(repair["setting"], repair["value"])
        if repair["value"]:
            added.append(words)
        else:
            steps.append(f"leave out {words}")
    if added:
        steps.insert(0, f"give {' '.join(added)}")
    return f"{reason} To repair this, {listed(steps)}."


def _sentence(label: str, scale: float, reading: Reading) -> str:
    subject = f"The {PLURALS[label]} of most frames"
    if scale == -1:
        is_the_users = label in reading.flipped or label not in SIGN_CAUSES
        cause = "" if is_the_users else f", as if they were {SIGN_CAUSES[label]}"
        return f"{subject} have the wrong sign{cause}."
    times = float(f"{max(abs(scale), 1 / abs(scale)):.2g}")
    direction = "large" if abs(scale) > 1 else "small"
    sentence = f"{subject} are about {times:,.10g} times too {direction}"
    unit = reading.unit_for(label, scale)
    if unit is not None:
        sentence += f", as if in {unit} and not {reading.units[label]}"
    return sentence + (", and have the wrong sign." if scale < 0 else ".")


def _unit_repairs(
    true_units: dict[str, str | None], reading: Reading, present: list[str]
) -> list[Repair]:
    """The unit of energy carries over to forces and stress, so those that are right need theirs."""
    units = {label: unit for label, unit in true_units.items() if unit is not None}
    if "energy" in units:
        units = {label: units.get(label, reading.units[label]) for label in present}
        per_angstrom = reading.units["forces"] == f"{reading.units['energy']}/Å"
        if per_angstrom and units.get("forces") == f"{units['energy']}/Å":
            del units["forces"]
        if reading.is_virial:
            units.pop("stress", None)
    typed = {label: unit.replace("Å", "A").replace("³", "^3") for label, unit in units.items()}
    return [Repair(setting=f"{label}_unit", value=unit) for label, unit in typed.items()]


def _sign_repairs(reversed_labels: list[str], reading: Reading) -> list[Repair]:
    """An empty value means that the user's own flip is the fault."""
    if not reversed_labels:
        return []
    flipped = sorted(set(reversed_labels) ^ reading.flipped)
    return [Repair(setting="flip", value=",".join(flipped))]
