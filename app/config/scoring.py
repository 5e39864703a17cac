"""The settings that a job which only scores a model would ignore, and therefore refuses."""

from app.config.overrides import Words, under
from app.config.schema import Training
from app.errors import InputError, refuse_unused

# The Trainer's arguments for validation, logs and checkpoints, with the values that turn them off.
OFF = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "limit_val_batches": 0,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 0,
    "callbacks": None,
    "profiler": None,
    "check_val_every_n_epoch": None,
    "val_check_interval": None,
    "enable_model_summary": False,
}
REASON = "starts from fresh weights, with no validation, logs or checkpoints"


def refuse_training_keys(words: Words, reason: str) -> None:
    """Refuse the keys of `recipe` and `trainer`, for a job that trains nothing.

    Args:
        words: What the user has typed. `trainer.default_root_dir` is allowed: it moves the results.
        reason: Why they would have no effect.
    """
    keys = under(words, "recipe", "trainer").keys() - {"trainer.default_root_dir"}
    refuse_unused(keys, reason)


def refuse_what_a_score_ignores(training: Training, words: Words, job: str) -> None:
    """Refuse validation, logs, checkpoints and several devices, for a job that trains to score.

    Args:
        training: The composed settings.
        words: What the user has typed. Settings that only a config file turns on are let pass.
        job: The subject of the message, such as "the audit".
    """
    trainer = training.trainer
    typed = {".".join(key.split(".")[:2]) for key in words}
    turned_on = [f"trainer.{key}" for key, off in OFF.items() if trainer.get(key, off) != off]
    refuse_unused([key for key in turned_on if key in typed], f"{job} {REASON}")
    if trainer.get("devices", 1) != 1 or trainer.get("num_nodes", 1) != 1:
        raise InputError(
            f"Drop trainer.devices: {job} trains each model on one device. In a table, jobs=N runs "
            "several cells at once."
        )
