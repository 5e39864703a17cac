"""What the user says about the files, where the files do not say it themselves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from app.errors import InputError
from app.files.units import length_unit


@dataclass(frozen=True)
class Hints:
    format: str | None = None
    elements: Sequence[str] = ()  # of the atom types 1, 2, …
    units: float | None = None  # the files' unit of length, in Å

    @classmethod
    def of(
        cls,
        format: str | None = None,
        elements: Sequence[str] | str | None = None,
        units: str | float | None = None,
    ) -> "Hints":
        """From the values of `--format`, `--elements` and `--units`.

        >>> Hints.of(elements="Ni,Al", units="nm")
        Hints(format=None, elements=('Ni', 'Al'), units=10.0)
        """
        names = elements.replace(",", " ").split() if isinstance(elements, str) else elements or ()
        return cls(format, tuple(map(str, names)), None if units is None else length_unit(units))

    def require_used(self, used: Collection[str]) -> None:
        """`used` names the hints that some frame was read with."""
        reasons = {"elements": "name their elements", "units": "have a unit of length of their own"}
        for name, reason in reasons.items():
            if getattr(self, name) and name not in used:
                raise InputError(f"--{name} would have no effect: these files {reason}.")


NO_HINTS = Hints()
