"""From the user's one or two sources to a pair of connected graphs."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from app.errors import InputError, require_integer, require_positive
from app.files.frame import Frame
from app.files.hints import NO_HINTS, Hints
from app.files.reading import entries, for_sources, is_path
from app.files.states import magnetic_order, numbered_states
from app.files.titles import title_of
from app.geometry.graph import Graph, Pair
from app.geometry.neighbours import DEFAULT_CUTOFF, Cutoff

NAME_THE_FRAMES = "Name two frames, counted from 0: --frames I J (data.frames=[I,J] in training)."


def read_pair(
    sources: Sequence[Any],
    cutoff: float | None = None,
    tolerance: float | None = None,
    frames: Sequence[int] | None = None,
    hints: Hints = NO_HINTS,
) -> Pair:
    """Read two structures, and give them edges by one rule.

    Args:
        sources: Two files or structures in memory, or one file that holds both.
        cutoff: In Å. Without it, listed edges are kept, and other structures get the default.
        tolerance: How far an atom may be off, in Å. By default, what the files' digits allow.
        frames: The number of each structure in its file, counted from 0.
        hints: What the user says about the files.
    """
    if cutoff is not None:
        require_positive("The cutoff", cutoff)
    if tolerance is not None:
        require_positive("The tolerance", tolerance)
    hints = for_sources(hints, sources)
    first, second = _two_frames(sources, frames, hints)
    hints.require_used([*first.hints, *second.hints])

    if first.graph.has_positions != second.graph.has_positions:
        raise InputError("Only one of the two graphs has positions.")
    for name, value in (("cutoff", cutoff), ("tolerance", tolerance)):
        if value is not None and not first.graph.has_positions:
            raise InputError(f"A {name} would have no effect: the graphs have no positions.")
    if tolerance is None:
        tolerance = max(first.tolerance, second.tolerance)
    if cutoff is None:
        cutoff = _stated_cutoff(first, second)
    graphs = _connected(first, second, cutoff, tolerance)

    file_names = [Path(source).name for source in sources if is_path(source)]
    notes = [f"A: {note}" for note in first.notes]
    notes += [f"B: {note}" for note in second.notes]
    notes += _notes_on_the_states(first, second)
    return Pair(
        graphs,
        " and ".join(file_names) or "pair",
        tolerance=tolerance,
        rounded=first.graph.has_positions,
        notes=notes,
        as_given=(first.graph, second.graph),
        origins=(_origin(sources, frames, 0, first), _origin(sources, frames, 1, second)),
    )


def read_structure(source: Any, cutoff: float | None = None) -> Graph:
    """Read one structure, and give it edges by the rules of `read_pair`.

    Args:
        source: A file with one frame, or a structure in memory.
        cutoff: In Å.
    """
    first, *further = islice(entries(source), 2)
    if further:
        raise InputError(f"{source} has several frames. Save the one that you mean on its own.")
    frame = first.frame()
    if not frame.graph.has_positions:
        raise InputError("The structure has no positions.")
    if cutoff is None:
        if frame.has_edges:
            return frame.graph
        cutoff = DEFAULT_CUTOFF
    require_positive("The cutoff", cutoff)
    [graph] = Cutoff(cutoff, frame.tolerance).connect_alike([frame.graph])
    return graph


def _connected(
    first: Frame, second: Frame, cutoff: float | None, tolerance: float
) -> tuple[Graph, Graph]:
    if cutoff is None:
        if first.has_edges != second.has_edges:
            raise InputError(
                "Only one structure lists edges. List them for both, or give a cutoff."
            )
        if first.has_edges:
            return first.graph, second.graph
        cutoff = DEFAULT_CUTOFF
    graphs = Cutoff(cutoff, tolerance).connect_alike([first.graph, second.graph])
    return graphs[0], graphs[1]


def _origin(sources: Sequence[Any], numbers: Sequence[int] | None, side: int, frame: Frame) -> str:
    """Such as `frame 1 of forms.xyz (staggered)`. `side` is 0 or 1."""
    source = sources[side % len(sources)]
    title = title_of(frame)
    if not is_path(source):
        return title
    if numbers is not None:
        origin = f"frame {numbers[side]} of {source}"
    elif len(sources) == 1:
        origin = f"frame {side} of {source}"
    else:
        origin = str(source)
    if title:
        origin += f" ({title})"
    return origin


def _notes_on_the_states(first: Frame, second: Frame) -> list[str]:
    states = [first.labels.state, second.labels.state]
    parts_that_count = None
    if first.file != second.file:  # what only one file gives is unknown in the other
        parts_that_count = np.all([state.given_parts() for state in states], axis=0)
    rows = np.array([state.as_row() for state in states])
    if numbered_states(rows, parts_that_count).any():
        return ["They differ in charge, spin or head, which no verdict takes into account."]
    for frame in (first, second):
        if magnetic_order(frame.labels.state, frame.graph) is not None:
            return ["No verdict takes their magnetic moments into account."]
    return []


def _stated_cutoff(first: Frame, second: Frame) -> float | None:
    """Of a pair that gwl-lab has written as XYZ. Other programs may mean anything by the word."""
    cutoff = first.properties.get("cutoff")
    if cutoff is None or cutoff != second.properties.get("cutoff"):
        return None
    if "format_version" not in first.properties or "format_version" not in second.properties:
        return None
    require_positive("The file's cutoff", cutoff)
    return float(str(cutoff))


def _two_frames(sources: Sequence[Any], numbers: Sequence[int] | None, hints: Hints) -> list[Frame]:
    if len(sources) not in (1, 2):
        raise InputError(f"Give two structures or one file with two frames, not {len(sources)}.")
    if numbers is not None and (not isinstance(numbers, Sequence) or len(numbers) != 2):
        raise InputError(NAME_THE_FRAMES)
    if len(sources) == 1:
        return _picked(sources[0], numbers, 2, hints)
    frames = []
    for side, source in enumerate(sources):
        if numbers is None:
            frames += _picked(source, None, 1, hints)
        else:
            frames += _picked(source, [numbers[side]], 1, hints)
    return frames


def _picked(source: Any, numbers: Sequence[int] | None, size: int, hints: Hints) -> list[Frame]:
    """The frames with these numbers, or else all `size` frames. No others are kept in memory."""
    wanted = numbers or range(size)
    frames = {}
    count = 0
    for entry in entries(source, hints):
        if count in wanted:
            frames[count] = entry.frame()
        count += 1

    name = str(source) if is_path(source) else "The structure"
    if count == 0:
        raise InputError(f"{name} holds no positions.")
    if numbers is None and count < size:
        raise InputError(f"{name} has one frame. Give a second structure to compare with.")
    if numbers is None and count > size:
        raise InputError(f"{name} has {count} frames. {NAME_THE_FRAMES}")
    for number in wanted:
        require_integer(f"The frame of {name}", number, 0, count - 1)
    return [frames[number] for number in wanted]
