"""A DataLoader that a run can leave in the middle of an epoch."""

from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader


class ResumableLoader(DataLoader):
    """Lightning saves its state, and then it passes over the batches that have been trained on.

    The order of the batches must follow from the epoch alone.
    """

    batches_done = 0  # in this epoch
    batches_to_skip = 0

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        to_skip = self.batches_to_skip
        self.batches_to_skip = 0
        for number, batch in enumerate(super().__iter__(), start=1):
            self.batches_done = number
            if number > to_skip:
                yield batch

    def state_dict(self) -> dict[str, int]:
        return {"batches_done": self.batches_done % len(self)}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.batches_to_skip = state["batches_done"]
