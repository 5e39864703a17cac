"""graph6 (McKay): one graph without positions on each line."""

import re
from collections.abc import Iterator

import networkx as nx

from app.errors import InputError
from app.files.frame import Frame, Unparsed
from app.files.in_memory import from_networkx
from app.files.source import SourceFile

HEADER = ">>graph6<<"


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield the graph on each line that is not blank."""
    for line in source.lines():
        text = line.strip().removeprefix(HEADER)
        if text:
            yield Unparsed(_frame, (text,), len(text))


def _frame(text: str) -> Frame:
    if not re.fullmatch(r"[?-~]+", text):
        raise InputError(f"{text[:40]!r} is no line of graph6, whose characters run from ? to ~")
    try:
        return from_networkx(nx.from_graph6_bytes(text.encode()))
    except (nx.NetworkXError, IndexError) as error:
        raise InputError(
            f"the line is too long or too short for its number of nodes ({error})"
        ) from error
