"""A checkpoint states its task, and what reads it goes by that."""

import pytest
import torch

from app import InputError
from app.subjects.checkpoints import read_checkpoint, read_fit
from tests.training.small_runs import FIT, HERE, PAIR


@pytest.mark.parametrize(("settings", "task"), [(PAIR, "pair"), (FIT, "energy")])
def test_a_checkpoint_states_its_task(finished, settings, task):
    checkpoint = torch.load(finished(settings).checkpoint, weights_only=True)
    assert checkpoint["task"] == task


@pytest.mark.parametrize(
    ("name", "task"), [("format_1", "pair"), ("format_4_tfn", "pair"), ("format_4_fit", "energy")]
)
def test_an_older_checkpoint_gets_its_task_as_it_is_read(name, task):
    assert read_checkpoint(HERE / f"{name}.ckpt")["task"] == task


@pytest.mark.parametrize("task", ["pair", "dipole"])
def test_only_a_checkpoint_of_the_task_energy_is_a_potential(finished, task):
    run = finished(FIT)
    with run.editing() as checkpoint:
        checkpoint["task"] = task
    with pytest.raises(InputError, match=f"{task}.*no potential"):
        read_fit(run.checkpoint)


def test_a_checkpoint_without_its_task_gets_one_message(finished):
    run = finished(PAIR)
    with run.editing() as checkpoint:
        del checkpoint["task"]
    with pytest.raises(InputError, match="which task"):
        read_checkpoint(run.checkpoint)
