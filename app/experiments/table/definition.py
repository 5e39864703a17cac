"""Reading a table's YAML file. Labels stay as typed, where YAML would make `no` false."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from app.config.catalogue import catalogue
from app.config.overrides import Settings, parse_overrides, quoted
from app.errors import InputError, located, one_line, require_choice

TEXTS = ("title", "column_title", "seeds", "plot", "measure")
KEYS = (*TEXTS, "shared", "rows", "extra_rows", "columns")
ACCURACY, SEPARATION = "accuracy", "separation"  # after training; untrained, on the suite

Axis = dict[str, Settings]  # by label


@dataclass(frozen=True)
class Definition:
    name: str
    title: str
    column_title: str
    plot: str | None
    measure: str
    seeds: int
    shared: Settings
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
        for label in rows.keys() & extra_rows.keys():
            raise InputError(f"the row {label!r} is also among the extra_rows")
        texts = {key: _text(nodes[key], key) for key in TEXTS if key in nodes}
        require_choice("plot", texts.get("plot"), (None, "difference"))
        require_choice("measure", texts.setdefault("measure", ACCURACY), (ACCURACY, SEPARATION))
        if not (seeds := texts.get("seeds", "10")).isdecimal():
            raise InputError(f"seeds must be a whole number, not {seeds!r}")
        return Definition(
            name=path.stem,
            title=texts.get("title", path.stem),
            column_title=texts.get("column_title", ""),
            plot=texts.get("plot"),
            measure=texts["measure"],
            seeds=int(seeds),
            shared=_settings(nodes["shared"]) if "shared" in nodes else {},
            rows=rows,
            extra_rows=extra_rows,
            columns=_axis(nodes.get("columns"), "column"),
        )


def _axis(node: Node | None, kind: str) -> Axis:
    if node is None:
        return {}
    if isinstance(node, SequenceNode):  # each entry is its own label
        node = MappingNode("", [(_own_label(item), item) for item in node.value])
    if not isinstance(node, MappingNode):
        raise InputError(f"`{kind}s` needs lines such as `label: key=value key=value`")
    entries = _entries(node, kind)
    for label in [label for label, value in entries.items() if _is_empty(value)]:
        raise InputError(
            f"the {kind} {label!r} is empty. Give it overrides such as model=tfn, or write "
            '"" for the shared ones alone'
        )
    return {label: _settings(value) for label, value in entries.items()}


def _own_label(node: Node) -> Node:
    if isinstance(node, ScalarNode):
        return node
    return ScalarNode("", " ".join(_words(node)), node.start_mark)


def _entries(node: MappingNode, kind: str) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in node.value:
        if key.tag.endswith(":merge"):  # `<<: *anchor`, which the mapping's own keys override
            for source in reversed(value.value if isinstance(value, SequenceNode) else [value]):
                merged |= _entries(source, kind)
        elif (label := _text(key, f"a {kind}'s label")) in entries:
            raise InputError(
                f"the {kind} {label!r} is there twice (line {key.start_mark.line + 1})"
            )
        else:
            entries[label] = value
    return merged | entries


def _settings(node: Node) -> Settings:
    return parse_overrides(_words(node))


def _words(node: Node, prefix: str = "") -> list[str]:
    """Overrides from one line, from a list of them, or from nested keys."""
    if isinstance(node, MappingNode):
        entries = _entries(node, "key").items()
        return [word for key, value in entries for word in _words(value, f"{prefix}{key}.")]
    if prefix:
        return [f"{prefix[:-1]}={_value(node)}"]
    if isinstance(node, SequenceNode):
        return [_text(item, "an override") for item in node.value]
    try:
        return shlex.split(node.value)
    except ValueError as error:
        raise InputError(f"cannot read {node.value!r} ({error})") from error


def _value(node: Node) -> str:
    if isinstance(node, SequenceNode):
        return f"[{','.join(map(_value, node.value))}]"
    text = _text(node, "a value")
    if node.tag.endswith(":bool"):
        return str(yaml.safe_load(text))
    if _is_empty(node):
        return "null"
    is_quoted = getattr(node, "style", None) is not None
    return text if not is_quoted and re.fullmatch(r"[\w.+-]+", text) else quoted(text)


def _text(node: Node, what: str) -> str:
    if not isinstance(node, ScalarNode):
        raise InputError(f"{what} must be plain text (line {node.start_mark.line + 1})")
    return node.value


def _is_empty(node: Node) -> bool:
    return node.tag.endswith(":null")
