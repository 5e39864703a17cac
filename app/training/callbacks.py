"""The callbacks of every run: the curves' first point, quiet libraries and a progress bar."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from rich.progress import Progress, TaskID

from app.report.progress import progress_bar
from app.training.quiet import silence_libraries


class FirstPoint(Callback):
    """Logs the validation before the first step, which Lightning runs and then throws away."""

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
            for logger in trainer.loggers:
                logger.log_metrics(metrics, step=0)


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
