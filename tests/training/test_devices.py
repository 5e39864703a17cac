"""A run gives the same on several processes, and on a device that is no CPU."""

import numpy as np
import pytest
import torch
from ase.io import read
from lightning.pytorch.accelerators import CPUAccelerator, MPSAccelerator

from app import calculator
from app.config.composer import run_config
from app.training.trainer import hardware_notes, make_trainer
from tests.places import PLANTED
from tests.training import stand_in
from tests.training.small_runs import CRYSTALS, FIT, OVERSHOOTS

IN_FLOAT64 = "model=egnn data.k=2 trainer.max_epochs=3 trainer.precision=64-true"


def assert_same_losses(run, reference):
    losses = [(step, pytest.approx(loss)) for step, loss in reference.curve("loss")]
    assert run.curve("loss") == losses


def test_a_run_resumed_on_two_processes_gives_the_result_of_one(ranks, train, version):
    settings = "model=mace model.width=4 trainer.precision=64-true trainer.accelerator=cpu"
    part = train(settings, "trainer.max_epochs=2")
    printed, notes = ranks(2, f"ckpt_path={part.checkpoint}", "trainer.max_epochs=6")
    on_one = train(settings, "trainer.max_epochs=6")
    assert printed == on_one.printed.replace("version_1", "version_0")
    lines = [line for line in notes.splitlines() if "no C compiler" not in line]
    assert len(lines) == 1  # the progress bar
    assert torch.allclose(version(0).weights, on_one.weights, atol=1e-6)


def test_a_fit_on_two_processes_resumes_and_stops_as_on_one(ranks, train, version):
    """With Adam, as SOAP's axes follow the rounding wherever two eigenvalues are equal."""
    settings = *" ".join(OVERSHOOTS).split(), "trainer.precision=64-true", "recipe.optimizer=adam"
    ranks(2, *settings, "trainer.max_epochs=2")
    ranks(2, f"ckpt_path={version(0).checkpoint}", "trainer.max_epochs=40")
    on_one = train("", *settings)
    on_two = version(0)
    assert on_two.result["steps"] == on_one.result["steps"] < 4 * 40
    assert on_two.result["test"] == pytest.approx(on_one.result["test"], rel=1e-4)
    assert torch.allclose(on_two.weights, on_one.weights, atol=1e-5)


def test_a_default_fit_resumes_exactly_on_two_processes(ranks, version):
    ranks(2, *FIT.split(), "trainer.max_epochs=2")
    ranks(2, f"ckpt_path={version(0).checkpoint}", "trainer.max_epochs=4")
    ranks(2, *FIT.split(), "trainer.max_epochs=4")
    assert torch.equal(version(0).weights, version(1).weights)


def test_a_user_s_model_resumes_on_two_spawned_processes(script, train):
    model = f"model.target={PLANTED}:WithDropoutAndASpareWeight"
    run = train("model=custom trainer.max_epochs=2 trainer.accelerator=cpu", model)
    # As ddp_spawn, which pickles the run. Its four processes would each import torch.
    strategy = "{_target_:lightning.pytorch.strategies.DDPStrategy,start_method:forkserver}"
    devices = "trainer.devices=2", f"trainer.strategy={strategy}"
    resumed = script(f"ckpt_path={run.checkpoint}", "trainer.max_epochs=4", model, *devices)
    assert resumed.returncode == 0, resumed.stderr
    assert run.result["steps"] == 4
    assert list(run.folder.parent.iterdir()) == [run.folder]


def test_sigterm_to_one_process_stops_both_after_the_same_step(script, version):
    model = "model=custom", f"model.target={PLANTED}:SignalledInTraining"
    devices = "trainer.devices=2", "trainer.accelerator=cpu"
    stopped = script(*model, *devices, STOP_WITH="SIGTERM", STOP_RANK="1")
    assert stopped.returncode == 143
    assert stopped.stderr.count("Resume with ckpt_path=") == 1
    assert torch.load(version(0).checkpoint, weights_only=True)["global_step"] == 6


def test_three_processes_take_uneven_shares(ranks, finished, version):
    ranks(3, *IN_FLOAT64.split(), "seed=1")
    assert_same_losses(version(0), finished(IN_FLOAT64, "seed=1"))


def test_each_run_of_a_sweep_starts_its_own_processes(script, finished, version):
    devices = "trainer.devices=2", "trainer.accelerator=cpu"
    sweep = script("-m", "seed=0,1", *IN_FLOAT64.split(), *devices)
    assert sweep.returncode == 0, sweep.stderr
    assert sweep.stdout.count("runs solved") == 1
    assert_same_losses(version(1), finished(IN_FLOAT64, "seed=1"))


@pytest.mark.parametrize(
    "settings",
    [
        "model=custom model.target=torch_geometric.nn:SchNet model.num_layers=1 data.k=2",
        f"{FIT} model=mace model.max_ell=1 model.correlation=2",
    ],
)
def test_a_run_goes_on_from_the_cpu_on_a_gpu_without_float64(script, train, settings):
    part = train(settings, "logger=none", "trainer.max_epochs=1")
    whole = train(settings, "logger=none", "trainer.max_epochs=2")
    code = [word for word in settings.split() if word.startswith("model.target")]
    moved = script(f"ckpt_path={part.checkpoint}", "trainer.max_epochs=2", *code, *stand_in.WORDS)
    assert moved.returncode == 0, moved.stderr
    assert part.result["steps"] == whole.result["steps"]
    assert torch.allclose(part.weights, whole.weights, atol=1e-4)


def test_a_fit_in_mixed_precision_is_scored_as_the_calculator_predicts(train):
    run = train(FIT, "trainer.precision=bf16-mixed")
    fitted = calculator(run.checkpoint)
    frames = read(CRYSTALS, ":")
    errors = []
    for worst in run.result["worst"]:  # which are all of so few test frames
        atoms = frames[worst["frame"]]
        errors.append(fitted.get_potential_energy(atoms) - atoms.get_potential_energy())
        assert worst["energy_error"] == pytest.approx(errors[-1], abs=1e-6)
    assert run.result["test"]["energy_mae"] == pytest.approx(np.abs(errors).mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("apple", "gpus", "setting", "note"),
    [
        (True, 0, "trainer.precision=64-true", "no float64"),
        (True, 0, "trainer.devices=2", "in 2 processes"),
        (False, 1, "trainer.devices=2", "the 1 GPU"),
    ],
)
def test_auto_takes_the_cpu_where_the_gpu_will_not_do(monkeypatch, apple, gpus, setting, note):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: apple))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    training = run_config(setting).training
    trainer = make_trainer(training, logger=False)
    assert isinstance(trainer.accelerator, CPUAccelerator)
    assert note in hardware_notes(training, trainer)[0]
