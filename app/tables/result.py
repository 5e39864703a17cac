"""What a table finds, as `table.json` holds it."""

from dataclasses import dataclass

from app.config.schema import Arguments, DataConfig
from app.families.suite.score import AxisScore
from app.oracle.bound import Bound, Ruling
from app.stored import Json, unstored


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
    cause: str | None = None  # what was seen that may explain a cell below its bound


@dataclass(frozen=True)
class FitScore:
    """Of one cell, over its seeds: test errors in eV a frame, and in eV/Å."""

    energy_rmse: float
    energy_rmse_std: float
    energy_rmses: list[float]
    forces_rmse: float | None
    energy_baseline: float
    floor: float
    floor_in_practice: float
    bound: Bound
    cpu_seconds: float
    notes: list[str]


AnyScore = Score | AxisScore | FitScore


@dataclass(frozen=True)
class Record:
    """A cell, with its score or the reason why it has none."""

    row: str
    column: str
    model: str
    settings: Arguments
    num_layers: int
    seeds: int
    score: AnyScore | None
    error: str | None = None
    data: DataConfig = unstored()

    def as_dict(self) -> Json:
        place = {
            key: value for key, value in vars(self).items() if key not in ("score", "error", "data")
        }
        unscored = dict.fromkeys(["solved", "accuracy", "distinguishable"])
        return place | (vars(self.score) if self.score else unscored) | {"error": self.error}


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    column_title: str
    plot: str | None
    measure: str
    shared: Arguments
    cells: list[Record]

    def scored(self) -> list[tuple[Record, Score]]:
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, Score)]

    def surveyed(self) -> list[tuple[Record, AxisScore]]:
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, AxisScore)]

    def fitted(self) -> list[tuple[Record, FitScore]]:
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, FitScore)]
