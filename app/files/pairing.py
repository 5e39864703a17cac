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
    """Listed edges are kept unless a cutoff is given; other structures get the default cutoff."""
    for name, value in (("The cutoff", cutoff), ("The tolerance", tolerance)):
        if value is not None:
            require_positive(name, value)
    hints = for_sources(hints, sources)
    first, second = _two_frames(sources, frames, hints)
    hints.require_used([*first.hints, *second.hints])
    _require_positions_for(first.graph, second.graph, cutoff=cutoff, tolerance=tolerance)
    tolerance = tolerance or max(first.tolerance, second.tolerance)
    graphs, cutoff = [first.graph, second.graph], cutoff or _own_cutoff(first, second)
    if cutoff is None and first.has_edges != second.has_edges:
        raise InputError("Only one structure lists edges. List them for both, or give a cutoff.")
    if cutoff is not None or not first.has_edges:
        graphs = Cutoff(cutoff or DEFAULT_CUTOFF, tolerance).connect_alike(graphs)
    name = " and ".join(Path(source).name for source in sources if is_path(source)) or "pair"
    notes = [f"A: {text}" for text in first.notes] + [f"B: {text}" for text in second.notes]
    notes += _notes_on_the_states(first, second)
    return Pair(
        (graphs[0], graphs[1]),
        name,
        tolerance=tolerance,
        rounded=first.graph.has_positions,
        notes=notes,
        as_given=(first.graph, second.graph),
        origins=(_origin(sources, frames, 0, first), _origin(sources, frames, 1, second)),
    )


def _origin(sources: Sequence[Any], numbers: Sequence[int] | None, side: int, frame: Frame) -> str:
    """Such as `frame 1 of forms.xyz (staggered)`. `side` is 0 or 1."""
    source = sources[side % len(sources)]
    if not is_path(source):
        return title_of(frame)
    origin = str(source)
    if numbers is not None or len(sources) == 1:
        origin = f"frame {side if numbers is None else numbers[side]} of {source}"
    title = title_of(frame)
    return f"{origin} ({title})" if title else origin


def read_structure(source: Any, cutoff: float | None = None) -> Graph:
    """One connected graph, by the rules of `read_pair`."""
    first, *others = islice(entries(source), 2)
    if others:
        raise InputError(f"{source} has several frames. Save the one that you mean on its own.")
    frame = first.frame()
    if not frame.graph.has_positions:
        raise InputError("The structure has no positions.")
    if cutoff is None and frame.has_edges:
        return frame.graph
    require_positive("The cutoff", DEFAULT_CUTOFF if cutoff is None else cutoff)
    return Cutoff(cutoff or DEFAULT_CUTOFF, frame.tolerance).connect_alike([frame.graph])[0]


def _notes_on_the_states(*frames: Frame) -> list[str]:
    """What only one of two files gives is unknown in the other, and no difference."""
    states = [frame.labels.state for frame in frames]
    is_one_file = frames[0].file == frames[1].file
    shared = None if is_one_file else np.all([state.given_parts() for state in states], axis=0)
    if numbered_states(np.array([state.as_row() for state in states]), shared).any():
        return ["They differ in charge, spin or head, which no verdict takes into account."]
    if any(magnetic_order(frame.labels.state, frame.graph) is not None for frame in frames):
        return ["No verdict takes their magnetic moments into account."]
    return []


def _require_positions_for(*graphs: Graph, **settings: float | None) -> None:
    if len({graph.has_positions for graph in graphs}) > 1:
        raise InputError("Only one of the two graphs has positions.")
    for name, value in settings.items():
        if value is not None and not graphs[0].has_positions:
            raise InputError(f"A {name} would have no effect: the graphs have no positions.")


def _own_cutoff(*frames: Frame) -> float | None:
    """Of a pair that gwl-lab has written as XYZ. Other programs may mean anything by the word."""
    first, second = (one.properties.get("cutoff") for one in frames)
    if (
        first is None
        or first != second
        or any("format_version" not in f.properties for f in frames)
    ):
        return None
    require_positive("The file's cutoff", first)
    return float(str(first))


def _two_frames(sources: Sequence[Any], numbers: Sequence[int] | None, hints: Hints) -> list[Frame]:
    if len(sources) not in (1, 2):
        raise InputError(f"Give two structures or one file with two frames, not {len(sources)}.")
    if numbers is not None and (not isinstance(numbers, Sequence) or len(numbers) != 2):
        raise InputError(NAME_THE_FRAMES)
    if len(sources) == 1:
        return _picked(sources[0], numbers, 2, hints)
    return [
        _picked(source, numbers and [numbers[side]], 1, hints)[0]
        for side, source in enumerate(sources)
    ]


def _picked(source: Any, numbers: Sequence[int] | None, size: int, hints: Hints) -> list[Frame]:
    """The frames with these numbers, or else all `size` frames. No others are kept in memory."""
    name, wanted = str(source) if is_path(source) else "The structure", numbers or range(size)
    found, count = {}, 0
    for count, entry in enumerate(entries(source, hints), start=1):
        if count - 1 in wanted:
            found[count - 1] = entry.frame()
    if not count:
        raise InputError(f"{name} holds no positions.")
    if numbers is None and count < size:
        raise InputError(f"{name} has one frame. Give a second structure to compare with.")
    if numbers is None and count > size:
        raise InputError(f"{name} has {count} frames. {NAME_THE_FRAMES}")
    for number in wanted:
        require_integer(f"The frame of {name}", number, 0, count - 1)
    return [found[number] for number in wanted]
