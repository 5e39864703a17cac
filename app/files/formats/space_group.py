"""The sets of symmetry operations that a CIF's statements allow.

One space group can have several settings: its axes can be named in several ways, and some groups
have two origins. The same sites give another crystal in each.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import gemmi
import numpy as np

from app.errors import InputError
from app.geometry.graph import Array

# What may follow a Hermann-Mauguin symbol. S and Z are the ICSD's names for the two origins.
SUFFIX = re.compile(r"\s*(?::\s*([12HR])|\s([SZ])|([HR])|\(?origin[a-z ]*([12])\)?)$", re.I)
ORIGINS = {"S": "1", "Z": "2"}
ORIGIN_CODES = "12hr"  # origin choice 1 or 2, or hexagonal or rhombohedral axes
ONE_ORIGIN = "\0"  # gemmi's `ext` of a group that has no such choice
STANDARD_AXES = ("", "a", "b", "c", "a1", "b1", "c1")  # the cell picks a monoclinic group's axis
MONOCLINIC = range(3, 16)  # the numbers of these groups
UNIQUE_AXIS_B = re.compile(r"\w 1 \S+ 1")
# How far an operation may be from a rigid one, in the entries of R Rᵀ. That is 1% of a length or a
# degree of an angle, which covers a cell that was refined without constraints.
MAX_DISTORTION = 0.02


@dataclass(frozen=True)
class SymmetryStatements:
    """What a CIF says of its symmetry. Any of it may be missing.

    Attributes:
        operations: Such as `-x,y+1/2,z`.
        hall: The Hall symbol, which fixes the setting.
        symbol: The Hermann-Mauguin symbol.
        number: The group's number in the International Tables.
        code: That of the coordinate system: the origin, the axes, or both.
    """

    operations: list[str]
    hall: str | None
    symbol: str | None
    number: str | None
    code: str | None


@dataclass(frozen=True)
class SpaceGroupSetting:
    """One set of symmetry operations.

    Attributes:
        name: What messages call it.
        operations: `[operations, 4, 4]`, each a rotation and a translation of fractional
            coordinates.
        note: What had to be assumed to arrive at it.
    """

    name: str
    operations: Array
    note: str | None = None


def possible_settings(stated: SymmetryStatements, lattice: Array) -> list[SpaceGroupSetting]:
    """The settings that agree with a file's statements and with its lattice `[3, 3]` in Å.

    There is more than one where the file leaves a choice open.
    """
    if not stated.operations:
        return _fitting(_named(stated), lattice)
    operations = [_operation(text) for text in stated.operations]
    listed = SpaceGroupSetting("the listed operations", _matrices(operations))
    try:
        named = _fitting(_named(stated), lattice)
    except InputError:  # a setting that no table has is why operations are listed
        named = []
    # A list may stop at x,y,z, or leave out the centring.
    larger = [setting for setting in named if len(setting.operations) > len(operations)]
    return [listed, *larger]


def _named(stated: SymmetryStatements) -> list[SpaceGroupSetting]:
    """The settings that the Hall symbol, or else the symbol, the number and the code, may mean."""
    names_a_group = stated.symbol or stated.number
    if stated.hall:
        try:
            return [SpaceGroupSetting(stated.hall, _matrices(gemmi.symops_from_hall(stated.hall)))]
        except (RuntimeError, ValueError) as error:
            if not names_a_group:
                raise InputError(f"unknown Hall symbol {stated.hall!r}") from error
    if not names_a_group:
        return [SpaceGroupSetting("P 1", np.eye(4)[None])]

    if stated.symbol:
        groups, origin = _by_symbol(stated.symbol.strip(), stated.number)
    else:
        groups = _by_number(stated.number)
        origin = ""
    code = (stated.code or "").lower()
    if not origin and code and code[0] in ORIGIN_CODES:
        origin = code[0].upper()
    axes = code.lstrip(ORIGIN_CODES)

    chosen = groups
    if origin:
        chosen = [group for group in chosen if group.ext in (ONE_ORIGIN, origin)]
    if axes and not stated.symbol:  # a symbol has them in it
        chosen = [group for group in chosen if _has_axes(group, axes)]
    if not chosen:
        raise InputError(f"the space group {groups[0].hm} has no setting {origin + axes!r}")
    if stated.symbol or axes:
        return [_setting(group) for group in chosen]
    return [_standard(group, groups) for group in chosen if group.qualifier in STANDARD_AXES]


def _has_axes(group: gemmi.SpaceGroup, axes: str) -> bool:
    """`axes` is an order such as `cab`, or a monoclinic axis with or without its cell, as `b2`."""
    return axes in (group.qualifier or "abc", group.qualifier[:1])


def _standard(group: gemmi.SpaceGroup, all_settings: list[gemmi.SpaceGroup]) -> SpaceGroupSetting:
    """The standard setting, with a note if the number allows others."""
    if all(setting.hm == group.hm for setting in all_settings):
        return _setting(group)
    note = f"The space group is given by number alone, and is taken as {group.hm}."
    return _setting(group, note)


def _setting(group: gemmi.SpaceGroup, note: str | None = None) -> SpaceGroupSetting:
    name = group.xhm()
    if group.ext in "12":
        name = f"{group.hm} with origin choice {group.ext}"
    return SpaceGroupSetting(name, _matrices(group.operations()), note)


def _by_number(number: str | None) -> list[gemmi.SpaceGroup]:
    groups = [group for group in gemmi.spacegroup_table_itb() if str(group.number) == number]
    if not groups:
        raise InputError(f"unknown space group number {number!r}")
    return groups


def _by_symbol(symbol: str, number: str | None) -> tuple[list[gemmi.SpaceGroup], str]:
    """The settings that the symbol may mean, and the origin or the axes that it states."""
    name = symbol
    origin = ""
    suffix = SUFFIX.search(symbol)
    if suffix:
        name = symbol[: suffix.start()]
        origin = "".join(suffix.groups("")).upper()
    name = re.sub(r"[_()]", "", name)

    table = list(gemmi.spacegroup_table_itb())
    groups = []
    match = gemmi.find_spacegroup_by_name(name) or gemmi.find_spacegroup_by_name(_shortened(name))
    if match:
        groups = [group for group in table if group.hm == match.hm] or [match]
    if "1" not in name.split():  # a short monoclinic symbol does not say which axis is unique
        letters = name.replace(" ", "").lower()
        for group in table:
            if _short_monoclinic_symbol(group) == letters and group not in groups:
                groups.append(group)

    if not groups:
        raise InputError(f"unknown space group {symbol!r}")
    if number and number != str(groups[0].number):
        raise InputError(f"the space group {symbol!r} has not the number {number}")
    return groups, ORIGINS.get(origin, origin)


def _shortened(full_symbol: str) -> str:
    """
    >>> _shortened("P 21/n 21/m 21/a"), _shortened("P 4/m 2/m 2/m")
    ('P n m a', 'P 4/m m m')
    """
    centring, *axes = full_symbol.split() or [""]
    planes = [axis.rpartition("/")[2] for axis in axes]
    is_tetragonal_or_hexagonal = len(axes) == 3 and axes[0][0] in "46" and "3" not in axes[1]
    if is_tetragonal_or_hexagonal:
        planes[0] = axes[0]
    return " ".join([centring, *planes])


def _short_monoclinic_symbol(group: gemmi.SpaceGroup) -> str | None:
    """Such as `p21/c` for P 1 21/c 1."""
    if group.number not in MONOCLINIC:
        return None
    return "".join(part for part in group.hm.lower().split() if part != "1")


def _fitting(settings: list[SpaceGroupSetting], lattice: Array) -> list[SpaceGroupSetting]:
    """The settings whose operations keep the cell's lengths and angles."""
    fitting = []
    for setting in settings:
        rotations = lattice.T @ setting.operations[:, :3, :3] @ np.linalg.inv(lattice.T)
        distortion = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max()
        if distortion < MAX_DISTORTION:
            fitting.append(setting)
    if not fitting:
        raise InputError(f"the cell's lengths and angles do not fit {settings[0].name}")
    usual = [setting for setting in fitting if UNIQUE_AXIS_B.fullmatch(setting.name)]
    return usual or fitting  # a monoclinic group has b as its axis, if the cell allows


def _operation(text: str) -> gemmi.Op:
    try:
        return gemmi.Op(text)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot read the symmetry operation {text!r}") from error


def _matrices(operations: Iterable[gemmi.Op]) -> Array:
    return np.array([operation.float_seitz() for operation in operations])
