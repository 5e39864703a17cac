"""The callbacks of every run: the first point and the oracle's line in the curves, and a bar."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from rich.progress import Progress, TaskID
from torch.utils.tensorboard import SummaryWriter

from app.report.progress import progress_bar
from app.training.quiet import silence_libraries


class FirstPoint(Callback):
    """Logs the validation before the first step, which Lightning runs and then throws away."""

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        is_resumed = trainer.ckpt_path is not None  # Lightning runs that validation then too
        if trainer.sanity_checking and not is_resumed:
            metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
            for logger in trainer.loggers:
                logger.log_metrics(metrics, step=0)


class OracleCurve(Callback):
    """Logs the best score that the oracle allows, and draws it as a line in TensorBoard.

    Args:
        beside: The metric in whose chart the line is drawn, such as "accuracy".
        name: Under which every logger gets the value.
        value: The best score, in the unit of that metric.
    """

    def __init__(self, beside: str, name: str, value: float) -> None:
        self.beside = beside
        self.name = name
        self.value = value
        self.writers: list[SummaryWriter] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step = trainer.global_step
        for board in tensorboards(trainer):
            # One chart shows one tag from several runs, so the oracle is a run of its own.
            self.writers.append(SummaryWriter(f"{board.log_dir}/oracle", purge_step=step))
        self._draw(step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.log(self.name, self.value)
        self._draw(trainer.global_step - 1)

    def on_train_end(self, *_: Any) -> None:
        for writer in self.writers:
            writer.close()
        self.writers = []

    def _draw(self, step: int) -> None:
        for writer in self.writers:
            writer.add_scalar(self.beside, self.value, step)
            writer.flush()


def tensorboards(trainer: Trainer) -> list[TensorBoardLogger]:
    """The TensorBoard loggers that this process writes to. Only the first process has any."""
    if not trainer.is_global_zero:
        return []
    return [logger for logger in trainer.loggers if isinstance(logger, TensorBoardLogger)]


class Quiet(Callback):
    """Silences the libraries again in the processes of ddp_spawn, which start afresh."""

    def setup(self, *_: Any, **__: Any) -> None:
        silence_libraries()


class EpochBar(ProgressBar):
    """One bar for the whole run. Lightning's own start again each epoch, which may be one step."""

    def __init__(self) -> None:
        super().__init__()
        self.bar: Progress | None = None

    def disable(self) -> None:
        """Nothing to do: only the first process opens a bar."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        epochs = trainer.max_epochs
        if epochs == -1:  # Lightning's way to say that there is no limit
            epochs = None
        self.bar = progress_bar(transient=False)
        self.bar.add_task("Training", total=epochs, completed=trainer.current_epoch)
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
