"""Reading a table's YAML file. Labels stay as typed, where YAML would make `no` false."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode

from app.config.catalogue import catalogue
from app.config.overrides import Words, by_key
from app.errors import InputError, located, one_line, require_choice

TEXTS = ("title", "column_title", "seeds", "plot", "measure")
KEYS = (*TEXTS, "shared", "rows", "extra_rows", "columns")

# What a table can measure.
ACCURACY = "accuracy"  # after training on a pair
SEPARATION = "separation"  # untrained, on the suite
ERROR = "error"  # after a fit of energies
MEASURES = (ACCURACY, SEPARATION, ERROR)

Axis = dict[str, Words]  # the overrides of each row or column, by its label


@dataclass(frozen=True)
class Definition:
    """What a table's file says.

    Attributes:
        name: The file's name, without its ending.
        title: Above the table.
        column_title: What the columns vary.
        plot: `"difference"` for a plot of the untrained outputs' difference, or None.
        measure: One of `MEASURES`.
        seeds: How many each cell takes.
        shared: The overrides of all cells.
        rows: Those of each row.
        extra_rows: Those of rows that run only on request.
        columns: Those of each column.
    """

    name: str
    title: str
    column_title: str
    plot: str | None
    measure: str
    seeds: int
    shared: Words
    rows: Axis
    extra_rows: Axis
    columns: Axis


def read_definition(name: str) -> Definition:
    """Read the table of the catalogue with this name, or the file at this path."""
    is_path = name.lower().endswith((".yaml", ".yml")) or Path(name).is_file()
    if not is_path:
        require_choice("table", name, catalogue("table"))
    path = catalogue("table").get(name, Path(name))
    with located(str(path)):
        return _definition(path.stem, _read_nodes(path))


def _read_nodes(path: Path) -> dict[str, Node]:
    """The file's top-level keys that have a value."""
    try:
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"cannot read the table ({one_line(error)})") from error
    if not isinstance(root, MappingNode):
        return {}
    return {key: node for key, node in _entries(root, "key").items() if not _is_empty(node)}


def _definition(name: str, nodes: dict[str, Node]) -> Definition:
    rows = _axis(nodes.get("rows"), "row")
    if not rows:
        raise InputError("a table needs `rows`, with lines such as `MACE: model=mace`")
    for key in nodes:
        require_choice("key", key, KEYS)
    extra_rows = _axis(nodes.get("extra_rows"), "row")
    repeated = rows.keys() & extra_rows.keys()
    if repeated:
        raise InputError(f"the row {min(repeated)!r} is also among the extra_rows")

    texts = {key: _text(nodes[key], key) for key in TEXTS if key in nodes}
    require_choice("plot", texts.get("plot"), (None, "difference"))
    measure = texts.get("measure", ACCURACY)
    require_choice("measure", measure, MEASURES)
    seeds = texts.get("seeds", "10")
    if not seeds.isdecimal():
        raise InputError(f"seeds must be a whole number, not {seeds!r}")
    shared: Words = {}
    if "shared" in nodes:
        shared = _words(nodes["shared"])

    return Definition(
        name=name,
        title=texts.get("title", name),
        column_title=texts.get("column_title", ""),
        plot=texts.get("plot"),
        measure=measure,
        seeds=int(seeds),
        shared=shared,
        rows=rows,
        extra_rows=extra_rows,
        columns=_axis(nodes.get("columns"), "column"),
    )


def _axis(node: Node | None, kind: str) -> Axis:
    if node is None:
        return {}
    if not isinstance(node, MappingNode):
        raise InputError(f"`{kind}s` needs lines such as `label: key=value key=value`")
    entries = _entries(node, kind)
    empty = [label for label, value in entries.items() if _is_empty(value)]
    if empty:
        raise InputError(
            f"the {kind} {empty[0]!r} is empty. Give it overrides such as model=tfn, or write "
            '"" for the shared ones alone'
        )
    return {label: _words(value) for label, value in entries.items()}


def _entries(node: MappingNode, kind: str) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    for key, value in node.value:
        label = _text(key, f"a {kind}'s label")
        if label in entries:
            line = key.start_mark.line + 1
            raise InputError(f"the {kind} {label!r} is there twice (line {line})")
        entries[label] = value
    return entries


def _words(node: Node) -> Words:
    line = _text(node, "each set of overrides, as in `model=tfn seed=1`,")
    try:
        return by_key(shlex.split(line))
    except ValueError as error:
        raise InputError(f"cannot read {line!r} ({error})") from error


def _text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode):
        raise InputError(f"{what} must be one line of text (line {node.start_mark.line + 1})")
    return node.value


def _is_empty(node: Node) -> bool:
    return node.tag.endswith(":null")
