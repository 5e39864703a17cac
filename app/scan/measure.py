"""All that a scan finds in a data set, once that has been read."""

from collections.abc import Sequence

import numpy as np

from app.files.hints import as_flag
from app.geometry.graph import Array
from app.oracle.colours.hashing import shared_classes
from app.scan.duplicates.repeats import Nearness
from app.scan.duplicates.result import States
from app.scan.expressivity.assess import assess
from app.scan.expressivity.cutoffs import advice
from app.scan.floors import rmse_floor
from app.scan.labels.judge import bad_frames, judge
from app.scan.labels.repairs import with_its_repair
from app.scan.labels.suspects import suspects
from app.scan.reading.dataset import DataSet
from app.scan.reading.loading import Intake
from app.scan.reading.result import Histogram
from app.scan.reading.topology import BINS
from app.scan.result import Scan


def measure(
    intake: Intake,
    near: Nearness,
    cutoffs: list[float],
    layers: int | None,
    group: str,
    further_tests: Sequence[str],
) -> Scan:
    """Run every part of a scan, and gather what they find.

    Args:
        intake: The data set and its label.
        near: Finds the frames of that set that repeat.
        cutoffs: In Å, all different. The first is reported in full.
        layers: The model's depth, or None for any depth.
        group: "O3" if mirror images count as one structure, and else "SO3".
        further_tests: The keys of tests to run besides the usual ones.
    """
    data = intake.data
    labels = intake.training_labels
    atoms = data.frames.size[: data.size]

    # Which frames are one structure, and which different structures do the tests confuse?
    duplicates = [members.tolist() for members in shared_classes(near.duplicate_of)]
    assessment = assess(intake, near, cutoffs, layers, group, further_tests)
    if labels is None:
        floor_of_duplicates = assessment.force_floor_of_duplicates
    else:
        floor_of_duplicates = rmse_floor(near.duplicate_of, labels, atoms)

    # Which frames are bad?
    verdicts = judge(data, near.search.jobs)

    # Which frames leak into the test set, and which nearly repeat?
    test_frames = None
    test_sources = None
    repeats = None
    near_repeats = None
    if data.has_test_frames:
        test_frames = len(data.frames) - data.size
        test_sources = intake.test_sources()
        repeats = near.repeats()
        near_repeats = near.near_repeats()
    near_duplicates = near.near_duplicates()
    near_counts = near.counts()

    # Which close frames have labels that disagree? This uses the matches of all searches so far.
    suspect_labels = []
    if labels is not None:
        suspect_labels = suspects(intake, near, group)

    label = None
    label_unit = None
    if intake.target is not None:
        label = intake.target.name
        label_unit = intake.target.unit

    return Scan(
        # What was read, and how.
        frames=data.size,
        sources=intake.training_sources(),
        test_frames=test_frames,
        test_sources=test_sources,
        cutoff=cutoffs[0],
        cutoffs=cutoffs,
        layers=layers,
        group=group,
        within=near.within,
        tolerance=float(data.facts.tolerance.min()),
        coarsest_tolerance=float(data.facts.tolerance.max()),
        label=label,
        label_unit=label_unit,
        labels=data.remarks.tally.summary(),
        what_was_read=data.remarks.tally.sentence(),
        distances=_histogram(data, max(cutoffs)),
        skipped=intake.inputs.skipped(),
        notes=[*intake.notes, *verdicts.notes],
        # What repeats.
        duplicates=duplicates,
        duplicates_rmse_floor=floor_of_duplicates,
        repeats=repeats,
        near_duplicates=near_duplicates,
        near_repeats=near_repeats,
        near_counts=near_counts,
        charge_and_spin=_in_several_states(near, labels, atoms),
        has_several_states=bool(near.state.any() or data.facts.is_magnetic.any()),
        # What is wrong with the labels.
        suspect_labels=suspect_labels,
        bad_frames=bad_frames(verdicts.faults, data.size),
        set_faults=verdicts.set_faults,
        label_warnings=[with_its_repair(fault, as_flag) for fault in verdicts.set_faults],
        judged_frames=verdicts.judged_frames,
        # What models cannot tell apart.
        periodic_depth=assessment.periodic_depth,
        tests=assessment.tests,
        undecided=assessment.undecided,
        forces=assessment.forces,
        needs=assessment.by_cutoff[0]["needs"],
        twists=assessment.twists,
        twist_costs=assessment.twist_costs,
        by_cutoff=assessment.by_cutoff,
        advice=advice(assessment.by_cutoff, layers),
        written=None,
    )


def _histogram(data: DataSet, largest_cutoff: float) -> Histogram:
    atoms = data.frames.size[: data.size].sum()
    return Histogram(bin_width=largest_cutoff / BINS, neighbours=(data.histogram / atoms).tolist())


def _in_several_states(near: Nearness, labels: Array | None, atoms: Array) -> States:
    """The training frames that share a geometry, but not a charge, spin, magnetic order or head."""
    geometry = near.geometry_without_moments()
    classes = []
    for members in shared_classes(geometry):
        are_all_duplicates = np.ptp(near.duplicate_of[members]) == 0
        if not are_all_duplicates:
            classes.append(members.tolist())
    floor = None
    if classes and labels is not None:
        floor = rmse_floor(geometry, labels, atoms)
    return States(classes=classes, rmse_floor=floor)
