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
# After training on a pair; untrained, on the suite; after a fit of energies.
MEASURES = ACCURACY, SEPARATION, ERROR = "accuracy", "separation", "error"

Axis = dict[str, Words]  # by label


@dataclass(frozen=True)
class Definition:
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
    """A table of the catalogue, or the file at this path."""
    if not (name.lower().endswith((".yaml", ".yml")) or Path(name).is_file()):
        require_choice("table", name, catalogue("table"))
    path = catalogue("table").get(name, Path(name))
    with located(str(path)):
        try:
            root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"cannot read the table ({one_line(error)})") from error
        nodes = _entries(root, "key") if isinstance(root, MappingNode) else {}
        nodes = {key: node for key, node in nodes.items() if not _is_empty(node)}
        if not (rows := _axis(nodes.get("rows"), "row")):
            raise InputError("a table needs `rows`, with lines such as `MACE: model=mace`")
        for key in nodes:
            require_choice("key", key, KEYS)
        extra_rows = _axis(nodes.get("extra_rows"), "row")
        if twice := rows.keys() & extra_rows.keys():
            raise InputError(f"the row {min(twice)!r} is also among the extra_rows")
        texts = {key: _text(nodes[key], key) for key in TEXTS if key in nodes}
        require_choice("plot", texts.get("plot"), (None, "difference"))
        require_choice("measure", texts.setdefault("measure", ACCURACY), MEASURES)
        if not (seeds := texts.get("seeds", "10")).isdecimal():
            raise InputError(f"seeds must be a whole number, not {seeds!r}")
        return Definition(
            name=path.stem,
            title=texts.get("title", path.stem),
            column_title=texts.get("column_title", ""),
            plot=texts.get("plot"),
            measure=texts["measure"],
            seeds=int(seeds),
            shared=_words(nodes["shared"]) if "shared" in nodes else {},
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
    if empty := [label for label, value in entries.items() if _is_empty(value)]:
        raise InputError(
            f"the {kind} {empty[0]!r} is empty. Give it overrides such as model=tfn, or write "
            '"" for the shared ones alone'
        )
    return {label: _words(value) for label, value in entries.items()}


def _entries(node: MappingNode, kind: str) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    for key, value in node.value:
        if (label := _text(key, f"a {kind}'s label")) in entries:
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
