"""From the user's one or two sources to a pair of connected graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.errors import InputError, require_integer, require_positive
from app.files.frame import Frame
from app.files.reading import is_path, read_frames
from app.geometry.graph import Pair
from app.geometry.neighbours import DEFAULT_CUTOFF, Cutoff

NAME_THE_FRAMES = "Name two frames, counted from 0: --frames I J (data.frames=[I,J] in training)."


def read_pair(
    sources: Sequence[Any],
    cutoff: float | None = None,
    tolerance: float | None = None,
    frames: Sequence[int] | None = None,
) -> Pair:
    """Listed edges are kept unless a cutoff is given; other structures get the default cutoff."""
    for name, value in (("The cutoff", cutoff), ("The tolerance", tolerance)):
        if value is not None:
            require_positive(name, value)
    first, second = _two_frames(sources, frames)
    tolerance = tolerance or max(first.tolerance, second.tolerance)
    graphs = [first.graph, second.graph]
    if cutoff is None and first.has_edges != second.has_edges:
        raise InputError("Only one structure lists edges. List them for both, or give a cutoff.")
    if cutoff is not None or not first.has_edges:
        graphs = Cutoff(cutoff or DEFAULT_CUTOFF, tolerance).connect_alike(graphs)
    name = " and ".join(Path(source).name for source in sources if is_path(source)) or "pair"
    return Pair((graphs[0], graphs[1]), name, tolerance=tolerance, rounded=True)


def _two_frames(sources: Sequence[Any], numbers: Sequence[int] | None) -> list[Frame]:
    if len(sources) not in (1, 2):
        raise InputError(f"Give two structures or one file with two frames, not {len(sources)}.")
    contents = [list(read_frames(source)) for source in sources]
    names = [str(source) if is_path(source) else "The structure" for source in sources]
    if numbers is None:
        if len(contents) == 1 and len(contents[0]) == 1:
            raise InputError(f"{names[0]} has one frame. Give a second structure to compare with.")
        for name, content in zip(names, contents, strict=True):
            if len(content) != 2 // len(sources):
                raise InputError(f"{name} has {len(content)} frames. {NAME_THE_FRAMES}")
        return [frame for content in contents for frame in content]
    if not isinstance(numbers, Sequence) or len(numbers) != 2:
        raise InputError(NAME_THE_FRAMES)
    for side in (0, -1):
        require_integer(f"The frame of {names[side]}", numbers[side], 0, len(contents[side]) - 1)
    return [contents[0][numbers[0]], contents[-1][numbers[1]]]
