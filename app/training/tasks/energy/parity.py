"""A fit's predictions against its labels, and the way from each point to its frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from app.files.frame import Frame
from app.files.titles import title_of
from app.geometry.graph import Array, lengths, starts
from app.report.blocks import Arrows, Figure, Gallery, Structure, Structures
from app.report.plots import GREY, Axis, Marker, Plot, Series
from app.report.structures import from_the_widest_side
from app.report.wording import in_mev
from app.training.tasks.energy.data import forces_or_nan, stress_or_nan

UNITS = {"energy": "eV", "forces": "eV/Å", "stress": "eV/Å³"}
ALL_DRAWN = 3_000  # points, up to which none is left out
WORST_DRAWN = 1_000  # points of a larger plot, which are drawn whatever covers them
GRID = 150  # cells across a plot; each is half as wide as a point's marker
LONGEST_TITLE = 36  # characters in a tip, which must fit on a phone


@dataclass(frozen=True)
class Points:
    """Every labelled component of one quantity, in the order of the frames.

    Attributes:
        predicted: `[points]`, in eV and Å.
        label: `[points]`, likewise.
        row: `[points]`, the place of each one's frame among the test frames.
        component: `[points]`, its place in that frame's flattened label.
    """

    predicted: Array
    label: Array
    row: Array
    component: Array

    @cached_property
    def miss(self) -> Array:
        """A prediction that is no number misses by most."""
        return np.nan_to_num(np.abs(self.predicted - self.label), nan=np.inf)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Of both axes, so that the diagonal runs from corner to corner."""
        values = np.concatenate([self.label, self.predicted[np.isfinite(self.predicted)]])
        margin = 0.05 * np.ptp(values) or 1e-3
        return float(values.min() - margin), float(values.max() + margin)

    @cached_property
    def drawn(self) -> Array:
        """The points to draw, the worst first. Only a point that another covers is left out."""
        worst_first = np.argsort(-self.miss, kind="stable")
        if len(worst_first) <= ALL_DRAWN:
            return worst_first
        low, high = self.limits
        places = np.column_stack([self.label, self.predicted])[worst_first]
        cells = np.floor(GRID * (np.nan_to_num(places).clip(low, high) - low) / (high - low))
        _, first_in_its_cell = np.unique(cells @ [GRID + 1, 1], return_index=True)
        return worst_first[np.union1d(first_in_its_cell, np.arange(WORST_DRAWN))]


@dataclass(frozen=True)
class Parity:
    """The test frames of a fit, with what the model predicts for them.

    Attributes:
        frames: The test frames.
        numbers: Of each, in its file.
        compared: By quantity, the predictions and the labels of all labelled components.
    """

    frames: Sequence[Frame]
    numbers: Sequence[int]
    compared: Mapping[str, tuple[Array, Array]]

    def figure(self) -> Figure:
        caption = (
            "Predictions on the test frames. Point at a dot for its frame, and click to see it."
        )
        return Figure(caption, self.plots, Gallery(self._worst_first(), self.structures))

    def plots(self) -> list[Plot]:
        return [self._plot(name, points) for name, points in self.points.items()]

    def structures(self, number: int) -> Structures:
        """One frame, with both sets of forces and a ring on the atom where they differ most."""
        row = self._rows[number]
        frame = self.frames[row]
        energies = self.points["energy"]
        error = energies.predicted[row] - energies.label[row]
        side = "high" if error > 0 else "low"
        caption = f"The model's energy of frame {number} is {in_mev(abs(error))} meV too {side}."
        arrows = []
        marked = []
        if "forces" in self.points and np.isfinite(forces_or_nan(frame)).any():
            label = forces_or_nan(frame)
            predicted = self._predicted_forces(row)
            misses = lengths(np.nan_to_num(predicted - label))
            marked = [int(misses.argmax())]
            caption += (
                f" Its worst force, on atom {marked[0]}, is {in_mev(misses.max())} meV/Å off."
            )
            arrows.append(Arrows("the file's forces", label, UNITS["forces"]))
            arrows.append(Arrows("the model's forces", predicted, UNITS["forces"]))
        structure = Structure(self._name(row), frame.graph, marked, arrows=arrows)
        return Structures(caption, partial(from_the_widest_side, [structure]), "the atom concerned")

    @cached_property
    def points(self) -> dict[str, Points]:
        labels_of = {"forces": forces_or_nan, "stress": stress_or_nan}
        points = {}
        for name, (predicted, label) in self.compared.items():
            components = [np.zeros(1, int)] * len(self.frames)
            if name in labels_of:
                labels = map(labels_of[name], self.frames)
                components = [np.flatnonzero(np.isfinite(values)) for values in labels]
            rows = np.repeat(np.arange(len(self.frames)), list(map(len, components)))
            points[name] = Points(predicted, label, rows, np.concatenate(components))
        return points

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {number: row for row, number in enumerate(self.numbers)}

    @cached_property
    def _first_force(self) -> Array:
        return starts(np.bincount(self.points["forces"].row, minlength=len(self.frames)))

    def _predicted_forces(self, row: int) -> Array:
        """`[atoms, 3]`, with NaN where there is no label."""
        forces = forces_or_nan(self.frames[row]).astype(float)
        is_labelled = np.isfinite(forces)
        start = self._first_force[row]
        forces[is_labelled] = self.points["forces"].predicted[start : start + is_labelled.sum()]
        return forces

    def _worst_first(self) -> list[int]:
        """The frames of the drawn points. The plots take turns, each with its next worst."""
        rows = np.concatenate([points.row[points.drawn] for points in self.points.values()])
        ranks = np.concatenate([np.arange(len(points.drawn)) for points in self.points.values()])
        in_turn = rows[np.argsort(ranks, kind="stable")].tolist()
        return [self.numbers[row] for row in dict.fromkeys(in_turn)]

    def _plot(self, name: str, points: Points) -> Plot:
        unit = UNITS[name]
        drawn = points.drawn[::-1]  # so that the worst lie on top
        dots = Series(
            points.label[drawn],
            points.predicted[drawn],
            line=None,
            marker=Marker.DOT,
            tips=[self._tip(name, points, point) for point in drawn],
            frames=[self.numbers[row] for row in points.row[drawn]],
            atoms=(points.component[drawn] // 3).tolist() if name == "forces" else (),
        )
        note = ""
        if len(drawn) < len(points.label):
            note = (
                f"{len(drawn):,} of {len(points.label):,} points are drawn. They cover the others."
            )
        rmse = np.sqrt(np.mean(np.square(points.predicted - points.label)))
        above = " above the reference" if name == "energy" else ""
        return Plot(
            f"{name.capitalize()}: RMSE {in_mev(rmse)} m{unit}",
            Axis(f"label{above} ({unit})", points.limits),
            Axis(f"prediction ({unit})", points.limits),
            [Series(points.limits, points.limits, colour=GREY), dots],
            note,
        )

    def _tip(self, name: str, points: Points, point: int) -> str:
        first, second = divmod(int(points.component[point]), 3)
        lines = [self._name(points.row[point], LONGEST_TITLE)]
        if name == "forces":
            lines.append(f"force on atom {first} along {'xyz'[second]}")
        if name == "stress":
            lines.append(f"stress {'xyz'[first]}{'xyz'[second]}")
        lines.append(f"label {points.label[point]:.4g} {UNITS[name]}")
        lines.append(f"prediction {points.predicted[point]:.4g} {UNITS[name]}")
        return "\n".join(lines)

    def _name(self, row: int, longest: int | None = None) -> str:
        title = title_of(self.frames[row])
        if longest is not None and len(title) > longest:
            title = f"{title[: longest - 1]}…"
        return f"frame {self.numbers[row]}" + (f" ({title})" if title else "")
