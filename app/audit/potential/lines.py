"""A line of structures, and the jumps of the energy or of the forces along it.

Six evenly spaced points give the height of a step between the middle two, exactly so for a
polynomial of degree 4 with a step on it. Halving the spacing shrinks a smooth curve's apparent step
32 times, and leaves a real one as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from ase import Atoms
from numpy.lib.stride_tricks import sliding_window_view

from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.noise import MARGIN
from app.geometry.graph import Array, lengths
from app.subjects.potential import Label, Probes

STENCIL = np.array([-1, 5, -10, 10, -5, 1]) / 6  # the fifth difference, which is 1 for a unit step
WINDOW = len(STENCIL)
HALVINGS = 9
FINEST_SPACING = 2.5e-5  # Å, or of a strain; float32 cannot place atoms much more finely
LEAST_STEP = 1e-8  # eV, or eV/Å; the last digit in a file
SETTLED = 0.2  # of its height; a real step changes by less over the last three halvings
STANDS_OUT = 10  # times the steps nearby; a file cannot be asked for halvings, so this must do
BESIDE = 3  # widths of their intervals, within which two jumps are at one place


@dataclass(frozen=True)
class ProbeLine:
    """Structures along one coordinate, such as a distance in Å or a strain.

    Attributes:
        name: The start of the names of its probes.
        build: Makes the structure at a value of the coordinate.
        grid: The evenly spaced values `[points]` that are always asked.
        digits: The decimals that tell those values apart in a name.
        offset: By how much those values exceed the round numbers in their names.
    """

    name: str
    build: Callable[[float], Atoms]
    grid: Array
    digits: int
    offset: float = 0.0

    def probe_name(self, coordinate: float) -> str:
        nominal = coordinate - self.offset
        if abs(nominal - round(nominal, self.digits)) < 1e-9:
            return f"{self.name}_{nominal:.{self.digits}f}"
        return f"{self.name}_{coordinate:.7f}"  # between the points of the grid

    def probes(self) -> Probes:
        return {self.probe_name(coordinate): self.build(coordinate) for coordinate in self.grid}

    def values(
        self, setup: AuditSetup, points: Sequence[float] | Array, quantity: str = "energy"
    ) -> Array:
        """The "energy" `[points, 1]` or the "forces" `[points, 3 × atoms]`. NaN without a label."""
        rows = []
        for coordinate in points:
            name = self.probe_name(coordinate)
            if name in setup.potential.probes:
                label = setup.potential.label(name)
            else:
                label = setup.potential.ask(name, self.build(coordinate))
            rows.append(_row(label, quantity))
        return np.array(np.broadcast_arrays(*rows))


@dataclass(frozen=True)
class Jump:
    """A step on a line.

    Attributes:
        size: In eV, or in eV/Å on one atom.
        between: The values of the line's coordinate on its two sides.
        probes: The names of the structures there.
        window: The six values of the coordinate on which it was measured, three on each side.
    """

    size: float
    between: tuple[float, float]
    probes: tuple[str, str]
    window: tuple[float, ...]

    @property
    def place(self) -> float:
        return float(np.mean(self.between))

    def is_beside(self, other: "Jump") -> bool:
        width = max(np.ptp(self.between), np.ptp(other.between))
        return bool(abs(self.place - other.place) < BESIDE * width)


def jumps(
    setup: AuditSetup, line: ProbeLine, quantity: str = "energy", tries: int = 3
) -> Iterator[Jump]:
    """The jumps of the "energy" or the "forces" at the `tries` likeliest places, in that order."""
    windows = sliding_window_view(line.grid, WINDOW)
    values = line.values(setup, line.grid, quantity)
    steps = np.nan_to_num(_apparent_steps(values))
    thresholds = np.array([_threshold(setup, line, points, quantity) for points in windows])

    # A place is likely if its step stands out from those three and four windows to either side.
    surroundings = sliding_window_view(np.pad(steps, 4, mode="edge"), 9)
    background = surroundings[:, [0, 1, 7, 8]].max(axis=1)
    scores = np.where(steps > thresholds, steps / (thresholds + background), 0)

    for _ in range(tries):
        likeliest = int(scores.argmax())
        if scores[likeliest] == 0:
            return
        # A step echoes in the windows beside it, and is highest in its own.
        nearby = _with_neighbours(likeliest)
        index = nearby.start + int(steps[nearby].argmax())
        if setup.potential.calculator is not None:
            jump = _confirmed_by_halving(setup, line, windows[index], quantity)
            if jump is not None:
                yield jump
        elif scores[index] > STANDS_OUT:
            yield _jump(line, windows[index], values[index : index + WINDOW])
        scores[nearby] = 0
        scores[_with_neighbours(index)] = 0


def step_across(setup: AuditSetup, line: ProbeLine, jump: Jump, quantity: str) -> float:
    """The height of a step at the place of a jump on another line. 0 if it is within the noise."""
    low, high = jump.between
    points = low + (high - low) * np.arange(-2, 4)
    step = _largest_step(line.values(setup, points, quantity))
    if step > _threshold(setup, line, points, quantity):
        return step
    return 0.0


def _row(label: Label | None, quantity: str) -> Array:
    if label is None:
        return np.array([np.nan])
    if quantity == "energy":
        return np.array([label.energy])
    if label.forces is None:
        return np.array([np.nan])
    return np.ravel(label.forces - label.forces.mean(axis=0))  # a net force has a check of its own


def _with_neighbours(index: int) -> slice:
    return slice(max(index - 1, 0), index + 2)


def _apparent_steps(values: Array) -> Array:
    """`[windows]`, from values `[points, components]`."""
    return lengths(sliding_window_view(values, WINDOW, axis=0) @ STENCIL)


def _largest_step(values: Array) -> float:
    """In one window of values `[6, components]`. For forces it is the step on one atom."""
    steps = STENCIL @ values
    components_an_atom = min(len(steps), 3)
    return float(lengths(steps.reshape(-1, components_an_atom)).max())


def _confirmed_by_halving(
    setup: AuditSetup, line: ProbeLine, points: Array, quantity: str
) -> Jump | None:
    """Close in on the step in one window. None if it melts away, as on a smooth curve."""
    spacing = points[1] - points[0]
    halvings = min(HALVINGS, int(np.log2(spacing / FINEST_SPACING)))
    heights = []
    for _ in range(halvings):
        finer = np.linspace(points[1], points[4], WINDOW + 1)
        steps = _apparent_steps(line.values(setup, finer, quantity))
        start = steps.argmax()
        points = finer[start : start + WINDOW]
        is_above_noise = steps.max() > _threshold(setup, line, points, quantity)
        if not is_above_noise:
            return None
        heights.append(steps.max())

    values = line.values(setup, points, quantity)
    has_settled = np.ptp(heights[-3:]) < SETTLED * heights[-1]
    changes = lengths(np.diff(values, axis=0))
    is_inside = changes.argmax() in (1, 2, 3)  # a steep wall changes most at an end of the window
    if has_settled and is_inside:
        return _jump(line, points, values)
    return None


def _threshold(setup: AuditSetup, line: ProbeLine, points: Array, quantity: str) -> float:
    """The least step that counts in one window. Infinite if a point has no label."""
    names = [line.probe_name(coordinate) for coordinate in points]
    if any(name not in setup.potential.labels for name in names):
        return np.inf
    if quantity == "energy":
        noise = setup.energy_noise(names)
    else:
        noise = setup.force_noise(line.values(setup, points, quantity))
    return max(2 * MARGIN * noise, LEAST_STEP)  # the stencil adds up the noise of six points


def _jump(line: ProbeLine, points: Array, values: Array) -> Jump:
    low = float(points[2])
    high = float(points[3])
    probes = (line.probe_name(low), line.probe_name(high))
    return Jump(_largest_step(values), (low, high), probes, tuple(points.tolist()))
