"""One structure as it came from a file or from the user's program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from app.files.keys import Wanted
from app.files.labels import Labels, labels_of
from app.files.precision import DEFAULT_TOLERANCE
from app.files.units import UNSTATED, Unit, Units
from app.geometry.graph import Array, Graph

BYTES_AN_ATOM = 100  # about one line of a text file

Properties = Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Frame:
    """A structure, with all the values that came with it.

    A reader leaves the labels as the file has them, and says in `units` what it knows of those.
    `Entry.frame` then converts them, so every frame outside `files/` is in eV and Å.

    Attributes:
        graph: The atoms and the periodic lattice vectors, in Å. It has edges only if the source
            lists them.
        tolerance: How far rounding may have moved an atom, in Å.
        properties: The values of the whole frame by key, such as its energy.
        arrays: The values with a row for each atom by key, such as the forces `[atoms, 3]`.
        has_edges: Whether the source lists edges, though maybe none.
        box: All three cell vectors `[3, 3]` in Å, and which of them are periodic `[3]`.
        notes: Sentences on what the reader had to assume.
        hints: The names of the user's hints that it was read with.
        text: The frame as it stood in an XYZ file, if a copy of that would be read alike.
        units: The units that the labels are still in.
        former_units: By key, the unit that a label had before it was converted.
        wanted: The keys of the labels, as the user names them.
        file: The file that it was read from. Empty for a structure from memory.
    """

    graph: Graph
    tolerance: float = DEFAULT_TOLERANCE
    properties: Properties = field(default_factory=dict)
    arrays: Mapping[str, Array] = field(default_factory=dict)
    has_edges: bool = False
    box: tuple[Array, Array] | None = None
    notes: Sequence[str] = ()
    hints: Sequence[str] = ()
    text: str | None = None
    units: Units = UNSTATED
    former_units: Mapping[str, Unit] = field(default_factory=dict)
    wanted: Wanted = field(default_factory=Wanted)
    file: str = ""

    @cached_property
    def labels(self) -> Labels:
        """Its energy, forces, stress and state, picked from among its values."""
        return labels_of(self.graph, self.properties, self.arrays, self.wanted, self.former_units)


class Unparsed(NamedTuple):
    """A frame that a reader has found, and that is parsed when this is called.

    Finding frames is quick and parsing them is slow, so other processes can do the parsing.

    Attributes:
        parse: The reader's function that makes the frame.
        arguments: What it takes, such as the frame's text.
        weight: The frame's size in bytes, roughly, by which frames are put into batches.
    """

    parse: Callable[..., Frame]
    arguments: tuple[Any, ...]
    weight: int = 0

    def __call__(self) -> Frame:
        return self.parse(*self.arguments)


def parsed(frame: Frame) -> Unparsed:
    """Wrap a finished frame, for a format that cannot be split without being parsed."""
    return Unparsed(_unchanged, (frame,), BYTES_AN_ATOM * len(frame.graph))


def _unchanged(frame: Frame) -> Frame:
    return frame
