"""What a run needs from its task. The `data` config names the task, and `run.py` lists them."""

from typing import Any, Protocol

from lightning import Callback, Trainer

from app.config.schema import Training


class Task(Protocol):
    """It is built from the run's config, and from the checkpoint if the run resumes."""

    training: Training  # the config's, with the defaults that follow the data
    notes: list[str]  # on those defaults
    module: Any  # the LightningModule
    data: Any  # the LightningDataModule
    callbacks: list[Callback]
    fingerprint: list[float]  # changes with the data, so that a resumed run can tell
    edges_in_a_batch: int

    def result(self, trainer: Trainer, fitted: dict[str, float], notes: list[str]) -> Any:
        """The `Result`, once the Trainer has tested. `fitted` has the last metrics of training."""
