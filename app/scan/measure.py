"""All that a scan finds in a surveyed data set."""

from collections.abc import Sequence

import numpy as np

from app.files.hints import as_flag
from app.geometry.graph import Array
from app.geometry.neighbours import Cutoff
from app.oracle.colours.hashing import combine, first_members, numbered, shared_classes
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.hierarchy import defined_tests
from app.oracle.orders import meeting_all
from app.report import progress
from app.scan.duplicates.repeats import Nearness
from app.scan.duplicates.result import States
from app.scan.duplicates.search import Search
from app.scan.duplicates.tolerances import first_copies
from app.scan.expressivity.collisions import Collisions, with_orders
from app.scan.expressivity.cutoffs import Confusions, advice
from app.scan.expressivity.force_floor import Surroundings
from app.scan.expressivity.result import CostOnFrames, Twist
from app.scan.floors import rmse_floor
from app.scan.labels.judge import bad_frames, judge
from app.scan.labels.repairs import with_its_repair
from app.scan.labels.suspects import suspects
from app.scan.reading.loading import Intake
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
    data, size, first = near.data, near.data.size, cutoffs[0]
    atoms, tolerances, depth = (
        data.frames.size[:size],
        data.facts.tolerance,
        layers or PERIODIC_DEPTH,
    )
    labels = None if intake.labels is None else intake.labels[:size]
    duplicates_floor = None if labels is None else rmse_floor(near.duplicate_of, labels, atoms)
    # A summed readout tells a supercell from its cell, so to the tests they are two structures.
    structure_of = numbered(first_members(combine(near.geometry, atoms)))
    finest_first = np.argsort(tolerances[:size], kind="stable")
    distinct = finest_first[np.unique(structure_of[finest_first], return_index=True)[1]]
    histories, forces = {}, {}
    progress.stage("Colouring, by cutoff", len(cutoffs))
    for column, radius in enumerate(cutoffs):
        histories[radius] = Collisions(
            data, near.search, distinct, column, radius, group, depth, further_tests
        ).find()
        if intake.target and labels is None:
            rule = Cutoff(radius, float(tolerances.min()))
            surroundings = Surroundings(data, near.state, rule, group, layers)
            forces[radius] = surroundings.forces()
            if radius == first:
                duplicates_floor = surroundings.floor_of_duplicates(near.duplicate_of)
        progress.advance()
    keys = {key for by_test in histories.values() for key in by_test}
    histories = {radius: with_orders(by_test, keys) for radius, by_test in histories.items()}
    force_floors = {radius: found["rmse_floor"] for radius, found in forces.items()}
    confusions = Confusions(
        histories, structure_of, near.state[:size], layers, labels, force_floors
    )
    by_cutoff = [
        confusions.at_cutoff(radius, column, data) for column, radius in enumerate(cutoffs)
    ]
    turns, twist_costs = _twists(intake, cutoffs, group)
    for column, row in enumerate(by_cutoff):
        row["needs"] = meeting_all(
            [row["needs"], *(one["needs"][column] for one in turns if one["is_clear"])]
        )
    tests = defined_tests(bool(data.frames.has_vectors[:size].any()))
    verdicts = judge(intake.data, near.search.jobs)
    has_test = size < len(data.frames)
    return Scan(
        frames=size,
        sources=intake.sources(test=False),
        cutoff=first,
        cutoffs=cutoffs,
        layers=layers,
        group=group,
        tolerance=float(tolerances.min()),
        periodic_depth=depth if data.frames.dims[:size].any() else None,
        label=intake.target.name if intake.target else None,
        label_unit=intake.target.unit if intake.target else None,
        labels=data.remarks.tally.summary(),
        what_was_read=data.remarks.tally.sentence(),
        duplicates=[members.tolist() for members in shared_classes(near.duplicate_of)],
        duplicates_rmse_floor=duplicates_floor,
        tests={test: confusions.confusion(first, test) for test in histories[first]},
        repeats=near.repeats() if has_test else None,
        test_frames=len(data.frames) - size if has_test else None,
        test_sources=intake.sources(test=True) if has_test else None,
        coarsest_tolerance=float(tolerances.max()),
        undecided=[test.key for test in tests if test.key not in histories[first]],
        within=near.within,
        near_duplicates=near.near_duplicates(),
        near_repeats=near.near_repeats() if has_test else None,
        near_counts=near.counts(),
        has_several_states=bool(near.state.any() or near.data.facts.is_magnetic.any()),
        suspect_labels=[] if intake.labels is None else suspects(intake, near, group),
        bad_frames=bad_frames(verdicts.faults, size),
        set_faults=verdicts.set_faults,
        label_warnings=[with_its_repair(fault, as_flag) for fault in verdicts.set_faults],
        judged_frames=verdicts.judged_frames,
        charge_and_spin=_states(intake, near, group, labels),
        forces=forces.get(first),
        needs=by_cutoff[0]["needs"],
        twists=turns,
        by_cutoff=by_cutoff,
        advice=advice(by_cutoff, layers),
        distances={
            "bin_width": max(cutoffs) / BINS,
            "neighbours": (data.histogram / atoms.sum()).tolist(),
        },
        written=None,
        skipped=intake.inputs.skipped(),
        notes=[*intake.notes, *verdicts.notes],
        twist_costs=twist_costs,
    )


def _twists(
    intake: Intake, cutoffs: list[float], group: str
) -> tuple[list[Twist], dict[str, CostOnFrames]]:
    if intake.target is None:
        return [], {}
    from app.scan.expressivity.twists import twists  # networkx is slow to import

    progress.stage("Fitting the labels along twists")
    return twists(intake, cutoffs, group)


def _states(intake: Intake, near: Nearness, group: str, labels: Array | None) -> States:
    """The frames of one geometry that are not one system."""
    data, geometry = intake.data, near.geometry
    if data.facts.is_magnetic.any():  # the search so far has told their atoms apart
        search = Search(data, group, near.search.jobs)
        geometry = first_copies(search, near.training, data.facts.tolerance)[: data.size]
    classes = [
        some.tolist() for some in shared_classes(geometry) if np.ptp(near.duplicate_of[some])
    ]
    has_floor = labels is not None and classes
    floor = rmse_floor(geometry, labels, data.frames.size[: data.size]) if has_floor else None  # type: ignore[arg-type]
    return {"classes": classes, "rmse_floor": floor}
