"""The sections of a potential's card. A new check is a file of its own, and a line here."""

from collections.abc import Sequence

from app.audit.potential import (
    cells,
    dimers,
    drift,
    extensivity,
    failures,
    forces,
    memory,
    minima,
    neighbour_cap,
    overview,
    pairs,
    reach,
    repulsion,
    small_cases,
    smoothness,
    stiffness,
    stress,
    symmetry,
    tensor_order,
)
from app.audit.potential.section import PotentialSection

# In the order in which they run, and in which the card shows them.
SECTIONS: list[PotentialSection] = [
    overview.VERSIONS,
    overview.NOISE,
    memory.CHANCE,
    memory.HISTORY,
    symmetry.SECTION,
    extensivity.SECTION,
    forces.ON_MOLECULES,
    forces.IN_CRYSTALS,
    forces.BALANCE,
    stress.SECTION,
    cells.SECTION,
    small_cases.SECTION,
    dimers.SECTION,
    smoothness.DIMERS,
    smoothness.TRIMER,
    smoothness.CROSSING,
    smoothness.STRAIN,
    smoothness.FORCE_JUMPS,
    repulsion.SECTION,
    minima.SECTION,
    stiffness.FORCE_CONSTANTS,
    reach.SECTION,
    neighbour_cap.SECTION,
    pairs.SECTION,
    tensor_order.SECTION,
    stiffness.SOFTENING,
    drift.SECTION,
    # These two look back on all the others, so they stay last.
    failures.SECTION,
    overview.SUMMARY,
]


def require_needs_met(sections: Sequence[PotentialSection]) -> None:
    """Raise a `ValueError` if a section stands before one whose value it needs."""
    earlier_keys = set()
    for section in sections:
        for key in section.needs:
            if key not in earlier_keys:
                raise ValueError(f"The section {section.key!r} must come after {key!r}.")
        earlier_keys.add(section.key)


require_needs_met(SECTIONS)
