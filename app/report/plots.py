"""A plot as data. A page makes it live with plotly.js, and Matplotlib draws it into a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from numpy.typing import ArrayLike

# These stand out on white and on a dark page, and differ to colour-blind readers too.
COLOURS = ("#2f86cf", "#e8820c", "#1fa37a", "#d6479b", "#8f6fd9", "#a8763e", "#3fb8d0", "#a3a51e")
GREY = "#80868f"  # of references


class Line(StrEnum):
    """The values are Matplotlib's."""

    SOLID = "solid"
    DASHED = "dashed"
    DOTTED = "dotted"


class Marker(StrEnum):
    """The values are Matplotlib's."""

    DOT = "."
    CIRCLE = "o"
    SQUARE = "s"
    DIAMOND = "D"
    STAR = "*"
    TICK = "|"


@dataclass(frozen=True)
class Axis:
    """One axis.

    Attributes:
        title: The quantity and its unit.
        limits: Its two ends. By default it holds all that is drawn.
        is_log: Whether the scale is logarithmic.
        is_count: Whether only whole numbers get a tick.
        ticks: The places of the ticks, if those are not free.
        tick_names: What stands at those ticks, if not their numbers.
        rows: For a y axis, the names of the places 0, 1, 2, …, which then run from the top down.
    """

    title: str = ""
    limits: tuple[float, float] | None = None
    is_log: bool = False
    is_count: bool = False
    ticks: Sequence[float] = ()
    tick_names: Sequence[str] = ()
    rows: Sequence[str] = ()

    @property
    def tick_texts(self) -> Sequence[str]:
        return self.tick_names or [f"{tick:,g}" for tick in self.ticks]


@dataclass(frozen=True)
class Series:
    """Points, or the line through them. NaN leaves a gap.

    Attributes:
        x: `[points]`.
        y: `[points]`.
        name: For the legend, which leaves out a series that has none.
        colour: As `#rrggbb`.
        line: None for points alone.
        marker: None for a line alone.
        is_filled: Whether the area under the line is shaded.
        tips: For each point, what a page says on pointing at it. By default its coordinates.
        frames: For each point, the frame of the figure's gallery that a click shows.
        atoms: For each point, the atom to ring in that frame.
    """

    x: ArrayLike
    y: ArrayLike
    name: str = ""
    colour: str = COLOURS[0]
    line: Line | None = Line.SOLID
    marker: Marker | None = None
    is_filled: bool = False
    tips: Sequence[str] = ()
    frames: Sequence[int] = ()
    atoms: Sequence[int] = ()


@dataclass(frozen=True)
class Bars:
    """One bar for each of the y axis' rows. Later bars are drawn over earlier ones.

    Attributes:
        lengths: NaN where a row has none.
        colours: Of each bar.
        name: For the legend.
        errors: Of each length, if there are any.
    """

    lengths: Sequence[float]
    colours: Sequence[str]
    name: str = ""
    errors: Sequence[float] = ()


@dataclass(frozen=True)
class Guide:
    """A dotted line across the whole plot, at either an `x` or a `y`."""

    x: float | None = None
    y: float | None = None
    name: str = ""


@dataclass(frozen=True)
class Band:
    """A strip across the whole plot from one y to another, behind all else."""

    low: float
    high: float
    colour: str
    name: str = ""


Layer = Series | Bars | Guide | Band


@dataclass(frozen=True)
class Plot:
    """One panel.

    Attributes:
        title: What it shows.
        x: The horizontal axis.
        y: The vertical axis.
        layers: What is drawn, from back to front.
        note: A sentence or two below it, with the numbers that a reader would look for.
        row_values: A short text at the start of each of the y axis' rows.
    """

    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    note: str = ""
    row_values: Sequence[str] = ()


def nth_colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]
