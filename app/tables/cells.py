"""Scoring cells. This is what a table's workers run."""

import gc
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean, pstdev

import psutil

from app.errors import InputError
from app.families.building import make_pair
from app.families.suite.catalogue import suite
from app.families.suite.score import AxisScore
from app.memory import collect_seldom, keep_freed_memory
from app.oracle.bound import outcome
from app.stored import write_json
from app.tables.definition import SEPARATION
from app.tables.grid import Cell
from app.tables.result import Score

Work = list[tuple[Cell, Path]]
Failures = dict[Path, str]


def run_cells(work: Work, gpu: int | None) -> Failures:
    """Store each cell's score at its path."""
    failures = {}
    for cell, path in work:
        try:
            found = _survey(cell) if cell.measure == SEPARATION else _train(cell, gpu)
        except InputError as error:
            failures[path] = str(error)
        except Exception as error:
            failures[path] = f"{type(error).__name__}: {error}"
        else:
            write_json(path, found)  # a full disk ends the whole table
        gc.collect()  # a Trainer and its module refer to each other, and hold the cell's tensors
    return failures


@cache
def end_with(table_process: int) -> None:
    """A table that is killed cannot stop its workers, so each watches it."""
    collect_seldom()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            table = psutil.Process(table_process)
            while table.is_running() and table.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@cache
def _spare_the_libraries() -> None:
    """Walking torch's own objects would make each collection cost a tenth of a cell."""
    gc.freeze()
    keep_freed_memory()


def _survey(cell: Cell) -> AxisScore:
    from app.subjects.network import NetworkSubject
    from app.subjects.suite import axis_score

    _spare_the_libraries()
    config, data = cell.config, cell.config.data.arguments
    subject = NetworkSubject(config.model, seed=config.training.seed, initialisations=cell.seeds)
    return axis_score(subject, suite(data["seed"], data["name"]))


def _train(cell: Cell, gpu: int | None) -> Score:
    from app.training.tasks.pair.fitting import score
    from app.training.tasks.pair.plan import Plan

    _spare_the_libraries()
    started, config = time.process_time(), cell.config
    plan = Plan(config.model, make_pair(config.data), config.training)
    trainer = plan.training.trainer | {"devices": 1 if gpu is None else [gpu]}
    scores = score(plan.model, plan.pair, replace(plan.training, trainer=trainer), cell.seeds)
    oracle = plan.oracle
    solved, possible = scores.accuracies.count(1), oracle.distinguishable
    # Every seed must reach the bound, and none may beat it.
    counts_as_solved = solved == cell.seeds if possible else solved > 0
    return Score(
        solved=solved,
        accuracy=fmean(scores.accuracies),
        accuracy_std=pstdev(scores.accuracies),
        accuracies=scores.accuracies,
        distinguishable=possible,
        outcome=outcome(counts_as_solved, possible),
        can_represent=plan.can_represent,
        difference=plan.untrained.distance,
        oracle=oracle,
        cpu_seconds=time.process_time() - started,
        notes=[*plan.notes, *scores.notes],
        cause=None if solved == cell.seeds else plan.cause,
    )
