"""train.py in processes of its own, forked from a server that has imported torch once."""

import gc
import multiprocessing
import os
import runpy
import signal
import sys
from subprocess import CompletedProcess

from tests.places import ROOT
from tests.training.small_runs import without_pictures

TIMEOUT = 300  # seconds
multiprocessing.set_forkserver_preload(["app.training.run", "app.cli.train", "networkx", "pytest"])


class Script:
    """It starts at once, in `folder`, with `environment` on top of the present one."""

    def __init__(self, folder, overrides, environment):
        self.logs = [folder / f"{name}_{id(self)}.txt" for name in ("stdout", "stderr")]
        context = multiprocessing.get_context("forkserver")
        arguments = folder, overrides, os.environ | environment, self.logs
        self.process = context.Process(target=_main, args=arguments)
        self.process.start()

    def wait(self):
        self.process.join(TIMEOUT)
        self.process.kill()
        return CompletedProcess(
            "train.py", self.process.exitcode, *(log.read_text() for log in self.logs)
        )


def _main(folder, overrides, environment, logs):
    gc.freeze()  # or a collection would copy all that the server has imported
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, log in enumerate(logs, start=1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    sys.argv = [str(ROOT / "train.py"), *overrides]
    with without_pictures():
        runpy.run_path(sys.argv[0], run_name="__main__")
