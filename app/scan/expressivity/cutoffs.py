"""The cutoffs side by side, and which cutoff and depth to choose."""

from collections.abc import Sequence

import numpy as np

from app.scan.expressivity.confusions import Confusions
from app.scan.expressivity.result import AtCutoff, CutoffAdvice, Hops
from app.scan.reading.dataset import DataSet

MAY_FALL_APART = 0.01  # the share of frames; a few dissociated ones should not set the cutoff
USUAL_LAYERS = 3  # the depth that is assumed where the user gives none


def summary_at_cutoff(
    confusions: Confusions, data: DataSet, column: int, cutoff: float
) -> AtCutoff:
    """Sum up the training frames at one cutoff in Å, which is `column` in the set's tables."""
    tests = confusions.histories[cutoff]
    hops = data.topology.hops[: data.size, column]
    in_pieces = data.topology.in_pieces[: data.size, column]
    edges = data.topology.edges[: data.size, column].sum()
    atoms = data.frames.size[: data.size].sum()
    return AtCutoff(
        cutoff=cutoff,
        rmse_floors={test: confusions.floor(cutoff, test) for test in tests},
        colliding_frames={test: confusions.colliding_frames(cutoff, test) for test in tests},
        smallest_depths={test: confusions.smallest_depth(cutoff, test) for test in tests},
        needs=confusions.needs(cutoff),
        share_in_pieces=float(in_pieces.mean()),
        hops=Hops(median=int(np.ceil(np.median(hops))), max=int(hops.max())),
        neighbours=float(edges / atoms),
    )


def advice(summaries: Sequence[AtCutoff], layers: int | None) -> CutoffAdvice:
    """Choose among the cutoffs. Each of these aims only breaks the ties of those before it.

    1. GWL confuses the fewest frames.
    2. The fewest frames fall apart, down to `MAY_FALL_APART`.
    3. The fewest hops span a typical frame, down to the model's layers.
    4. The cutoff is the smallest.
    """

    def drawbacks(summary: AtCutoff) -> tuple[int, float, int, float]:
        colliding = summary["colliding_frames"]["gwl"]
        in_pieces = max(summary["share_in_pieces"], MAY_FALL_APART)
        hops = max(summary["hops"]["median"], layers or USUAL_LAYERS)
        return colliding, in_pieces, hops, summary["cutoff"]

    best = min(summaries, key=drawbacks)
    separating_depth = best["smallest_depths"]["gwl"]
    return CutoffAdvice(
        cutoff=best["cutoff"],
        layers=max(1, best["hops"]["median"], separating_depth or 0),
        keeps_frames_whole=best["share_in_pieces"] <= MAY_FALL_APART,
        separates_all=separating_depth is not None,
    )
