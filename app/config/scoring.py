"""The settings that a job which only scores a model would ignore, and therefore refuses."""

from app.config.overrides import Words, under
from app.config.schema import Training
from app.errors import InputError, refuse_unused

# The Trainer's arguments for validation, logs and checkpoints, with the values that turn them off.
OFF = {
    **dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False),
    **dict.fromkeys(["limit_val_batches", "num_sanity_val_steps", "log_every_n_steps"], 0),
    **dict.fromkeys(["callbacks", "profiler", "check_val_every_n_epoch", "val_check_interval"]),
    "enable_model_summary": False,
}
REASON = "starts from fresh weights, with no validation, logs or checkpoints"


def refuse_training_keys(words: Words, reason: str) -> None:
    refuse_unused(under(words, "recipe", "trainer").keys() - {"trainer.default_root_dir"}, reason)


def refuse_what_a_score_ignores(training: Training, words: Words, job: str) -> None:
    trainer, typed = training.trainer, {".".join(key.split(".")[:2]) for key in words}
    on = [f"trainer.{key}" for key, off in OFF.items() if trainer.get(key, off) != off]
    refuse_unused([key for key in on if key in typed], f"{job} {REASON}")
    if (trainer.get("devices", 1), trainer.get("num_nodes", 1)) != (1, 1):
        raise InputError(
            f"Drop trainer.devices: {job} trains each model on one device. In a table, jobs=N runs "
            "several cells at once."
        )
