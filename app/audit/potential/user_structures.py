"""Reading the user's own molecules and crystals, which go through the checks beside ours."""

from math import ceil
from typing import Any

import numpy as np
from ase import Atoms
from ase.cell import Cell

from app.audit.potential.structures import VACUUM, boxed, rounded
from app.errors import InputError
from app.files.frame import Frame
from app.files.hints import Hints
from app.files.reading import is_path, read_frames
from app.geometry.graph import Graph

# Each structure adds some fifty probes of its size, so these keep an audit to minutes.
MOST_STRUCTURES = 8
MOST_ATOMS = 500


def read_user_structures(source: Any, elements: Any = None) -> tuple[list[Atoms], list[str]]:
    """Choose up to `MOST_STRUCTURES` evenly spaced frames.

    Args:
        source: A path or a structure in memory, or a list of those.
        elements: The names of the atom types, for a file that has only numbers for them.

    Returns:
        The structures, and a note if any frames are left out.
    """
    sources = [source]
    if isinstance(source, list) and not is_path(source):
        sources = source
    frames: list[Frame] = []
    for item in sources:
        frames.extend(read_frames(item, Hints.of(elements=elements)))
    if not frames or not all(frame.graph.has_positions for frame in frames):
        raise InputError("structures needs molecules or crystals, with their positions.")

    small = [index for index, frame in enumerate(frames) if len(frame.graph) <= MOST_ATOMS]
    if not small:
        raise InputError(f"Every structure has more than {MOST_ATOMS} atoms, the audit's limit.")
    stride = ceil(len(small) / MOST_STRUCTURES)
    chosen = small[::stride]
    structures = [_with_vacuum(frames[index].graph) for index in chosen]
    if len(chosen) == len(frames):
        return structures, []
    indices = ", ".join(map(str, chosen))
    note = f"own_0, own_1, … are frames {indices} of {len(frames):,}, and no others were tried."
    return structures, [note]


def _with_vacuum(graph: Graph) -> Atoms:
    """In a full cell, with vacuum along each direction that is not periodic."""
    if not graph.periodic:
        return rounded(boxed(graph.z, graph.pos))
    vectors = np.zeros((3, 3))
    vectors[: len(graph.lattice)] = graph.lattice
    cell = Cell(vectors)
    atoms = Atoms(graph.z, graph.pos, cell=cell.complete(), pbc=cell.mask())
    open_axes = np.flatnonzero(~atoms.pbc).tolist()
    atoms.center(vacuum=VACUUM, axis=open_axes)
    return rounded(atoms)
