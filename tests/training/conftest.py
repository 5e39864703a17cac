import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.places import ROOT


class Run:
    """What a run left in its folder."""

    def __init__(self, folder):
        self.folder, self.checkpoint = folder, folder / "checkpoints" / "last.ckpt"

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def weights(self):
        state = torch.load(self.checkpoint, weights_only=True)["state_dict"]
        return torch.cat([tensor.flatten() for tensor in state.values()])

    def curve(self, tag, part=""):
        events = EventAccumulator(str(self.folder / part)).Reload().Scalars(tag)
        # The files of runs within one second are read in no fixed order.
        return sorted((event.step, event.value) for event in events)


@pytest.fixture
def version(tmp_path):
    return lambda number: Run(tmp_path / "lightning_logs" / f"version_{number}")


@pytest.fixture
def train(gwl, tmp_path):
    """Trains in this process, and gives the run with its last printed lines."""

    def run(overrides, *more, code=0):
        outcome = gwl("train", *overrides.split(), *more)
        assert outcome.code == code, outcome.err
        found = Run(tmp_path / outcome.out.split("Saved in")[1].strip())
        found.printed = outcome.out
        return found

    return run


@pytest.fixture
def script(tmp_path):
    """Runs train.py as a process of its own."""

    def run(*overrides, **environment):
        command = [sys.executable, ROOT / "train.py", *overrides]
        options = {
            "cwd": tmp_path,
            "env": os.environ | environment,
            "capture_output": True,
            "text": True,
            # A background job ignores SIGINT, and its children would too.
            "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        }
        return subprocess.run(command, **options, timeout=300)

    return run
