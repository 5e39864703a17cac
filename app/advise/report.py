"""The advice as a report: the setting to use, what to change first, and then the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from app.advise.figure import cost_plots, setting_plots
from app.advise.result import Advice
from app.limits.comparison import WORTH_IT
from app.limits.result import Share, Step
from app.limits.wording import Wording, setting
from app.linear.ladder.rungs import Rung
from app.report.blocks import (
    Block,
    Cell,
    Facts,
    Figure,
    Finding,
    Findings,
    Report,
    Row,
    State,
    Table,
    Text,
    notes,
)
from app.report.result import Result
from app.report.wording import counted, in_mev
from app.stored import unstored

# The rows of the table: layers, order and body order.
SHOWN = ((1, 0, 2), (1, 1, 4), (1, 2, 3), (1, 2, 4), (1, 3, 4), (2, 2, 4), (3, 2, 4))
SHOWN_SHARES = 4
UNEXPLAINED = 0.8  # of the composition's error, above which a fit has learnt next to nothing


@dataclass(frozen=True, kw_only=True)
class AdviceResult(Advice, Result):
    file_name = "advice.json"

    proofs: Sequence[Finding] = unstored(())

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        return [*self.proofs, *notes(self.notes)]

    @property
    def wording(self) -> Wording:
        return Wording(None if self.is_energy else self.label)

    def report(self) -> Report:
        blocks: list[Block] = [
            Findings(self.findings),
            self._table(),
            Figure("The error, with the rest nearest to the advice.", partial(setting_plots, self)),
            Figure("The error of every setting that was tried.", partial(cost_plots, self)),
            Facts(list(self._places())),
            Text(self._method()),
            Facts(list(self._commands())),
        ]
        return Report(f"Advice on {self.data}", self._answer(), blocks)

    def _answer(self) -> list[str]:
        wording = self.wording
        whose = "Your model" if self.is_present_given else "A usual model"
        on_the_present_model = [
            f"{whose} has {setting(self.present)}.",
            f"Its linear fit misses by {wording.errors(self.present)}.",
            wording.first_change(self),
            *wording.other_changes(self),
        ]
        lines = [" ".join(self._on_the_advice()), " ".join(on_the_present_model)]
        return lines + wording.beyond_any_model(self) + self._on_unexplained_energies()

    def _on_unexplained_energies(self) -> list[str]:
        """Where the forces are learnt and the energies are not, the model is hardly the cause."""
        forces = self.best.forces_rmse
        if forces is None or self.beyond_reach or forces > (self.baseline.forces_rmse or 0) / 2:
            return []
        if min(step.energy_rmse for step in self.ladder) < UNEXPLAINED * self.baseline.energy_rmse:
            return []
        return [
            "No setting predicts the energies much better than the composition alone, though the "
            "forces are learnt. Check that the energies belong to these frames, and whether the "
            "frames differ in something that positions do not show, such as magnetic moments."
        ]

    def _on_the_advice(self) -> Iterator[str]:
        errors = self.wording.errors
        if self.advice.error > (1 - WORTH_IT) * self.baseline.error:
            yield f"No linear fit predicts {self.label} much better than the composition alone."
            yield f"The cheapest, with {setting(self.advice)}, misses by {errors(self.advice)}."
            return
        yield f"Use {setting(self.advice)}."
        yield f"A linear fit that sees as much misses by {errors(self.advice)}."
        steps = {step.rung: step for step in self.ladder}
        for words, rung in self._one_step_down():
            yield f"{words} it misses by {errors(steps[rung])}."

    def _one_step_down(self) -> Iterator[tuple[str, Rung]]:
        advised = self.advice.rung
        shorter = [step.cutoff for step in self.ladder if step.cutoff < advised.cutoff]
        if shorter:
            yield f"At {max(shorter):g} Å", advised._replace(cutoff=max(shorter))
        if advised.layers > 1:
            yield "With a layer fewer", advised._replace(layers=advised.layers - 1)
        if advised.order > 1:
            yield f"At tensor order {advised.order - 1}", advised._replace(order=advised.order - 1)
        if advised.order:
            yield "Without angles", advised._replace(order=0, body_order=2)

    def _table(self) -> Table:
        cutoffs = sorted({step.cutoff for step in self.ladder})
        steps = {step.rung: step for step in self.ladder}
        rows: list[Row] = []
        for row in sorted({*SHOWN, self.advice.rung[1:], self.present.rung[1:]}):
            cells = [self._cell(steps[Rung(cutoff, *row)]) for cutoff in cutoffs]
            rows.append([*map(str, row), *cells])
        header = ["layers", "tensor order", "body order", *(f"{cutoff:g} Å" for cutoff in cutoffs)]
        what = self.label if not self.is_energy else "energies in meV a frame"
        if self.advice.forces_rmse is not None:
            what = "forces in meV/Å"
        return Table(header, rows, f"Held-out RMSE of {what}; * marks the advice")

    def _cell(self, step: Step) -> Cell:
        text = f"{step.energy_rmse:.3g}"
        if self.is_energy:
            text = in_mev(step.energy_rmse if step.forces_rmse is None else step.forces_rmse)
        return Cell(f"{text}*", State.GOOD) if step == self.advice else Cell(text)

    def _places(self) -> Iterator[tuple[str, str]]:
        """Of the present model's squared error."""
        whose = "your model" if self.is_present_given else "a usual model"
        names = {"elements": "element", "kinds": "kind of frame", "motions": "motion"}
        for field, noun in names.items():
            shares: list[Share] = getattr(self.places, field)
            if shares:
                parts = [f"{each.share:.0%} {each.name}" for each in shares[:SHOWN_SHARES]]
                yield f"Error of {whose} by {noun}", "; ".join(parts)

    def _method(self) -> list[str]:
        frames = counted(self.frames, "frame")
        if self.sampled_frames < self.frames:
            frames = f"{self.sampled_frames:,} of the {frames}"
        return [
            f"These errors are estimates, from linear fits of {frames} that see no more than "
            "such a network does. A trained network can do better, most of all a deep one. "
            f"The composition alone misses by {self.wording.errors(self.baseline)}.",
            self.what_was_read,
        ]

    def _commands(self) -> Iterator[tuple[str, str]]:
        yield "In mace-torch", self.commands["mace-torch"]
        yield "In NequIP", self.commands["nequip"]
        if self.is_energy:
            yield "Fit it here", self.commands["gwl"]
