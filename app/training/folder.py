"""The folder of a run, which never takes the place of another run's files or of the user's."""

import os
from pathlib import Path

from omegaconf import OmegaConf

from app.config.schema import RunConfig
from app.config.upgrade import HEADER, has_header
from app.stored import new_version_folder, writable_folder, write_text
from app.subjects.migration import FORMAT_VERSION
from app.training import slurm
from app.training.checkpoints import last_checkpoint


def claim_folder(config: RunConfig, checkpoint: Path | None) -> Path:
    """Return the folder that the run goes on in, or else a new one, and write `config.yaml` there.

    Args:
        config: The run's config.
        checkpoint: The file that the run resumes from, if any.
    """
    folder = None
    if checkpoint is not None:
        folder = _continued_folder(config, checkpoint)
    if folder is None:
        folder = new_version_folder(config.training.logs)
    writable_folder(folder)
    writable_folder(last_checkpoint(folder).parent)

    settings = OmegaConf.to_yaml(config.composed)
    write_text(folder / "config.yaml", f"{HEADER} {FORMAT_VERSION}\n{settings}")
    slurm.claim(folder)
    return folder


def _continued_folder(config: RunConfig, checkpoint: Path) -> Path | None:
    """The folder of the checkpoint's run, or None if the resumed run may not write there."""
    checkpoint = checkpoint.resolve()
    folder = checkpoint.parent.parent
    # From an earlier checkpoint, the run would replace the weights and the result of a later one.
    if checkpoint != last_checkpoint(folder):
        return None
    is_a_run = has_header(folder / "config.yaml")
    if not is_a_run:
        return None
    # In a downloaded folder, a link would choose where we write.
    for entry in folder.iterdir():
        if not entry.resolve().is_relative_to(folder):
            return None
    user_names_a_root = config.training.trainer.get("default_root_dir") not in (None, ".")
    if user_names_a_root and folder.parent != config.training.logs.resolve():
        return None
    return Path(os.path.relpath(folder))
