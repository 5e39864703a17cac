"""A model's standing on one axis of the suite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AxisScore:
    """Names run from the fewest atoms to the most."""

    pairs: int
    allowed: int  # by the bound, among those not skipped
    separated: int
    missed: list[str]  # allowed, and not separated
    beyond: list[str]  # separated, and not allowed
    unreliable: list[str]  # the model fails on them, or its copies of one graph disagree
    skipped: int  # periodic, for a model that does not follow `shift`
