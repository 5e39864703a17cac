"""As many frames of a set as the ladder has time for, each with its edges and its chosen atoms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.errors import InputError
from app.files.frame import Frame
from app.files.keys import ENERGY
from app.files.states import numbered_states
from app.files.targets import Target
from app.geometry.graph import Array, Graph
from app.geometry.neighbours import connect

CUTOFFS = (3.0, 3.5, 4.0, 5.0, 6.0, 7.0)  # Å
LONGEST_CUTOFF = 8.0  # Å, of a present model
ROOM = 1.1  # times a distance, from which a cutoff gives it some weight
FEWEST_FRAMES = 20
MOST_ELEMENTS = 8
MOST_ATOMS = 600  # of a frame; the work on it grows as the square of its atoms
WHOLE_UP_TO = 30  # atoms, up to which a frame gives all its forces
CHOSEN = 16  # atoms of a larger frame, around a random one
MOST_FORCES = 10_000  # components
BUDGET = 13.0  # seconds for the rows, as `_seconds` estimates them
FOLDS = 4
BLOCKS = 40  # of consecutive frames, which the folds take in turn
OVERLAP = 0.1  # Å


@dataclass(frozen=True)
class Sample:
    """In the order of the set.

    Attributes:
        frames: Each has the label.
        graphs: Their structures, with edges up to the longest cutoff.
        chosen: For each, the atoms whose forces are fitted, which may be none.
        target: The label. Forces are fitted with it only if it is the potential energy.
        share: Of the set's atoms, the share whose forces are fitted; without forces, of its frames.
    """

    frames: Sequence[Frame]
    graphs: Sequence[Graph]
    chosen: Sequence[Array]
    target: Target
    share: float

    @cached_property
    def values(self) -> Array:
        """The label of each frame. An energy is that of the whole frame, in eV."""
        return np.array([_value(frame, self.target) for frame in self.frames])

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(graph) for graph in self.graphs])

    @cached_property
    def elements(self) -> Array:
        return np.unique(np.concatenate([graph.z for graph in self.graphs]))

    @cached_property
    def has_forces(self) -> bool:
        return any(map(len, self.chosen))

    @cached_property
    def states(self) -> Array:
        """A number for each frame's charge, spin and head."""
        return numbered_states(np.array([frame.labels.state.as_row() for frame in self.frames]))

    @cached_property
    def blocks(self) -> Array:
        """Neighbours in a trajectory are alike, so they are held out together."""
        return np.arange(len(self.frames)) * min(BLOCKS, len(self.frames)) // len(self.frames)

    @property
    def folds(self) -> Array:
        return self.blocks % FOLDS

    @cached_property
    def nearest(self) -> Array:
        """The distance from each atom that has a neighbour to its nearest one, in Å."""
        distances = []
        for graph in self.graphs:
            firsts = np.unique(graph.edge_index[0], return_index=True)[1]
            distances.append(np.minimum.reduceat(graph.edge_lengths(), firsts))
        return np.concatenate(distances)

    def without(self, numbers: Sequence[int]) -> "Sample":
        kept = np.setdiff1d(np.arange(len(self.frames)), numbers)
        return replace(
            self,
            frames=[self.frames[number] for number in kept],
            graphs=[self.graphs[number] for number in kept],
            chosen=[self.chosen[number] for number in kept],
        )

    def forces(self, number: int) -> Array:
        """The labels on the chosen atoms of one frame, `[chosen, 3]` in eV/Å."""
        forces = self.frames[number].labels.forces
        return np.empty((0, 3)) if forces is None else forces[self.chosen[number]]

    def cutoffs(self, present: float) -> list[float]:
        """That of the present model, and the usual ones from the nearest atoms to the furthest."""
        least = min(ROOM * float(np.median(self.nearest)), CUTOFFS[-2])
        usual = [cutoff for cutoff in CUTOFFS if cutoff > least]
        takes_in_all = np.searchsorted(usual, ROOM * self._sorted_lengths[-1])
        return sorted({present, *usual[: takes_in_all + 1]})

    def neighbours(self, cutoff: float) -> float:
        """Of an atom, on average."""
        return float(np.searchsorted(self._sorted_lengths, cutoff) / self.sizes.sum())

    @cached_property
    def _sorted_lengths(self) -> Array:
        return np.sort(np.concatenate([graph.edge_lengths() for graph in self.graphs]))


def drawn(frames: Sequence[Frame], target: Target, present_cutoff: float, of_all: int) -> Sample:
    """Frames at random, until the time or the room for their rows is used up.

    Args:
        frames: Those to draw from.
        target: The label.
        present_cutoff: In Å. The edges reach this far, if that is beyond the usual cutoffs.
        of_all: The number of frames in the set, of which `frames` may be a sample already.
    """
    usable = [frame for frame in frames if is_usable(frame, target)]
    _require_a_fit_to_be_possible(usable, target)
    rng = np.random.default_rng(0)
    taken = {}
    seconds = 0.0
    components = 0
    for number in rng.permutation(len(usable)):
        frame = usable[number]
        graph = connect(frame.graph, max(CUTOFFS[-1], present_cutoff))
        if len(graph.shift) and graph.edge_lengths().min() > OVERLAP:
            chosen = _chosen_atoms(frame, graph, target, rng)
            taken[number] = frame, graph, chosen
            seconds += _seconds(graph, len(chosen))
            components += 3 * len(chosen)
        if (seconds > BUDGET or components > MOST_FORCES) and len(taken) >= FEWEST_FRAMES:
            break
    if len(taken) < FEWEST_FRAMES:
        raise InputError(f"Only {len(taken)} frames have two atoms within {CUTOFFS[-1]:g} Å.")
    sampled, graphs, chosen_atoms = zip(*(taken[number] for number in sorted(taken)), strict=True)
    share = len(sampled) / len(usable)
    if components:
        share = components / sum(3 * len(frame.graph) for frame in usable)
    return Sample(sampled, graphs, chosen_atoms, target, share * len(frames) / of_all)


def is_usable(frame: Frame, target: Target) -> bool:
    """A lone atom says nothing about what a network must see."""
    is_lone = len(frame.graph) == 1 and not frame.graph.periodic
    return not is_lone and len(frame.graph) <= MOST_ATOMS and np.isfinite(_value(frame, target))


def _require_a_fit_to_be_possible(usable: Sequence[Frame], target: Target) -> None:
    if len(usable) < FEWEST_FRAMES:
        raise InputError(
            f"Advice needs at least {FEWEST_FRAMES} frames with {target.name} and 2 to "
            f"{MOST_ATOMS} atoms, to hold some out. This set has {len(usable)}."
        )
    elements = np.unique(np.concatenate([frame.graph.z for frame in usable]))
    if len(elements) > MOST_ELEMENTS:
        raise InputError(
            f"Advice takes up to {MOST_ELEMENTS} elements, as each pair of them needs data of its "
            f"own, and this set has {len(elements)}. Give it the frames of one chemical system."
        )


def _value(frame: Frame, target: Target) -> float:
    if target.quantity == ENERGY:
        return np.nan if frame.labels.energy is None else frame.labels.energy
    return target.number(frame)


def _chosen_atoms(frame: Frame, graph: Graph, target: Target, rng: np.random.Generator) -> Array:
    """They lie close together, so that the misses of neighbours can be compared."""
    forces = frame.labels.known_forces
    if forces is None or target.quantity != ENERGY:
        return np.empty(0, int)
    labelled = np.flatnonzero(np.isfinite(forces).all(axis=1))
    if len(labelled) <= WHOLE_UP_TO:
        return labelled
    centre = rng.choice(labelled)
    distance = np.full(len(graph), np.inf)
    distance[centre] = 0
    from_the_centre = graph.edge_index[0] == centre
    neighbours = graph.edge_index[1, from_the_centre]
    np.minimum.at(distance, neighbours, graph.edge_lengths()[from_the_centre])
    return np.sort(labelled[np.argsort(distance[labelled], kind="stable")[:CHOSEN]])


def _seconds(graph: Graph, chosen: int) -> float:
    """What a frame's rows take on one core. It is a formula, so every run draws the same frames."""
    slopes = len(graph) * chosen
    return 0.005 + 2.5e-6 * len(graph.shift) + 2.5e-5 * slopes * (1 + len(graph) / 100)
