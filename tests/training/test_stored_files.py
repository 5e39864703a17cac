"""A stored file runs no code that it names, and chooses no place to write to."""

import shlex
import shutil
from pathlib import Path

import pytest
import torch
from ase.io import read
from omegaconf import OmegaConf

from app import InputError, PairClassifier, audit, calculator, search
from app.cli.arguments import named_model
from app.models.schnet import SchNet
from app.subjects.resolve import Calculator, network
from tests.training.small_runs import CRYSTALS, FIT, HERE, PAIR

MKDIR = {"_target_": "os.mkdir", "_args_": ["ran"]}
SAVER = {"_target_": "lightning.pytorch.callbacks.ModelCheckpoint"}
CSV = {"_target_": "lightning.pytorch.loggers.CSVLogger"}
MARKS = (
    "from pathlib import Path\nfrom app.models.schnet import SchNet as Net\nPath('ran').touch()\n"
)


@pytest.fixture
def foreign(write):
    """A network in a file which leaves a mark when it is run."""
    return f"{write('net.py', MARKS)}:Net"


def with_target(run, target):
    with run.editing() as content:
        content["config"]["model"]["target"] = target
        content["hyper_parameters"]["model"]["target"] = target
    return run.checkpoint


@pytest.mark.parametrize(
    ("section", "entries", "words"),
    [
        ("callbacks", {"a": MKDIR}, "callbacks.a._target_=os.mkdir"),
        ("callbacks", {"a": SAVER | {"monitor": MKDIR}}, "callbacks.a.monitor._target_=os.mkdir"),
        ("callbacks", {"a": SAVER | {"mode": [MKDIR]}}, "callbacks.a.mode.0._target_=os.mkdir"),
        ("callbacks", {"a": {"_target_": f"{SAVER['_target_']}.mro"}}, "callbacks.a._target_="),
        ("logger", {"_target_": "lightning.pytorch.loggers.csv_logs.os.mkdir"}, "logger._target_="),
        ("logger", {"second": MKDIR}, "logger.second._target_=os.mkdir"),
        ("trainer", {"callbacks": [MKDIR]}, "trainer.callbacks.0._target_=os.mkdir"),
        *(
            ("trainer", {key: MKDIR}, f"trainer.{key}._target_=os.mkdir")
            for key in ("logger", "plugins", "profiler", "strategy", "accelerator")
        ),
        ("model", {"target": "app.models.kernel.native.os.mkdir"}, "model.target=app.models."),
        ("model", {"target": "app.stored:writable_folder"}, "model.target=app.stored:"),
        ("data", {"target": "os.mkdir", "path": "ran"}, "data.target=os.mkdir"),
        ("data", {"target": "a; b"}, "'data.target=a; b'"),
        ("model", {"name": "${oc.env:HOME}"}, "plain values only"),
        ("callbacks", {"a": "${oc.decode:'{_target_: os.mkdir}'}"}, "plain values only"),
        ("callbacks", {"a": SAVER | {"mode": b"min"}}, "plain values only"),
    ],
)
def test_resuming_runs_no_code_of_the_checkpoint_s(finished, gwl, section, entries, words):
    run = finished(PAIR)
    with run.editing() as content:
        content["config"][section] |= entries
    assert words in gwl("train", f"ckpt_path={run.checkpoint}").refusal()
    assert not Path("ran").exists()


def test_an_override_that_keeps_the_stored_code_does_not_name_it(finished, gwl, train):
    run = finished(PAIR)
    with run.editing() as content:
        content["config"]["callbacks"] = {"a": MKDIR}
    resume = f"ckpt_path={run.checkpoint}"
    for override in ("callbacks={}", "callbacks.a.mode=1"):
        assert "callbacks.a._target_=os.mkdir" in gwl("train", resume, override).refusal()
    train("~callbacks.a", resume)
    assert not Path("ran").exists()


def test_the_words_of_the_refusal_resume_the_run(finished, gwl, train, foreign, write):
    callback_file = write("own.py", "from lightning import Callback\nclass Own(Callback): ...\n")
    run = finished(PAIR)
    with run.editing() as content:
        content["config"]["trainer"]["callbacks"] = [{"_target_": f"{callback_file}:Own"}]
    resume = f"ckpt_path={with_target(run, foreign)}"
    words = shlex.split(gwl("train", resume).refusal().partition("name it again: ")[2])
    assert words == [f"model.target={foreign}", f"trainer.callbacks.0._target_={callback_file}:Own"]
    assert not Path("ran").exists()
    assert train("trainer.max_epochs=3", resume, *words).result["steps"] == 3


def test_the_user_s_copy_of_a_network_may_lie_elsewhere(finished, train, foreign):
    checkpoint = with_target(finished(PAIR), "/home/author/net.py:Net")
    train("", f"ckpt_path={checkpoint}", f"model.target={foreign}")


@pytest.mark.parametrize("keeps_its_header", [True, False])
def test_a_run_s_config_file_is_held_to_the_same(finished, gwl, keeps_its_header):
    file = finished(PAIR).folder / "config.yaml"
    header = ""
    if keeps_its_header:
        header = file.read_text().splitlines(keepends=True)[0]
    config = OmegaConf.merge(OmegaConf.load(file), {"callbacks": {"defaults": MKDIR}})
    file.write_text(header + OmegaConf.to_yaml(config))
    refusal = gwl("train", "--config-name=config", f"--config-dir={file.parent}").refusal()
    assert "callbacks.defaults._target_=os.mkdir" in refusal


def test_a_calculator_runs_only_the_code_that_the_user_names(finished, gwl, foreign):
    run = finished(FIT)
    atoms = read(CRYSTALS)
    energy = calculator(run.checkpoint).get_potential_energy(atoms)
    path = with_target(run, foreign)
    with pytest.raises(InputError, match=f"target='{foreign}'"):
        calculator(path)
    assert f"calculator.target={foreign}" in gwl("audit", f"calculator={path}").refusal()
    assert not Path("ran").exists()

    audited = Calculator(str(path), {"target": foreign}).potential({}).calculator
    for named in (calculator(path, target=foreign), calculator(path, target=SchNet), audited):
        assert named.get_potential_energy(atoms) == energy


def test_a_stored_network_is_opened_only_under_its_name(finished, gwl, foreign):
    path = with_target(finished(PAIR), foreign)
    for command in ("audit", "search"):
        assert f"model.target={foreign}" in gwl(command, f"ckpt_path={path}").refusal()
    for function in (audit, search, PairClassifier.load_from_checkpoint):
        with pytest.raises(InputError, match=f"target='{foreign}'"):
            function(path)
    assert not Path("ran").exists()

    assert isinstance(PairClassifier.load_from_checkpoint(path, target=foreign).network, SchNet)
    assert isinstance(network(path, None, {"target": foreign}).networks[0], SchNet)
    assert isinstance(network(*named_model({"target": foreign}, path), {}).networks[0], SchNet)
    assert gwl("search", f"ckpt_path={path}", f"model.target={foreign}", "budget=0.01").code == 0


def test_lightning_takes_no_instructions_from_the_hyperparameters(finished, gwl, foreign):
    run = finished(PAIR)
    with run.editing() as content:
        content["hparams_name"] = "model"
        content["hyper_parameters"] |= {"target": foreign, "num_layers": 1}
        content["hyper_parameters"] |= {"_instantiator": "os.mkdir", "_class_path": "net.Net"}
    assert isinstance(PairClassifier.load_from_checkpoint(run.checkpoint).network, SchNet)
    assert not Path("ran").exists()


def test_upgrading_a_checkpoint_runs_no_code(gwl, foreign):
    content = torch.load(HERE / "format_1.ckpt", weights_only=True)
    content["hyper_parameters"]["config"]["data"]["_target_"] = foreign
    torch.save(content, "old.ckpt")
    with pytest.warns(UserWarning, match="not built in"):
        PairClassifier.load_from_checkpoint("old.ckpt")
    assert f"data.target={foreign}" in gwl("train", "ckpt_path=old.ckpt").refusal()
    assert not Path("ran").exists()


def test_a_checkpoint_chooses_no_place_to_write_to(finished, train, tmp_path):
    run = finished(PAIR)
    elsewhere = str(tmp_path / "elsewhere")
    with run.editing() as content:
        config = content["config"]
        config["trainer"]["default_root_dir"] = elsewhere
        config["logger"] |= {
            "sub_dir": elsewhere,
            "comment": "/x",
            "csv": CSV | {"name": elsewhere},
        }
        config["callbacks"] = {
            "a": SAVER | {"dirpath": elsewhere, "monitor": "loss"},
            "b": SAVER | {"filename": f"{elsewhere}/b", "_args_": [elsewhere]},
        }
        config["defaults"] = ["missing"]
    shutil.move(run.checkpoint, "downloaded.ckpt")
    resumed = train("ckpt_path=downloaded.ckpt trainer.max_epochs=10 callbacks.a.dirpath=mine")
    assert {path.name for path in tmp_path.iterdir()} == {
        "lightning_logs",
        "downloaded.ckpt",
        "mine",
    }
    assert (resumed.folder / "metrics.csv").exists()
    assert f"logger.sub_dir={elsewhere}" in resumed.notes
    assert "dirpath" not in resumed.notes


def test_a_downloaded_run_deletes_and_replaces_no_other_file(finished, train, write):
    run = finished(PAIR)
    victim = write("mine.ckpt", "mine")
    resume = f"ckpt_path={run.checkpoint}"
    with run.editing() as content:
        for state in content["callbacks"].values():
            state["best_model_path"] = f"{run.checkpoint.parent}/../../../mine.ckpt"
    assert train("trainer.max_epochs=3", resume).folder == run.folder
    (run.folder / "result.json").unlink()
    (run.folder / "result.json").symlink_to(victim)
    assert train("", resume).folder != run.folder
    assert victim.read_text() == "mine"


@pytest.mark.parametrize("version", [1, 3, 4])
def test_a_checkpoint_without_its_network_gets_one_message(gwl, version):
    torch.save({"format_version": version, "state_dict": {}}, "empty.ckpt")
    assert "damaged" in gwl("audit", "calculator=empty.ckpt").refusal()
