"""Ways to train in a test: in this process, once for many tests, or in processes of their own."""

import json
import shutil
import socket
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from app.config.composer import run_config
from app.stored import new_version_folder
from app.training.run import run as run_training
from tests.training.processes import Script
from tests.training.small_runs import without_pictures


class Run:
    """What a run left in its folder."""

    def __init__(self, folder):
        self.folder = folder
        self.checkpoint = folder / "checkpoints" / "last.ckpt"

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def weights(self):
        """Those of the last checkpoint, as one long vector."""
        state = torch.load(self.checkpoint, weights_only=True)["state_dict"]
        return torch.cat([tensor.flatten() for tensor in state.values()])

    @contextmanager
    def editing(self):
        """Yields the checkpoint's content, and writes it back."""
        content = torch.load(self.checkpoint, weights_only=True)
        yield content
        torch.save(content, self.checkpoint)

    def curve(self, tag, part=""):
        """The (step, value) of each point that TensorBoard has, in the subfolder `part`."""
        events = EventAccumulator(str(self.folder / part)).Reload().Scalars(tag)
        # The files of runs within one second are read in no fixed order.
        return sorted((event.step, event.value) for event in events)


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """Gives the folder of the run with these overrides, and trains it on the first call."""

    @cache
    def folder_of(*words):
        root = f"trainer.default_root_dir={tmp_path_factory.mktemp('run')}"
        with without_pictures():
            return run_training(run_config(*words, root))[1]

    return folder_of


@pytest.fixture
def finished(originals, tmp_path):
    """A copy of a run that is trained once, however many tests ask for it."""

    def copy(overrides, *more):
        folder = new_version_folder(tmp_path / "lightning_logs")
        shutil.copytree(originals(*overrides.split(), *more), folder, dirs_exist_ok=True)
        return Run(folder)

    return copy


@pytest.fixture
def version(tmp_path):
    """Gives the run in this test's `lightning_logs/version_N`."""
    return lambda number: Run(tmp_path / "lightning_logs" / f"version_{number}")


@pytest.fixture
def train(gwl, tmp_path):
    """Trains in this process, and gives the run with its last printed lines."""

    def train_and_read(overrides, *more, code=0, pictures=False):
        with ExitStack() as stack:
            if not pictures:
                stack.enter_context(without_pictures())
            outcome = gwl("train", *overrides.split(), *more)
        assert outcome.code == code, outcome.err
        folder = outcome.out.split("Saved in")[1].strip()
        run = Run(tmp_path / folder)
        run.printed = outcome.out
        run.notes = outcome.err
        return run

    return train_and_read


@pytest.fixture
def script(tmp_path):
    """Runs train.py as a process of its own."""

    return lambda *overrides, **environment: Script(tmp_path, overrides, environment).wait()


@pytest.fixture
def ranks(tmp_path):
    """Runs train.py once for each device, as torchrun would, and gives all that it has printed."""

    def run(devices, *overrides):
        with socket.create_server(("127.0.0.1", 0)) as unused:
            meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(unused.getsockname()[1])}
        words = *overrides, f"trainer.devices={devices}", "trainer.accelerator=cpu"
        scripts = [
            Script(tmp_path, words, meeting | {"LOCAL_RANK": str(n)}) for n in range(devices)
        ]
        outcomes = [script.wait() for script in scripts]
        printed = "".join(outcome.stdout for outcome in outcomes)
        notes = "".join(outcome.stderr for outcome in outcomes)
        assert [outcome.returncode for outcome in outcomes] == [0] * devices, notes
        return printed, notes

    return run
