"""What a run needs from its task. The `data` config names the task, and `run.py` lists them."""

from typing import Any, Protocol

from lightning import Callback, Trainer

from app.config.schema import Training


class Task(Protocol):
    """Everything in a run that depends on what is learnt.

    It is built as `Task(config, checkpoint)`, from the `RunConfig` and from the checkpoint that the
    run resumes, or None.

    Attributes:
        training: The config's settings and recipe, with the defaults that follow the data.
        notes: Sentences for the user on those defaults.
        module: A `NetworkModule`, with fresh weights.
        data: The LightningDataModule.
        callbacks: The task's own, such as the one that logs what the oracle allows.
        fingerprint: Numbers that change with the data, so that a resumed run can tell.
        edges_in_a_batch: Roughly. A run with small steps takes only one thread.
    """

    training: Training
    notes: list[str]
    module: Any
    data: Any
    callbacks: list[Callback]
    fingerprint: list[float]
    edges_in_a_batch: int

    def result(self, trainer: Trainer, fitted: dict[str, float], notes: list[str]) -> Any:
        """The run's `Result`, with its `findings`, and with `in_brief()` for its row in a sweep.

        Args:
            trainer: It has just tested, and holds the metrics of that test.
            fitted: The last metrics of training, with the number of `steps`.
            notes: All that the run has told the user.
        """
