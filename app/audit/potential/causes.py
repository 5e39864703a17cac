"""One fault fails many checks. It is reported once, under its own name."""

from collections.abc import Sequence

import numpy as np

from app.audit.potential.bench import Bench, ProbeFinding
from app.audit.potential.dimers import curves
from app.audit.potential.noise import base
from app.report.blocks import Finding, Kind, notes
from app.report.wording import listed

OF_CELLS = ("periodic", "short_cell", "supercell", "other_cell", "directions")
OF_SLOPES = ("forces", "periodic_forces", "stress", "stress_slab")
OF_JUMPS = ("trimer", "strain", "periodic_forces", "stress", "stress_slab")
# By a finding's key, those that follow from it. A cause that is explained explains nothing.
EXPLAINS = {
    "random": ("smoothness", *OF_JUMPS, *OF_SLOPES, *OF_CELLS, "memory", "extensivity"),
    "translation": (*OF_CELLS, "outside", "box", "net_force"),
    "rotation": ("reflection", "net_force", *OF_SLOPES),
    "extensivity": ("short_cell", "supercell", "own_images"),
    "net_force": ("forces", "periodic_forces"),
    "forces": ("periodic_forces",),
    "periodic_forces": ("directions", "box"),
    "neighbour_cap": (*OF_JUMPS, *OF_CELLS, "outside"),
    "own_images": OF_CELLS,
    "missing_images": (*OF_CELLS, "outside"),
    "slab_as_molecule": ("stress_slab",),
    "short_cell": ("supercell", "other_cell", "periodic"),
    "periodic": ("other_cell", "outside"),
    "smoothness": OF_JUMPS,
    "no_triplets": OF_JUMPS[1:2],
    "strain": OF_JUMPS[2:],
}


def root_causes(bench: Bench, findings: Sequence[Finding]) -> list[Finding]:
    flat = [
        np.ptp(c.energies[np.isfinite(c.energies)])
        for c in curves(bench).values()
        if np.isfinite(c.energies).any()
    ]
    if flat and not any(flat) and bench.are_equal("step_0_behind", "step_0_ahead"):
        text = "Its energy is constant: it does not depend on where the atoms are."
        return [ProbeFinding("constant", Kind.VIOLATION, text, [base(0), "step_0_ahead"])]
    faults = (Kind.VIOLATION, Kind.WARNING)
    keys, remarks = [one.key for one in findings if one.kind in faults], []
    for cause, effects in EXPLAINS.items():
        if cause in keys and (explained := [key for key in keys if key in effects]):
            keys = [key for key in keys if key not in explained]
            remark = f"The fault {cause!r} also explains {listed(list(map(repr, explained)))}."
            # Who relaxes crystals wants to know the strain, whatever the cause.
            jumps = [one.text for one in findings if one.key == "strain" and one.key in explained]
            remarks.append(" ".join([remark, *jumps[:1]]))
    unique = {(one.key, one.text if one.kind == Kind.NOTE else ""): one for one in findings[::-1]}
    kept = [one for one in unique.values() if one.kind not in faults or one.key in keys]
    return kept[::-1] + notes(remarks)
