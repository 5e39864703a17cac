"""What limits a fit, as the JSON holds it. All errors are estimates from linear fits."""

from dataclasses import dataclass

from app.linear.ladder.rungs import Rung


@dataclass(frozen=True)
class Step:
    """One rung of the ladder, with its errors on held-out frames."""

    cutoff: float  # Å
    layers: int
    order: int
    body_order: int
    energy_rmse: float  # in eV a frame; for a label that is no energy, in that label's unit
    forces_rmse: float | None  # eV/Å
    error: float  # both in one figure, by which rungs are compared
    cost: float  # µs an atom, for a training step of our MACE on one core

    @property
    def rung(self) -> Rung:
        return Rung(self.cutoff, self.layers, self.order, self.body_order)


@dataclass(frozen=True)
class Change:
    """What it would gain to change one thing about a model or its data."""

    limit: str  # "cutoff", "depth", "order", "body_order", "data" or "state"
    gain: float  # the share of the error that it removes; 0 if that is within the scatter
    before: Step
    after: Step


@dataclass(frozen=True)
class Noise:
    """The part of the forces that no potential can fit, in eV/Å."""

    forces_rmse: float | None  # None without forces
    evidence: str | None  # "torque" or "unrelated misses"; None makes the figure an upper limit


@dataclass(frozen=True)
class Share:
    """Where a part of the squared error lies."""

    name: str
    share: float
    rmse: float  # of the forces, or else of the label


@dataclass(frozen=True)
class Places:
    """Each list adds up to 1, with the largest share first. It is empty if it does not apply."""

    elements: list[Share]
    kinds: list[Share]  # of frame: by `config_type`, or else by formula
    motions: list[Share]  # of molecules


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Of one model on one data set."""

    present: Step
    limit: str | None  # that of the change which gains most, or "noise"; None if none is worth it
    changes: list[Change]  # the largest gain first
    noise: Noise
    beyond_reach: float | None  # eV/Å, of net forces between pieces that no rung's cutoff joins
