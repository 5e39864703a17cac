"""Which label of a whole set has a wrong sign or unit, and by what factor.

Fits to one label give the factors between the labels. Which of them is at fault then follows from
the stiffness of the atoms, which is positive and of a known order in all matter.
"""

import numpy as np

from app.scan.labels.factors import Factor, Witness
from app.scan.labels.units import UNIT_SLACK, Reading

# An atom's force constant is about this many eV over the square of its bonds' length, from lithium
# (a quarter of it) to tungsten (three times).
STIFFNESS = 35.0
STIFFNESS_SLACK = 4.0
COVALENT = 1.7  # Å. Such short bonds are far more alike than the contacts in solids
TOO_STIFF_FOR_BONDS = 10.0  # times the usual, which no pressure explains
TOO_STIFF = 200.0
ODDLY_STIFF = 18.0
TOO_SOFT = 1 / 12

# What speaks against a guess, as twice its negative log-probability.
KNOWN_UNIT = 1.0
RARE_UNIT = 2.0  # rydberg, which differs from hartree by less than the stiffness can tell
UNKNOWN_FACTOR = 4.0


def label_scales(
    by_forces: Witness | None, by_stress: Witness | None, reading: Reading
) -> dict[str, float]:
    """Each label over what it should be. That is exactly ±1 unless its unit is wrong.

    Args:
        by_forces: The fit to the forces alone, if that is reliable.
        by_stress: Likewise.
        reading: The units that the labels were read in.

    Returns:
        The scales of those labels that the fits can tell something about.
    """
    factors = {} if by_forces is None else by_forces.factors(["energy", "stress"])
    energy_over_stress = None
    if by_stress is not None and len(factors) < 2:
        energy_over_stress = by_stress.factors(["energy"]).get("energy")
    if by_forces is None:
        return _without_forces(energy_over_stress, reading)
    if not factors:
        return _without_forces(energy_over_stress, reading) | _with_forces({}, by_forces, reading)
    if energy_over_stress is not None and "energy" in factors:
        factors["stress"] = Factor(factors["energy"].value / energy_over_stress.value, False)
    elif energy_over_stress is not None:
        factors["energy"] = Factor(factors["stress"].value * energy_over_stress.value, False)
    return _with_forces(factors, by_forces, reading)


def stiffness_notes(by_forces: Witness) -> list[str]:
    """Only a note, since a model potential may be very soft, and compressed matter very stiff."""
    stiffness = _relative_stiffness(by_forces)
    if stiffness > ODDLY_STIFF:
        oddity = f"{stiffness:.0f} times stiffer"
        units = "kcal/mol or kJ/mol"
    elif stiffness < TOO_SOFT and by_forces.spacing < COVALENT:
        oddity = f"{1 / stiffness:.0f} times softer"
        units = "hartree or rydberg"
    else:
        return []
    return [
        f"The forces make the bonds about {oddity} than is usual. Check that the labels are in "
        f"eV, and not in {units}."
    ]


def _without_forces(energy_over_stress: Factor | None, reading: Reading) -> dict[str, float]:
    """The stress is taken to be at fault, unless a unit of energy explains the factor better."""
    if energy_over_stress is None:
        return {}
    factor = energy_over_stress.value
    if not energy_over_stress.is_another_size:
        return {"stress": float(np.sign(factor))}
    if _cost("energy", factor, reading) < _cost("stress", 1 / factor, reading):
        return {"energy": abs(factor), "stress": float(np.sign(factor))}
    return {"stress": 1 / factor}


def _with_forces(
    factors: dict[str, Factor], by_forces: Witness, reading: Reading
) -> dict[str, float]:
    """From the scales of energy and stress relative to that of the forces."""
    sign = _sign_of_forces(factors, by_forces)
    stiffness = _relative_stiffness(by_forces)
    if stiffness < TOO_SOFT:  # which is a second witness, so a small factor is believed too
        factors = {label: Factor(factor.value, True) for label, factor in factors.items()}

    def scales_for(force_scale: float) -> dict[str, float]:
        scales = {"forces": sign * force_scale}
        for label, factor in factors.items():
            scale = Factor(sign * force_scale * factor.value, factor.is_sharp)
            scales[label] = scale.value if scale.is_another_size else float(np.sign(scale.value))
        return scales

    def implausibility(force_scale: float) -> float:
        scales = scales_for(force_scale)
        costs = {label: _cost(label, scale, reading) for label, scale in scales.items()}
        # A program that has its own unit of energy has it in the forces too.
        energy_unit = reading.unit_for("energy", scales.get("energy", 1.0))
        forces_unit = reading.unit_for("forces", force_scale)
        if energy_unit and forces_unit and forces_unit.startswith(f"{energy_unit}/"):
            costs["forces"] = max(costs["forces"] - KNOWN_UNIT, 0)
        odd_stiffness = np.log(stiffness / force_scale) / np.log(STIFFNESS_SLACK)
        return sum(costs.values()) + odd_stiffness**2

    limit = TOO_STIFF_FOR_BONDS if by_forces.spacing < COVALENT else TOO_STIFF
    to_agree = [1 / abs(factor.value) for factor in factors.values() if factor.is_another_size]
    if stiffness < limit and not to_agree:
        return scales_for(1.0)
    guesses = [1.0, *reading.scales("forces").values(), *to_agree]
    return scales_for(min(guesses, key=implausibility))


def _sign_of_forces(factors: dict[str, Factor], by_forces: Witness) -> float:
    """Stiffness decides only what the energies leave open, as a stretched dimer is unstable too."""
    stiffness = by_forces.stiffness
    if "energy" in factors:
        is_reversed = factors["energy"].value < 0 and np.mean(stiffness > 0) < 0.9
    elif "stress" in factors:
        is_reversed = factors["stress"].value < 0 and np.mean(stiffness < 0) > 0.7
    else:
        is_scan_of_a_bond = np.median(by_forces.data.frames.size[by_forces.frames]) <= 3
        is_reversed = (stiffness < 0).all() & ~is_scan_of_a_bond
    return -1.0 if is_reversed else 1.0


def _relative_stiffness(by_forces: Witness) -> float:
    """Over what is usual for bonds of that length."""
    usual = STIFFNESS / by_forces.spacing**2
    return float(np.median(np.abs(by_forces.stiffness))) / usual + 1e-12


def _cost(label: str, scale: float, reading: Reading) -> float:
    if abs(scale) == 1:
        return 0.0
    unit = reading.unit_for(label, scale)
    if unit is None:
        return UNKNOWN_FACTOR
    misfit = float(np.log(abs(scale) / reading.scales(label)[unit]) / np.log(UNIT_SLACK))
    return (RARE_UNIT if unit.startswith("rydberg") else KNOWN_UNIT) + misfit**2
