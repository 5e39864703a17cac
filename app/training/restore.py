"""Correcting what Lightning takes from a checkpoint when a run resumes."""

from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from app.config.schema import Arguments, RunConfig, flattened
from app.subjects.checkpoints import Checkpoint
from app.training.stored_config import is_place


class Restore(Callback):
    """Keeps a stopped run stopped, and edits the callbacks' saved states before they load.

    Args:
        config: That of the resumed run.
    """

    def __init__(self, config: RunConfig) -> None:
        self.config = config.composed
        self.saved_step = 0
        self.saved_weights: Arguments = {}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: Checkpoint
    ) -> None:
        self.saved_step = checkpoint["global_step"]
        self.saved_weights = checkpoint["state_dict"]

        # Lightning forgets that a callback has stopped the run, and would train on.
        is_unchanged = _stopping_settings(checkpoint["config"]) == _stopping_settings(self.config)
        if checkpoint.get("stopped_early") and is_unchanged:
            trainer.should_stop = True

        states = checkpoint.get("callbacks", {})
        for stopping in trainer.early_stopping_callbacks:
            state = states.get(stopping.state_key)
            if state:
                state["patience"] = stopping.patience  # the config's, which may be a new one
                if state["wait_count"] >= stopping.patience:
                    trainer.should_stop = True
        for saver in trainer.checkpoint_callbacks:
            state = states.get(saver.state_key)
            if isinstance(saver, ModelCheckpoint) and state and _names_other_files(state, saver):
                del states[saver.state_key]

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """With no step left, Lightning skips the hook in which an average replaces the weights."""
        if trainer.global_step == self.saved_step:
            pl_module.load_state_dict(self.saved_weights)


def _stopping_settings(config: Arguments) -> Arguments:
    """The settings that may decide when a run stops, by their dotted keys."""
    sections = {name: config.get(name) or {} for name in ("recipe", "trainer", "callbacks")}
    settings = {}
    for key, setting in flattened(sections):
        argument = key.split(".")[-1]
        if not is_place(argument):
            settings[key] = setting
    return settings


def _names_other_files(state: Arguments, saver: ModelCheckpoint) -> bool:
    """Whether a saved state names a file that is not one of this saver's checkpoints.

    A ModelCheckpoint deletes the files that its state names, once it has better ones.
    """
    keys = ("best_model_path", "kth_best_model_path", "last_model_path")
    names = [state.get(key) for key in keys]
    names += state.get("best_k_models", ())
    folder = Path(str(saver.dirpath))
    paths = [Path(str(name)) for name in names if name]
    return any(path.parent != folder or path.suffix != saver.FILE_EXTENSION for path in paths)
