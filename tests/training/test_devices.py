import pytest
import torch

from tests.places import PLANTED


@pytest.mark.parametrize("model", ["mace", "egnn"])
def test_two_processes_give_the_result_of_one(script, train, version, model):
    settings = f"model={model}", "trainer.max_epochs=10", "trainer.precision=64-true"
    two = script(*settings, "trainer.devices=2", "trainer.accelerator=cpu")
    one = train(*settings)
    assert two.returncode == 0
    assert two.stdout == one.printed.replace("version_1", "version_0")
    assert len(two.stderr.splitlines()) == 1  # the progress bar
    assert torch.allclose(version(0).weights, one.weights, atol=1e-6)


@pytest.mark.parametrize("strategy", ["auto", "ddp_spawn"])
def test_a_user_s_model_resumes_on_two_processes(script, train, strategy):
    model = f"model.target={PLANTED}:WithDropoutAndASpareWeight"
    run = train("model=custom trainer.max_epochs=2 trainer.accelerator=cpu", model)
    devices = "trainer.devices=2", f"trainer.strategy={strategy}"
    resumed = script(f"ckpt_path={run.checkpoint}", "trainer.max_epochs=4", *devices)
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
