"""All that a scan does to one frame at a time. Worker processes run this on batches of frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InputError, located
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.reading import Entry
from app.files.targets import Target
from app.geometry.graph import Array
from app.geometry.neighbours import Cutoff
from app.geometry.pieces import boxed_molecule
from app.oracle.colours.steps import Steps
from app.oracle.matching.cell import SHELL_REACH, CrystalCell, shells
from app.scan.reading.contacts import Contacts
from app.scan.reading.facts import FrameFacts
from app.scan.reading.frames import FrameTable
from app.scan.reading.invariants import Invariants
from app.scan.reading.label_table import LabelTable
from app.scan.reading.remarks import Remarks
from app.scan.reading.titles import Titles
from app.scan.reading.topology import Topology, TopologyBuilder

# In Å. The invariants serve searches up to this distance even where the user asks for less, since
# the search for near misses needs them too.
LEAST_LIMIT = 0.02

# A source's number, then an `Entry` laid out flat, which is several times faster to pickle.
Batch = list[tuple[int, str, Hints, str, Callable[..., Frame], tuple, int]]


@dataclass(frozen=True)
class Request:
    """The settings that decide what is kept of each frame.

    Attributes:
        cutoffs: In Å.
        within: In Å, the distance up to which near-duplicates will be looked for.
        tolerance: The user's, in Å, or None to take each frame's from its digits.
        target: The wanted label.
    """

    cutoffs: Sequence[float]
    within: float
    tolerance: float | None
    target: Target


@dataclass(frozen=True)
class Tables:
    """What is known of each frame. Those of several batches can be joined end to end."""

    frames: FrameTable
    facts: FrameFacts
    invariants: Invariants
    topology: Topology
    labels: LabelTable
    contacts: Contacts
    titles: Titles


@dataclass(frozen=True)
class BatchTables(Tables):
    """The tables of one batch, and what else a `TopologyBuilder` has collected of it."""

    wl: list[list[tuple[Array, Steps]]]  # by cutoff: some frames, and their colour history
    borderline: list[Array]  # by cutoff: the distances close to it
    histogram: Array


def read_batch(batch: Batch, request: Request) -> tuple[BatchTables | None, Remarks]:
    """Parse a batch of frames and fill its tables. There are none if no frame can be read."""
    remarks = Remarks()
    frames = []
    sources = []
    places = []
    for source, place, hints, file, parse, arguments, _ in batch:
        entry = Entry(place, Unparsed(parse, arguments), hints, file)
        try:
            frame = entry.frame()
        except InputError as error:
            remarks.unreadable.setdefault(source, str(error))
            continue
        if not frame.graph.has_positions:
            raise InputError(f"{place} has no positions, and the first frame has.")
        frames.append(frame)
        sources.append(source)
        places.append(place)
    if not frames:
        return None, remarks

    facts = FrameFacts.of(frames, sources, request.target, request.tolerance)
    for frame, place, label in zip(frames, places, facts.label.tolist(), strict=True):
        remarks.note_frame(frame, place, request.target, label)
    return _tables(frames, places, facts, request), remarks


def _tables(
    frames: list[Frame], places: list[str], facts: FrameFacts, request: Request
) -> BatchTables:
    table = FrameTable.of([frame.graph for frame in frames])
    labels = LabelTable.of(frames, table)

    builder = TopologyBuilder(table, facts.tolerance, request.cutoffs)
    builder.add_small_molecules()
    is_boxed = np.zeros(len(table), bool)
    cells = []
    for frame in np.flatnonzero(~builder.is_small_molecule).tolist():
        with located(places[frame]):
            is_boxed[frame], cell = _add_by_neighbour_search(builder, frame)
        if cell is not None:
            cells.append(cell)
    builder.colour_waiting_graphs()

    crystal_tolerances = facts.tolerance[table.dims > 0]
    search_limits = np.maximum(crystal_tolerances, max(request.within, LEAST_LIMIT))
    return BatchTables(
        frames=table,
        facts=facts,
        invariants=Invariants.of(table, is_boxed, cells, search_limits),
        topology=builder.topology,
        labels=labels,
        contacts=Contacts.of(table, builder.close_pairs),
        titles=Titles.of(frames),
        wl=builder.wl,
        borderline=[np.concatenate(distances) for distances in builder.borderline],
        histogram=builder.histogram,
    )


def _add_by_neighbour_search(
    builder: TopologyBuilder, frame: int
) -> tuple[bool, CrystalCell | None]:
    """Add a crystal or a large molecule. One neighbour search serves all that is asked of it.

    Returns:
        Whether the frame is a molecule in a periodic box, and its cell if it is periodic.
    """
    graph = builder.frames.graph(frame)
    largest_cutoff = Cutoff(max(builder.cutoffs), builder.tolerances[frame])
    if not graph.periodic:
        wide_graph, distances = largest_cutoff.candidates(graph)
        builder.add_graph(frame, wide_graph, distances)
        return False, None

    wide_graph, distances = largest_cutoff.candidates(graph, at_least=SHELL_REACH)
    connected, pieces = builder.add_graph(frame, wide_graph, distances)
    cell = CrystalCell(wide_graph)
    cell.shells = shells(wide_graph.edge_index[0], distances, len(graph))
    # The graph's arrays are views, so the next lines store the same crystal in a handier form:
    # with its lattice reduced, and with a molecule in one piece.
    graph.lattice[:] = cell.lattice
    molecule = boxed_molecule(graph, connected, pieces)
    if molecule is None:
        return False, cell
    graph.pos[:] = molecule.pos
    return True, cell
