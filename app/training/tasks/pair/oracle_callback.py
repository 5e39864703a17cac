"""The oracle's verdict in the logs, beside the accuracy."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.tensorboard import SummaryWriter

from app.geometry.graph import Pair
from app.oracle.bound import Ruling
from app.oracle.colouring import colouring
from app.oracle.verdicts import Verdicts
from app.report.pair_picture import pair_picture, pixels
from app.training.tasks.pair.result import ruling_facts


class OracleCallback(Callback):
    def __init__(self, pair: Pair, verdicts: Verdicts, ruling: Ruling) -> None:
        self.pair, self.verdicts, self.ruling = pair, verdicts, ruling
        self.allowed = 1.0 if self.ruling.distinguishable else 0.5
        self.writers: list[SummaryWriter] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        step = trainer.global_step
        for board in (one for one in trainer.loggers if isinstance(one, TensorBoardLogger)):
            # One chart shows one tag from several runs, so the bound is a run of its own.
            self.writers.append(SummaryWriter(f"{board.log_dir}/oracle", purge_step=step))
            if step == 0:
                lines = map(": ".join, ruling_facts(self.ruling))
                board.experiment.add_text("oracle", "\n\n".join(lines), 0)
                colours, depth = colouring(self.verdicts, self.ruling.hops)
                picture = pixels(pair_picture(self.pair, colours, depth))
                board.experiment.add_image("pair", picture, 0, dataformats="HWC")
        self._draw_bound(step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.log("allowed_accuracy", self.allowed)
        self._draw_bound(trainer.global_step - 1)

    def on_train_end(self, *_: Any) -> None:
        while self.writers:
            self.writers.pop().close()

    def _draw_bound(self, step: int) -> None:
        for writer in self.writers:
            writer.add_scalar("accuracy", self.allowed, step)
            writer.flush()
