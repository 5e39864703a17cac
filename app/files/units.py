"""Units of length. Every frame is in Å once it is read."""

import math
from dataclasses import replace

from app.errors import InputError
from app.files import labels
from app.files.frame import Frame
from app.files.precision import DEFAULT_TOLERANCE

BOHR = 0.529177210544  # Å
LENGTHS = {
    **dict.fromkeys(["angstrom", "ang", "a", "å", "ångström", "ase"], 1.0),
    **dict.fromkeys(["bohr", "au", "a.u.", "atomic_unit"], BOHR),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 10.0),
    **dict.fromkeys(["pm", "picometer", "picometre"], 0.01),
}
ASK_FOR_UNITS = "name the unit with --units angstrom or --units bohr (data.units in training)"


def known_unit(name: object) -> float | None:
    return LENGTHS.get(str(name).strip().lower().removesuffix("s"))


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


def in_angstrom(frame: Frame, unit: float, forces_too: bool = True) -> Frame:
    """A frame whose lengths were in `unit`. Its forces become forces per Å."""
    if unit == 1:
        return frame
    graph = replace(frame.graph, pos=unit * frame.graph.pos, lattice=unit * frame.graph.lattice)
    arrays = dict(frame.arrays)
    if forces_too and (key := labels.find(arrays, labels.FORCES)):
        arrays[key] = arrays[key] / unit
    rounding = frame.tolerance if frame.tolerance > DEFAULT_TOLERANCE else 3e-5  # five decimals
    return replace(
        frame,
        graph=graph,
        tolerance=max(DEFAULT_TOLERANCE, float(f"{unit * rounding:.2g}")),
        arrays=arrays,
        box=frame.box and (unit * frame.box[0], frame.box[1]),
        text=None,
    )


def in_the_users_unit(frame: Frame, unit: float | None) -> Frame:
    """For a file that states no unit, and is in Å unless `--units` says otherwise."""
    if unit is None:
        return frame
    note = f"Its lengths are read in units of {unit:.4g} Å, as --units says."
    notes = [*frame.notes, note] if unit != 1 else frame.notes
    return replace(in_angstrom(frame, unit), notes=notes, hints=(*frame.hints, "units"))
