"""A table's definition and the command's overrides, turned into one config a cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from omegaconf import OmegaConf

from app.config.composer import Composer
from app.config.options import refuse_training_keys, refuse_what_a_score_ignores
from app.config.overrides import Setting, Settings, combinations, merged, quoted
from app.config.schema import RunConfig, flattened
from app.errors import InputError, located, require_choice, require_integer
from app.experiments.table.definition import SEPARATION, Axis, Definition
from app.families.suite.catalogue import AXES

MAX_SEEDS = 1000

Places = dict[tuple[str, str], Settings]  # by row and column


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
    settings: Settings
    config: RunConfig
    seeds: int
    measure: str


@dataclass(frozen=True)
class Grid:
    definition: Definition
    shared: Settings  # by all cells that have the key
    cells: list[Cell]


def make_grid(
    definition: Definition, selection: Selection, overrides: Settings, composer: Composer
) -> Grid:
    seeds = definition.seeds if selection.seeds is None else selection.seeds
    require_integer("seeds", seeds, 1, MAX_SEEDS)
    shared, overrides = definition.shared, dict(overrides)
    if "recipe" in overrides:  # it replaces the table's recipe whole
        shared = {key: value for key, value in shared.items() if not key.startswith("recipe.")}
    places = _places(definition, selection, overrides.pop("model", None))
    for key in [key for key in overrides if any(key in own for own in places.values())]:
        places = _narrowed(places, overrides.pop(key))

    defaults = _Defaults(composer)
    places = {place: merged(shared, own) for place, own in places.items()}
    places = _expanded(places, lambda setting, own: composer.is_group(setting.key))
    places = _overridden(places, overrides, defaults)
    places = _expanded(places, lambda setting, own: not defaults.holds_a_list(setting.key, own))
    cells = []
    for (row, column), own in places.items():
        with located(f"Row {row}, column {column}"):
            config = composer.run_config(own)
            refuse_what_a_score_ignores(config, own, "A table")
            if definition.measure == SEPARATION:
                _require_an_axis(config, own)
        cells.append(Cell(row, column, own, config, seeds, definition.measure))
    return Grid(definition, merged(shared, overrides), cells)


@dataclass
class _Defaults:
    """The keys and values that a cell has by its choice of groups alone."""

    composer: Composer
    known: dict[tuple[str, ...], dict[str, object]] = field(default_factory=dict)

    def of(self, own: Settings) -> dict[str, object]:
        choices = {key: one.split()[0] for key, one in self.composer.choices_among(own).items()}
        if (key := tuple(map(str, choices.values()))) not in self.known:
            config = OmegaConf.to_container(self.composer.compose(choices))
            assert isinstance(config, dict)
            self.known[key] = dict(flattened(config))  # type: ignore[arg-type]
        return self.known[key]

    def holds_a_list(self, key: str, own: Settings) -> bool:
        return isinstance(self.of(own).get(key), list)

    def applies(self, key: str, own: Settings) -> bool:
        """A `model.*` key is for a custom model, and for the others that have it."""
        if not key.startswith("model.") or ("model" in own and own["model"].value == "custom"):
            return True
        return key in self.of(own) and key != "model.target"


def _require_an_axis(config: RunConfig, own: Settings) -> None:
    refuse_training_keys(own, "this table trains nothing")
    if config.composed["data"].get("family") != "suite":
        raise InputError("measure: separation needs data=suite, with an axis as data.name")
    require_choice("axis of the suite", config.data.arguments["name"], AXES)


def _places(definition: Definition, selection: Selection, models: Setting | None) -> Places:
    wants_extras = selection.extras or selection.rows is not None or models is not None
    rows = definition.rows | (definition.extra_rows if wants_extras else {})
    rows = _labelled(rows, selection.rows, "row")
    if models is not None:
        rows = _of_models(rows, [str(model) for model in models.values])
    columns = _labelled(definition.columns or {"accuracy": {}}, selection.columns, "column")
    if not rows or not columns:
        raise InputError("That leaves no cell of the table.")
    return {(row, column): merged(rows[row], columns[column]) for row in rows for column in columns}


def _labelled(axis: Axis, wanted: Sequence[str] | None, kind: str) -> Axis:
    for label in wanted or ():
        require_choice(kind, label, axis)
    return axis if wanted is None else {label: axis[label] for label in wanted}


def _of_models(rows: Axis, wanted: Sequence[str]) -> Axis:
    """The rows of the wanted models. A model that the table lacks gets a new row."""
    chosen: Axis = {}
    for model in wanted:
        own = {
            label: row
            for label, row in rows.items()
            if "model" in row and row["model"].value == model
        }
        chosen |= own or {model: {"model": Setting.parse(f"model={quoted(model)}")}}
    return chosen


def _narrowed(places: Places, wanted: Setting) -> Places:
    """An override of a key that the table varies picks among its values."""
    key = wanted.key
    values = {str(own[key].value): None for own in places.values() if key in own}
    chosen = [str(value) for value in wanted.values]
    if str(wanted.value) in values:  # which may itself be a list
        chosen = [str(wanted.value)]
    for value in chosen:
        require_choice(f"value of {key} in this table:", value, values)
    return {p: own for p, own in places.items() if key not in own or str(own[key].value) in chosen}


def _overridden(places: Places, overrides: Settings, defaults: _Defaults) -> Places:
    places = {place: dict(own) for place, own in places.items()}
    for key, setting in overrides.items():
        takers = [own for own in places.values() if defaults.applies(key, own)]
        if not takers and key == "model.target":
            raise InputError(f"{key} applies to no row of this table. Add model=custom.")
        for own in takers or places.values():  # if none has the key, composing says so
            own |= merged(own, {key: setting})
    return places


def _expanded(places: Places, varies: Callable[[Setting, Settings], bool]) -> Places:
    """`key=a,b` makes a row for each value."""
    expanded = {}
    for (row, column), own in places.items():
        swept = {key: one for key, one in own.items() if one.is_sweep and varies(one, own)}
        for chosen in combinations(swept):
            suffix = "".join(f" {key.split('.')[-1]}={one.typed}" for key, one in chosen.items())
            expanded[row + suffix, column] = own | chosen
    by_row = list(dict.fromkeys(row for row, _ in expanded))
    return dict(sorted(expanded.items(), key=lambda item: by_row.index(item[0][0])))
