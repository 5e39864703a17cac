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

from app.config.schema import Training
from app.errors import InputError
from app.families.building import make_pair
from app.families.suite.catalogue import suite
from app.families.suite.score import AxisScore
from app.memory import collect_seldom, keep_freed_memory
from app.oracle.bound import outcome
from app.stored import write_json
from app.tables.definition import ACCURACY, ERROR, SEPARATION
from app.tables.grid import GridCell
from app.tables.result import FitScore, Score

Work = list[tuple[GridCell, Path]]  # each cell, with the file for its score
Failures = dict[Path, str]  # the reason why each of these files was not written


def run_cells(work: Work, gpu: int | None) -> Failures:
    """Score each cell on the `gpu` with this index, or on the default device, and store that."""
    failures = {}
    for cell, path in work:
        try:
            score = SCORERS[cell.measure](cell, gpu)
        except InputError as error:
            failures[path] = str(error)
        except Exception as error:
            failures[path] = f"{type(error).__name__}: {error}"
        else:
            write_json(path, score)  # a full disk ends the whole table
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


def _score_on_the_suite(cell: GridCell, gpu: int | None) -> AxisScore:
    from app.subjects.network import NetworkSubject
    from app.subjects.rotation_error import with_rotation_error
    from app.subjects.suite import axis_score

    _spare_the_libraries()
    config = cell.config
    data = config.data.arguments
    subject = NetworkSubject(config.model, seed=config.training.seed, initialisations=cell.seeds)
    subject = with_rotation_error(subject)
    cutoff = subject.bound.cutoff or data.get("cutoff")
    if data.get("cutoff") not in (None, cutoff):
        raise InputError(
            f"data.cutoff would have no effect: the model builds its own graph, at {cutoff:g} Å."
        )
    return axis_score(subject, suite(data["seed"], data["name"], cutoff), cutoff)


def _train(cell: GridCell, gpu: int | None) -> Score:
    from app.training.tasks.pair.fitting import score
    from app.training.tasks.pair.plan import PairPlan

    _spare_the_libraries()
    started = time.process_time()
    config = cell.config
    plan = PairPlan(config.model, make_pair(config.data), config.training)
    scores = score(plan.model, plan.pair, _on_device(gpu, plan.training), cell.seeds)
    oracle = plan.oracle
    solved = scores.accuracies.count(1)
    possible = oracle.distinguishable
    all_solved = solved == cell.seeds
    counts_as_solved = all_solved  # every seed must reach the bound
    if not possible:
        counts_as_solved = solved > 0  # and none may beat it
    cause = None
    if not all_solved:
        cause = plan.cause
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
        cause=cause,
    )


def _fit(cell: GridCell, gpu: int | None) -> FitScore:
    from app.training.tasks.energy.task import EnergyTask
    from app.training.trainer import fit_for_a_score, hardware_notes

    _spare_the_libraries()
    started = time.process_time()
    training = _on_device(gpu, cell.config.training)
    errors = []
    for seed in range(training.seed, training.seed + cell.seeds):
        task = EnergyTask(replace(cell.config, training=replace(training, seed=seed)))
        trainer = fit_for_a_score(task.module, task.data, task.training)
        errors.append(task.errors(task.plan.split.test))
    energies = [error.energy_rmse for error in errors]
    forces = [error.forces_rmse for error in errors if error.forces_rmse is not None]
    forces_rmse = None
    if forces:
        forces_rmse = fmean(forces)
    return FitScore(
        energy_rmse=fmean(energies),
        energy_rmse_std=pstdev(energies),
        energy_rmses=energies,
        forces_rmse=forces_rmse,
        energy_baseline=errors[0].energy_baseline,
        floor=task.floor.energy_rmse,
        floor_in_practice=task.floor.energy_rmse_in_practice,
        bound=task.plan.bound,
        cpu_seconds=time.process_time() - started,
        notes=[*task.notes, *hardware_notes(training, trainer)],
    )


def _on_device(gpu: int | None, training: Training) -> Training:
    devices: int | list[int] = 1
    if gpu is not None:
        devices = [gpu]
    return replace(training, trainer=training.trainer | {"devices": devices})


SCORERS = {ACCURACY: _train, SEPARATION: _score_on_the_suite, ERROR: _fit}
