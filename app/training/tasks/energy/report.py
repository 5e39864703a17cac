"""A fit as a report: its errors, what its bound costs, and the frames that it gets most wrong."""

from dataclasses import dataclass
from pathlib import Path

from app.report.blocks import Block, Facts, Finding, Findings, Kind, Report, Table, notes
from app.report.figures import figure_of, save
from app.report.result import Result
from app.report.wording import bound_phrase, counted, in_mev, needs_phrase
from app.scan.expressivity.findings import twist_sentence
from app.scan.expressivity.result import Twist
from app.stored import unstored
from app.training.tasks.energy import holding_back, tables
from app.training.tasks.energy.parity import Parity
from app.training.tasks.energy.result import Fit

CONVERGED = 0.1  # the share of the error that the second half of the steps may have removed
NEAR = 0.8  # of the floor in practice, which is an estimate; an error under that disproves it
BELOW = 0.99  # of the exact floor; an error under that is no rounding
ROUNDING = 1e-3  # eV, of an energy in float32


@dataclass(frozen=True, kw_only=True)
class FitResult(Fit, Result):
    parity: Parity = unstored()

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        findings = [_blind_spot(twist) for twist in self.blind_twists]
        if self.test.energy_rmse < BELOW * self.floor.energy_rmse - ROUNDING:
            text = "Its error is below its floor, so the model or its declared bound has a bug."
            findings.append(Finding("bound", Kind.VIOLATION, text))
        return findings + notes([*self._on_convergence(), *self.notes])

    def in_brief(self) -> dict[str, str]:
        """The cells of its row in the summary of a sweep, by their column."""
        return {
            "floor, meV": in_mev(self.floor.energy_rmse_in_practice),
            "energy, meV": in_mev(self.test.energy_rmse),
            "forces, meV/Å": tables.cell(self.test.forces_rmse),
        }

    def report(self) -> Report:
        floor = self.floor
        least = (
            f"{in_mev(floor.energy_rmse)} meV, from test frames that the bound cannot tell apart"
        )
        is_disproved = self.test.energy_rmse <= NEAR * floor.energy_rmse_in_practice
        if floor.energy_rmse_in_practice > floor.energy_rmse and not is_disproved:
            least += f"; about {in_mev(floor.energy_rmse_in_practice)} meV in practice"
        sizes = ", ".join(f"{count:,} for {part}" for part, count in self.frames.items())
        facts = [("Bound", f"{bound_phrase(self.bound)}."), ("Floor", f"{least}.")]
        facts.append(("Frames", f"{sizes}; {counted(self.steps, 'step')}."))
        shown: list[Block] = [Findings(self.findings), *tables.of_errors(self)]
        shown += [Facts(facts), self.parity.figure()]
        return Report(f"{self.model} on {self.data}", self._answer(), [*shown, *self._worst()])

    def save(self, folder: str | Path) -> None:
        super().save(folder)
        save(figure_of(self.parity.plots()), Path(folder).expanduser() / "parity.png")
        self.write_html(Path(folder).expanduser() / "report.html")

    def _answer(self) -> list[str]:
        test = self.test
        floor = self.floor.energy_rmse_in_practice
        forces = ""
        if test.forces_rmse is not None:
            forces = f", and forces to {in_mev(test.forces_rmse)} meV/Å"
        lines = [
            f"{self.model} fits the energies of {self.data} to {in_mev(test.energy_rmse)} meV a "
            f"frame ({in_mev(test.energy_rmse_per_atom)} meV an atom){forces}. The reference "
            f"energies alone give {in_mev(test.energy_baseline)} meV a frame."
        ]
        if self._is_held_back() and self.needs:
            lines.append(
                f"No training will bring this architecture much below {in_mev(floor)} meV. At this "
                f"cutoff the labels need {needs_phrase(self.needs)}."
            )
        if self.limits is not None and self.validation is not None:
            lines += holding_back.sentences(
                self.limits, bool(self.is_undertrained), test, self.validation
            )
        return [*lines, self.what_was_read]

    def _on_convergence(self) -> list[str]:
        if self.late_gain is None or self.late_gain < CONVERGED:
            return []
        return [
            f"The fit has not converged: the second half of its steps still removed "
            f"{self.late_gain:.0%} of the validation error. Resume it with more trainer.max_epochs."
        ]

    def _is_held_back(self) -> bool:
        """The floor explains much of the error, and the error does not disprove it."""
        floor = self.floor.energy_rmse_in_practice
        return NEAR * floor < self.test.energy_rmse < 2 * floor

    def _worst(self) -> list[Block]:
        rows = []
        for worst in self.worst:
            rows.append(
                [str(worst.frame), in_mev(worst.energy_error), tables.cell(worst.forces_rmse)]
            )
        header = ["frame", "energy error, meV", "forces RMSE, meV/Å"]
        shown = [self.parity.structures(worst.frame) for worst in self.worst[:2]]
        return [Table(header, rows, "The worst test frames"), *shown]


def _blind_spot(twist: Twist) -> Finding:
    [needs] = twist["needs"]
    cure = "a larger cutoff"
    if needs:
        cure = f"{needs_phrase(needs)}, or {cure}"
    text = (
        f"{twist_sentence(twist, 'energy', 'eV')} That is over the test frames. This model sees "
        f"the twist only through the noise in the positions. That needs {cure}."
    )
    return Finding("twist", Kind.BLIND_SPOT, text)
