import tomllib

import pytest
from hydra import compose, initialize_config_dir

from app import InputError
from app.config.arguments import checked_arguments
from app.config.composer import run_config
from app.config.overrides import value
from tests.places import ROOT


@pytest.fixture(autouse=True)
def awkward_folder(tmp_path, monkeypatch):
    folder = tmp_path / "Ann's [runs], 2"
    (folder / "conf" / "model").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def test_the_user_s_conf_wins_and_ours_fills_in(awkward_folder):
    (awkward_folder / "conf/model/tfn.yaml").write_text("target: mine.py:TFN\nnum_layers: 7\n")
    assert run_config("model=tfn").model.num_layers == 7
    assert run_config("model=tfn").model.target == f"{awkward_folder}/mine.py:TFN"
    assert run_config("model=gvp").model.num_layers == 3


def test_an_experiment_group_of_the_user_s(awkward_folder):
    (awkward_folder / "conf/experiment").mkdir()
    text = "# @package _global_\ndefaults: [{override /model: tfn}]\ndata: {k: 8}\n"
    (awkward_folder / "conf/experiment/long.yaml").write_text(text)
    config = run_config("+experiment=long", "logger=csv")
    assert (config.model.name, config.data.arguments) == ("tfn", {"k": 8})


def test_a_caller_s_own_hydra_survives(awkward_folder):
    (awkward_folder / "conf/theirs.yaml").write_text("answer: 42\n")
    with initialize_config_dir(str(awkward_folder / "conf"), version_base="1.3"):
        assert run_config().model.name == "mace"
        assert compose("theirs").answer == 42


@pytest.mark.parametrize("paths", ["a.xyz,b (1).xyz", "[a.xyz,'b (1).xyz']", "a.xyz,'b (1).xyz'"])
def test_spellings_of_a_list_of_paths(awkward_folder, paths):
    data = run_config("data=file", f"data.paths={paths}", "data.frames=0,2").data.arguments
    assert data["paths"] == [str(awkward_folder / name) for name in ("a.xyz", "b (1).xyz")]
    assert data["frames"] == [0, 2]


@pytest.mark.parametrize("typed", ["2024_10", "1.10", "1e3", "true", "007", "a,b", "Ann's", "é 1"])
def test_a_path_stays_as_typed(typed):
    assert value(f"output={typed}") == typed
    assert run_config(f"trainer.default_root_dir={typed}").training.logs.parent.name == typed


@pytest.mark.parametrize("plus", ["", "+", "++"])
def test_a_plus_is_optional_where_the_keys_are_checked(plus):
    config = run_config(f"{plus}trainer.min_epochs=3", f"{plus}model.width=4")
    assert (config.training.trainer["min_epochs"], config.model.arguments["width"]) == (3, 4)


def test_values_are_held_to_the_constructor_s_types():
    def network(vectors=True, norm: bool | None = None, width: int = 1, tag: str = "", sizes=()):
        pass

    given = {"vectors": "off", "norm": "yes", "sizes": [1, 2]}
    assert checked_arguments(network, given, "model.") == given | {"vectors": False, "norm": True}
    for key, wrong in [("vectors", [False, True]), ("vectors", "x"), ("width", True), ("tag", 1.1)]:
        with pytest.raises(InputError, match=f"model.{key}"):
            checked_arguments(network, {key: wrong}, "model.")


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    packages = {".".join(f.parent.relative_to(ROOT).parts) for f in (ROOT / "app").rglob("*.py")}
    assert set(listed) == packages | {"app.conf"}
