"""Limits as sentences, which the advice and the report of a fit share."""

from dataclasses import dataclass

from app.limits.comparison import NEGLIGIBLE, WORTH_IT
from app.limits.result import Change, Limits, Step
from app.limits.sample import CUTOFFS
from app.report.wording import counted, in_mev, listed

NO_REASSURANCE = 0.3  # eV/Å. Nobody expects so much noise, so a higher limit says nothing
NOUNS = {
    "cutoff": "a longer cutoff",
    "depth": "more layers",
    "order": "a higher order",
    "body_order": "a higher body order",
}
EVIDENCE = {
    "torque": "they turn the molecules, which no potential's forces do",
    "unrelated misses": "the best fit's misses on neighbouring atoms are unrelated",
}


def setting(step: Step) -> str:
    """Such as "5 Å, 1 layer, tensor order 2 and body order 3"."""
    reach = f"{step.cutoff:g} Å, {counted(step.layers, 'layer')}"
    if not step.order:
        return f"{reach} and distances alone"
    return f"{reach}, tensor order {step.order} and body order {step.body_order}"


@dataclass(frozen=True)
class Wording:
    """For one label. `other_label` is its name, unless it is the potential energy."""

    other_label: str | None = None

    def errors(self, step: Step) -> str:
        if self.other_label:
            return f"{step.energy_rmse:.3g} in {self.other_label}"
        energy = f"{in_mev(step.energy_rmse)} meV a frame"
        if step.forces_rmse is None:
            return energy
        return f"{energy} and {in_mev(step.forces_rmse)} meV/Å"

    def shift(self, before: Step, after: Step) -> str:
        """Such as "forces from 230 to 190 meV/Å, energies from 80 to 61 meV"."""
        if self.other_label:
            return f"{self.other_label} from {before.energy_rmse:.3g} to {after.energy_rmse:.3g}"
        energies = f"energies from {in_mev(before.energy_rmse)} to {in_mev(after.energy_rmse)} meV"
        if before.forces_rmse is None or after.forces_rmse is None:
            return energies
        forces = f"forces from {in_mev(before.forces_rmse)} to {in_mev(after.forces_rmse)} meV/Å"
        return f"{forces}, {energies}"

    def first_change(self, limits: Limits) -> str:
        """What to change first about the present model."""
        change = limits.changes[0]
        if limits.limit == "noise":
            return "The noise in the forces limits it, and no architecture cures that."
        if limits.limit == "cutoff" and limits.beyond_reach is not None:
            return "Forces from beyond every usual cutoff limit it."
        if limits.limit is None:
            return (
                f"No single change to the model gains {WORTH_IT:.0%} in the linear fits, where "
                f"errors under {NEGLIGIBLE:.0%} of the labels' size count as alike."
            )
        if limits.limit == "data":
            return f"More data gains most: about {change.gain:.0%} for twice as much."
        return f"{_action(change)} gains most ({self.shift(change.before, change.after)})."

    def other_changes(self, limits: Limits) -> list[str]:
        rest = [change for change in limits.changes if change.limit != limits.limit]
        of_the_model = [change for change in rest if change.limit in NOUNS]
        lines = [
            f"{_action(change)} gains {change.gain:.0%}."
            for change in rest
            if change.gain >= WORTH_IT and change.limit != "data"
        ]
        idle = [NOUNS[change.limit] for change in of_the_model if change.gain < WORTH_IT]
        if idle and limits.limit is not None:
            lines.append(f"The linear fits gain under {WORTH_IT:.0%} from {listed(idle, 'or')}.")
        for change in (change for change in rest if change.limit == "data"):
            amount = f"about {change.gain:.0%}" if change.gain >= 0.01 else "next to nothing"
            lines.append(f"Twice the data would gain them {amount}.")
        return lines

    def beyond_any_model(self, limits: Limits) -> list[str]:
        """What no choice of cutoff, depth and order cures."""
        gains = {change.limit: change.gain for change in limits.changes}
        lines = self._on_the_forces(limits)
        if gains.get("state", 0) >= WORTH_IT:
            lines.append(
                "The linear fits are told each frame's state. Fit each state on its own, or take a "
                "model that reads it, as ours do charge and spin."
            )
        return lines

    def _on_the_forces(self, limits: Limits) -> list[str]:
        noise = limits.noise
        if limits.beyond_reach is not None:
            return [
                f"Pieces of a frame that lie over {CUTOFFS[-1]:g} Å apart pull on each other by "
                f"{in_mev(limits.beyond_reach)} meV/Å. No usual cutoff reaches that far, at any "
                "depth, so take a model with long-range electrostatics or dispersion."
            ]
        if noise.forces_rmse is None:
            return []
        amount = f"{in_mev(noise.forces_rmse)} meV/Å"
        if noise.evidence is None and noise.forces_rmse > NO_REASSURANCE:
            return []
        if noise.evidence is None:
            return [f"No noise shows in the forces, and any that they have is under {amount}."]
        return [f"The forces seem to have {amount} of noise: {EVIDENCE[noise.evidence]}."]


def _action(change: Change) -> str:
    before, after = change.before, change.after
    if change.limit == "state":
        return "Telling it each frame's charge, spin or head"
    if change.limit == "cutoff":
        return f"Going from {before.cutoff:g} to {after.cutoff:g} Å"
    if change.limit == "depth":
        return f"Going from {before.layers} to {after.layers} layers"
    if change.limit == "order":
        return f"Going from tensor order {before.order} to {after.order}"
    if not before.order:
        return f"Adding angles up to tensor order {after.order}"
    return f"Going from body order {before.body_order} to {after.body_order}"
