import gc
import json
import multiprocessing
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings
from joblib.externals.loky.backend import context

from app.cli.main import main
from app.memory import collect_seldom, keep_freed_memory

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side, on graphs too small to share out
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")
collect_seldom()  # before the tests import torch, as in a command
keep_freed_memory()


def pytest_collection_finish():
    gc.freeze()  # no later collection needs to walk the libraries


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line that bad input gets."""
        assert self.code == 2, self.out
        [line] = self.err.splitlines()
        return line


@pytest.fixture
def gwl(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def forked_workers():
    """A table's workers are forks of one process that has imported torch, which saves seconds each.

    `test_other_machines.py` runs a table whose workers start as they do for users.
    """
    # The runs of `training/processes.py` fork from the same process, and need the last three.
    modules = ["app.training.run", "app.subjects.suite", "app.cli.train", "networkx", "pytest"]
    multiprocessing.set_forkserver_preload(modules)
    context.set_start_method("forkserver", force=True)
    yield
    context.set_start_method(None, force=True)


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write
