"""A model's standing on one axis of the suite."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class AxisScore:
    """How many pairs of an axis a model separates. The lists of names start with the smallest.

    Attributes:
        pairs: How many the axis has.
        allowed: How many its bound allows, among those not skipped.
        separated: How many it separates.
        missed: Those that are allowed, and not separated.
        beyond: Those that are separated, and not allowed.
        unreliable: Those on which the model fails, or its copies of one graph disagree.
        skipped: How many are periodic, for a model that does not follow `shift`.
        seen: Those that are separated.
        drowned: Those that are not separated, where an error of rotation may hide the difference.
        version: Of the suite.
        cutoff: In Å, to which the pairs were scaled. None for graphs of bonds.
    """

    pairs: int
    allowed: int
    separated: int
    missed: list[str]
    beyond: list[str]
    unreliable: list[str]
    skipped: int
    seen: list[str] = field(default_factory=list)
    drowned: list[str] = field(default_factory=list)
    version: int = 1
    cutoff: float | None = None

    @property
    def is_skipped(self) -> bool:
        """Whether the whole axis was skipped."""
        return self.pairs > 0 and self.skipped == self.pairs

    @property
    def edition(self) -> str:
        return edition(self.version, self.cutoff)


def edition(version: int, cutoff: float | None) -> str:
    """The version and the graph, which a score must be cited with.

    >>> edition(2, 5.0), edition(2, None)
    ('suite 2 at 5 Å', 'suite 2 on bonds')
    """
    if cutoff is None:
        return f"suite {version} on bonds"
    return f"suite {version} at {cutoff:g} Å"
