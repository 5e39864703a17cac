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

Properties = Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Frame:
    """A reader leaves the labels as the file has them, and says in `units` what it knows of those.

    `Entry.frame` then converts them, so every frame outside `files/` is in eV and Å.
    """

    graph: Graph
    tolerance: float = DEFAULT_TOLERANCE
    properties: Properties = field(default_factory=dict)  # of the whole frame, such as its energy
    arrays: Mapping[str, Array] = field(default_factory=dict)  # a row an atom, such as forces
    has_edges: bool = False  # the source lists edges, though maybe none
    box: tuple[Array, Array] | None = None  # all three cell vectors, and which are periodic
    notes: Sequence[str] = ()  # what the reader had to assume
    hints: Sequence[str] = ()  # the names of the user's hints that it was read with
    text: str | None = None  # the frame as it stood in an XYZ file
    units: Units = UNSTATED  # that the labels are still in
    former_units: Mapping[str, Unit] = field(default_factory=dict)  # by key, once converted
    wanted: Wanted = field(default_factory=Wanted)  # the keys of the labels, as the user names them
    file: str = ""  # that it was read from

    @cached_property
    def labels(self) -> Labels:
        return labels_of(self.graph, self.properties, self.arrays, self.wanted, self.former_units)


class Unparsed(NamedTuple):
    """A reader finds where frames begin and end, and leaves the rest to whoever calls this."""

    parse: Callable[..., Frame]
    arguments: tuple[Any, ...]
    weight: int = 0  # bytes, roughly

    def __call__(self) -> Frame:
        return self.parse(*self.arguments)


def parsed(frame: Frame) -> Unparsed:
    """For formats that cannot be split without being parsed."""
    return Unparsed(_same, (frame,), 100 * len(frame.graph))


def _same(frame: Frame) -> Frame:
    return frame
