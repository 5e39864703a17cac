"""What a run shows: the oracle's verdict in TensorBoard, and a progress bar."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.loggers import TensorBoardLogger
from rich.progress import Progress, TaskID
from torch.utils.tensorboard import SummaryWriter

from app.geometry.graph import Pair
from app.oracle.bound import Ruling
from app.oracle.compare.colouring import colouring
from app.oracle.verdicts import Verdicts
from app.report.pair_picture import pair_picture, pixels
from app.report.progress import progress_bar
from app.report.run import ruling_lines
from app.training.quiet import silence_libraries


class OracleCallback(Callback):
    """Logs the oracle's verdict on the model's declared bound beside the accuracy."""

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
                board.experiment.add_text("oracle", "\n\n".join(ruling_lines(self.ruling)), 0)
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
