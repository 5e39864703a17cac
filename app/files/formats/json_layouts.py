"""Where a JSON document keeps pymatgen's structures, and the labels and ids that belong to each.

Any node is a table or a container. A table has a row for each structure, and can be rebuilt with
only some of its rows. A container is a list or an object with tables somewhere in it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from app.errors import InputError
from app.stored import Json

NESTS = ("outputs", "output", "labels", "data", "properties")  # whose entries are labels too
SINGULARS = {"structures": "structure", "energies": "energy", "stresses": "stress"}


class StructureTable(NamedTuple):
    """A node of the document that has a row for each structure.

    Attributes:
        rows: Each a structure, or an object that holds one among its labels.
        with_only: Takes the numbers of some rows, and makes the node again with only those.
        ids: The id of each row, which may be None. None itself if the node is one row.
    """

    rows: list[Json]
    with_only: Callable[[list[int]], Any]
    ids: list[Any] | None = None


def is_structure(node: Any) -> bool:
    """Whether a node is one of pymatgen's structures or molecules."""
    return isinstance(node, dict) and isinstance(node.get("sites"), list)


def flat(row: Json) -> Json:
    """A row with the entries of its `NESTS` in their place. Its own entries win.

    >>> flat({"id": 1, "outputs": {"energy": -2.0}})
    {'energy': -2.0, 'id': 1}
    """
    nests = [name for name in NESTS if isinstance(row.get(name), dict)]
    entries = {}
    for name in nests:
        entries.update(row[name])
    for key, value in row.items():
        if key not in nests:
            entries[key] = value
    return entries


def rows_of(node: Any, path: tuple[str | None, ...] = ()) -> Iterator[tuple[Json, Json]]:
    """Yield each row, with the ids that its place in the document gives it.

    Args:
        node: The document, or a part of it.
        path: The keys that lead to the node, with None for a place in a list.

    >>> [ids for _, ids in rows_of({"mp-1": {"step-0": {"sites": []}}})]
    [{'id': 'step-0', 'group_id': 'mp-1'}]
    """
    table = _table(node)
    if table is None:
        for key, child in _children(node):
            yield from rows_of(child, (*path, key))
    elif table.ids is None:
        yield table.rows[0], _ids(path)
    else:
        for row, row_id in zip(table.rows, table.ids, strict=True):
            yield row, _ids((*path, row_id))


def pruned(node: Any, is_kept: Iterator[bool]) -> Any:
    """The node without some rows, or None if it had rows and none is left.

    Args:
        node: The document, or a part of it.
        is_kept: A flag for each row, in the order of `rows_of`.
    """
    table = _table(node)
    if table is not None:
        kept = [number for number in range(len(table.rows)) if next(is_kept)]
        if not kept:
            return None
        return table.with_only(kept)
    if not _has_rows(node):
        return node

    children = []
    for key, child in _children(node):
        rest = pruned(child, is_kept)
        if rest is not None or child is None:
            children.append((key, rest))
    if not any(_has_rows(child) for _, child in children):
        return None
    if isinstance(node, dict):
        return dict(children)
    return [child for _, child in children]


def _has_rows(node: Any) -> bool:
    return next(rows_of(node), None) is not None


def _children(node: Any) -> list[tuple[Any, Any]]:
    """Each with its key, which is None in a list."""
    if isinstance(node, dict):
        return list(node.items())
    if isinstance(node, list):
        return [(None, child) for child in node]
    return []


def _ids(path: tuple[Any, ...]) -> Json:
    ids = {}
    if path and path[-1] is not None:
        ids["id"] = path[-1]
    group = [key for key in path[:-1] if key is not None]
    if group:
        ids["group_id"] = "/".join(group)
    return ids


def _table(node: Any) -> StructureTable | None:
    """The node as a table, in the first layout that fits it."""
    if isinstance(node, list):
        return _unnamed_row(node)
    if not isinstance(node, dict):
        return None
    return _one_row(node) or _split(node) or _lists(node) or _columns(node)


def _one_row(node: Json) -> StructureTable | None:
    """A structure, or `{"structure": …, "energy": …}`. Structures alone are listed by their ids."""
    are_structures = [is_structure(value) for value in node.values()]
    has_structure_and_labels = any(are_structures) and not all(are_structures)
    if is_structure(node) or is_structure(node.get("structure")) or has_structure_and_labels:
        return StructureTable([node], lambda _: node)
    return None


def _unnamed_row(node: list) -> StructureTable | None:
    """`[structure, -1.0]`."""
    structures = [value for value in node if is_structure(value)]
    if len(structures) != 1 or not any(isinstance(value, int | float | str) for value in node):
        return None
    row = {f"column_{number}": value for number, value in enumerate(node)}
    return StructureTable([row], lambda _: node)


def _split(node: Json) -> StructureTable | None:
    """`{"index": […], "columns": […], "data": [[…], …]}`, as Matbench has it from pandas."""
    names = node.get("columns")
    data = node.get("data")
    if not isinstance(names, list) or not isinstance(data, list) or not _has_rows(data):
        return None
    if not all(isinstance(cells, list) and len(cells) == len(names) for cells in data):
        raise InputError(f'each row of its "data" should have {len(names)} columns')
    index = node.get("index", [None] * len(data))
    if not isinstance(index, list) or len(index) != len(data):
        raise InputError(f'its "index" should have {len(data)} entries, as its "data" has')

    def with_only(kept: list[int]) -> Json:
        copy = dict(node)
        for key in ("index", "data"):
            if key in node:
                copy[key] = [node[key][number] for number in kept]
        return copy

    keys = [str(name) for name in names]
    rows = [dict(zip(keys, cells, strict=True)) for cells in data]
    return StructureTable(rows, with_only, index)


def _lists(node: Json) -> StructureTable | None:
    """`{"structures": […], "energies": […]}`, as CHGNet and MatGL have it."""
    structure_keys = [key for key, value in node.items() if _are_structures(value)]
    usual_keys = [key for key in structure_keys if key in ("structure", "structures")]
    if not usual_keys and len(structure_keys) != 1:
        return None
    structure_key = (usual_keys or structure_keys)[0]
    size = len(node[structure_key])

    columns = {}
    for key, values in flat(node).items():
        if not isinstance(values, list) or not values:
            continue
        if len(values) == size:
            columns[SINGULARS.get(key, key)] = values
        elif usual_keys:
            raise InputError(f"it has {size} structures and {len(values)} {key}")
    # Such as the unit of energy, which holds for every row.
    shared = {key: value for key, value in node.items() if isinstance(value, str)}

    def with_only(kept: list[int]) -> Json:
        copy = _with_shorter_lists(node, size, kept)
        for key in NESTS:
            if isinstance(node.get(key), dict):
                copy[key] = _with_shorter_lists(node[key], size, kept)
        return copy

    rows = []
    for number in range(size):
        rows.append(shared | {key: values[number] for key, values in columns.items()})
    return StructureTable(rows, with_only, [None] * size)


def _with_shorter_lists(node: Json, size: int, kept: list[int]) -> Json:
    """A copy in which each list of `size` entries has only those that are kept."""
    copy = dict(node)
    for key, values in node.items():
        if isinstance(values, list) and len(values) == size:
            copy[key] = [values[number] for number in kept]
    return copy


def _columns(node: Json) -> StructureTable | None:
    """`{"structure": {"0": …}, "energy": {"0": …}}`, as pandas writes a table by default."""
    objects = {key: value for key, value in node.items() if isinstance(value, dict) and value}
    structure_keys = [key for key, value in objects.items() if _are_structures([*value.values()])]
    if not structure_keys:
        return None
    structure_key = "structure" if "structure" in structure_keys else structure_keys[0]
    structures = objects[structure_key]
    columns = {key: value for key, value in objects.items() if value.keys() & structures.keys()}
    if len(columns) <= len(structure_keys):  # there are no labels, only groups of structures
        return None
    if any(_has_rows(value) for key, value in node.items() if key not in structure_keys):
        return None
    ids = list(structures)

    def with_only(kept: list[int]) -> Json:
        dropped = set(ids) - {ids[number] for number in kept}
        copy = dict(node)
        for key, column in columns.items():
            copy[key] = {row_id: value for row_id, value in column.items() if row_id not in dropped}
        return copy

    rows = []
    for row_id in ids:
        rows.append({SINGULARS.get(key, key): columns[key].get(row_id) for key in columns})
    return StructureTable(rows, with_only, ids)


def _are_structures(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_structure, value))
