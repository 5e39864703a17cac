"""A full disk, and a terminal that knows few characters."""

import os
import resource
import subprocess
import sys

import pytest

from tests.places import PAIRS


def command(folder, *arguments, largest_file=None, stdout=subprocess.PIPE, **environment):
    def limit_files():
        if largest_file is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.run(
        [sys.executable, "-m", "app", *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        stdout=stdout,
        stderr=subprocess.PIPE,
        preexec_fn=limit_files,
    )


def test_a_cp1252_terminal_and_then_a_full_disk(tmp_path):
    table = (
        "table",
        "rotsym",
        "rows=E-GNN",
        "columns=2",
        "seeds=1",
        "trainer.max_epochs=1",
        "output=.",
    )
    first = command(tmp_path, *table, PYTHONIOENCODING="cp1252")
    assert first.returncode == 0
    assert "L >= 2" in first.stdout.decode("cp1252")
    figure = (tmp_path / "table.png").read_bytes()

    second = command(tmp_path, *table, largest_file=5000)
    assert second.returncode == 2
    assert second.stderr.decode().splitlines()[-1].endswith("table.png: File too large.")
    assert (tmp_path / "table.png").read_bytes() == figure


@pytest.mark.parametrize("largest_file", [2000, 60_000])  # the logs fail, or the checkpoint
def test_a_full_disk_in_training_is_one_message(tmp_path, largest_file):
    run = command(tmp_path, "train", "model=schnet", largest_file=largest_file)
    assert run.returncode == 2
    assert b"Traceback" not in run.stderr
    assert run.stderr.count(b"File too large") == 1


def test_a_full_disk_behind_standard_output(tmp_path):
    with (tmp_path / "report.txt").open("w") as file:
        run = command(tmp_path, "compare", PAIRS / "gauche.json", largest_file=10, stdout=file)
    assert (run.returncode, run.stderr) == (2, b"Error: File too large.\n")
