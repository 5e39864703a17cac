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


class Table(NamedTuple):
    rows: list[Json]  # each a structure, or an object that holds one among its labels
    with_only: Callable[[list[int]], Any]  # the node again, with these rows
    ids: list[Any] | None = None  # of the rows; None if the node is one row itself


def is_structure(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(node.get("sites"), list)


def flat(row: Json) -> Json:
    """With the entries of its `NESTS` in their place."""
    nests = [name for name in NESTS if isinstance(row.get(name), dict)]
    entries = {key: value for name in nests for key, value in row[name].items()}
    return entries | {key: value for key, value in row.items() if key not in nests}


def rows_of(node: Any, path: tuple[str | None, ...] = ()) -> Iterator[tuple[Json, Json]]:
    """Each row, with the ids that its place in the document gives it.

    Args:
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
        is_kept: A flag for each row, in the order of `rows_of`.
    """
    table = _table(node)
    if table is not None:
        places = [place for place in range(len(table.rows)) if next(is_kept)]
        return table.with_only(places) if places else None
    if not _has_rows(node):
        return node
    children = []
    for key, child in _children(node):
        rest = pruned(child, is_kept)
        if rest is not None or child is None:
            children.append((key, rest))
    if not any(_has_rows(child) for _, child in children):
        return None
    return dict(children) if isinstance(node, dict) else [child for _, child in children]


def _has_rows(node: Any) -> bool:
    return next(rows_of(node), None) is not None


def _children(node: Any) -> list[tuple[Any, Any]]:
    if isinstance(node, dict):
        return list(node.items())
    return [(None, child) for child in node] if isinstance(node, list) else []


def _ids(path: tuple[Any, ...]) -> Json:
    ids = {}
    if path and path[-1] is not None:
        ids["id"] = path[-1]
    group = [key for key in path[:-1] if key is not None]
    if group:
        ids["group_id"] = "/".join(group)
    return ids


def _table(node: Any) -> Table | None:
    if isinstance(node, list):
        return _unnamed_row(node)
    if not isinstance(node, dict):
        return None
    return _one_row(node) or _split(node) or _lists(node) or _columns(node)


def _one_row(node: Json) -> Table | None:
    """A structure, or `{"structure": …, "energy": …}`. Structures alone are listed by their ids."""
    held = [is_structure(value) for value in node.values()]
    if is_structure(node) or is_structure(node.get("structure")) or (any(held) and not all(held)):
        return Table([node], lambda _: node)
    return None


def _unnamed_row(node: list) -> Table | None:
    """`[structure, -1.0]`."""
    if sum(map(is_structure, node)) != 1 or not any(isinstance(v, int | float | str) for v in node):
        return None
    return Table([{f"column_{place}": value for place, value in enumerate(node)}], lambda _: node)


def _split(node: Json) -> Table | None:
    """`{"index": […], "columns": […], "data": [[…], …]}`, as Matbench has it from pandas."""
    names = node.get("columns")
    data = node.get("data")
    if not isinstance(names, list) or not isinstance(data, list) or not _has_rows(data):
        return None
    if not all(isinstance(row, list) and len(row) == len(names) for row in data):
        raise InputError(f'each row of its "data" should have {len(names)} columns')
    index = node.get("index", [None] * len(data))
    if not isinstance(index, list) or len(index) != len(data):
        raise InputError(f'its "index" should have {len(data)} entries, as its "data" has')

    def with_only(places: list[int]) -> Json:
        listed = [key for key in ("index", "data") if key in node]
        return node | {key: [node[key][place] for place in places] for key in listed}

    return Table([dict(zip(map(str, names), row, strict=True)) for row in data], with_only, index)


def _lists(node: Json) -> Table | None:
    """`{"structures": […], "energies": […]}`, as CHGNet and MatGL have it."""
    holders = [key for key, value in node.items() if _are_structures(value)]
    usual = [key for key in holders if key in ("structure", "structures")]
    if not usual and len(holders) != 1:
        return None
    size = len(node[(usual or holders)[0]])
    lists = {key: value for key, value in flat(node).items() if isinstance(value, list) and value}
    for key, values in lists.items():
        if usual and len(values) != size:
            raise InputError(f"it has {size} structures and {len(values)} {key}")
    lists = {key: values for key, values in lists.items() if len(values) == size}
    # Such as the unit of energy, which holds for every row.
    shared = {key: value for key, value in node.items() if isinstance(value, str)}

    def with_only(places: list[int], part: Json = node) -> Json:
        rest = dict(part)
        for key, value in part.items():
            if isinstance(value, list) and len(value) == size:
                rest[key] = [value[place] for place in places]
            elif part is node and key in NESTS and isinstance(value, dict):
                rest[key] = with_only(places, value)
        return rest

    rows = []
    for place in range(size):
        rows.append(shared | {SINGULARS.get(key, key): lists[key][place] for key in lists})
    return Table(rows, with_only, [None] * size)


def _columns(node: Json) -> Table | None:
    """`{"structure": {"0": …}, "energy": {"0": …}}`, as pandas writes a table by default."""
    objects = {key: value for key, value in node.items() if isinstance(value, dict) and value}
    holders = [key for key, value in objects.items() if all(map(is_structure, value.values()))]
    if not holders:
        return None
    ids = objects["structure" if "structure" in holders else holders[0]]
    columns = {key: value for key, value in objects.items() if value.keys() & ids.keys()}
    if len(columns) <= len(holders):  # there are no labels, only groups of structures
        return None
    if any(_has_rows(value) for key, value in node.items() if key not in holders):
        return None
    listed = list(ids)

    def with_only(places: list[int]) -> Json:
        dropped = ids.keys() - {listed[place] for place in places}
        rest = dict(node)
        for key, column in columns.items():
            rest[key] = {row_id: value for row_id, value in column.items() if row_id not in dropped}
        return rest

    rows = []
    for row_id in listed:
        rows.append({SINGULARS.get(key, key): columns[key].get(row_id) for key in columns})
    return Table(rows, with_only, listed)


def _are_structures(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_structure, value))
