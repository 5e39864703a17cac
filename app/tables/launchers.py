"""Handing cells to joblib on this machine, or to submitit on a cluster."""

import os
import time
import warnings
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from app.config.schema import Arguments
from app.errors import InputError, one_line, require_choice, require_integer
from app.report import progress
from app.tables.cells import Failures, Work, end_with, run_cells
from app.tables.definition import SEPARATION

SLURM_JOBS = 16  # by default


@dataclass
class Launcher:
    """Where a table's cells run.

    Attributes:
        launcher: `"joblib"`, `"slurm"` or `"submitit_local"`.
        jobs: How many run at once. The default is `SLURM_JOBS` on SLURM, and else one for each
            core, or under joblib for each GPU if there are any.
        options: For submitit's `update_parameters`.
    """

    launcher: str = "joblib"
    jobs: int | None = None
    options: Arguments = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("launcher", self.launcher, ("joblib", "slurm", "submitit_local"))
        if self.jobs is not None:
            require_integer("jobs", self.jobs, 1)
        if self.options and self.launcher == "joblib":
            raise InputError("submitit.* settings need launcher=slurm or launcher=submitit_local.")

    def run(self, work: Work, logs: Path) -> Failures:
        """Score the cells whose file is missing, and return why some are missing still.

        A worker that dies takes others' cells with it, so those get a second try, each alone.

        Args:
            work: The cells, each with the file for its score.
            logs: The folder for submitit's logs.
        """
        failures: Failures = {}
        for alone in (False, True):
            pending = []
            for cell, path in work:
                if not path.exists() and path not in failures:
                    pending.append((cell, path))
            if not pending:
                break
            if self.launcher == "joblib":
                reports = self._joblib(pending, alone)
            else:
                reports = self._submitit(pending, logs, alone)
            for new_failures in reports:
                failures |= new_failures
                finished = [path for _, path in work if path.exists()]
                progress.stage("Cells", len(work), len(finished))
        died = "Its process died; it may have run out of memory or time."
        return {path: failures.get(path, died) for _, path in work if not path.exists()}

    def _joblib(self, work: Work, alone: bool) -> Iterator[Failures]:
        # joblib replaces a worker whose memory has grown, which loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        gpus = _gpus(work)
        jobs = self.jobs or gpus or cpu_count()
        tasks = []
        for index, item in enumerate(work):
            gpu = None
            if gpus:
                gpu = index % gpus
            tasks.append(delayed(run_cells)([item], gpu))
        # With one worker, joblib would run the cells in this process, and die with them.
        parallel = partial(
            Parallel,
            max(2, jobs),
            pre_dispatch=jobs,
            batch_size=1,
            return_as="generator_unordered",
            initializer=end_with,
            initargs=(os.getpid(),),
        )
        groups = [tasks]
        if alone:
            groups = [[task] for task in tasks]
        for group in groups:
            try:
                yield from parallel()(group)
            except BrokenProcessPool:
                yield {}

    def _submitit(self, work: Work, logs: Path, alone: bool) -> Iterator[Failures]:
        try:
            import submitit
        except ImportError as error:
            raise InputError("This launcher needs submitit: pip install submitit") from error

        if self.launcher == "slurm":
            cluster = "slurm"
            count = min(len(work), self.jobs or SLURM_JOBS)
            run_share = partial(_run_on_one_thread, table_process=None)
        else:
            cluster = "local"
            count = min(len(work), self.jobs or cpu_count())
            run_share = partial(_run_on_one_thread, table_process=os.getpid())
        shares = [work[first::count] for first in range(count)]
        if alone:
            shares = [[item] for item in work]

        jobs = []
        try:
            executor = submitit.AutoExecutor(logs, cluster=cluster)
            executor.update_parameters(**{"timeout_min": 120, "name": "gwl-table", **self.options})
            for start in range(0, len(shares), count):
                batch = shares[start : start + count]
                jobs = executor.map_array(run_share, batch)
                while not all(job.done() for job in jobs):
                    time.sleep(1)
                    yield {}  # so that the progress is shown
                for job in jobs:
                    if job.exception() is None:
                        yield job.result()
        except (RuntimeError, NameError, ValueError, AssertionError) as error:
            raise InputError(f"submitit cannot launch: {one_line(error)}") from error
        except BaseException:  # Ctrl-C or SIGTERM
            for job in jobs:
                job.cancel(check=False)
            raise


def _run_on_one_thread(work: Work, table_process: int | None) -> Failures:
    if table_process is not None:
        end_with(table_process)
    import torch

    torch.set_num_threads(1)
    return run_cells(work, None)


def _gpus(work: Work) -> int:
    if any(cell.config.training.trainer.get("accelerator") == "cpu" for cell, _ in work):
        return 0
    first_cell, _ = work[0]
    if version("torch").endswith("+cpu") or first_cell.measure == SEPARATION:  # spare the import
        return 0
    import torch

    return torch.cuda.device_count()
