import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings

from app.cli.main import main
from tests.places import ROOT

os.environ["OMP_NUM_THREADS"] = "1"  # the tests run side by side, on graphs too small to share out
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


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
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def structures():
    """Other people's structure files, which are read where they lie and never copied here."""
    if "GWL_STRUCTURES" not in os.environ:
        pytest.skip("set GWL_STRUCTURES to a folder with the third-party structure files")
    return ROOT / os.environ["GWL_STRUCTURES"]
