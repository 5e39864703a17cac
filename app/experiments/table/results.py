"""What a table finds, as `table.json` holds it."""

from dataclasses import dataclass
from typing import Self

from app.config.overrides import Settings
from app.config.schema import Arguments
from app.oracle.bound import Ruling
from app.storage import Json


@dataclass(frozen=True)
class Score:
    """Of one cell, over its seeds."""

    solved: int
    accuracy: float
    accuracy_std: float
    accuracies: list[float]
    distinguishable: bool
    outcome: str
    can_represent: bool | None
    difference: float | None
    oracle: Ruling
    cpu_seconds: float
    notes: list[str]

    @classmethod
    def read(cls, stored: Json) -> Self:
        values = {key: value for key, value in stored.items() if key != "format_version"}
        values["oracle"] = Ruling(**values["oracle"])
        return cls(**values)


@dataclass(frozen=True)
class Record:
    """A cell, with its score or the reason why it has none."""

    row: str
    column: str
    model: str
    settings: Arguments
    num_layers: int
    seeds: int
    score: Score | None
    error: str | None = None

    def as_dict(self) -> Json:
        place = {key: value for key, value in vars(self).items() if key not in ("score", "error")}
        unscored = dict.fromkeys(["solved", "accuracy", "distinguishable"])
        return place | (vars(self.score) if self.score else unscored) | {"error": self.error}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    column_title: str
    plot: str | None
    shared: Arguments
    cells: list[Record]

    def scored(self) -> list[tuple[Record, Score]]:
        return [(cell, cell.score) for cell in self.cells if cell.score]


def listed(settings: Settings) -> Arguments:
    return {setting.prefix + key: setting.value for key, setting in settings.items()}
