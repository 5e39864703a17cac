"""Ending a run on a signal, in all its processes at the same step."""

import signal
from typing import Any

from lightning import Callback, Trainer

from app.training import slurm


class Signalled(SystemExit):
    """Ends the run because of the signal `number`, with the exit code that a shell would give."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


class StopTogether(Callback):
    """Notes a signal, lets all processes agree on it after the step, and stops before the next.

    It replaces Lightning's handlers, whose broadcast can cut into another collective and hang.

    Attributes:
        signals: Those that it handles.
        received: The one that this process has got, if any.
        agreed: The one that all processes know of, if any.
    """

    def __init__(self) -> None:
        self.signals = [signal.SIGTERM]
        if slurm.job_id():  # SLURM sends it before a job's time is up, if the job asks for that
            self.signals.append(signal.SIGUSR1)
        self.received: int | None = None
        self.agreed: int | None = None

    def is_stopping(self) -> bool:
        """Whether all processes have agreed to stop after this step."""
        return self.agreed is not None

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._listen()

    def on_train_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._stop_if_agreed()

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        """The checkpoint is saved after this, and the run stops before its next batch."""
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        if has_stepped or trainer.is_last_batch:
            self._agree(trainer)

    def on_test_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._listen()

    def on_test_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._agree(trainer)
        self._stop_if_agreed()

    def _listen(self) -> None:
        for number in self.signals:
            signal.signal(number, self._remember)  # the Trainer's teardown undoes this

    def _remember(self, number: int, _: Any) -> None:
        self.received = number

    def _agree(self, trainer: Trainer) -> None:
        for number in self.signals:
            if trainer.strategy.reduce_boolean_decision(self.received == number, all=False):
                self.agreed = number

    def _stop_if_agreed(self) -> None:
        if self.agreed is not None:
            raise Signalled(self.agreed)
