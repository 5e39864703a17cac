"""A model's standing on one axis of the suite."""

from dataclasses import dataclass, field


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
    seen: list[str] = field(default_factory=list)  # separated
    drowned: list[str] = field(default_factory=list)  # not separated, under an error of rotation
    version: int = 1  # of the suite
    cutoff: float | None = None  # Å, to which the pairs were scaled; None for graphs of bonds

    @property
    def is_skipped(self) -> bool:
        return self.skipped == self.pairs > 0

    @property
    def edition(self) -> str:
        return edition(self.version, self.cutoff)


def edition(version: int, cutoff: float | None) -> str:
    """The version and the graph, which a score must be cited with.

    >>> edition(2, 5.0), edition(2, None)
    ('suite 2 at 5 Å', 'suite 2 on bonds')
    """
    graph = "on bonds" if cutoff is None else f"at {cutoff:g} Å"
    return f"suite {version} {graph}"
