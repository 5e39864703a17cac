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
        self.received: int | None = None

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        for number in self.numbers:
            signal.signal(number, self._remember)  # the Trainer's teardown undoes this

    def on_train_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        for number in self.numbers:
            if trainer.strategy.reduce_boolean_decision(self.received == number, all=False):
                raise Signalled(number)

    on_test_start = on_train_start
    on_test_batch_start = on_train_batch_start

    def has_received(self) -> bool:
        return self.received is not None

    def _remember(self, number: int, _: Any) -> None:
        self.received = number
