"""What a comparison finds. The names are the keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.oracle.orders import Need


class Fit(TypedDict):
    """`rotation @ a[i] + translation` lies within `error` of `b[atom_map[i]]`."""

    rotation: list[list[float]]
    translation: list[float]
    atom_map: list[int]
    error: float


class NearMatch(TypedDict):
    error: float
    mirrored: bool


@dataclass(frozen=True)
class Comparison:
    """Atoms are counted from 0."""

    verdicts: dict[str, bool | int | None]
    needs: list[Need]  # the least combinations of tensor order and depth, the lowest order first
    harmonic_order: int | None  # that one layer needs, where the first difference lies in angles
    group: str
    cutoff: float | None
    tolerance: float
    periodic_depth: int | None
    alignment: Fit | None
    mirror_images: bool
    near_match: NearMatch | None
    differing_atoms: list[list[int]] | None
    same_structure: bool  # isomorphic, or the same but for the choice of cell
    undecided: list[str]  # the tests that were too costly, and are not among the verdicts
    notes: list[str]
