"""A jump from close up: the energy or the force at the probes on its two sides."""

from functools import partial

import numpy as np

from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.lines import STENCIL, WINDOW, Jump, ProbeLine
from app.geometry.graph import Array, lengths
from app.report.blocks import Figure
from app.report.plots import Axis, Guide, Layer, Marker, Plot, Series

FIRST_BEYOND = WINDOW // 2  # the index of the first probe past the jump


def jump_figure(
    setup: AuditSetup, line: ProbeLine, jump: Jump, quantity: str, coordinate: str
) -> Figure:
    """It needs no further probes, so a labelled file gets it too.

    Args:
        setup: That of the audit.
        line: The structures along which the jump lies.
        jump: The one to show.
        quantity: What jumps: "energy" or "forces".
        coordinate: The title of the line's axis.
    """
    names = [line.probe_name(point) for point in jump.window]
    if quantity == "energy":
        energies = setup.potential.energies(names)
        heights = energies - energies[FIRST_BEYOND - 1]
        title = "The energy, relative to the last probe before the jump"
        unit = "eV"
    else:
        forces = np.array([setup.potential.forces(name) for name in names])
        atom, heights = _force_that_jumps(forces)
        title = f"The force on atom {atom}, along its jump"
        unit = "eV/Å"
    plots = partial(_plots, jump, heights, title, coordinate, unit)
    return Figure("The jump from close up. Each point is a probe.", plots)


def _force_that_jumps(forces: Array) -> tuple[int, Array]:
    """The atom with the largest step in `[points, atoms, 3]`, and its force along that step."""
    steps = np.tensordot(STENCIL, forces, axes=1)
    atom = int(lengths(steps).argmax())
    direction = steps[atom] / lengths(steps[atom])
    return atom, forces[:, atom] @ direction


def _plots(jump: Jump, heights: Array, title: str, coordinate: str, unit: str) -> list[Plot]:
    """No line joins the two sides."""
    points = np.array(jump.window)
    tips = [f"{y:.4g} {unit}\n{coordinate}: {x:.5f}" for x, y in zip(points, heights, strict=True)]
    layers: list[Layer] = [Guide(x=jump.place, name=f"a jump of {jump.size:.2g} {unit}")]
    for side in (slice(FIRST_BEYOND), slice(FIRST_BEYOND, None)):
        layers.append(Series(points[side], heights[side], marker=Marker.CIRCLE, tips=tips[side]))
    before, after = heights[FIRST_BEYOND - 1 : FIRST_BEYOND + 1]
    note = f"The two probes beside the jump have {before:.4g} and {after:.4g} {unit}."
    return [Plot(title, Axis(coordinate), Axis(unit), layers, note)]
