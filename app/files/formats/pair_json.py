"""A pair file: JSON with two `graphs`, each of `z`, and any of `pos`, `edges` and `vectors`."""

import json
from collections.abc import Iterator

from app.errors import InputError, require_choice
from app.files.frame import Frame, Unparsed, parsed
from app.files.in_memory import is_a_graph
from app.files.source import Source
from app.geometry.graph import EXACT, Graph
from app.stored import Json, require_known_format


def read(source: Source) -> Iterator[Unparsed]:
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
        if not isinstance(entry, dict) or not is_a_graph(entry):
            raise InputError('each graph needs "z", and "pos" or "edges"')
        for key in entry:
            require_choice("key", key, ["z", "pos", "edges", "vectors", "name"])
        arrays = entry["z"], entry.get("pos"), entry.get("edges", ()), entry.get("vectors")
        yield parsed(Frame(Graph.from_arrays(*arrays), EXACT, has_edges="edges" in entry))


def as_entry(graph: Graph) -> Json:
    """One of the `graphs`, with each edge once."""
    edges = graph.edge_index.T[graph.edge_index[0] < graph.edge_index[1]]
    return {"z": graph.z.tolist(), "pos": graph.pos.tolist(), "edges": edges.tolist()}
