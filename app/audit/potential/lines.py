"""A line of structures, and the jumps of an energy or of forces along it.

Six evenly spaced points give the height of a step between the middle two, exactly so for a
polynomial of degree 4 with a step on it. Halving the spacing shrinks a smooth curve's apparent step
32 times, and leaves a real one as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from ase import Atoms
from numpy.lib.stride_tricks import sliding_window_view

from app.audit.potential.bench import Bench
from app.audit.potential.noise import MARGIN
from app.geometry.graph import Array, lengths

STENCIL = np.array([-1, 5, -10, 10, -5, 1]) / 6
HALVINGS = 9
FINEST = 2.5e-5  # Å, or of a strain; float32 cannot place atoms much more finely
LEAST = 1e-8  # eV, or eV/Å


@dataclass(frozen=True)
class Line:
    name: str
    build: Callable[[float], Atoms]
    grid: Array  # evenly spaced
    digits: int  # that tell its points apart

    def probe(self, t: float) -> str:
        is_round = abs(t - round(t, self.digits)) < 1e-9
        return f"{self.name}_{t:.{self.digits if is_round else 7}f}"

    def probes(self) -> dict[str, Atoms]:
        return {self.probe(t): self.build(t) for t in self.grid}

    def values(self, bench: Bench, points: Sequence[float] | Array, of: str = "energy") -> Array:
        """`[points, components]`, with NaN where there is no answer."""
        known, rows = bench.potential.probes, []
        for name, t in zip(map(self.probe, points), points, strict=True):
            label = bench.potential.ask(name, known[name] if name in known else self.build(t))
            value = getattr(label, of, None)
            if of == "forces" and value is not None:
                value = value - value.mean(axis=0)  # a net force has a check of its own
            rows.append(np.ravel(np.nan if value is None else value))
        return np.array(np.broadcast_arrays(*rows))


@dataclass(frozen=True)
class Jump:
    size: float
    between: tuple[float, float]
    probes: tuple[str, str]

    def is_beside(self, other: "Jump") -> bool:
        width = max(np.ptp(self.between), np.ptp(other.between))
        return bool(abs(np.mean(self.between) - np.mean(other.between)) < 3 * width)


def jumps(bench: Bench, line: Line, of: str = "energy", tries: int = 3) -> Iterator[Jump]:
    """The likeliest first. A file has no points between, so there a step must stand out alone."""
    windows = sliding_window_view(line.grid, len(STENCIL))
    values = sliding_window_view(line.values(bench, line.grid, of), len(STENCIL), axis=0)
    steps = np.nan_to_num(lengths(values @ STENCIL))
    least = np.array([_least(bench, line, points, of) for points in windows])
    around = sliding_window_view(np.pad(steps, 4, mode="edge"), 9)[:, [0, 1, 7, 8]]
    score = np.where(steps > least, steps / (least + around.max(axis=1)), 0)
    for _ in range(tries):
        if not score[at := int(score.argmax())]:
            return
        near = slice(max(at - 1, 0), at + 2)
        at = near.start + int(steps[near].argmax())  # a step echoes in the windows beside it
        if bench.potential.calculator is not None:
            yield from _narrowed(bench, line, windows[at], of)
        elif score[at] > 10:
            yield _jump(line, _largest_step(values[at].T), windows[at])
        score[near] = score[max(at - 1, 0) : at + 2] = 0


def step_across(bench: Bench, line: Line, jump: Jump, of: str) -> float:
    """The height of a step at the place of a jump on another line. 0 if it is within the noise."""
    low, high = jump.between
    points = low + (high - low) * np.arange(-2, 4)
    step = _largest_step(line.values(bench, points, of))
    return step if step > _least(bench, line, points, of) else 0.0


def _largest_step(values: Array) -> float:
    """Of six rows of an energy or of forces. For forces it is that on one atom."""
    steps = STENCIL @ values
    return float(lengths(steps.reshape(-1, min(len(steps), 3))).max())


def _narrowed(bench: Bench, line: Line, points: Array, of: str) -> Iterator[Jump]:
    heights = []
    for _ in range(min(HALVINGS, int(np.log2((points[1] - points[0]) / FINEST)))):
        finer = np.linspace(points[1], points[4], 7)
        values = line.values(bench, finer, of)
        steps = lengths(sliding_window_view(values, len(STENCIL), axis=0) @ STENCIL)
        points = finer[steps.argmax() :][: len(STENCIL)]
        if not steps.max() > _least(bench, line, points, of):
            return
        heights.append(steps.max())
    values = line.values(bench, points, of)
    across = lengths(np.diff(values, axis=0))
    if np.ptp(heights[-3:]) < 0.2 * heights[-1] and across.argmax() in (1, 2, 3):
        yield _jump(line, _largest_step(values), points)


def _least(bench: Bench, line: Line, points: Array, of: str) -> float:
    names = [name for name in map(line.probe, points) if name in bench.potential.labels]
    if len(names) < len(points):
        return np.inf
    noise = (
        bench.noise_of(names)
        if of == "energy"
        else bench.force_noise(line.values(bench, points, of))
    )
    return max(2 * MARGIN * noise, LEAST)


def _jump(line: Line, size: float, points: Array) -> Jump:
    low, high = map(float, points[2:4])
    return Jump(float(size), (low, high), (line.probe(low), line.probe(high)))
