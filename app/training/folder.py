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
    """The folder that the run goes on in, or else a new one. It gets the run's `config.yaml`.

    Args:
        config: The run's.
        checkpoint: The file that the run resumes from, if any.
    """
    folder = None if checkpoint is None else _continued_folder(config, checkpoint)
    folder = folder or new_version_folder(config.training.logs)
    writable_folder(last_checkpoint(writable_folder(folder)).parent)
    settings = OmegaConf.to_yaml(config.composed)
    write_text(folder / "config.yaml", f"{HEADER} {FORMAT_VERSION}\n{settings}")
    slurm.claim(folder)
    return folder


def _continued_folder(config: RunConfig, checkpoint: Path) -> Path | None:
    checkpoint = checkpoint.resolve()
    folder = checkpoint.parent.parent
    # From an earlier checkpoint, the run would replace the weights and the result of a later one.
    if checkpoint != last_checkpoint(folder) or not has_header(folder / "config.yaml"):
        return None
    # In a downloaded folder, a link would choose where we write.
    if any(not entry.resolve().is_relative_to(folder) for entry in folder.iterdir()):
        return None
    names_a_root = config.training.trainer.get("default_root_dir") not in (None, ".")
    if names_a_root and folder.parent != config.training.logs.resolve():
        return None
    return Path(os.path.relpath(folder))
