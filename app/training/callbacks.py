"""What a run shows: the oracle's verdict in TensorBoard, and a progress bar."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from rich.progress import Progress, TaskID
from torch.utils.tensorboard import SummaryWriter

from app.geometry.graph import Pair
from app.oracle.bound import Bound, ruling
from app.oracle.compare.colouring import colouring
from app.oracle.verdicts import judge
from app.report.pair_picture import pair_picture, pixels
from app.report.progress import progress_bar
from app.report.wording import ruling_lines
from app.storage import plain_data


class OracleCallback(Callback):
    """Asks the oracle about the model's declared bound, and logs the answer beside accuracy."""

    def __init__(self, pair: Pair, bound: Bound) -> None:
        self.pair, self.bound = pair, bound
        self.ruling = plain_data(ruling(pair, bound))
        self.writer: SummaryWriter | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not (trainer.is_global_zero and isinstance(trainer.logger, TensorBoardLogger)):
            return
        # One chart shows one tag from several runs, so the bound is a run of its own.
        self.writer = SummaryWriter(
            f"{trainer.logger.log_dir}/oracle", purge_step=trainer.global_step
        )
        self._log_bound(trainer.global_step)
        if trainer.global_step == 0:
            board = trainer.logger.experiment
            board.add_text("oracle", "\n\n".join(ruling_lines(self.ruling)), 0)
            colours, depth = colouring(judge(self.pair, self.bound.group), self.bound.hops)
            board.add_image(
                "pair", pixels(pair_picture(self.pair, colours, depth)), 0, dataformats="HWC"
            )

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._log_bound(trainer.global_step - 1)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.writer is not None:
            self.writer.close()
            self.writer = None

    def _log_bound(self, step: int) -> None:
        if self.writer is not None:
            self.writer.add_scalar("accuracy", 1.0 if self.ruling["distinguishable"] else 0.5, step)
            self.writer.flush()


class EpochBar(ProgressBar):
    """One bar for the whole run. Lightning's own start again each epoch, which is one step here."""

    def __init__(self) -> None:
        super().__init__()
        self.bar: Progress | None = None

    def disable(self) -> None:
        """Nothing to do: only the first process opens a bar."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.bar = progress_bar(transient=False)
            total = trainer.max_epochs if trainer.max_epochs != -1 else None
            self.bar.add_task("Training", total=total, completed=trainer.current_epoch)
            self.bar.start()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.bar is not None:
            loss = trainer.progress_bar_metrics.get("loss", 0)
            self.bar.update(TaskID(0), advance=1, description=f"Training, loss {loss:.3f}")

    def on_train_end(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
