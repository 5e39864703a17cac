"""Which frames a fit can judge, in groups that may judge each other."""

from dataclasses import dataclass

import numpy as np

from app.files.states import numbered_states
from app.geometry.graph import Array
from app.report.wording import counted, listed
from app.scan.labels.isolated_atoms import is_isolated_atom
from app.scan.labels.labelled import FramesToJudge
from app.scan.reading.contacts import ELEMENTS
from app.scan.reading.dataset import DataSet

LEAST_FRAMES = 8
HANDFUL = 4
MOST_ELEMENTS = 12  # the columns grow with their square
MOST_STATES = 6  # each of which takes a fit
LARGEST_FRAME = 3_000  # atoms, whose rows take about 300 MB
MOST_ATOMS = 2_000_000  # in all, which take some minutes on one core
CLOSEST = 0.45  # in covalent radii. Nothing that the fit learns holds for a tighter contact


@dataclass(frozen=True)
class Eligible:
    """The frames of each state, sorted, and a note on those that are left out."""

    groups: list[Array]
    notes: list[str]

    @classmethod
    def of(cls, data: FramesToJudge, read: DataSet, is_apart: Array) -> "Eligible":
        """`is_apart` says of each frame whether all its contacts are longer than `CLOSEST`."""
        is_wanted = read.labels.is_given.any(axis=1) & ~is_isolated_atom(data)
        frames = np.flatnonzero(is_wanted & is_apart)
        left_out: dict[str, int] = {}

        def keep(is_kept: Array, reason: str) -> Array:
            if not is_kept.all():
                left_out[reason] = int(np.count_nonzero(~is_kept))
            return frames[is_kept]

        sizes = data.frames.size
        frames = keep(sizes[frames] <= LARGEST_FRAME, f"over {LARGEST_FRAME:,} atoms in a frame")
        frames = keep(
            _has_common_elements(data, frames), f"more than {MOST_ELEMENTS} elements in the set"
        )
        frames = keep(_fits_the_budget(sizes[frames]), f"over {MOST_ATOMS:,} atoms in the set")
        state = data.state
        counts = np.bincount(state[frames], minlength=1)
        commonest = np.argsort(-counts, kind="stable")[:MOST_STATES]
        commonest = commonest[counts[commonest] >= LEAST_FRAMES]
        too_few = f"fewer than {LEAST_FRAMES} frames"
        if np.count_nonzero(counts) > 1:
            too_few = "too few frames of one charge, spin or head"
        # Nobody expects a handful of frames to be checked against each other.
        is_worth_a_note = bool(left_out) or len(frames) > HANDFUL
        frames = keep(np.isin(state[frames], commonest), too_few)
        groups = [frames[state[frames] == number] for number in commonest]
        if not left_out or not is_worth_a_note:
            return cls(groups, [])
        note = (
            f"The labels of {counted(sum(left_out.values()), 'frame')} were not compared with a "
            f"fit, as there are {listed(list(left_out))}. Only the exact checks were made on those."
        )
        return cls(groups, [note])


def _has_common_elements(data: FramesToJudge, frames: Array) -> Array:
    """If those leave less than half of the frames, the set is too diverse for any fit."""
    z = data.frames.z[data.atoms_of(frames)]
    elements, counts = np.unique(z, return_counts=True)
    common = elements[np.argsort(-counts, kind="stable")[:MOST_ELEMENTS]]
    common = common[(common >= 0) & (common < ELEMENTS)]
    is_kept = (data.sums(~np.isin(data.frames.z, common)) == 0)[frames]
    return is_kept & (2 * is_kept.sum() >= len(frames))


def _fits_the_budget(sizes: Array) -> Array:
    order = np.random.default_rng(0).permutation(len(sizes))
    is_kept = np.empty(len(sizes), bool)
    is_kept[order] = np.cumsum(sizes[order]) <= MOST_ATOMS
    return is_kept


def states_of(read: DataSet) -> Array:
    """Charge, spin and head; and whether there are initial moments, and any that point down."""
    facts = read.facts
    order = facts.is_magnetic.astype(int)
    owner = np.repeat(np.flatnonzero(facts.is_magnetic), read.frames.size[facts.is_magnetic])
    order[owner[(facts.moments < 0).any(axis=1)]] = 2
    return 3 * numbered_states(facts.state) + order
