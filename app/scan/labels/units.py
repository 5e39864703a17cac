"""The units in which labels are often left by mistake."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from app.errors import InputError
from app.files.summary import LabelSummary
from app.files.units import energy_unit, forces_unit, known_energy_unit, stress_unit

OUR_UNIT = {"energy": "eV", "forces": "eV/Å", "stress": "eV/Å³"}
UNIT_SLACK = 1.35  # the factor to within which a unit must explain a whole set

ENERGY_UNITS = ("eV", "hartree", "rydberg", "kcal/mol", "kJ/mol", "meV")
FORCE_UNITS = (
    *(f"{name}/Å" for name in ENERGY_UNITS),
    *("hartree/bohr", "rydberg/bohr", "eV/bohr", "kJ/mol/nm"),
)
STRESS_UNITS = ("eV/Å³", "GPa", "kbar", "bar", "Pa", "hartree/bohr³")
READERS = {"energy": energy_unit, "forces": forces_unit, "stress": stress_unit}
# By label, the size of each unit in ours.
UNITS = {
    label: {name: READERS[label](name).size for name in names}
    for label, names in zip(READERS, (ENERGY_UNITS, FORCE_UNITS, STRESS_UNITS), strict=True)
}


class Mistake(NamedTuple):
    """A label that is `factor` times what it should be. `unit` is None for a sign alone."""

    factor: float
    unit: str | None


@dataclass(frozen=True)
class Reading:
    """How most frames' labels were read. The default is a file in eV and Å, with no settings.

    Attributes:
        units: By label, the unit that the file's numbers were taken to have.
        settings: The names of the user's settings that the frames were read with.
        is_virial: Whether the stress came from a virial, which has the unit of the energy.
    """

    units: Mapping[str, str] = field(default_factory=OUR_UNIT.copy)
    settings: Collection[str] = ()
    is_virial: bool = False

    @classmethod
    def of(cls, summary: LabelSummary, settings: Collection[str]) -> Self:
        sources = summary["energy"], summary["forces"], summary["stress"]
        units = {
            label: OUR_UNIT[label] if source is None else source["unit"]
            for label, source in zip(OUR_UNIT, sources, strict=True)
        }
        is_virial = known_energy_unit(units["stress"]) is not None
        if is_virial:
            units["stress"] += "/Å³"
        return cls(units, settings, is_virial)

    @property
    def flipped(self) -> set[str]:
        """The labels whose sign the user has reversed."""
        return {label for label in OUR_UNIT if f"flip {label}" in self.settings}

    def is_stated(self, label: str) -> bool:
        """Whether the unit is the files' own, which no setting changes."""
        is_the_users = not {f"{label}_unit", "energy_unit", "units"}.isdisjoint(self.settings)
        return self.units[label] != OUR_UNIT[label] and not is_the_users

    def scales(self, label: str) -> dict[str, float]:
        """For each other unit, how many times too large the label is if the file has that unit."""
        size_as_read = 1.0
        with suppress(InputError):  # a unit of length that has no name
            size_as_read = READERS[label](self.units[label]).size
        scales = {unit: size_as_read / size for unit, size in UNITS[label].items()}
        return {unit: scale for unit, scale in scales.items() if abs(scale - 1) > 0.02}

    def unit_for(self, label: str, scale: float) -> str | None:
        """The unit that explains such a scale, if one does.

        >>> Reading().unit_for("stress", -150.0), Reading().unit_for("stress", 500.0)
        ('GPa', None)
        """
        gaps = {unit: abs(np.log(abs(scale) / its)) for unit, its in self.scales(label).items()}
        unit = min(gaps, key=gaps.__getitem__)
        return unit if gaps[unit] < np.log(UNIT_SLACK) else None

    def mistakes(self, label: str) -> list[Mistake]:
        """Each unit, and the sign with and without them."""
        in_units = [Mistake(scale, unit) for unit, scale in self.scales(label).items()]
        reversed_too = [Mistake(-scale, unit) for scale, unit in in_units]
        return [Mistake(-1.0, None), *in_units, *reversed_too]
