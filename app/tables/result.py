"""What a table finds, as `table.json` holds it."""

from dataclasses import dataclass

from app.config.schema import Arguments, DataConfig
from app.families.suite.score import AxisScore
from app.oracle.bound import Bound, Ruling
from app.stored import Json, unstored


@dataclass(frozen=True)
class Score:
    """One cell after training on a pair, over its seeds.

    Attributes:
        solved: How many seeds reached an accuracy of 1.
        accuracy: The mean, from 0 to 1, where 0.5 is chance.
        accuracy_std: The standard deviation over the seeds.
        accuracies: Of each seed.
        distinguishable: Whether the model's bound allows the pair.
        outcome: How the two compare: one of the outcomes in `app/oracle/bound.py`.
        can_represent: Whether the untrained model separates the pair. None if that is unreliable.
        difference: Between its two untrained outputs, relative to their size.
        oracle: The bound, applied to the pair.
        cpu_seconds: What the cell took.
        notes: Remarks of the run.
        cause: What was seen that may explain a cell below its bound.
    """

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
    cause: str | None = None


@dataclass(frozen=True)
class FitScore:
    """One cell after a fit of energies, over its seeds. Energies are in eV a frame.

    Attributes:
        energy_rmse: The mean error on the test frames.
        energy_rmse_std: Its standard deviation over the seeds.
        energy_rmses: Of each seed.
        forces_rmse: The mean error of the forces in eV/Å, or None without forces.
        energy_baseline: The error of the reference energies alone, with no network.
        floor: The least error that the bound allows.
        floor_in_practice: The same, with the twists that its test sees only through noise.
        bound: The model's.
        cpu_seconds: What the cell took.
        notes: Remarks of the run.
    """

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
class CellRecord:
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

    @property
    def place(self) -> str:
        """The cell as reports name it."""
        return f"{self.row} at {self.column}"

    def as_dict(self) -> Json:
        """In the JSON, the score's fields stand beside the cell's own."""
        fields = dict(vars(self))
        for key in ("score", "error", "data"):
            del fields[key]
        if self.score is None:
            fields |= {"solved": None, "accuracy": None, "distinguishable": None}
        else:
            fields |= vars(self.score)
        fields["error"] = self.error
        return fields


@dataclass(frozen=True)
class ScoredTable:
    """A table with its `cells`. The other fields are as in its `Definition`."""

    name: str
    title: str
    column_title: str
    plot: str | None
    measure: str
    shared: Arguments
    cells: list[CellRecord]

    def row_labels(self) -> list[str]:
        return list(dict.fromkeys(cell.row for cell in self.cells))

    def column_labels(self) -> list[str]:
        return list(dict.fromkeys(cell.column for cell in self.cells))

    def remarks_on_settings(self) -> list[str]:
        """A line with the overrides that all cells share, if there are any."""
        if not self.shared:
            return []
        settings = " ".join(f"{key}={value}" for key, value in self.shared.items())
        return [f"Settings: {settings}"]

    def scored(self) -> list[tuple[CellRecord, Score]]:
        """The cells that were trained on a pair, each with its score."""
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, Score)]

    def on_the_suite(self) -> list[tuple[CellRecord, AxisScore]]:
        """The cells that were scored on an axis of the suite, each with its score."""
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, AxisScore)]

    def fitted(self) -> list[tuple[CellRecord, FitScore]]:
        """The cells that were fitted to energies, each with its score."""
        return [(cell, cell.score) for cell in self.cells if isinstance(cell.score, FitScore)]
