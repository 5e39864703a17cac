"""Units of length, energy, force and stress, under the names that files and users give them."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from app.errors import InputError

BOHR = 0.529177210544  # Å
HARTREE = 27.211386024367243  # eV; this and the next are ASE's, so that both read a file alike
KILOJOULE_PER_MOLE = 0.010364269574711572  # eV
GIGAPASCAL = 1 / 160.2176634  # eV/Å³


class Unit(NamedTuple):
    """A unit of a label. A number in the file, times `size`, is in eV and Å with ASE's sign."""

    name: str
    size: float

    def flipped(self) -> "Unit":
        """The unit with the opposite sign, for a pressure or for gradients in place of forces."""
        return Unit(self.name, -self.size)


@dataclass(frozen=True)
class Units:
    """What a file says of its labels' units. None stands where it says nothing.

    Attributes:
        energy: Also that of a virial. By default, eV.
        forces: By default, the unit of energy over that of length.
        stress: By default, the unit of energy over that of volume.
        length: The unit that the positions had, in Å.
        is_custom: Whether these are only its layout's custom, so that the user may name others.
    """

    energy: Unit | None = None
    forces: Unit | None = None
    stress: Unit | None = None
    length: float = 1.0
    is_custom: bool = False


UNSTATED = Units()
EV = Unit("eV", 1.0)
IN_HARTREE = Unit("hartree", HARTREE)
KCAL_PER_MOLE = Unit("kcal/mol", 4.184 * KILOJOULE_PER_MOLE)
EV_PER_ANGSTROM = Unit("eV/Å", 1.0)
HARTREE_PER_BOHR = Unit("hartree/bohr", HARTREE / BOHR)
EV_PER_CUBIC_ANGSTROM = Unit("eV/Å³", 1.0)
KILOBAR = Unit("kbar", GIGAPASCAL / 10)
VASP_STRESS = KILOBAR.flipped()
OUR_UNITS = Units(EV, EV_PER_ANGSTROM, EV_PER_CUBIC_ANGSTROM)
VASP_UNITS = Units(EV, EV_PER_ANGSTROM, VASP_STRESS)
ATOMIC_UNITS = Units(IN_HARTREE, HARTREE_PER_BOHR)

# Each unit, with its other spellings as `_simplified` leaves them.
LENGTHS = {
    Unit("Å", 1.0): "angstrom ang a ångström ase",
    Unit("bohr", BOHR): "au a0 atomicunit",
    Unit("nm", 10.0): "nanometer nanometre",
    Unit("pm", 0.01): "picometer picometre",
}
ENERGIES = {
    EV: "electronvolt",
    Unit("meV", 1e-3): "millielectronvolt",
    IN_HARTREE: "ha eh au atomicunit",
    Unit("rydberg", HARTREE / 2): "ry ryd",
    KCAL_PER_MOLE: "kcal kcal/mole kcalmol-1 kilocalorie/mole kilocalories/mole",
    Unit("kJ/mol", KILOJOULE_PER_MOLE): "kj kj/mole kjmol-1 kilojoule/mole kilojoules/mole",
}
PRESSURES = {
    Unit("GPa", GIGAPASCAL): "gigapascal",
    Unit("MPa", GIGAPASCAL / 1e3): "megapascal",
    Unit("Pa", GIGAPASCAL / 1e9): "pascal",
    KILOBAR: "kb kilobar",
    Unit("bar", GIGAPASCAL / 1e4): "",
    Unit("atm", 1.01325 * GIGAPASCAL / 1e4): "atmosphere",
}
ASK_FOR_UNITS = "name the unit with --units angstrom or --units bohr (data.units in training)"


def known_unit(name: object) -> float | None:
    """The length in Å of the unit with this name, if it is a unit of length."""
    unit = _looked_up(name, LENGTHS)
    if unit is None:
        return None
    return unit.size


def length_unit(name: object) -> float:
    """The unit's length in Å, from its name or from that length.

    >>> length_unit("nm"), length_unit("3.405")
    (10.0, 3.405)
    """
    try:
        length = known_unit(name) or float(str(name))
    except ValueError:
        length = math.nan
    if not 0 < length < math.inf:
        raise InputError(
            f"The unit of length {name!r} is not known. Choose from: angstrom, bohr, nm, pm, or "
            "its length in Å."
        )
    return length


def already_converted(energy: str, forces: str, stress: str = "eV/Å³") -> Units:
    """The units of a format whose numbers ASE has converted, by their names."""
    return Units(Unit(energy, 1.0), Unit(forces, 1.0), Unit(stress, 1.0))


def known_energy_unit(name: object) -> Unit | None:
    """The unit of energy with this name, or None if there is none."""
    return _looked_up(name, ENERGIES)


def energy_unit(name: object) -> Unit:
    """The unit of energy with this name. An unknown name is refused.

    >>> energy_unit("Ha").name
    'hartree'
    """
    unit = known_energy_unit(name)
    if unit is None:
        raise InputError(
            f"The unit of energy {name!r} is not known. Choose from: {_names(ENERGIES)}."
        )
    return unit


def forces_unit(name: object) -> Unit:
    """The unit of force with this name, which is one of energy over one of length.

    >>> forces_unit("kcal/mol/Ang").name, forces_unit("electronvoltperangstrom").name
    ('kcal/mol/Å', 'eV/Å')
    """
    text = _simplified(name)
    if text == "au":
        text = "hartree/bohr"
    unit = _quotient(text, power=1)
    if unit is None:
        raise InputError(
            f"The unit of force {name!r} is not known. Write it as eV/A or hartree/bohr."
        )
    return unit


def stress_unit(name: object) -> Unit:
    """The unit of stress with this name: a pressure, or an energy over a volume.

    >>> stress_unit("kB").name, stress_unit("Ry/bohr**3").name
    ('kbar', 'rydberg/bohr³')
    """
    unit = _looked_up(name, PRESSURES)
    cubed = re.fullmatch(r"(.*?)(\^3|\*\*3|³|3)", _simplified(name))
    if unit is None and cubed:
        unit = _quotient(cubed[1], power=3)
    if unit is None:
        raise InputError(
            f"The unit of stress {name!r} is not known. Choose from: {_names(PRESSURES)}, or "
            "write it as eV/A^3 or hartree/bohr^3."
        )
    return unit


def per_length(energy: Unit, length: float, power: int) -> Unit:
    """The unit of a force (`power` 1) or of a stress (`power` 3).

    Args:
        energy: The unit of energy.
        length: The unit of length, in Å.
        power: How often the energy is divided by it.
    """
    names = {unit.size: unit.name for unit in LENGTHS}
    length_name = names.get(length, f"({length:g} Å)")
    exponent = "³" if power == 3 else ""
    return Unit(f"{energy.name}/{length_name}{exponent}", energy.size / length**power)


def _quotient(text: str, power: int) -> Unit | None:
    """The unit that `ENERGY/LENGTH` names, with the length to that power."""
    above, _, below = text.rpartition("/")
    energy = known_energy_unit(above)
    length = known_unit(below)
    if energy is None or length is None:
        return None
    return per_length(energy, length, power)


def _looked_up(name: object, table: dict[Unit, str]) -> Unit | None:
    text = _simplified(name)
    for unit, other_spellings in table.items():
        spellings = {unit.name.lower(), *other_spellings.split()}
        if text in spellings or text.removesuffix("s") in spellings:
            return unit
    return None


def _simplified(name: object) -> str:
    """In lower case, without spaces, dots and brackets, and with a slash for "per"."""
    return re.sub(r"[\s._()]", "", str(name).lower()).replace("per", "/")


def _names(table: dict[Unit, str]) -> str:
    return ", ".join(unit.name for unit in table)
