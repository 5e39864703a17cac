"""A pair file: JSON with two `graphs`, each of `z`, and any of `pos`, `edges` and `vectors`."""

import json
from collections.abc import Iterator

from app.errors import InputError, require_choice
from app.files.frame import Frame, Unparsed, parsed
from app.files.in_memory import is_a_graph
from app.files.source import SourceFile
from app.geometry.graph import EXACT, Graph
from app.stored import Json, require_known_format


def read(source: SourceFile) -> Iterator[Unparsed]:
    """Yield each of the `graphs`."""
    try:
        content = json.loads("".join(source.lines()))
    except json.JSONDecodeError as error:
        raise InputError(f"the JSON is empty, broken or truncated ({error})") from error
    if not isinstance(content, dict) or not isinstance(content.get("graphs"), list):
        raise InputError(
            'a pair file needs a list "graphs". Nor does it hold pymatgen\'s structures, a '
            "database of ASE's or FitSNAP's Dataset"
        )
    require_known_format(content, "the file")
    for entry in content["graphs"]:
        yield parsed(_frame(entry))


def _frame(entry: Json) -> Frame:
    if not isinstance(entry, dict) or not is_a_graph(entry):
        raise InputError('each graph needs "z", and "pos" or "edges"')
    for key in entry:
        require_choice("key", key, ["z", "pos", "edges", "vectors", "name"])
    edges = entry.get("edges", ())
    graph = Graph.from_arrays(entry["z"], entry.get("pos"), edges, entry.get("vectors"))
    return Frame(graph, EXACT, has_edges="edges" in entry)


def as_entry(graph: Graph) -> Json:
    """A graph as one of a pair file's `graphs`, with each edge once."""
    start, end = graph.edge_index
    edges = graph.edge_index.T[start < end]
    return {"z": graph.z.tolist(), "pos": graph.pos.tolist(), "edges": edges.tolist()}
