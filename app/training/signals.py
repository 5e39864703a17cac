"""Ending a run on a signal, in all its processes at the same step."""

import signal
from typing import Any

from lightning import Callback, Trainer

from app.training import slurm


class Signalled(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


class StopTogether(Callback):
    """Replaces Lightning's handlers, whose broadcast can cut into another collective and hang.

    SLURM sends SIGUSR1 before a job's time is up, if the job asks for that.
    """

    def __init__(self) -> None:
        self.numbers = [signal.SIGTERM, *([signal.SIGUSR1] if slurm.job_id() else [])]
        self.received: int | None = None  # by this process
        self.agreed: int | None = None  # by all of them

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        for number in self.numbers:
            signal.signal(number, self._remember)  # the Trainer's teardown undoes this

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        """The checkpoint is saved after this, and the run stops before its next batch."""
        if (batch_idx + 1) % trainer.accumulate_grad_batches == 0 or trainer.is_last_batch:
            self._agree(trainer)

    def on_train_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self.agreed is not None:
            raise Signalled(self.agreed)

    on_test_start = on_train_start

    def on_test_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._agree(trainer)
        self.on_train_batch_start(trainer)

    def is_stopping(self) -> bool:
        return self.agreed is not None

    def _agree(self, trainer: Trainer) -> None:
        for number in self.numbers:
            if trainer.strategy.reduce_boolean_decision(self.received == number, all=False):
                self.agreed = number

    def _remember(self, number: int, _: Any) -> None:
        self.received = number
