"""A resumed run is the same as an unbroken one, whichever release began it."""

import shlex
import shutil

import pytest
import torch

from app.stored import replacing
from tests.places import BUTENES, PLANTED, ROOT
from tests.training.small_runs import PAIR

DROPOUT = f"model.target={PLANTED}:WithDropoutAndASpareWeight"


@pytest.mark.parametrize(("model", "code"), [("mace", []), ("custom", [DROPOUT])])
def test_a_resumed_run_is_an_unbroken_one(train, model, code):
    settings = [f"model={model} model.num_layers=2", *code]
    whole = train(*settings, "trainer.max_epochs=5")
    part = train(*settings, "trainer.max_epochs=2")
    assert not torch.equal(part.weights, whole.weights)

    resumed = train("trainer.max_epochs=5", f"ckpt_path={part.checkpoint}", *code)
    assert resumed.folder == part.folder
    assert torch.equal(resumed.weights, whole.weights)
    assert resumed.result == whole.result
    assert part.curve("loss") == whole.curve("loss")
    assert [step for step, _ in part.curve("loss")] == [0, 1, 2, 3, 4]


# SIGTERM is tested on two processes, in test_devices.py.
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_costs_nothing(script, train, finished, version, name, code):
    settings = "model=custom", f"model.target={PLANTED}:SignalledInTraining", "trainer.max_epochs=9"
    stopped = script(*settings, STOP_WITH=name)
    assert stopped.returncode == code
    assert "Traceback" not in stopped.stderr
    assert not (version(0).folder / "result.json").exists()
    words = ["ckpt_path=lightning_logs/version_0/checkpoints/last.ckpt", settings[1]]
    if name == "SIGINT":
        assert f"Resume with {shlex.join(words)}\n" in stopped.stderr
    assert torch.equal(train("", *words).weights, finished(*settings).weights)


def test_a_failed_save_keeps_the_last_good_checkpoint(train, finished, monkeypatch):
    run = finished(PAIR)
    before = run.weights

    def save_half(path, content):
        with replacing(path) as file:
            file.write(content[: len(content) // 2])
            raise KeyboardInterrupt

    monkeypatch.setattr("app.training.checkpoints.write_bytes", save_half)
    with pytest.raises(AssertionError, match="Resume with ckpt_path="):
        train("trainer.max_epochs=3", f"ckpt_path={run.checkpoint}")
    assert torch.equal(run.weights, before)


def test_a_finished_run_is_scored_again(train):
    run = train("model=egnn trainer.max_epochs=3")
    assert train("", f"ckpt_path={run.checkpoint}").printed == run.printed


def test_what_conflicts_with_a_checkpoint_is_refused(train, gwl, tmp_path):
    for path, name in zip(BUTENES, ("a.xyz", "b.xyz"), strict=True):
        shutil.copy(path, tmp_path / name)
    run = train("model=schnet data=file data.paths=[a.xyz,b.xyz] trainer.max_epochs=2")

    def refusal(*overrides):
        return gwl("train", f"ckpt_path={run.checkpoint}", *overrides).refusal()

    for override in ("model=mace", "model.num_layers=4", "seed=1", "trainer.max_epochs=1"):
        assert f"{override} conflicts with the checkpoint" in refusal(override)
    (tmp_path / "b.xyz").write_text(BUTENES[1].read_text().replace("0.67000", "0.68000"))
    assert "structures have changed" in refusal()
    content = run.checkpoint.read_bytes()
    run.checkpoint.write_bytes(content[:50_000] + bytes(1000) + content[51_000:])
    assert "damaged" in refusal()


def test_a_checkpoint_of_format_version_1_resumes(train, tmp_path):
    shutil.copy(ROOT / "tests" / "training" / "format_1.ckpt", tmp_path / "old.ckpt")
    resumed = train("ckpt_path=old.ckpt trainer.max_epochs=4")
    whole = train("model=mace model.width=2 model.num_layers=2 data.k=2 trainer.max_epochs=4")
    assert resumed.result["steps"] == 4
    losses = dict(whole.curve("loss"))
    assert resumed.curve("loss") == [(s, pytest.approx(losses[s], rel=1e-3)) for s in (2, 3)]


def test_a_gemnet_of_format_version_2_keeps_its_basis_and_its_losses(train, tmp_path):
    shutil.copy(ROOT / "tests" / "training" / "format_2_gemnet.ckpt", tmp_path / "old.ckpt")
    resumed = train("ckpt_path=old.ckpt model=gemnet logger=tensorboard trainer.max_epochs=4")
    as_released = [0.6926068067550659, 0.692079484462738]
    assert [loss for _, loss in resumed.curve("loss")] == pytest.approx(as_released, abs=1e-5)


def test_a_painn_of_format_version_3_keeps_its_plain_sums_and_its_losses(train, tmp_path):
    shutil.copy(ROOT / "tests" / "training" / "format_3_painn.ckpt", tmp_path / "old.ckpt")
    resumed = train("ckpt_path=old.ckpt logger=tensorboard trainer.max_epochs=4")
    as_released = [0.6910266876220703, 0.6897181868553162]
    assert [loss for _, loss in resumed.curve("loss")] == pytest.approx(as_released, abs=1e-5)
