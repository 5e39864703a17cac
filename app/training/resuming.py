"""What a resumed run takes from its checkpoint, and what it may change."""

from dataclasses import replace
from pathlib import Path

from app.config.composer import Composer
from app.config.overrides import Settings
from app.config.schema import ModelConfig, RunConfig, flattened
from app.config.targets import default_arguments
from app.errors import InputError
from app.geometry.graph import Pair
from app.training.checkpoints import Checkpoint, read_checkpoint, require_same_pair
from app.training.classifier import PairClassifier
from app.training.plan import Plan

NAME_KEYS = {"model": "name", "data": "family", "recipe": "name"}
FIXED = ("model.", "data.", "recipe.", "seed")
FOLLOW_THE_RUN = ("model.max_radius", "model.long_range", "model.normalise")  # where they are null


def resumed_config(composer: Composer, settings: Settings) -> RunConfig:
    """The overrides, applied to the config in the checkpoint that `ckpt_path` names."""
    path = Path(str(settings["ckpt_path"].value)).expanduser()
    saved, overrides = dict(read_resumable(path)["config"]), dict(settings)
    for group, setting in composer.choices_among(settings).items():
        if group in NAME_KEYS:
            if overrides.pop(group).value != (name := saved[group].get(NAME_KEYS[group])):
                raise _conflict(group, setting.value, name)
        else:  # another trainer or logger, in place of the saved one
            saved.pop(group, None)
            overrides[group] = replace(setting, prefix="+") if setting.choices else setting
    return composer.starting_from(saved).run_config(overrides)


def read_resumable(path: Path) -> Checkpoint:
    checkpoint = read_checkpoint(path)
    if not {"config", "optimizer_states"} <= checkpoint.keys():
        raise InputError(f"{path} holds weights, but not the rest of a run, so it cannot resume.")
    return checkpoint


def require_same_run(checkpoint: Checkpoint, config: RunConfig) -> None:
    """Only the Trainer, its loggers and its callbacks may change, and not its precision."""
    saved = RunConfig.read(checkpoint["config"])
    before, now = dict(flattened(saved.composed)), dict(flattened(config.composed))
    # A key that the model's config has gained since then is no change while it has its default.
    defaults = dict(flattened({"model": default_arguments(config.model.target)}))
    for key in {**before, **now}:
        usual = defaults.get(key)
        is_left_open = key in FOLLOW_THE_RUN and now.get(key) is None
        if (
            key.startswith(FIXED)
            and now.get(key, usual) != before.get(key, usual)
            and not is_left_open
        ):
            raise _conflict(key, now.get(key), before.get(key))
    precision = checkpoint["hyper_parameters"]["precision"]
    if config.training.chooses_its_precision and config.training.precision != precision:
        raise _conflict("trainer.precision", config.training.precision, precision)
    epochs, wanted = checkpoint["epoch"] + 1, config.training.trainer.get("max_epochs")
    if wanted is not None and 0 <= wanted < epochs:
        raise InputError(
            f"trainer.max_epochs={wanted} conflicts with the checkpoint, which has {epochs}."
        )


def plan(checkpoint: Checkpoint, config: RunConfig, pair: Pair) -> Plan:
    """The defaults that follow the pair stay as the run has chosen them."""
    chosen = checkpoint["hyper_parameters"]
    model = config.model.changed(**ModelConfig.read(chosen["model"]).arguments)
    return Plan(model, pair, config.training.in_precision(chosen["precision"]))


def require_same_files(checkpoint: Checkpoint, classifier: PairClassifier, pair: Pair) -> None:
    """The user's structures and code may have changed since the checkpoint was written."""
    require_same_pair(checkpoint, pair)
    try:
        classifier.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        raise InputError("The model has changed since the checkpoint was written.") from error


def _conflict(key: str, value: object, saved: object) -> InputError:
    return InputError(
        f"{key}={value} conflicts with the checkpoint, which has {saved}. "
        "Drop the override, or drop ckpt_path to start a new run."
    )
