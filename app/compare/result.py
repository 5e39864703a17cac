"""What a comparison finds. The names are the keys of its JSON."""

from dataclasses import dataclass
from typing import TypedDict

from app.oracle.orders import Need


class StoredAlignment(TypedDict):
    """`rotation @ a[i] + translation` lies within `error` of `b[atom_map[i]]`. Lengths are in Å."""

    rotation: list[list[float]]
    translation: list[float]
    atom_map: list[int]
    error: float


class NearMatch(TypedDict):
    """The structures would match at a tolerance of `error` Å, as mirror images if `mirrored`."""

    error: float
    mirrored: bool


@dataclass(frozen=True)
class PairComparison:
    """The verdicts on two structures, with the evidence. Atoms are counted from 0.

    Attributes:
        verdicts: `isomorphic`, and for each test the first iteration that separates the
            structures, or None for never.
        needs: The least combinations of tensor order and depth, the lowest order first.
        harmonic_order: The order that one layer needs, where the first difference lies in angles.
        group: `"O3"` or `"SO3"`.
        cutoff: In Å, or None if the edges were listed.
        tolerance: By how many Å an atom may be off.
        periodic_depth: How many iterations GWL followed two crystals. None for molecules.
        alignment: What superimposes the structures, if they are isomorphic.
        mirror_images: Whether it takes a reflection to superimpose them.
        near_match: How they would match at a looser tolerance, if that was found.
        differing_atoms: For each structure, the atoms whose neighbourhoods first differ.
        same_structure: Whether they are isomorphic, or the same but for the choice of cell.
        undecided: The tests that were too costly, and are not among the verdicts.
        notes: What reading the structures had to assume or leave out.
    """

    verdicts: dict[str, bool | int | None]
    needs: list[Need]
    harmonic_order: int | None
    group: str
    cutoff: float | None
    tolerance: float
    periodic_depth: int | None
    alignment: StoredAlignment | None
    mirror_images: bool
    near_match: NearMatch | None
    differing_atoms: list[list[int]] | None
    same_structure: bool
    undecided: list[str]
    notes: list[str]
