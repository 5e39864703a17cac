"""A fit's errors as tables."""

from app.report.blocks import Row, Table
from app.report.wording import in_mev
from app.training.tasks.energy.result import Errors, Fit

# The rows of the first table: a name, and the fields of `Errors` with its RMSE and its MAE.
ROWS = (
    ("energy, meV a frame", "energy_rmse", "energy_mae"),
    ("energy, meV an atom", "energy_rmse_per_atom", "energy_mae_per_atom"),
    ("forces, meV/Å", "forces_rmse", "forces_mae"),
    ("stress, meV/Å³", "stress_rmse", "stress_mae"),
)
MOST_ROWS = 12  # of kinds or elements; the JSON has all


def of_errors(fit: Fit) -> list[Table]:
    tables = [_overall(fit)]
    if fit.by_config_type:
        tables.append(_by_kind(fit))
    if len(fit.by_element) > 1:
        tables.append(_by_element(fit))
    return tables


def _overall(fit: Fit) -> Table:
    parts = {"training": fit.training, "validation": fit.validation, "test": fit.test}
    known: dict[str, Errors] = {part: errors for part, errors in parts.items() if errors}
    rows: list[Row] = []
    for name, rmse, mae in ROWS:
        values = [getattr(errors, rmse) for errors in known.values()]
        if any(value is not None for value in values):
            rows.append([name, *map(cell, values), cell(getattr(fit.test, mae))])
    return Table(["", *(f"{part} RMSE" for part in known), "test MAE"], rows)


def _by_kind(fit: Fit) -> Table:
    rows: list[Row] = [
        [
            kind.config_type,
            f"{kind.frames:,}",
            cell(kind.energy_rmse_per_atom),
            cell(kind.forces_rmse),
        ]
        for kind in fit.by_config_type
    ]
    header = ["config_type", "frames", "energy, meV an atom", "forces, meV/Å"]
    return _worst_rows(header, rows, "kind of frame")


def _by_element(fit: Fit) -> Table:
    rows: list[Row] = [
        [row.element, f"{row.atoms:,}", cell(row.forces_rmse), cell(row.forces_rms)]
        for row in sorted(fit.by_element, key=lambda row: -row.forces_rmse)
    ]
    return _worst_rows(["element", "atoms", "forces, meV/Å", "the labels' RMS"], rows, "element")


def _worst_rows(header: list[str], rows: list[Row], noun: str) -> Table:
    title = f"Test RMSE by {noun}"
    if len(rows) > MOST_ROWS:
        title += f", the worst {MOST_ROWS} of {len(rows):,}"
    return Table(header, rows[:MOST_ROWS], title)


def cell(value: float | None) -> str:
    """An error in eV as the number of meV, or a dash for none."""
    if value is None:
        return "-"
    return in_mev(value)
