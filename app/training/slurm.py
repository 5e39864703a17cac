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

MARKER = "slurm_job"  # the file in a run's folder that holds its job's number
SHELL_STEPS = 2**32 - 16  # SLURM numbers its batch and interactive steps from the top


def job_id() -> str | None:
    """The number of this job as `scontrol` takes it, or None outside SLURM."""
    if "SLURM_ARRAY_TASK_ID" in os.environ and "SLURM_ARRAY_JOB_ID" in os.environ:
        return f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return os.environ.get("SLURM_JOB_ID")


def has_launched(processes: int) -> bool:
    """Whether srun has started one task for each of the run's several `processes`.

    sbatch and salloc also count the tasks, but start only one shell, as `srun --pty` does.
    """
    step = os.environ.get("SLURM_STEP_ID", "")
    is_a_shell = not step.isdecimal() or int(step) >= SHELL_STEPS or "SLURM_PTY_PORT" in os.environ
    if is_a_shell or processes <= 1:
        return False
    tasks = os.environ.get("SLURM_STEP_NUM_TASKS", os.environ.get("SLURM_NTASKS"))
    return tasks == str(processes)


def environment(by_srun: bool) -> list[ClusterEnvironment]:
    """The plugin that tells the Trainer who starts its processes, or none where it knows itself.

    Args:
        by_srun: Whether srun has started them. If not, Lightning does.
    """
    if "SLURM_NTASKS" not in os.environ or TorchElasticEnvironment.detect():
        return []
    if by_srun:
        return [SLURMEnvironment(auto_requeue=False)]
    return [LightningEnvironment()]


def claim(folder: Path) -> None:
    """Mark a run's folder as this job's. Outside SLURM it does nothing."""
    job = job_id()
    if job:
        write_text(folder / MARKER, job)


def own_checkpoint(config: RunConfig) -> Path | None:
    """The checkpoint that this job, with this config, saved before it was requeued, if any."""
    is_requeued = os.environ.get("SLURM_RESTART_COUNT", "0") != "0"
    if not is_requeued:
        return None
    folders = list(config.training.logs.glob("version_*"))
    if config.ckpt_path is not None:
        folders.append(config.ckpt_path.parent.parent)
    for folder in folders:
        checkpoint = last_checkpoint(folder)
        if not _is_of_this_job(folder) or not checkpoint.is_file():
            continue
        saved_config = OmegaConf.to_container(OmegaConf.load(folder / "config.yaml"), resolve=False)
        if saved_config == config.composed:  # one job may hold several runs
            return checkpoint
    return None


def requeue() -> bool:
    """Ask SLURM to start this job again, and return whether it will."""
    try:
        scontrol = subprocess.run(["scontrol", "requeue", str(job_id())], check=False)
    except OSError:
        return False
    return scontrol.returncode == 0


def _is_of_this_job(folder: Path) -> bool:
    marker = folder / MARKER
    return marker.is_file() and marker.read_text() == job_id()
