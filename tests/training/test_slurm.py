"""Runs inside a SLURM job, which is mocked by its variables and a script for scontrol."""

import os
import shutil

import pytest
import torch

from app.config.composer import run_config
from app.families.kchains import kchains
from app.training import slurm
from app.training.tasks.pair.fitting import score
from tests.places import PLANTED
from tests.training.small_runs import PAIR

JOB = {"SLURM_JOB_ID": "77", "SLURM_JOB_NAME": "gwl", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
JOB |= {"SLURM_LOCALID": "0", "SLURM_NODEID": "0"}
LEARNS = "model=gvp data.k=2 trainer.max_epochs=10 trainer.limit_val_batches=0"


@pytest.fixture
def in_a_job(monkeypatch):
    def enter(**more):
        for name, value in (JOB | more).items():
            monkeypatch.setenv(name, value)

    return enter


def test_a_stray_checkpoint_and_spare_tasks_change_nothing(train, finished, in_a_job):
    plain = finished(LEARNS)
    shutil.copy(finished(PAIR).checkpoint, "hpc_ckpt_1.ckpt")
    in_a_job(SLURM_PROCID="2", SLURM_STEP_ID="0")
    assert torch.equal(train(LEARNS).weights, plain.weights)
    config = run_config(*LEARNS.split())
    assert score(config.model, kchains(2), config.training).accuracies == [1]


def test_a_requeued_job_resumes_itself_and_no_other(script, train, version, write, in_a_job):
    scontrol = write("bin/scontrol", '#!/bin/sh\necho "$@" > requeued\n')
    scontrol.chmod(0o755)
    settings = "model=custom", f"model.target={PLANTED}:SignalledInTraining", "trainer.max_epochs=9"
    path = f"{scontrol.parent}{os.pathsep}{os.environ['PATH']}"
    stopped = script(*settings, **JOB, PATH=path, STOP_WITH="SIGUSR1")
    assert "requeued" in stopped.stderr
    assert (scontrol.parents[1] / "requeued").read_text() == "requeue 77\n"

    in_a_job(SLURM_JOB_ID="78", SLURM_RESTART_COUNT="1")
    other_job = train(*settings)
    in_a_job(SLURM_RESTART_COUNT="1")
    other_config = train(*settings, "seed=1")
    resumed = train(*settings)
    assert [run.folder for run in (resumed, other_job, other_config)] == [
        version(number).folder for number in range(3)
    ]
    assert torch.equal(resumed.weights, other_job.weights)


@pytest.mark.parametrize(
    ("variables", "by_srun"),
    [
        ({}, False),  # the shell of salloc or sbatch
        ({"SLURM_STEP_ID": "4294967290"}, False),  # salloc's interactive step
        ({"SLURM_STEP_ID": "0", "SLURM_PTY_PORT": "4000"}, False),
        ({"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "1"}, False),
        ({"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}, True),
    ],
)
def test_only_srun_has_started_the_other_processes(in_a_job, variables, by_srun):
    in_a_job(SLURM_NTASKS="2", SLURM_NTASKS_PER_NODE="2", **variables)
    assert slurm.has_launched(2) is by_srun
