"""What is known of a model and a labelled set before training."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import torch

from app.config.schema import Arguments, ModelConfig
from app.families.labelled import LabelledSet
from app.files.frame import Frame
from app.files.states import PARTS, numbered_states
from app.geometry.graph import fingerprint
from app.oracle.bound import Bound
from app.report.wording import counted, listed
from app.scan.result import Scan
from app.scan.run import scan
from app.subjects.building import build_network
from app.subjects.checkpoints import Checkpoint
from app.subjects.energy import bound_in_a_fit, require_suited
from app.subjects.energy_calibration import Calibration
from app.subjects.suiting import with_defaults
from app.training.tasks.energy.calibrating import calibrated, with_wall
from app.training.tasks.energy.continuing import EarlierFit
from app.training.tasks.energy.data import Frames, stress_or_nan
from app.training.tasks.energy.floor import Scored, scored
from app.training.tasks.energy.record import Record, marks_of
from app.training.tasks.energy.screening import Screening, notes_on_states
from app.training.tasks.energy.split import Split, continued_split, require_known_elements, split


@dataclass(frozen=True)
class Plan:
    """Each part is worked out when it is first asked for.

    Attributes:
        given_model: The network, as the config has it.
        data: The frames.
        has_wall: Whether the potential gets a repulsive wall.
        dtype: Of the weights and the batches.
        resumed: The checkpoint of this very run, whose decisions stand.
        earlier: Another fit, whose weights this one starts from.
    """

    given_model: ModelConfig
    data: LabelledSet
    has_wall: bool = True
    dtype: torch.dtype = torch.float32
    resumed: Checkpoint | None = None
    earlier: EarlierFit | None = None

    @cached_property
    def frames(self) -> list[Frame]:
        return [*self.data.frames, *(self.data.test_frames or ())]

    @cached_property
    def model(self) -> ModelConfig:
        """A count of the neighbours would jump at the cutoff, so no sum is divided by one."""
        fitting = {"max_radius": self.data.cutoff, "normalise": False, "long_range": False}
        return with_defaults(self.given_model, fitting)

    @cached_property
    def bound(self) -> Bound:
        network = build_network(self.model, 0, self.dtype)
        require_suited(
            network, self.model, [frame.graph for frame in self.frames], self.data.cutoff
        )
        bound = bound_in_a_fit(network, self.model, self.data.cutoff)
        if self.resumed is not None and "states" not in self.resumed["hyper_parameters"]:
            return replace(bound, sees_state=False)
        return bound

    @cached_property
    def scanned(self) -> Scan:
        data = self.data
        group = self.bound.group
        settings = {"cutoff": data.cutoff, "within": data.within, "group": group, "jobs": 1}
        return scan(data.frames, against=data.test_frames, **settings)  # type: ignore[arg-type]

    @cached_property
    def screening(self) -> Screening:
        left_out = None
        if self._resumed_record is not None:
            left_out = self._resumed_record.left_out
        return Screening.of(self.data, self.scanned, left_out)

    @cached_property
    def split(self) -> Split:
        usable = self.screening.usable
        if self._resumed_record is not None:
            numbers = self._resumed_record.numbers
            if numbers and max(map(max, numbers.values())) < len(self.frames):
                return Split(**numbers)
        if self.earlier is not None and self.earlier.record.marks:
            marks = marks_of(self.data.frames)[usable]
            known = self.earlier.record.marks
            before = Split(**{part: usable[np.isin(marks, known[part])] for part in known})
            if len(before.training):
                return continued_split(self.data, self.scanned, usable, before)
        return split(self.data, self.scanned, usable)

    @cached_property
    def record(self) -> Record:
        if self._resumed_record is not None and self._resumed_record.marks:
            return self._resumed_record
        numbers = vars(self.split)
        of_frames = marks_of(self.frames)
        marks = {part: of_frames[numbers[part]] for part in numbers}
        if self.earlier is not None and self.earlier.record.marks:
            marks["training"] = np.union1d(marks["training"], self.earlier.record.marks["training"])
        return Record(self.screening.left_out, numbers, marks)

    @cached_property
    def _resumed_record(self) -> Record | None:
        if self.resumed is None:
            return None
        return Record.of(self.resumed)

    @cached_property
    def calibration(self) -> Calibration:
        if self.resumed is not None:
            return self._without_the_wall
        if not self.has_wall:
            return replace(self._without_the_wall, contacts=None)
        return with_wall(self._without_the_wall, map(self.batches.graph, self.split.training))

    @property
    def stored_calibration(self) -> Arguments:
        """As a checkpoint holds it. One without `states` is of a network that is not told them."""
        stored = asdict(self.calibration)
        if not self.bound.sees_state:
            del stored["states"]
        return stored

    @cached_property
    def batches(self) -> Frames:
        """All frames, as the network takes them."""
        if self.resumed is None:
            test_frames = self.data.test_frames or ()
            require_known_elements(test_frames, self._without_the_wall.reference)
        return Frames(self.frames, self._without_the_wall, self.dtype)

    @cached_property
    def _without_the_wall(self) -> Calibration:
        """The wall needs the edges of the `batches`, which need the rest."""
        if self.resumed is not None:
            return Calibration.read(self.resumed["hyper_parameters"])
        training = [self.frames[number] for number in self.split.training]
        if self.earlier is not None:
            return self.earlier.calibration(self.model, training, self.bound.sees_state)
        return calibrated(training, self.data.cutoff, self.bound.sees_state)

    @cached_property
    def on_test_frames(self) -> Scored:
        return scored(self.batches, self.split.test, self.bound, self.scanned)

    @cached_property
    def on_validation_frames(self) -> Scored:
        return scored(self.batches, self.split.validation, self.bound, self.scanned)

    @property
    def notes(self) -> list[str]:
        scanned = self.scanned
        notes = [*self.screening.notes, *self.data.notes, *self._on_partial_labels()]
        notes += self._on_the_gaps() + self._on_the_states() + self._on_the_earlier_fit()
        leaks = scanned.near_repeats or scanned.repeats
        if leaks:
            notes.append(
                f"{counted(len(leaks), 'test frame')} nearly repeat a training frame, which makes "
                "the test error look better than it is. gwl scan --against lists them."
            )
        if self.model.name == "spherenet":
            notes.append(
                "SphereNet's torsions jump as neighbours come and go, and so will its energy."
            )
        return notes

    def _on_the_states(self) -> list[str]:
        test_frames = [self.frames[number] for number in self.split.test]
        notes = notes_on_states(test_frames, self.calibration)
        if self.calibration.input_energies:
            notes.append(
                f"The model is told each frame's {listed(list(self.calibration.input_energies))}."
            )
        if self.untold:
            notes.append(
                f"The frames differ in {listed(self.untold)}, which the model is not told. "
                "It must give one geometry one energy, whatever the state."
            )
        return notes

    @cached_property
    def untold(self) -> list[str]:
        """The parts of the state in which the frames differ, and that the network does not get."""
        rows = np.array([frame.labels.state.as_row() for frame in self.frames])
        parts = ["head"] if self.bound.sees_state else ["charge", "spin", "head"]
        untold = [part for part in parts if numbered_states(rows, np.equal(PARTS, part)).any()]
        if self.scanned.charge_and_spin["classes"] and not numbered_states(rows).any():
            untold.append("magnetic order")
        return untold

    def _on_the_earlier_fit(self) -> list[str]:
        if self.earlier is None:
            return []
        if not self.earlier.record.marks:
            return [] if self.data.test_frames else [self.earlier.unknown_frames]
        known = self.earlier.record.marks["training"]
        trained_on = int(np.isin(self.record.marks["test"], known).sum())
        if not trained_on:
            return []
        return [
            f"The earlier fit was trained on {counted(trained_on, 'test frame')}, which makes the "
            "test error look better than it is."
        ]

    def _on_the_gaps(self) -> list[str]:
        split = self.split
        used = np.concatenate([split.training, split.validation, split.test])
        in_gaps = np.setdiff1d(self.screening.usable, used)
        if not len(in_gaps):
            return []
        return [
            "The frames follow each other as in a trajectory, so they are held out in blocks. "
            f"Beside those, {counted(len(in_gaps), 'frame')} in all are left unused as gaps."
        ]

    def _on_partial_labels(self) -> list[str]:
        frames = [self.frames[number] for number in self.screening.usable]
        crystals = [frame for frame in frames if len(frame.graph.lattice) == 3]
        stressed = sum(frame.labels.stress is not None for frame in crystals)
        clusters = [frame for frame in frames if len(frame.graph) > 1]
        forces = [frame.labels.known_forces for frame in clusters]
        with_forces = [rows for rows in forces if rows is not None]
        held = sum(int(np.isnan(rows).any(axis=1).sum()) for rows in with_forces)
        notes = []
        if 0 < stressed < len(crystals):
            notes.append(
                f"Stress is fitted on the {stressed:,} of {len(crystals):,} cells that have it."
            )
        if 0 < len(with_forces) < len(clusters):
            notes.append(
                f"Forces are fitted on the {len(with_forces):,} of {len(clusters):,} frames that "
                "have them."
            )
        if held:
            notes.append(
                f"The zeros that stand for the forces on {counted(held, 'held atom')} are no "
                "labels, so they are neither fitted nor scored."
            )
        return notes

    def fingerprint(self) -> list[float]:
        """Numbers that change with the frames, their labels or their split."""
        z = np.concatenate([frame.graph.z for frame in self.frames])
        pos = np.concatenate([[*frame.graph.pos, *frame.graph.lattice] for frame in self.frames])
        energies = np.nan_to_num(np.array([frame.labels.energy for frame in self.frames], float))
        labelled = [frame.labels for frame in self.frames if frame.labels.forces is not None]
        forces = np.concatenate([pos[:0], *(np.asarray(labels.forces) for labels in labelled)])
        stress = np.nan_to_num(np.array(list(map(stress_or_nan, self.frames))))
        # Those of total energies are so large that they would hide a change of some meV.
        above_reference = np.nan_to_num(self.batches.energies)
        return fingerprint([z, pos, energies, forces, self.split.training, stress, above_reference])
