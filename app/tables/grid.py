"""A table's definition and the command's overrides, turned into one config a cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from omegaconf import OmegaConf

from app.config.catalogue import catalogue
from app.config.composer import as_run, compose
from app.config.overrides import Words, by_key, choices, combinations, under, value
from app.config.schema import RunConfig, flattened
from app.config.scoring import REASON, refuse_training_keys, refuse_what_a_score_ignores
from app.errors import InputError, located, refuse_unused, require_choice, require_integer
from app.families.suite.catalogue import AXES
from app.tables.definition import ERROR, SEPARATION, Axis, Definition

MAX_SEEDS = 1000

Places = dict[tuple[str, str], Words]  # the overrides of each cell, by row and column
Defaults = Callable[[Words], dict[str, object]]  # from a cell's overrides to its default values


@dataclass
class Selection:
    """The part of a table that the command asks for. None leaves that as the file has it.

    Attributes:
        seeds: How many each cell takes.
        rows: The labels of the rows to run.
        columns: The labels of the columns to run.
        extras: Whether the extra rows run too.
    """

    seeds: int | None = None
    rows: list[str] | None = None
    columns: list[str] | None = None
    extras: bool = False


@dataclass(frozen=True)
class GridCell:
    """A cell to run: its place, its overrides as `settings`, and the `config` that they make."""

    row: str
    column: str
    settings: Words
    config: RunConfig
    seeds: int
    measure: str


@dataclass(frozen=True)
class Grid:
    """A table that is ready to run."""

    definition: Definition
    shared: Words  # by all cells that have the key
    cells: list[GridCell]


def make_grid(definition: Definition, selection: Selection, overrides: Words) -> Grid:
    """Compose and check the config of every cell, before any of them runs.

    Args:
        definition: The table's file.
        selection: The rows, columns and seeds that the command asks for.
        overrides: The command's further keys. `model`, and any key that the table varies, picks
            among the cells. Any other key changes them.
    """
    seeds = definition.seeds
    if selection.seeds is not None:
        seeds = selection.seeds
    require_integer("seeds", seeds, 1, MAX_SEEDS)
    shared = definition.shared
    if "recipe" in overrides:  # it replaces the table's recipe whole
        shared = {key: word for key, word in shared.items() if not key.startswith("recipe.")}

    overrides = dict(overrides)
    places = _places(definition, selection, overrides.pop("model", None))
    varied_keys: set[str] = set()
    for settings in places.values():
        varied_keys.update(settings)
    for key in list(overrides):
        if key in varied_keys:
            places = _narrowed(places, key, overrides.pop(key))
    places = {place: _merged(shared, settings) for place, settings in places.items()}

    # The groups, such as the model, are settled first, since they decide which keys a cell has.
    defaults_of = _cached_defaults()

    def is_a_group(key: str, settings: Words) -> bool:
        return bool(catalogue(key))

    def takes_one_value(key: str, settings: Words) -> bool:
        return not isinstance(defaults_of(settings).get(key), list)

    places = _expanded(places, is_a_group)
    places = _overridden(places, overrides, defaults_of)
    places = _expanded(places, takes_one_value)

    cells = []
    for (row, column), settings in places.items():
        with located(f"Row {row}, column {column}"):
            config = _checked_config(settings, definition.measure)
        cells.append(GridCell(row, column, settings, config, seeds, definition.measure))
    return Grid(definition, _merged(shared, overrides), cells)


def _cached_defaults() -> Defaults:
    """A function for the keys and values that a cell has by its choice of groups alone."""

    @cache
    def of_groups(groups: tuple[str, ...]) -> dict[str, object]:
        config = OmegaConf.to_container(compose("train", by_key(groups)))
        return dict(flattened(config))  # type: ignore[arg-type]

    def of_settings(settings: Words) -> dict[str, object]:
        groups = [choices(word)[0] for key, word in settings.items() if catalogue(key)]
        return of_groups(tuple(groups))

    return of_settings


def _checked_config(settings: Words, measure: str) -> RunConfig:
    config = as_run(compose("train", settings))
    about_files = under(settings, "ckpt_path", "logger", "callbacks")
    switched_on = [key for key in about_files if config.composed.get(key.partition(".")[0])]
    refuse_unused(switched_on, f"a table {REASON}")
    refuse_what_a_score_ignores(config.training, settings, "a table")
    if (config.data.task == "energy") != (measure == ERROR):
        raise InputError("labelled data goes with `measure: error`, and no other data does")
    if measure == SEPARATION:
        refuse_training_keys(settings, "this table trains nothing")
        if config.composed["data"].get("family") != "suite":
            raise InputError("measure: separation needs data=suite, with an axis as data.name")
        require_choice("axis of the suite", config.data.arguments["name"], AXES)
    return config


def _merged(first: Words, second: Words) -> Words:
    return by_key(first.values(), second.values())


def _values(word: str) -> list[str]:
    """The items of `a,b` or `[a,b]`, or the one value."""
    items = value(word)
    if isinstance(items, list):
        return [str(item) for item in items]
    return [str(items)]


def _places(definition: Definition, selection: Selection, models: str | None) -> Places:
    """The selected cells, each with the overrides of its row and its column."""
    rows = definition.rows
    if selection.extras or selection.rows is not None or models is not None:
        rows = rows | definition.extra_rows
    rows = _labelled(rows, selection.rows, "row")
    if models is not None:
        rows = _of_models(rows, _values(models))
    columns = definition.columns or {definition.measure: {}}
    columns = _labelled(columns, selection.columns, "column")
    if not rows or not columns:
        raise InputError("That leaves no cell of the table.")
    return {
        (row, column): _merged(rows[row], columns[column]) for row, column in product(rows, columns)
    }


def _labelled(axis: Axis, wanted: Sequence[str] | None, kind: str) -> Axis:
    if wanted is None:
        return axis
    for label in wanted:
        require_choice(kind, label, axis)
    return {label: axis[label] for label in wanted}


def _of_models(rows: Axis, wanted: Sequence[str]) -> Axis:
    """The rows of the wanted models. A model that the table lacks gets a new row."""
    chosen: Axis = {}
    for model in wanted:
        its_rows = {label: row for label, row in rows.items() if _is_of(row, model)}
        if its_rows:
            chosen |= its_rows
        else:
            chosen[model] = {"model": f"model={model}"}
    return chosen


def _is_of(settings: Words, model: str) -> bool:
    return "model" in settings and value(settings["model"]) == model


def _narrowed(places: Places, key: str, word: str) -> Places:
    """An override of a key that the table varies picks among its values."""
    value_at = {}
    for place, settings in places.items():
        if key in settings:
            value_at[place] = str(value(settings[key]))
    known = dict.fromkeys(value_at.values())

    chosen = [str(value(word))]  # the table's own value may be a list
    if chosen[0] not in known:
        chosen = _values(word)
    for choice in chosen:
        require_choice(f"value of {key} in this table:", choice, known)

    narrowed = {}
    for place, settings in places.items():
        if place not in value_at or value_at[place] in chosen:
            narrowed[place] = settings
    return narrowed


def _overridden(places: Places, overrides: Words, defaults_of: Defaults) -> Places:
    """Add each override to the cells that take it."""
    places = {place: dict(settings) for place, settings in places.items()}
    for key, word in overrides.items():
        takers = [settings for settings in places.values() if _takes(settings, key, defaults_of)]
        if not takers and key == "model.target":
            raise InputError(f"{key} applies to no row of this table. Add model=custom.")
        if not takers:  # composing will then say that no model has the key
            takers = list(places.values())
        for settings in takers:
            settings.update(_merged(settings, {key: word}))
    return places


def _takes(settings: Words, key: str, defaults_of: Defaults) -> bool:
    """A `model.*` key is for a custom model, and for the others that have it."""
    if not key.startswith("model.") or _is_of(settings, "custom"):
        return True
    return key in defaults_of(settings) and key != "model.target"


def _expanded(places: Places, may_sweep: Callable[[str, Words], bool]) -> Places:
    """Make a row for each value of `key=a,b`, where `may_sweep(key, settings)` allows that."""
    by_row: dict[str, Places] = {}
    for (row, column), settings in places.items():
        swept = {}
        for key, word in settings.items():
            if len(choices(word)) > 1 and may_sweep(key, settings):
                swept[key] = word
        for chosen in combinations(swept):
            label = row
            for key, word in chosen.items():
                label += f" {key.split('.')[-1]}={value(word)}"
            by_row.setdefault(label, {})[label, column] = settings | chosen

    expanded: Places = {}
    for cells in by_row.values():
        expanded |= cells
    return expanded
