"""The sets of symmetry operations that a CIF's statements allow."""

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
STANDARD = ("", "a", "b", "c", "a1", "b1", "c1")  # of a monoclinic group, the cell picks the axis


@dataclass(frozen=True)
class Statements:
    operations: list[str]
    hall: str | None
    symbol: str | None
    number: str | None
    code: str | None  # of the coordinate system: the origin, the axes, or both


@dataclass(frozen=True)
class Symmetry:
    name: str
    operations: Array  # [operations, 4, 4], on fractional coordinates
    note: str | None = None


def symmetries(stated: Statements, lattice: Array) -> list[Symmetry]:
    """More than one where the file leaves a choice open."""
    if not stated.operations:
        return _fitting(_named(stated), lattice)
    listed = Symmetry("the listed operations", _matrices(map(_operation, stated.operations)))
    try:
        named = _fitting(_named(stated), lattice)
    except InputError:  # a setting that no table has is why operations are listed
        named = []
    # A list may stop at x,y,z, or leave out the centring.
    return [listed, *(one for one in named if len(one.operations) > len(listed.operations))]


def _named(stated: Statements) -> list[Symmetry]:
    if stated.hall:
        try:
            return [Symmetry(stated.hall, _matrices(gemmi.symops_from_hall(stated.hall)))]
        except (RuntimeError, ValueError) as error:
            if not (stated.symbol or stated.number):
                raise InputError(f"unknown Hall symbol {stated.hall!r}") from error
    if not (stated.symbol or stated.number):
        return [Symmetry("P 1", np.eye(4)[None])]
    groups, origin = _by_symbol(stated) if stated.symbol else (_by_number(stated.number), "")
    code = (stated.code or "").lower()
    origin = origin or (code[:1].upper() if code[:1] in tuple("12hr") else "")
    axes = code.lstrip("12hr")
    chosen = [group for group in groups if group.ext in ("\0", origin or group.ext)]
    if axes and not stated.symbol:  # a symbol has them in it
        chosen = [
            group for group in chosen if axes in (group.qualifier or "abc", group.qualifier[:1])
        ]
    if not chosen:
        raise InputError(f"the space group {groups[0].hm} has no setting {origin + axes!r}")
    if stated.symbol or axes:
        return [Symmetry(_name(group), _matrices(group.operations())) for group in chosen]
    return [_standard(group, groups) for group in chosen if group.qualifier in STANDARD]


def _standard(group: gemmi.SpaceGroup, settings: list[gemmi.SpaceGroup]) -> Symmetry:
    note = f"The space group is given by number alone, and is taken as {group.hm}."
    has_others = any(other.hm != group.hm for other in settings)
    return Symmetry(_name(group), _matrices(group.operations()), note if has_others else None)


def _by_number(number: str | None) -> list[gemmi.SpaceGroup]:
    groups = [one for one in gemmi.spacegroup_table_itb() if str(one.number) == str(number)]
    if not groups:
        raise InputError(f"unknown space group number {number!r}")
    return groups


def _by_symbol(stated: Statements) -> tuple[list[gemmi.SpaceGroup], str]:
    """The settings that the symbol may mean, and the origin or the axes that it states."""
    symbol = (stated.symbol or "").strip()
    suffix = SUFFIX.search(symbol)
    origin = "".join(suffix.groups("")).upper() if suffix else ""
    name = re.sub(r"[_()]", "", symbol[: suffix.start()] if suffix else symbol)
    table = list(gemmi.spacegroup_table_itb())
    found = gemmi.find_spacegroup_by_name(name) or gemmi.find_spacegroup_by_name(_shortened(name))
    groups = [one for one in table if found and one.hm == found.hm] or ([found] if found else [])
    if "1" not in name.split():  # a short monoclinic symbol does not say which axis is unique
        letters = name.replace(" ", "").lower()
        groups += [one for one in table if _short(one) == letters and one not in groups]
    if not groups:
        raise InputError(f"unknown space group {symbol!r}")
    if stated.number and stated.number != str(groups[0].number):
        raise InputError(f"the space group {symbol!r} has not the number {stated.number}")
    return groups, ORIGINS.get(origin, origin)


def _shortened(full: str) -> str:
    """P 21/n 21/m 21/a is P n m a, and P 4/m 2/m 2/m is P 4/m m m."""
    centring, *axes = full.split() or [""]
    keeps_first = len(axes) == 3 and axes[0][0] in "46" and "3" not in axes[1]
    short = [axis.rpartition("/")[2] for axis in axes]
    return " ".join([centring, *(axes[:1] if keeps_first else short[:1]), *short[1:]])


def _short(group: gemmi.SpaceGroup) -> str | None:
    is_monoclinic = 3 <= group.number <= 15
    return (
        "".join(part for part in group.hm.lower().split() if part != "1") if is_monoclinic else None
    )


def _fitting(candidates: list[Symmetry], lattice: Array) -> list[Symmetry]:
    """Those whose operations keep the cell's lengths and angles."""
    fitting = []
    for candidate in candidates:
        turns = lattice.T @ candidate.operations[:, :3, :3] @ np.linalg.inv(lattice.T)
        if np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max() < 0.02:
            fitting.append(candidate)
    if not fitting:
        raise InputError(f"the cell's lengths and angles do not fit {candidates[0].name}")
    usual = [one for one in fitting if re.fullmatch(r"\w 1 \S+ 1", one.name)]
    return usual or fitting  # a monoclinic group has b as its axis, if the cell allows


def _name(group: gemmi.SpaceGroup) -> str:
    return f"{group.hm} with origin choice {group.ext}" if group.ext in "12" else group.xhm()


def _operation(text: str) -> gemmi.Op:
    try:
        return gemmi.Op(text)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"cannot read the symmetry operation {text!r}") from error


def _matrices(operations: Iterable[gemmi.Op]) -> Array:
    return np.array([operation.float_seitz() for operation in operations])
