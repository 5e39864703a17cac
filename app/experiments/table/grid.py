"""A table file and the command's overrides, turned into one config a cell."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from app.config import GROUPS, Config, build_config, catalogue, flattened, listed, parse_overrides
from app.errors import InputError, located, one_line, require_choice, require_integer

KEYS = ("title", "seeds", "shared", "rows", "extra_rows", "columns", "column_title", "plot")
MAX_SEEDS = 1000

Settings = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    settings: Settings
    config: Config
    seeds: int


@dataclass(frozen=True)
class Grid:
    name: str
    heading: dict[str, Any]  # what the table says about itself
    cells: list[Cell]


def load_grid(name: str, overrides: Settings) -> Grid:
    if not (name.lower().endswith((".yaml", ".yml")) or Path(name).is_file()):
        require_choice("table", name, catalogue("table"))
    path = catalogue("table").get(name, Path(name))
    with located(str(path)):
        spec = _read(path)
        shared = _settings(spec.get("shared"))
        rows, extras, columns = (_axis(spec, key) for key in ("rows", "extra_rows", "columns"))
    if "recipe" in overrides:  # it replaces the table's recipe whole
        shared = {key: value for key, value in shared.items() if not key.startswith("recipe.")}
    overrides = dict(overrides)
    seeds = overrides.pop("seeds", spec.get("seeds", 10))
    require_integer("seeds", seeds, 1, MAX_SEEDS)
    if overrides.pop("extras", False) or overrides.keys() & {"rows", "model"}:
        rows |= extras
    rows = _of_models(
        _labelled(rows, overrides.pop("rows", None), "row"), overrides.pop("model", None)
    )
    columns = _labelled(columns or {"accuracy": {}}, overrides.pop("columns", None), "column")
    places = {(r, c): rows[r] | columns[c] for r in rows for c in columns}
    for key in [key for key in overrides if any(key in own for own in places.values())]:
        places = _narrowed(places, key, overrides.pop(key))

    settings = {place: _applied(shared | own, overrides) for place, own in places.items()}
    for key in overrides:
        if not any(key in applied for applied in settings.values()):
            build_config(next(iter(settings.values())) | {key: overrides[key]})  # lists the choices
            raise InputError(f"{key} applies to no row of this table. Add model=custom.")
    cells = []
    for (row, column), own in settings.items():
        with located(f"Row {row}, column {column}"):
            cells.append(Cell(row, column, own, build_config(own), seeds))
    heading = {
        "title": str(spec.get("title", path.stem)),
        "column_title": str(spec.get("column_title", "")),
        "plot": spec.get("plot"),
        "shared": shared | overrides,
    }
    return Grid(path.stem, heading, cells)


def _read(path: Path) -> dict[str, Any]:
    try:
        spec: Any = OmegaConf.to_container(OmegaConf.create(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, YAMLError, OmegaConfBaseException) as error:
        raise InputError(f"cannot read the table ({one_line(error)})") from error
    if not isinstance(spec, dict) or not spec.get("rows"):
        raise InputError("a table needs `rows`, with lines such as `MACE: model=mace`")
    for key in spec:
        require_choice("key", key, KEYS)
    require_choice("plot", spec.get("plot"), (None, "difference"))
    return spec


def _axis(spec: Mapping[str, Any], key: str) -> dict[str, Settings]:
    entries = spec.get(key) or {}
    if isinstance(entries, list):
        entries = {str(entry): entry for entry in entries}
    if not isinstance(entries, dict):
        raise InputError(f"`{key}` needs lines such as `label: key=value key=value`")
    return {str(label): _settings(text) for label, text in entries.items()}


def _settings(text: Any) -> Settings:
    if isinstance(text, dict):
        return dict(flattened(text))
    try:
        return parse_overrides(text if isinstance(text, list) else shlex.split(str(text or "")))
    except ValueError as error:
        raise InputError(str(error)) from error


def _labelled(axis: dict[str, Settings], wanted: Any, kind: str) -> dict[str, Settings]:
    labels = list(axis) if wanted is None else listed(wanted)
    for label in labels:
        require_choice(kind, label, axis)
    return {label: axis[label] for label in labels}


def _of_models(rows: dict[str, Settings], wanted: Any) -> dict[str, Settings]:
    """The rows of the wanted models. A model that the table lacks gets a new row."""
    if wanted is None:
        return rows
    chosen: dict[str, Settings] = {}
    for model in listed(wanted):
        own = {label: row for label, row in rows.items() if row.get("model") == model}
        chosen |= own or {model: {"model": model}}
    return chosen


def _narrowed(
    places: dict[tuple[str, str], Settings], key: str, wanted: Any
) -> dict[tuple[str, str], Settings]:
    """An override of a key that the table varies picks among its values."""
    values = dict.fromkeys(str(own[key]) for own in places.values() if key in own)
    for value in listed(wanted):
        require_choice(f"value of {key} in this table:", value, values)
    return {
        p: own for p, own in places.items() if key not in own or str(own[key]) in listed(wanted)
    }


def _applied(own: Settings, overrides: Settings) -> Settings:
    """Add the overrides, except for `model.*` keys that this cell's model does not have."""
    is_custom = own.get("model") == "custom"
    groups = {key: value for key, value in own.items() if key in GROUPS}
    known = (
        set() if is_custom else dict(flattened(build_config(groups | {"data": "kchains"}))).keys()
    )

    def applies(key: str) -> bool:
        if is_custom or not key.lstrip("+").startswith("model."):
            return True
        return key in known and key != "model.target"

    return own | {key: value for key, value in overrides.items() if applies(key)}
