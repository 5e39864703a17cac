"""Ending a run on SIGTERM, in all its processes at the same step."""

import signal
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException


class StopTogether(Callback):
    """Replaces Lightning's handler, whose broadcast can cut into another collective and hang."""

    def __init__(self) -> None:
        self.signalled = False

    def on_train_start(self, *_: Any) -> None:
        signal.signal(signal.SIGTERM, self._remember)  # the Trainer's teardown undoes this

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.strategy.reduce_boolean_decision(self.signalled, all=False):
            raise SIGTERMException

    def on_test_start(self, *_: Any) -> None:
        self.on_train_start()

    def on_test_batch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.on_train_batch_start(trainer)

    def _remember(self, *_: Any) -> None:
        self.signalled = True
