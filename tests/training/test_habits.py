"""What users of Hydra and Lightning type without reading our manual."""

import csv

import pytest
from omegaconf import OmegaConf

from tests.training.small_runs import UNWATCHED

QUICK = "model=schnet model.num_layers=1 trainer.max_epochs=2"


def printed_config(gwl, *arguments):
    outcome = gwl("train", *arguments, "--cfg", "job")
    assert outcome.code == 0, outcome.err
    return OmegaConf.create(outcome.out)


def test_cfg_job_prints_the_config_and_runs_nothing(gwl, tmp_path):
    config = printed_config(gwl, "model=tfn", "~model.max_ell", "trainer.min_epochs=${seed}")
    assert config.model.name == "tfn"
    assert "max_ell" not in config.model
    assert OmegaConf.is_interpolation(config.trainer, "min_epochs")
    assert not list(tmp_path.iterdir())


def test_a_primary_config_of_the_user_s(train, write, version):
    write("conf/mine.yaml", "defaults: [train, _self_, {override model: egnn}]\nseed: 5\n")
    first = train("--config-name mine trainer.max_epochs=2")
    assert OmegaConf.load(first.folder / "config.yaml").seed == 5
    again = train("--config-name config --config-dir", first.folder)
    assert again.result == first.result
    assert again.result["model"] == "egnn"


def test_a_hydra_section_is_not_ignored_in_silence(gwl, write):
    write("conf/mine.yaml", "defaults: [train, _self_]\nhydra: {run: {dir: here}}\n")
    assert "has no effect" in gwl("train", "--config-name=mine", "--cfg=job").err


def test_a_sweep_gives_each_run_a_folder_and_closes_with_a_summary(gwl, version):
    sweep = "-m model=schnet,gvp seed=0,1 data.k=2 trainer.max_epochs=5"
    outcome = gwl("train", *sweep.split(), *UNWATCHED)
    configs = [OmegaConf.load(version(n).folder / "config.yaml") for n in range(4)]
    jobs = [(config.model.name, config.seed) for config in configs]
    assert jobs == [("schnet", 0), ("schnet", 1), ("gvp", 0), ("gvp", 1)]
    assert outcome.code == 0
    summary = outcome.out.splitlines()[-8:]
    assert summary[0].startswith("2 of 4 runs solved")
    last_row = " ".join(summary[-1].split())
    assert last_row == "model=gvp seed=1 100% 100.0% at the bound lightning_logs/version_3"


def test_a_failed_run_does_not_end_a_sweep(gwl, version):
    outcome = gwl("train", "-m", *QUICK.split(), "data.k=1,2")
    assert outcome.code == 2
    assert "data.k=1 failed: data.k must be" in outcome.out
    assert version(0).result["pair"] == "2-chains"


@pytest.mark.parametrize(
    "spelling",
    [
        "logger=csv",
        "logger._target_=lightning.pytorch.loggers.CSVLogger",
        "+trainer.logger._target_=lightning.pytorch.loggers.CSVLogger",
    ],
)
def test_the_csv_logger_keeps_its_rows_over_a_resume(train, spelling):
    run = train(QUICK, spelling)
    train("trainer.max_epochs=4", f"ckpt_path={run.checkpoint}")
    rows = list(csv.DictReader((run.folder / "metrics.csv").read_text().splitlines()))
    assert [row["step"] for row in rows if row["loss"]] == ["0", "1", "2", "3"]
    assert (rows[0]["accuracy"], rows[0]["allowed_accuracy"]) == ("0.5", "0.5")
    assert not list(run.folder.rglob("events.*"))


@pytest.mark.parametrize("spelling", ["logger=none", "trainer.logger=false"])
def test_no_logger(train, spelling):
    written = {path.name for path in train(QUICK, spelling).folder.iterdir()}
    assert written == {"checkpoints", "config.yaml", "result.json"}


def test_callbacks_and_strategies_by_target(train, write):
    stop = "class Stop(Callback):\n def on_train_epoch_end(self, t, m): t.should_stop = True\n"
    write("stop_at_once.py", f"from lightning import Callback\n{stop}")
    run = train(
        "model=schnet +callbacks.stop._target_=stop_at_once.Stop",
        "callbacks.every._target_=lightning.pytorch.callbacks.ModelCheckpoint",
        "callbacks.every.save_on_train_epoch_end=true",
        "trainer.strategy={_target_:lightning.pytorch.strategies.SingleDeviceStrategy}",
        "trainer.accelerator=cpu",
    )
    assert run.result["steps"] == 1
    assert {p.name for p in run.checkpoint.parent.iterdir()} == {"last.ckpt", "epoch=0-step=1.ckpt"}
