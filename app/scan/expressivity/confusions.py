"""From the tests' colours of distinct structures to classes of frames, and the error they leave."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, count_distinct, numbered, shared_classes
from app.oracle.colours.steps import Steps, at
from app.oracle.hierarchy import order_key
from app.oracle.orders import Need, least_combinations
from app.scan.expressivity.result import ConfusedFrames
from app.scan.floors import rmse_floor


@dataclass(frozen=True)
class Confusions:
    """What each test confuses among the training frames.

    A model may be told a frame's charge and spin, so frames in different states never collide. A
    "system" is a structure in one state, and a test "separates" if no two systems collide.

    Attributes:
        histories: By cutoff and by test, the colours `[iterations, structures]`.
        structure_of: `[frames]`, the number of each frame's structure.
        state: `[frames]`, the number of its state.
        layers: The model's depth, or None for any depth.
        labels: `[frames]`, or None if there are none or they are on the atoms.
        force_floors: By cutoff, the floor of a label on the atoms. It holds for every test.
    """

    histories: dict[float, dict[str, Steps]]
    structure_of: Array
    state: Array
    layers: int | None
    labels: Array | None
    force_floors: dict[float, float]
    _does_separate: dict[tuple[float, str, int | None], bool] = field(default_factory=dict)

    def confused_frames(self, cutoff: float, test: str) -> ConfusedFrames:
        """The classes of frames that one test cannot tell apart at the model's depth."""
        if self._separates(cutoff, test, self.layers):
            classes = self._duplicates
        else:
            classes = shared_classes(self._colours(cutoff, test, self.layers))
        structures = [len(set(self.structure_of[members].tolist())) for members in classes]
        spreads = None
        if self.labels is not None:
            spreads = [float(np.ptp(self.labels[members])) for members in classes]
        return ConfusedFrames(
            classes=[members.tolist() for members in classes],
            distinct_structures=structures,
            label_spreads=spreads,
            rmse_floor=self.floor(cutoff, test),
            smallest_depth=self.smallest_depth(cutoff, test),
            smallest_cutoff=self._smallest_cutoff(test),
        )

    def floor(self, cutoff: float, test: str) -> float | None:
        """The least RMSE of a model that this test bounds, in the label's unit."""
        if self.labels is None:
            return self.force_floors.get(cutoff)
        if self._separates(cutoff, test, self.layers):
            return self._floor_of_duplicates
        return rmse_floor(self._colours(cutoff, test, self.layers), self.labels)

    def colliding_frames(self, cutoff: float, test: str) -> int:
        """The number of frames that collide with a different structure."""
        if self._separates(cutoff, test, self.layers):
            return 0
        class_of = numbered(self._colours(cutoff, test, self.layers))
        systems_in_class = np.bincount(class_of[self._frame_of_each_system])
        return int(np.count_nonzero(systems_in_class[class_of] > 1))

    def smallest_depth(self, cutoff: float, test: str) -> int | None:
        """The fewest iterations at which the test separates, or None if it never does."""
        if not self._separates(cutoff, test, None):
            return None
        depths = range(len(self.histories[cutoff][test]))
        return next(depth for depth in depths if self._separates(cutoff, test, depth))

    def needs(self, cutoff: float) -> list[Need]:
        """The least combinations of tensor order and depth that keep all structures apart."""
        depth_by_order = [self.smallest_depth(cutoff, "igwl")]  # which is order 0
        order = 1
        while order_key(order) in self.histories[cutoff]:
            depth_by_order.append(self.smallest_depth(cutoff, order_key(order)))
            order += 1
        return least_combinations(depth_by_order)

    def _smallest_cutoff(self, test: str) -> float | None:
        for cutoff in sorted(self.histories):
            if test in self.histories[cutoff] and self._separates(cutoff, test, self.layers):
                return cutoff
        return None

    def _colours(self, cutoff: float, test: str, layers: int | None) -> Array:
        """`[frames]`, after so many iterations."""
        of_structures = at(self.histories[cutoff][test], layers)
        return combine(of_structures[self.structure_of], self.state)

    def _separates(self, cutoff: float, test: str, layers: int | None) -> bool:
        question = (cutoff, test, layers)
        if question not in self._does_separate:
            classes = count_distinct(self._colours(cutoff, test, layers))
            self._does_separate[question] = classes == len(self._frame_of_each_system)
        return self._does_separate[question]

    @cached_property
    def _system_of(self) -> Array:
        return combine(self.structure_of, self.state)

    @cached_property
    def _frame_of_each_system(self) -> Array:
        _, first_frames = np.unique(self._system_of, return_index=True)
        return first_frames

    @cached_property
    def _duplicates(self) -> list[Array]:
        return shared_classes(self._system_of)

    @cached_property
    def _floor_of_duplicates(self) -> float:
        assert self.labels is not None
        return rmse_floor(self._system_of, self.labels)
