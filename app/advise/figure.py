"""The error against each setting, with the others as advised, and against cost."""

import math
from dataclasses import replace

from app.advise.result import Advice
from app.limits.result import Step
from app.limits.wording import setting
from app.report.plots import COLOURS, Axis, Line, Marker, Plot, Series
from app.report.wording import counted

SETTINGS = {
    "cutoff": "cutoff (Å)",
    "layers": "layers",
    "order": "tensor order",
    "body_order": "body order",
}
ROUND_COSTS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]  # µs
BY_LAYERS = {1: COLOURS[0], 2: COLOURS[1], 3: COLOURS[4]}


def setting_plots(advice: Advice) -> list[Plot]:
    """All on one scale, so that the steepest is the setting that matters most."""
    curves = {name: _along(name, advice) for name in SETTINGS}
    highest = max(_height(step, advice) for steps in curves.values() for step in steps)
    y = Axis(_quantity(advice), (0, 1.08 * highest or 1))
    plots = []
    for name, steps in curves.items():
        curve = replace(_points(steps, name, advice), line=Line.SOLID, marker=Marker.CIRCLE)
        x = Axis(SETTINGS[name], ticks=[getattr(step, name) for step in steps])
        title = f"Against the {SETTINGS[name].removesuffix(' (Å)')}"
        plots.append(Plot(title, x, y, [curve, _advised(name, advice)]))
    return plots


def cost_plots(advice: Advice) -> list[Plot]:
    layers = []
    for depth, colour in BY_LAYERS.items():
        steps = [step for step in advice.ladder if step.layers == depth]
        layers.append(
            replace(_points(steps, "cost", advice), name=counted(depth, "layer"), colour=colour)
        )
    whose = "your model" if advice.is_present_given else "a usual model"
    present = _points([advice.present], "cost", advice)
    layers.append(replace(present, name=whose, colour=COLOURS[3], marker=Marker.SQUARE))
    highest = max(_height(step, advice) for step in advice.ladder)
    costs = [step.cost for step in advice.ladder]
    ticks = [tick for tick in ROUND_COSTS if min(costs) / 1.5 < tick < 1.5 * max(costs)]
    x = Axis("µs an atom and step on one core, logarithmic", is_log=True, ticks=ticks)
    y = Axis(_quantity(advice), (0, 1.08 * highest or 1))
    return [Plot("Against the cost of training", x, y, [*layers, _advised("cost", advice)])]


def _points(steps: list[Step], name: str, advice: Advice) -> Series:
    """Their errors against the attribute `name`."""
    heights = [_height(step, advice) for step in steps]
    tips = [
        "\n".join([*setting(step).split(", "), f"{_quantity(advice)}: {height:.3g}"])
        for step, height in zip(steps, heights, strict=True)
    ]
    places = [getattr(step, name) for step in steps]
    return Series(places, heights, line=None, marker=Marker.DOT, tips=tips)


def _advised(name: str, advice: Advice) -> Series:
    point = _points([advice.advice], name, advice)
    return replace(point, name="advised", colour=COLOURS[2], marker=Marker.STAR)


def _along(name: str, advice: Advice) -> list[Step]:
    """One rung for each value of this setting, whose other settings are closest to the advice."""
    advised = advice.advice.rung
    steps = []
    for value in sorted({getattr(step, name) for step in advice.ladder}):
        candidates = [step for step in advice.ladder if getattr(step, name) == value]
        steps.append(min(candidates, key=lambda step: math.dist(step.rung, advised)))
    return steps


def _height(step: Step, advice: Advice) -> float:
    if not advice.is_energy:
        return step.energy_rmse
    return 1000 * (step.energy_rmse if step.forces_rmse is None else step.forces_rmse)


def _quantity(advice: Advice) -> str:
    if not advice.is_energy:
        return f"RMSE of {advice.label}"
    return "energy RMSE (meV)" if advice.advice.forces_rmse is None else "force RMSE (meV/Å)"
