"""All that a scan does to one frame at a time. Worker processes run this on batches of frames."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from app.errors import InputError, located
from app.files.frame import Frame, Unparsed
from app.files.hints import Hints
from app.files.reading import Entry
from app.files.states import magnetic_order
from app.files.summary import Tally
from app.files.targets import Target, why_no_label
from app.geometry.graph import Array, lengths
from app.geometry.neighbours import Cutoff
from app.geometry.pieces import boxed_molecule
from app.oracle.colours.steps import Steps
from app.oracle.matching.cell import SHELL_REACH, CrystalCell, shells
from app.scan.reading.contacts import Contacts
from app.scan.reading.frames import Frames
from app.scan.reading.invariants import Invariants
from app.scan.reading.label_table import LabelTable
from app.scan.reading.titles import Titles
from app.scan.reading.topology import Surveyor, Topology

LEAST_LIMIT = 0.02  # Å; the invariants serve searches up to here, also for near misses

# A source's number, then an `Entry` laid out flat, which is several times faster to pickle.
Batch = list[tuple[int, str, Hints, str, Callable[..., Frame], tuple, int]]


@dataclass(frozen=True)
class Request:
    cutoffs: Sequence[float]
    within: float
    tolerance: float | None  # the user's, in place of each frame's own
    target: Target


@dataclass(frozen=True)
class Facts:
    source: Array  # the number of the frame's file, or of its structure in memory
    tolerance: Array
    label: Array  # NaN where it is missing, and 0 for a label that is on the atoms
    state: Array  # [frames, 4], as `SystemState.as_row` gives it
    given_parts: Array  # [frames, 4], as `SystemState.given_parts` gives it
    file: Array  # a hash of the name of the file that it first came from
    is_magnetic: Array  # it has a `states.magnetic_order`
    moments: Array  # [atoms of those frames, 3]
    magnitudes: Array  # [atoms], of a label that is on the atoms; else empty


@dataclass
class Remarks:
    unreadable: dict[int, str] = field(default_factory=dict)  # by source
    unlabelled: list[tuple[int, str]] = field(default_factory=list)  # the first of each source
    notes: dict[str, list[str]] = field(default_factory=dict)  # each with the places it is about
    hints: set[str] = field(default_factory=set)  # of the user's, which some frame was read with
    tally: Tally = field(default_factory=Tally)

    def add(self, later: "Remarks") -> None:
        self.unreadable |= {k: v for k, v in later.unreadable.items() if k not in self.unreadable}
        self.unlabelled += later.unlabelled
        self.hints |= later.hints
        self.tally.add(later.tally)
        for note, places in later.notes.items():
            self.notes.setdefault(note, []).extend(places)


@dataclass(frozen=True)
class Tables:
    """What is known of each frame. Those of several batches can be joined end to end."""

    frames: Frames
    facts: Facts
    invariants: Invariants
    topology: Topology
    labels: LabelTable
    contacts: Contacts
    titles: Titles


@dataclass(frozen=True)
class Survey(Tables):
    wl: list[list[tuple[Array, Steps]]]  # by cutoff: some frames, and their colour history
    borderline: list[Array]  # by cutoff: the distances close to it
    histogram: Array


def survey(batch: Batch, request: Request) -> tuple[Survey | None, Remarks]:
    remarks, read = Remarks(), []
    for source, place, hints, file, parse, arguments, _ in batch:
        entry = Entry(place, Unparsed(parse, arguments), hints, file)
        try:
            read.append((source, place, entry.frame()))
        except InputError as error:
            remarks.unreadable.setdefault(source, str(error))
    if not read:
        return None, remarks
    facts = _facts(read, request, remarks)
    frames = Frames.of([frame.graph for _, _, frame in read])
    labels = LabelTable.of([frame for _, _, frame in read], frames)
    surveyor = Surveyor(frames, facts.tolerance, request.cutoffs)
    surveyor.add_dense()
    is_boxed, cells = np.zeros(len(frames), bool), []
    for index in np.flatnonzero(~surveyor.is_dense()).tolist():
        with located(read[index][1]):
            is_boxed[index], cell = _add_sparse(surveyor, index)
        cells += [cell] if cell else []
    surveyor.colour_waiting()
    limits = np.maximum(facts.tolerance[frames.dims > 0], max(request.within, LEAST_LIMIT))
    invariants = Invariants.of(frames, is_boxed, cells, limits)
    borderline = [np.concatenate(parts) for parts in surveyor.borderline]
    contacts = Contacts.of(frames, surveyor.touching)
    titles = Titles.of([frame for _, _, frame in read])
    tables = frames, facts, invariants, surveyor.topology, labels, contacts, titles
    return Survey(*tables, surveyor.wl, borderline, surveyor.histogram), remarks


def _add_sparse(surveyor: Surveyor, index: int) -> tuple[bool, CrystalCell | None]:
    """Whether the frame is a molecule in a box, and its cell. One neighbour search serves both."""
    frames = surveyor.frames
    graph = frames.graph(index)
    rule = Cutoff(max(surveyor.cutoffs), surveyor.tolerances[index])
    wide, distances = rule.candidates(graph, at_least=SHELL_REACH if graph.periodic else 0)
    connected, parts = surveyor.add_sparse(index, wide, distances)
    if not graph.periodic:
        return False, None
    cell = CrystalCell(wide)
    graph.lattice[:] = cell.lattice  # so that it need not be reduced again
    cell.shells = shells(wide.edge_index[0], distances, len(graph))
    if (molecule := boxed_molecule(graph, connected, parts)) is not None:
        graph.pos[:] = molecule.pos  # unwrapped, which is the same crystal
    return molecule is not None, cell


def _facts(read: Sequence[tuple[int, str, Frame]], request: Request, remarks: Remarks) -> Facts:
    values, magnitudes, without = [], [np.empty(0)], set()
    target = request.target
    for source, place, frame in read:
        if not frame.graph.has_positions:
            raise InputError(f"{place} has no positions, and the first frame has.")
        if target.is_on_atoms:
            vectors = target.vectors(frame)
            values.append(math.nan if vectors is None else 0.0)
            magnitudes.append(lengths(np.nan * frame.graph.pos if vectors is None else vectors))
        else:
            values.append(target.number(frame))
        if math.isnan(values[-1]) and source not in without:
            without.add(source)
            reason = why_no_label(frame, target.name)
            remarks.unlabelled.append((source, f"{place}: {reason}."))
        for note in frame.notes:
            remarks.notes.setdefault(note, []).append(place)
        remarks.hints.update(frame.hints)
        remarks.tally.count(frame.labels)
    states = [frame.labels.state for _, _, frame in read]
    orders = [magnetic_order(frame.labels.state, frame.graph) for _, _, frame in read]
    return Facts(
        source=np.array([source for source, _, _ in read]),
        tolerance=np.array([request.tolerance or frame.tolerance for _, _, frame in read], float),
        label=np.array(values),
        state=np.array([state.as_row() for state in states], float),
        given_parts=np.array([state.given_parts() for state in states]),
        file=np.array([crc32(ascii(frame.file).encode()) for _, _, frame in read]),
        is_magnetic=np.array([order is not None for order in orders]),
        moments=np.concatenate([np.empty((0, 3), int), *(o for o in orders if o is not None)]),
        magnitudes=np.concatenate(magnitudes),
    )
