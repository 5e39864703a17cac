"""What the user says about the files, where the files do not say it themselves."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from app.errors import InputError, require_choice
from app.files import units as unit_names
from app.files.keys import FORCES, STRESS, Wanted
from app.files.units import Unit

# Why a hint can have no effect.
UNUSED = {
    "elements": "these files name their elements",
    "units": "these files have a unit of length of their own",
    "energy_unit": "these files have no energies, or state another unit for them",
    "forces_unit": "no forces are read, or the files state another unit for them",
    "stress_unit": "no stress is read, or only a virial, or the files state another unit for it",
}


def as_flag(name: str, value: str = "") -> str:
    """A hint as the command line of a scan has it.

    >>> as_flag("stress_unit", "GPa")
    '--stress-unit GPa'
    """
    return f"--{name.replace('_', '-')} {value}".strip()


def as_data_key(name: str, value: str = "") -> str:
    """A hint as the command line of a fit has it.

    >>> as_data_key("stress_unit", "GPa"), as_data_key("flip", "forces,stress")
    ('data.stress_unit=GPa', 'data.flip=[forces,stress]')
    """
    if "," in value:
        value = f"[{value}]"
    return f"data.{name}={value}".removesuffix("=")


@dataclass(frozen=True)
class Hints:
    """What the user's flags say about the files.

    Attributes:
        format: The name or the ending of their format.
        elements: The symbols of the atom types 1, 2, …, for files that only number them.
        units: Their unit of length, in Å.
        energy_unit: That of their energies.
        forces_unit: That of their forces.
        stress_unit: That of their stresses.
        flip: The quantities whose sign is to be reversed.
        wanted: The keys of the labels.
        scales_extended_xyz: Whether `units` holds for extended XYZ too, which is otherwise in Å.
    """

    format: str | None = None
    elements: Sequence[str] = ()
    units: float | None = None
    energy_unit: Unit | None = None
    forces_unit: Unit | None = None
    stress_unit: Unit | None = None
    flip: Sequence[str] = ()
    wanted: Wanted = field(default_factory=Wanted)
    scales_extended_xyz: bool = False

    @classmethod
    def of(
        cls,
        format: str | None = None,
        elements: Sequence[str] | str | None = None,
        units: str | float | None = None,
        energy_unit: str | None = None,
        forces_unit: str | None = None,
        stress_unit: str | None = None,
        flip: Sequence[str] | str | None = None,
    ) -> "Hints":
        """Check the values of the flags with these names. A list may be a text, as "Ni,Al".

        >>> hints = Hints.of(elements="Ni,Al", units="nm", flip="Forces")
        >>> hints.elements, hints.units, hints.flip
        (('Ni', 'Al'), 10.0, ('forces',))
        """
        flipped = tuple(word.lower() for word in _words(flip))
        for quantity in flipped:
            require_choice("label to flip", quantity, (FORCES, STRESS))
        return cls(
            format=format,
            elements=_words(elements),
            units=_if_given(unit_names.length_unit, units),
            energy_unit=_if_given(unit_names.energy_unit, energy_unit),
            forces_unit=_if_given(unit_names.forces_unit, forces_unit),
            stress_unit=_if_given(unit_names.stress_unit, stress_unit),
            flip=flipped,
        )

    @property
    def changes_labels(self) -> bool:
        """Whether the user has named a unit or a sign for any label."""
        return bool(self.energy_unit or self.forces_unit or self.stress_unit or self.flip)

    def require_used(self, used: Collection[str], spelled: Callable[..., str] = as_flag) -> None:
        """Refuse a hint that no frame was read with.

        Args:
            used: The `hints` of all frames.
            spelled: `as_flag` or `as_data_key`, for the message.
        """
        for name, reason in UNUSED.items():
            if getattr(self, name) and name not in used:
                raise InputError(f"{spelled(name)} would have no effect: {reason}.")
        for quantity in self.flip:
            if f"flip {quantity}" not in used:
                raise InputError(
                    f"{spelled('flip', quantity)} would have no effect: no frame has {quantity}."
                )


def _if_given(unit_named: Callable[[object], Any], name: object) -> Any:
    if name is None:
        return None
    return unit_named(name)


def _words(listed: Sequence[str] | str | None) -> tuple[str, ...]:
    if isinstance(listed, str):
        return tuple(listed.replace(",", " ").split())
    return tuple(str(word) for word in listed or ())


NO_HINTS = Hints()
