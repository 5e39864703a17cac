import json
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from app.tables.store import score_paths
from tests.places import MY_NET, PLANTED
from tests.tables.test_grid import grid_of

pytestmark = pytest.mark.usefixtures("forked_workers")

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
        assert "Saved in" in outcome.out, outcome.err
        folder = tmp_path / outcome.out.split("Saved in")[1].strip()
        cells = json.loads((folder / "table.json").read_text())["cells"]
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


def test_a_beaten_bound_exits_1(table):
    model = "model=custom", f"model.target={PLANTED}:UnderstatedBound"
    outcome, _ = table(*model, "columns=2")
    assert outcome.code == 1
    assert "Beats its bound" in outcome.out


def test_a_narrowed_table_leaves_the_full_one(table, tmp_path):
    table()
    full = {path: path.read_bytes() for path in (tmp_path / "out").glob("table.*")}
    outcome, cells = table("model=gvp")
    assert "Kept 2 of 2 cells" in outcome.out
    assert list(cells) == [("GVP", "1"), ("GVP", "2")]
    assert (tmp_path / "out" / "model=gvp" / "table.png").exists()
    assert {path: path.read_bytes() for path in full} == full


def test_a_cell_is_stored_under_the_code_and_the_graphs_behind_it(gwl, write, tmp_path):
    def path():
        grid = grid_of(write("t.yaml", "rows: {A: data=mine model=custom model.target=n.py:N}"))
        return score_paths(grid.cells, tmp_path)[0]

    family = (
        "import numpy as np\nfrom dataclasses import replace\n"
        "from app.families.kchains import kchains\n"
        "def spun():\n    a, b = kchains(2).graphs\n"
        "    b = replace(b, vectors=np.loadtxt('spins.txt') + 0 * b.pos)\n"
        "    return replace(kchains(2), graphs=(a, b))\n"
    )
    files = {
        "families/spun.py": family,
        "spins.txt": "0 0 1",
        "n.py": "from layers.deep import conv\n",
        "layers/deep/conv.py": "SIZE = 1\n",
    }
    write("conf/data/mine.yaml", "family: mine\ntarget: families/spun.py:spun\n")
    for name, text in files.items():
        write(name, text)
    seen = [path()]
    assert path() == seen[0]
    for name, text in files.items():
        write(name, text + ("0" if name.endswith("txt") else "# edited\n"))
        assert path() not in seen, name
        seen.append(path())


def test_the_workers_of_a_killed_table_end(write, tmp_path):
    path = write("slow.yaml", TABLE.replace("max_epochs=10", "max_epochs=1000000"))
    command = [sys.executable, "-m", "app", "table", path, "jobs=1"]
    table = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    deadline = time.time() + 120
    while not any(sum(child.cpu_times()[:2]) > 2 for child in table.children()):
        assert time.time() < deadline
        time.sleep(0.1)
    workers = table.children(recursive=True)
    table.kill()
    table.wait()
    while any(map(is_working, workers)):
        assert time.time() < deadline
        time.sleep(0.1)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_leaderboard_ranks_untrained_models(gwl, tmp_path):
    run = gwl("table", "suite", "rows=MACE L=1,MACE", "columns=tensor_order", "seeds=1", "output=t")
    assert run.code == 0, run.err
    low, high = json.loads((tmp_path / "t" / "table.json").read_text())["cells"]
    assert 0 < low["separated"] < high["separated"] < high["allowed"]
    assert run.out.index("MACE  ") < run.out.index("MACE L=1")
    assert (tmp_path / "t" / "table.png").stat().st_size > 5_000
    assert "trains nothing" in gwl("table", "suite", "trainer.max_epochs=5").refusal()


# Last, since the workers that it loses take seconds to start again.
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
