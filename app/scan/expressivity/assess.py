"""What models cannot tell apart in a data set, at each cutoff."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array
from app.geometry.neighbours import Cutoff
from app.oracle.colours.hashing import combine, first_members, numbered
from app.oracle.colours.joint import PERIODIC_DEPTH
from app.oracle.hierarchy import defined_tests
from app.oracle.orders import meeting_all
from app.report import progress
from app.scan.duplicates.repeats import Nearness
from app.scan.expressivity.collisions import Collisions, with_orders
from app.scan.expressivity.confusions import Confusions
from app.scan.expressivity.cutoffs import summary_at_cutoff
from app.scan.expressivity.force_floor import Surroundings
from app.scan.expressivity.lookalikes import DistinctStructures
from app.scan.expressivity.result import AtCutoff, ConfusedFrames, CostOnFrames, Forces, Twist
from app.scan.reading.loading import Intake


@dataclass(frozen=True)
class Assessment:
    """The fields of `Expressivity` that are measured, under the same names.

    Attributes:
        force_floor_of_duplicates: For a label on the atoms, the error that duplicates alone leave.
    """

    periodic_depth: int | None
    tests: dict[str, ConfusedFrames]
    undecided: list[str]
    forces: Forces | None
    force_floor_of_duplicates: float | None
    twists: list[Twist]
    twist_costs: dict[str, CostOnFrames]
    by_cutoff: list[AtCutoff]


def assess(
    intake: Intake,
    near: Nearness,
    cutoffs: list[float],
    layers: int | None,
    group: str,
    further_tests: Sequence[str],
) -> Assessment:
    """Run the tests on the training frames. The arguments are those of `measure.measure`."""
    data = near.data
    first_cutoff = cutoffs[0]
    periodic_depth = layers or PERIODIC_DEPTH
    structure_of, representatives = _distinct_structures(near)
    is_label_on_atoms = intake.target is not None and intake.labels is None

    histories = {}
    forces = {}
    force_floor_of_duplicates = None
    progress.stage("Colouring, by cutoff", len(cutoffs))
    for column, radius in enumerate(cutoffs):
        structures = DistinctStructures(data, representatives, column, radius)
        collisions = Collisions(structures, near.search, group, periodic_depth, further_tests)
        histories[radius] = collisions.histories()
        if is_label_on_atoms:
            cutoff = Cutoff(radius, float(data.facts.tolerance.min()))
            surroundings = Surroundings(data, near.state, cutoff, group, layers)
            forces[radius] = surroundings.forces()
            if radius == first_cutoff:
                force_floor_of_duplicates = surroundings.floor_of_duplicates(near.duplicate_of)
        progress.advance()

    # A tensor order that matters at any cutoff is reported at all of them.
    all_keys: set[str] = set()
    for by_test in histories.values():
        all_keys.update(by_test)
    confusions = Confusions(
        histories={radius: with_orders(by_test, all_keys) for radius, by_test in histories.items()},
        structure_of=structure_of,
        state=near.state[: data.size],
        layers=layers,
        labels=intake.training_labels,
        force_floors={radius: floor["rmse_floor"] for radius, floor in forces.items()},
    )

    twists, twist_costs = _twists(intake, cutoffs, group)
    by_cutoff = []
    for column, radius in enumerate(cutoffs):
        summary = summary_at_cutoff(confusions, data, column, radius)
        needs_of_twists = [twist["needs"][column] for twist in twists if twist["is_clear"]]
        summary["needs"] = meeting_all([summary["needs"], *needs_of_twists])
        by_cutoff.append(summary)

    decided = confusions.histories[first_cutoff]
    has_vectors = bool(data.frames.has_vectors[: data.size].any())
    has_crystals = data.frames.dims[: data.size].any()
    return Assessment(
        periodic_depth=periodic_depth if has_crystals else None,
        tests={test: confusions.confused_frames(first_cutoff, test) for test in decided},
        undecided=[test.key for test in defined_tests(has_vectors) if test.key not in decided],
        forces=forces.get(first_cutoff),
        force_floor_of_duplicates=force_floor_of_duplicates,
        twists=twists,
        twist_costs=twist_costs,
        by_cutoff=by_cutoff,
    )


def _distinct_structures(near: Nearness) -> tuple[Array, Array]:
    """Number the structures among the training frames.

    Returns:
        The structure of each frame, and for each structure its frame with the most digits.
    """
    data = near.data
    atoms = data.frames.size[: data.size]
    # A summed readout tells a supercell from its cell, so to the tests they are two structures.
    structure_of = numbered(first_members(combine(near.geometry, atoms)))
    finest_first = np.argsort(data.facts.tolerance[: data.size], kind="stable")
    _, first_places = np.unique(structure_of[finest_first], return_index=True)
    return structure_of, finest_first[first_places]


def _twists(
    intake: Intake, cutoffs: list[float], group: str
) -> tuple[list[Twist], dict[str, CostOnFrames]]:
    if intake.target is None:
        return [], {}
    from app.scan.expressivity.twists import costly_twists  # networkx is slow to import

    progress.stage("Fitting the labels along twists")
    return costly_twists(intake, cutoffs, group)
