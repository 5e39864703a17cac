"""What `gwl advise` finds. The names are the keys of its JSON."""

from dataclasses import dataclass

from app.limits.result import Limits, Places, Step
from app.scan.expressivity.result import Twist


@dataclass(frozen=True, kw_only=True)
class Advice(Limits):
    """The keys of `Limits` are about the present model, or else about a usual one."""

    data: str
    label: str
    is_energy: bool  # the label is the potential energy
    frames: int  # of the set
    sampled_frames: int
    what_was_read: str
    advice: Step  # the cheapest rung whose error is near the best
    best: Step
    baseline: Step  # the errors of the composition alone, with no forces
    is_present_given: bool
    ladder: list[Step]
    places: Places  # of the present model's error
    blind_twists: list[Twist]  # that the oracle proves the present model cannot see
    commands: dict[str, str]  # the advised setting, by program
    notes: list[str]
