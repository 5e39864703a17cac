"""Running inside a SLURM job.

Left alone, Lightning takes every task of a job for a rank of one run, and resumes from any
`hpc_ckpt_N.ckpt` in its root folder. Here a run's root is its own folder, which holds none, and a
requeued job finds that folder by its job's number.
"""

import os
import subprocess
from pathlib import Path

from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from omegaconf import OmegaConf

from app.config.schema import RunConfig
from app.stored import write_text
from app.training.checkpoints import last_checkpoint

MARKER = "slurm_job"
SHELL_STEPS = 2**32 - 16  # SLURM numbers its batch and interactive steps from the top


def job_id() -> str | None:
    if "SLURM_ARRAY_TASK_ID" in os.environ and "SLURM_ARRAY_JOB_ID" in os.environ:
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ.get("SLURM_JOB_ID")


def has_launched(processes: int) -> bool:
    """Whether srun has started one task for each process of the run.

    sbatch and salloc also count the tasks, but start only one shell, as `srun --pty` does.
    """
    step = os.environ.get("SLURM_STEP_ID", "")
    is_a_shell = not step.isdecimal() or int(step) >= SHELL_STEPS or "SLURM_PTY_PORT" in os.environ
    tasks = os.environ.get("SLURM_STEP_NUM_TASKS", os.environ.get("SLURM_NTASKS"))
    return not is_a_shell and processes > 1 and tasks == str(processes)


def environment(by_srun: bool) -> list[ClusterEnvironment]:
    """The Trainer's plugin, or none where Lightning's own choice is right."""
    if "SLURM_NTASKS" not in os.environ or TorchElasticEnvironment.detect():
        return []
    return [SLURMEnvironment(auto_requeue=False) if by_srun else LightningEnvironment()]


def claim(folder: Path) -> None:
    if job := job_id():
        write_text(folder / MARKER, job)


def own_checkpoint(config: RunConfig) -> Path | None:
    """What this job, with this config, saved before it was requeued."""
    if os.environ.get("SLURM_RESTART_COUNT", "0") == "0":
        return None
    folders = list(config.training.logs.glob("version_*"))
    if config.ckpt_path is not None:
        folders += [config.ckpt_path.parent.parent]
    for folder in folders:
        marker, checkpoint = folder / MARKER, last_checkpoint(folder)
        is_ours = marker.is_file() and marker.read_text() == job_id() and checkpoint.is_file()
        if is_ours and _saved_config(folder) == config.composed:
            return checkpoint
    return None


def _saved_config(folder: Path) -> object:
    return OmegaConf.to_container(OmegaConf.load(folder / "config.yaml"), resolve=False)


def requeue() -> bool:
    try:
        return subprocess.run(["scontrol", "requeue", str(job_id())], check=False).returncode == 0
    except OSError:
        return False
