"""What each test confuses at each cutoff, and which cutoff and depth to choose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, takewhile

import numpy as np

from app.geometry.graph import Array
from app.oracle.colours.hashing import combine, count_distinct, numbered, shared_classes
from app.oracle.colours.steps import Steps, at
from app.oracle.hierarchy import order_key
from app.oracle.orders import Need, least_combinations
from app.scan.expressivity.result import Advice, AtCutoff, Confusion
from app.scan.floors import rmse_floor
from app.scan.reading.dataset import DataSet

MAY_FALL_APART = 0.01  # the share of frames
USUAL_LAYERS = 3


@dataclass(frozen=True)
class Confusions:
    """From the tests' histories over distinct structures to classes of frames."""

    histories: dict[float, dict[str, Steps]]  # by cutoff and test
    structure_of: Array
    state: Array
    layers: int | None
    labels: Array | None
    force_floors: dict[float, float]
    _known: dict[tuple[float, str, int | None], bool] = field(default_factory=dict)

    def confusion(self, cutoff: float, test: str) -> Confusion:
        is_clear = self._is_clear(cutoff, test, self.layers)
        classes = (
            self._duplicates
            if is_clear
            else shared_classes(self._colours(cutoff, test, self.layers))
        )
        clear = [
            radius
            for radius, by_test in self.histories.items()
            if test in by_test and self._is_clear(radius, test, self.layers)
        ]
        labels = self.labels
        return {
            "classes": [members.tolist() for members in classes],
            "distinct_structures": [len(set(self.structure_of[m].tolist())) for m in classes],
            "label_spreads": None
            if labels is None
            else [float(np.ptp(labels[m])) for m in classes],
            "rmse_floor": self._floor(cutoff, test),
            "smallest_depth": self._smallest_depth(cutoff, test),
            "smallest_cutoff": min(clear, default=None),
        }

    def at_cutoff(self, cutoff: float, column: int, data: DataSet) -> AtCutoff:
        tests, hops = self.histories[cutoff], data.topology.hops[: data.size, column]
        atoms = data.frames.size[: data.size].sum()
        return {
            "cutoff": cutoff,
            "rmse_floors": {test: self._floor(cutoff, test) for test in tests},
            "colliding_frames": {test: self._colliding(cutoff, test) for test in tests},
            "smallest_depths": {test: self._smallest_depth(cutoff, test) for test in tests},
            "needs": self.needs(cutoff),
            "share_in_pieces": float(data.topology.in_pieces[: data.size, column].mean()),
            "hops": {"median": int(np.ceil(np.median(hops))), "max": int(hops.max())},
            "neighbours": float(data.topology.edges[: data.size, column].sum() / atoms),
        }

    def needs(self, cutoff: float) -> list[Need]:
        """The least combinations of tensor order and depth that keep all structures apart."""
        keys = takewhile(self.histories[cutoff].__contains__, map(order_key, count(1)))
        return least_combinations([self._smallest_depth(cutoff, key) for key in ("igwl", *keys)])

    def _colours(self, cutoff: float, test: str, layers: int | None) -> Array:
        """Of the frames. A model may know their charge and spin."""
        return combine(at(self.histories[cutoff][test], layers)[self.structure_of], self.state)

    def _is_clear(self, cutoff: float, test: str, layers: int | None) -> bool:
        if (key := (cutoff, test, layers)) not in self._known:
            self._known[key] = count_distinct(self._colours(*key)) == len(self._systems)
        return self._known[key]

    def _smallest_depth(self, cutoff: float, test: str) -> int | None:
        depths = range(len(self.histories[cutoff][test]))
        if not self._is_clear(cutoff, test, None):
            return None
        return next(depth for depth in depths if self._is_clear(cutoff, test, depth))

    def _colliding(self, cutoff: float, test: str) -> int:
        if self._is_clear(cutoff, test, self.layers):
            return 0
        classes = numbered(self._colours(cutoff, test, self.layers))
        return int((np.bincount(classes[self._systems])[classes] > 1).sum())

    def _floor(self, cutoff: float, test: str) -> float | None:
        if self.labels is None:
            return self.force_floors.get(cutoff)
        if self._is_clear(cutoff, test, self.layers):
            return self._floor_of_duplicates
        return rmse_floor(self._colours(cutoff, test, self.layers), self.labels)

    @cached_property
    def _systems(self) -> Array:
        """One frame of each structure in each charge and spin."""
        return np.unique(combine(self.structure_of, self.state), return_index=True)[1]

    @cached_property
    def _duplicates(self) -> list[Array]:
        return shared_classes(combine(self.structure_of, self.state))

    @cached_property
    def _floor_of_duplicates(self) -> float:
        assert self.labels is not None
        return rmse_floor(combine(self.structure_of, self.state), self.labels)


def advice(rows: Sequence[AtCutoff], layers: int | None) -> Advice:
    """Of the cutoffs at which GWL confuses the fewest frames and hardly any falls apart, the
    smallest at which the model's layers span a typical frame, or come closest to it."""

    def faults(row: AtCutoff) -> tuple[int, float, int, float]:
        in_pieces = max(row["share_in_pieces"], MAY_FALL_APART)
        hops = max(row["hops"]["median"], layers or USUAL_LAYERS)
        return row["colliding_frames"]["gwl"], in_pieces, hops, row["cutoff"]

    best = min(rows, key=faults)
    return {
        "cutoff": best["cutoff"],
        "layers": max(1, best["hops"]["median"], best["smallest_depths"]["gwl"] or 0),
        "keeps_frames_whole": best["share_in_pieces"] <= MAY_FALL_APART,
        "separates_all": best["smallest_depths"]["gwl"] is not None,
    }
