"""A table's definition and the command's overrides, turned into one config a cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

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

Places = dict[tuple[str, str], Words]  # by row and column


@dataclass
class Selection:
    seeds: int | None = None
    rows: list[str] | None = None
    columns: list[str] | None = None
    extras: bool = False


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    settings: Words
    config: RunConfig
    seeds: int
    measure: str


@dataclass(frozen=True)
class Grid:
    definition: Definition
    shared: Words  # by all cells that have the key
    cells: list[Cell]


def make_grid(definition: Definition, selection: Selection, overrides: Words) -> Grid:
    seeds = definition.seeds if selection.seeds is None else selection.seeds
    require_integer("seeds", seeds, 1, MAX_SEEDS)
    shared, overrides = definition.shared, dict(overrides)
    if "recipe" in overrides:  # it replaces the table's recipe whole
        shared = {key: word for key, word in shared.items() if not key.startswith("recipe.")}
    places = _places(definition, selection, overrides.pop("model", None))
    for key in [key for key in overrides if any(key in own for own in places.values())]:
        places = _narrowed(places, key, overrides.pop(key))

    @cache
    def defaults(groups: tuple[str, ...]) -> dict[str, object]:
        return dict(flattened(OmegaConf.to_container(compose("train", by_key(groups)))))  # type: ignore[arg-type]

    def defaults_of(own: Words) -> dict[str, object]:
        """The keys and values that a cell has by its choice of groups alone."""
        return defaults(tuple(choices(word)[0] for key, word in own.items() if catalogue(key)))

    places = {place: _merged(shared, own) for place, own in places.items()}
    places = _expanded(places, lambda key, own: bool(catalogue(key)))
    places = _overridden(places, overrides, defaults_of)
    places = _expanded(places, lambda key, own: not isinstance(defaults_of(own).get(key), list))
    cells = []
    for (row, column), own in places.items():
        with located(f"Row {row}, column {column}"):
            config = as_run(compose("train", own))
            asked = under(own, "ckpt_path", "logger", "callbacks")
            refuse_unused(
                [key for key in asked if config.composed.get(key.partition(".")[0])],
                f"a table {REASON}",
            )
            refuse_what_a_score_ignores(config.training, own, "a table")
            if (config.data.task == "energy") != (definition.measure == ERROR):
                raise InputError("labelled data goes with `measure: error`, and no other data does")
            if definition.measure == SEPARATION:
                _require_an_axis(config, own)
        cells.append(Cell(row, column, own, config, seeds, definition.measure))
    return Grid(definition, _merged(shared, overrides), cells)


def _merged(first: Words, second: Words) -> Words:
    return by_key(first.values(), second.values())


def _values(word: str) -> list[str]:
    """The items of `a,b` or `[a,b]`, or the one value."""
    return list(map(str, items if isinstance(items := value(word), list) else [items]))


def _require_an_axis(config: RunConfig, own: Words) -> None:
    refuse_training_keys(own, "this table trains nothing")
    if config.composed["data"].get("family") != "suite":
        raise InputError("measure: separation needs data=suite, with an axis as data.name")
    require_choice("axis of the suite", config.data.arguments["name"], AXES)


def _places(definition: Definition, selection: Selection, models: str | None) -> Places:
    wants_extras = selection.extras or selection.rows is not None or models is not None
    rows = definition.rows | (definition.extra_rows if wants_extras else {})
    rows = _labelled(rows, selection.rows, "row")
    if models is not None:
        rows = _of_models(rows, _values(models))
    columns = _labelled(definition.columns or {definition.measure: {}}, selection.columns, "column")
    if not rows or not columns:
        raise InputError("That leaves no cell of the table.")
    return {
        (row, column): _merged(rows[row], columns[column]) for row in rows for column in columns
    }


def _labelled(axis: Axis, wanted: Sequence[str] | None, kind: str) -> Axis:
    for label in wanted or ():
        require_choice(kind, label, axis)
    return axis if wanted is None else {label: axis[label] for label in wanted}


def _of_models(rows: Axis, wanted: Sequence[str]) -> Axis:
    """The rows of the wanted models. A model that the table lacks gets a new row."""
    chosen: Axis = {}
    for model in wanted:
        own = {label: row for label, row in rows.items() if _is_of(row, model)}
        chosen |= own or {model: {"model": f"model={model}"}}
    return chosen


def _is_of(own: Words, model: str) -> bool:
    return "model" in own and value(own["model"]) == model


def _narrowed(places: Places, key: str, word: str) -> Places:
    """An override of a key that the table varies picks among its values."""
    known = {place: str(value(own[key])) for place, own in places.items() if key in own}
    chosen = [str(value(word))] if str(value(word)) in known.values() else _values(word)
    for one in chosen:
        require_choice(f"value of {key} in this table:", one, dict.fromkeys(known.values()))
    return {place: own for place, own in places.items() if known.get(place, chosen[0]) in chosen}


def _overridden(places: Places, overrides: Words, defaults_of: Callable[[Words], dict]) -> Places:
    """A `model.*` key is for a custom model, and for the others that have it."""
    places = {place: dict(own) for place, own in places.items()}
    for key, word in overrides.items():
        takers = [
            own
            for own in places.values()
            if not key.startswith("model.")
            or _is_of(own, "custom")
            or (key in defaults_of(own) and key != "model.target")
        ]
        if not takers and key == "model.target":
            raise InputError(f"{key} applies to no row of this table. Add model=custom.")
        for own in takers or places.values():  # if none has the key, composing says so
            own |= _merged(own, {key: word})
    return places


def _expanded(places: Places, varies: Callable[[str, Words], bool]) -> Places:
    """`key=a,b` makes a row for each value."""
    expanded = {}
    for (row, column), own in places.items():
        swept = {key: word for key, word in own.items() if choices(word)[1:] and varies(key, own)}
        for chosen in combinations(swept):
            suffix = "".join(f" {key.split('.')[-1]}={value(word)}" for key, word in chosen.items())
            expanded[row + suffix, column] = own | chosen
    by_row = list(dict.fromkeys(row for row, _ in expanded))
    return dict(sorted(expanded.items(), key=lambda item: by_row.index(item[0][0])))
