"""The judgement of frames by a linear potential that is fitted to them: first all, then each."""

import numpy as np

from app.geometry.graph import Array
from app.report import progress
from app.scan.labels.columns import basis_for
from app.scan.labels.labelled import FramesToJudge
from app.scan.labels.misses import LabelComparison, compared
from app.scan.labels.predictions import LinearPotential, Predictions
from app.scan.labels.repairs import unexplained, wrong_scales
from app.scan.labels.sample import FitSample, sampled
from app.scan.labels.sentences import faults_of
from app.scan.labels.single_frames import Trial
from app.scan.labels.swaps import self_fitting_batch, swapped_frames
from app.scan.labels.verdicts import Verdicts
from app.scan.labels.whole_set import diagnosed

LEAST_FRAMES = 8  # with a label, for that label to be judged
CHUNK = 20_000  # atoms that one process predicts at a time
WORTH_WORKERS = 200_000  # atoms


def sample_of(data: FramesToJudge, frames: Array, suspects: Array) -> FitSample:
    """The rows of some of `frames`, with no labels on the `suspects`."""
    return FitSample.of(data, sampled(data, frames), basis_for(data, frames)).without(suspects)


def judged_by_fit(data: FramesToJudge, frames: Array, suspects: Array, jobs: int) -> Verdicts:
    """Judge frames of one state.

    Args:
        data: The whole set.
        frames: The frames to judge, sorted. No two atoms of theirs overlap.
        suspects: Frames that the fit should not learn from.
        jobs: The number of processes for a large set.
    """
    progress.stage("Fitting the labels")
    sample = sample_of(data, frames, suspects)
    diagnosis = diagnosed(data, sample)
    sample = sample.without(diagnosis.suspects)
    verdicts = Verdicts(notes=diagnosis.notes, judged_frames=len(frames))
    fault = diagnosis.fault
    if fault is not None:
        verdicts.set_faults.append(fault)
        if fault["is_test"]:
            sample = sample.without(frames[frames >= data.training_frames])
            frames = frames[frames < data.training_frames]
        elif fault["labels"] == ["stress"]:
            sample = sample.with_labels({"energy", "forces"})
        else:  # without its energies or forces, the fit is too weak to blame single frames
            return verdicts
    if sample.equations and len(frames) >= LEAST_FRAMES:
        verdicts.add(_of_single_frames(data, frames, sample, jobs))
    return verdicts


def _of_single_frames(data: FramesToJudge, frames: Array, sample: FitSample, jobs: int) -> Verdicts:
    potential = LinearPotential.fitted(sample)
    may_be_swapped = len(sample.basis.elements) > 1 and "forces" in sample.equations
    batch = self_fitting_batch(data, sample, potential) if may_be_swapped else {}
    if batch:
        potential = LinearPotential.fitted(sample.without(np.array(list(batch))))
    predictions = _predicted(data, frames, sample, potential, jobs)
    comparisons = _judgeable(compared(data, predictions), sample)
    verdicts = Verdicts()
    if may_be_swapped and "forces" in comparisons:
        verdicts.faults += swapped_frames(data, potential, comparisons, batch)
    scales = {}
    misfits = []  # the labels that would put the blame on most frames
    for label, comparison in comparisons.items():
        trial = Trial(data, comparison, predictions, comparisons.get("forces"))
        scale = trial.scale_of_most_frames()
        if scale is not None:
            scales[label] = scale
        elif 2 * len(trial.named) > len(comparison.frames):
            misfits.append(label)
        else:
            verdicts.faults += faults_of(trial)
    fault = wrong_scales(scales, data.reading, list(sample.equations)) or unexplained(misfits)
    if fault is None:
        return verdicts
    return Verdicts(set_faults=[fault])


def _predicted(
    data: FramesToJudge, frames: Array, sample: FitSample, potential: LinearPotential, jobs: int
) -> Predictions:
    """The chunks are the same for any number of processes, and so is the result."""
    parts = []
    if sample.batches and np.isin(sample.frames, frames).all():
        parts.append(potential.predict_rows(sample.frames, sample.batches))
        frames = np.setdiff1d(frames, sample.frames)
    if not len(frames):
        return parts[0]
    from joblib import Parallel, delayed

    atoms = np.cumsum(data.frames.size[frames])
    chunks = np.split(frames, np.flatnonzero(np.diff(atoms // CHUNK)) + 1)
    progress.stage("Comparing the labels with the fit", len(frames))
    predict = delayed(potential.predict)
    tasks = (predict(chunk, list(map(data.frames.graph, chunk))) for chunk in chunks)
    for part in Parallel(jobs if atoms[-1] > WORTH_WORKERS else 1, return_as="generator")(tasks):
        parts.append(part)
        progress.advance(len(part.frames))
    return Predictions.joined(parts)


def _judgeable(
    comparisons: dict[str, LabelComparison], sample: FitSample
) -> dict[str, LabelComparison]:
    """Those of the labels that enough frames have taught the fit."""
    return {
        label: comparison
        for label, comparison in comparisons.items()
        if label in sample.equations
        and len(np.unique(sample.equations[label].owner)) >= LEAST_FRAMES
    }
