"""A DataLoader that a run can leave in the middle of an epoch."""

from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader


class ResumableLoader(DataLoader):
    """A DataLoader that, once resumed, passes over the batches that have been trained on.

    Lightning saves and loads its state. The order of the batches must follow from the epoch alone.

    Attributes:
        batches_done: How many batches of this epoch it has given out or passed over.
        batches_to_skip: How many it passes over at the start of its next epoch.
    """

    batches_done = 0
    batches_to_skip = 0

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        to_skip = self.batches_to_skip
        self.batches_to_skip = 0
        for number, batch in enumerate(super().__iter__(), start=1):
            self.batches_done = number
            if number > to_skip:
                yield batch

    def state_dict(self) -> dict[str, int]:
        return {"batches_done": self.batches_done % len(self)}  # a whole epoch counts as none

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.batches_to_skip = state["batches_done"]
