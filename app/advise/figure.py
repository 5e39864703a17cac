"""The error against each setting, with the others as advised, and against cost."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from app.advise.result import Advice
from app.limits.result import Step
from app.report.figures import plain
from app.report.wording import counted

AXES = {
    "cutoff": "cutoff (Å)",
    "layers": "layers",
    "order": "tensor order",
    "body_order": "body order",
}
COLOURS = {1: "C0", 2: "C1", 3: "C4"}  # by layers
ADVISED: dict = {
    "marker": "*",
    "markersize": 14,
    "color": "C2",
    "linestyle": "",
    "label": "advised",
}
PRESENT: dict = {"marker": "s", "markersize": 8, "color": "C3", "linestyle": "", "mfc": "none"}


def advice_figure(advice: Advice) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    panels = figure.subplot_mosaic([list(AXES), ["cost"] * len(AXES)], sharey=True)
    for name, title in AXES.items():
        steps = _along(name, advice)
        values = [getattr(step, name) for step in steps]
        panels[name].plot(values, [_height(step, advice) for step in steps], "o-")
        panels[name].plot(getattr(advice.advice, name), _height(advice.advice, advice), **ADVISED)
        panels[name].set(xlabel=title, xticks=values)
        panels[name].xaxis.set_major_formatter("{x:g}")
    _against_cost(panels["cost"], advice)
    for name, axes in panels.items():
        axes.spines[["top", "right"]].set_visible(False)
        if name in ("cutoff", "cost"):
            axes.set_ylabel(_quantity(advice))
    panels["cost"].set_ylim(bottom=0)
    return figure


def _along(name: str, advice: Advice) -> list[Step]:
    """One rung for each value of this setting, whose other settings are closest to the advice."""
    advised = advice.advice.rung
    steps = []
    for value in sorted({getattr(step, name) for step in advice.ladder}):
        candidates = [step for step in advice.ladder if getattr(step, name) == value]
        steps.append(min(candidates, key=lambda step: math.dist(step.rung, advised)))
    return steps


def _against_cost(axes: Axes, advice: Advice) -> None:
    for layers, colour in COLOURS.items():
        steps = [step for step in advice.ladder if step.layers == layers]
        costs = [step.cost for step in steps]
        heights = [_height(step, advice) for step in steps]
        axes.plot(costs, heights, ".", color=colour, label=counted(layers, "layer"))
    axes.plot(advice.advice.cost, _height(advice.advice, advice), **ADVISED)
    whose = "your model" if advice.is_present_given else "a usual model"
    axes.plot(advice.present.cost, _height(advice.present, advice), **PRESENT, label=whose)
    axes.set(xscale="log", xlabel="cost of a training step (µs an atom, on one core)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, ncols=5, loc="upper right")


def _height(step: Step, advice: Advice) -> float:
    if not advice.is_energy:
        return step.energy_rmse
    return 1000 * (step.energy_rmse if step.forces_rmse is None else step.forces_rmse)


def _quantity(advice: Advice) -> str:
    if not advice.is_energy:
        return f"RMSE of {plain(advice.label)}"
    return "energy RMSE (meV)" if advice.advice.forces_rmse is None else "force RMSE (meV/Å)"
