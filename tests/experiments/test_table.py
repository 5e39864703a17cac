import json
import shutil

import pytest

from app.config import catalogue
from app.experiments.table.grid import load_grid
from tests.places import MY_NET, PLANTED

TABLE = """title: Mine
seeds: 2
shared: data=kchains data.k=2 recipe.batch_size=2 trainer.max_epochs=10
rows:
  SchNet: model=schnet
  GVP: model=gvp
columns:
  1: model.num_layers=1
  2: model.num_layers=2
"""


@pytest.fixture
def table(gwl, write, tmp_path):
    """Runs a small table, and gives the outcome and the cells by row and column."""

    def run(*overrides, text=TABLE):
        outcome = gwl("table", write("mine.yaml", text), "output=out", "jobs=1", *overrides)
        cells = json.loads((tmp_path / "out" / "table.json").read_text())["cells"]
        return outcome, {(cell["row"], cell["column"]): cell for cell in cells}

    return run


def test_a_table_is_trained_printed_and_written(table, tmp_path):
    outcome, cells = table()
    assert outcome.code == 0
    assert [cell["solved"] for cell in cells.values()] == [0, 0, 0, 2]
    assert [cell["distinguishable"] for cell in cells.values()] == [False, False, False, True]
    assert cells["GVP", "2"]["settings"]["model.num_layers"] == 2
    assert "100 ± 0 (2/2)" in outcome.out
    written = {path.suffix for path in (tmp_path / "out").glob("table.*")}
    assert written == {".json", ".csv", ".md", ".tex", ".png", ".pdf"}


def test_a_rerun_keeps_only_finished_cells_whose_config_is_unchanged(table, tmp_path):
    def stamps(*overrides):
        return [cell["cpu_seconds"] for cell in table("model=schnet", *overrides)[1].values()]

    first = stamps()
    assert stamps() == first
    next((tmp_path / "out" / "cells").iterdir()).write_text('{"solved"')
    assert len(set(stamps()) & set(first)) == 1
    assert not set(stamps("recipe.lr=0.01")) & set(first)


def test_a_user_s_model_is_a_row_that_runs_again_when_its_file_changes(table, tmp_path):
    shutil.copy(MY_NET.rpartition(":")[0], tmp_path / "net.py")
    overrides = "model=custom", "model.target=net.py:MyNet", "columns=2"
    before = table(*overrides)[1]["MyNet", "2"]
    (tmp_path / "net.py").write_text((tmp_path / "net.py").read_text() + "# edited\n")
    assert before["solved"] == 2
    assert table(*overrides)[1]["MyNet", "2"]["cpu_seconds"] != before["cpu_seconds"]


@pytest.mark.parametrize(
    ("fault", "launcher", "message"),
    [
        ("Crashes", "jobs=1", "s @ batch.pos"),
        ("KillsItsProcess", "jobs=1", "Its process died"),
        ("NaNInTraining", "launcher=submitit_local", "NaN"),
    ],
)
def test_one_failing_cell_does_not_lose_the_rest(table, fault, launcher, message):
    text = TABLE.replace("model=schnet", f"model=custom model.target='{PLANTED}:{fault}'")
    outcome, cells = table("columns=2", launcher, text=text)
    assert outcome.code == 2
    assert message in cells["SchNet", "2"]["error"]
    assert message in outcome.out
    assert cells["GVP", "2"]["solved"] == 2


def test_a_beaten_bound_exits_1(table):
    model = "model=custom", f"model.target={PLANTED}:UnderstatedBound"
    outcome, _ = table(*model, "columns=2")
    assert outcome.code == 1
    assert "Beats its bound" in outcome.out


def test_the_built_in_grids():
    sizes = {name: len(load_grid(name, {}).cells) for name in catalogue("table")}
    assert sizes == {
        "body_order": 48,
        "depth": 30,
        "long_chains": 20,
        "polyhedra": 60,
        "rotsym": 48,
    }


def test_narrowing():
    cells = load_grid("rotsym", {"model": "tfn", "model.max_ell": [2, 3], "data.fold": 3}).cells
    assert [(cell.row, cell.column) for cell in cells] == [("TFN L=2", "3"), ("TFN L=3", "3")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dept", "Choose from: body_order, depth"),
        ("depth seeds=0", "seeds must be"),
        ("depth rows=NequIP", "Choose from: SchNet"),
        ("depth model.num_layer=3", "model.num_layers"),
        ("depth launcher=pbs", "slurm"),
        ("missing.yaml", "missing.yaml"),
    ],
)
def test_bad_input(gwl, arguments, message):
    assert message in gwl("table", *arguments.split()).refusal()


def test_a_named_recipe_replaces_the_table_s_own():
    recipe = load_grid("depth", {"recipe": "published"}).cells[0].config["recipe"]
    assert (recipe["lr"], recipe["batch_size"]) == (1e-4, 1)
