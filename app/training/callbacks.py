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
        if trainer.sanity_checking and trainer.ckpt_path is None:  # it runs on resuming too
            metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
            for logger in trainer.loggers:
                logger.log_metrics(metrics, step=0)


class OracleCurve(Callback):
    """Logs what the oracle allows as `name`, and draws it into TensorBoard's chart `beside`."""

    def __init__(self, beside: str, name: str, value: float) -> None:
        self.beside, self.name, self.value = beside, name, value
        self.writers: list[SummaryWriter] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        step = trainer.global_step
        for board in boards(trainer):
            # One chart shows one tag from several runs, so the oracle is a run of its own.
            self.writers.append(SummaryWriter(f"{board.log_dir}/oracle", purge_step=step))
        self._draw(step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.log(self.name, self.value)
        self._draw(trainer.global_step - 1)

    def on_train_end(self, *_: Any) -> None:
        while self.writers:
            self.writers.pop().close()

    def _draw(self, step: int) -> None:
        for writer in self.writers:
            writer.add_scalar(self.beside, self.value, step)
            writer.flush()


def boards(trainer: Trainer) -> list[TensorBoardLogger]:
    """None but in the first process."""
    loggers = trainer.loggers if trainer.is_global_zero else []
    return [logger for logger in loggers if isinstance(logger, TensorBoardLogger)]


class Quiet(Callback):
    """The processes of ddp_spawn start with the libraries' own logging."""

    def setup(self, *_: Any, **__: Any) -> None:
        silence_libraries()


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
