"""What is known of a model and a labelled set before training."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from ase.data import chemical_symbols

from app.config.schema import Arguments, ModelConfig
from app.errors import InputError
from app.families.labelled import LabelledSet
from app.files.frame import Frame
from app.geometry.graph import Array, fingerprint
from app.geometry.neighbours import connect
from app.models.layers.bases import envelope
from app.oracle.bound import Bound
from app.report.wording import counted
from app.scan.labels.result import BadFrame
from app.scan.result import Scan
from app.scan.run import scan
from app.subjects.network import NetworkSubject
from app.subjects.suiting import with_defaults
from app.training.tasks.energy.data import forces_or_nan, stress_or_nan
from app.training.tasks.energy.floor import Scored, scored
from app.training.tasks.energy.result import Floor
from app.training.tasks.energy.screening import Screening
from app.training.tasks.energy.split import Split, split

SAMPLE = 200  # frames, for the mean number of neighbours


@dataclass(frozen=True)
class Plan:
    given_model: ModelConfig
    data: LabelledSet
    left_out_before: list[BadFrame] | None = None  # by the run that this one resumes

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
        bound = NetworkSubject(self.model).bound
        if bound.test == "wl":
            raise InputError(f"{self.model.name} reads no positions, so it cannot fit energies.")
        if bound.cutoff not in (None, self.data.cutoff):
            raise InputError(
                f"data.cutoff={self.data.cutoff:g} would have no effect: the model builds its own "
                f"graph at {bound.cutoff:g} Å. Make the two equal."
            )
        if any(frame.graph.periodic for frame in self.frames) and bound.cutoff:
            raise InputError("A model that builds its own graph sees no cell, and these have one.")
        return replace(bound, cutoff=self.data.cutoff)

    @cached_property
    def scanned(self) -> Scan:
        data, group = self.data, self.bound.group
        settings = {"cutoff": data.cutoff, "within": data.within, "group": group, "jobs": 1}
        return scan(data.frames, against=data.test_frames, **settings)  # type: ignore[arg-type]

    @cached_property
    def screening(self) -> Screening:
        return Screening.of(self.data, self.scanned, self.left_out_before)

    @cached_property
    def split(self) -> Split:
        return split(self.data, self.scanned, self.screening.usable)

    @cached_property
    def energies(self) -> Array:
        """NaN for a frame without one, which is left out."""
        return np.array([frame.labels.energy for frame in self.frames], float)

    @cached_property
    def reference(self) -> dict[int, float]:
        """The energy of an atom of each element, by least squares on the energies per atom."""
        training = [self.frames[number].graph.z for number in self.split.training]
        elements = np.unique(np.concatenate(training))
        shares = np.array([(z[:, None] == elements).mean(axis=0) for z in training])
        per_atom = self.energies[self.split.training] / list(map(len, training))
        fitted = np.linalg.lstsq(shares, per_atom, rcond=1e-10)[0]
        return dict(zip(elements.tolist(), fitted.tolist(), strict=True))

    @cached_property
    def targets(self) -> Array:
        """Each frame's energy above the reference energies of its atoms."""
        by_element = np.zeros(len(chemical_symbols))
        by_element[list(self.reference)] = list(self.reference.values())
        return self.energies - [by_element[frame.graph.z].sum() for frame in self.frames]

    def settings(self) -> Arguments:
        """The arguments of the `EnergyModel` that follow from the training frames."""
        numbers = self.split.training
        training = [self.frames[number] for number in numbers]
        sizes = self.targets[numbers] / np.sqrt([len(frame.graph) for frame in training])
        forces = np.concatenate(list(map(forces_or_nan, training)))
        if np.isfinite(forces).any():
            sizes = forces[np.isfinite(forces)]
        graphs = [
            connect(f.graph, self.data.cutoff) for f in training[:: 1 + len(numbers) // SAMPLE]
        ]
        lengths = torch.from_numpy(np.concatenate([graph.edge_lengths() for graph in graphs]))
        if not len(lengths):
            raise InputError(f"No two atoms are within data.cutoff={self.data.cutoff:g} Å.")
        neighbours = float(envelope(lengths, self.data.cutoff).sum()) / sum(map(len, graphs))
        scale = float(np.sqrt(np.mean(sizes**2))) or 1.0
        return {
            "cutoff": self.data.cutoff,
            "scale": scale,
            "neighbours": neighbours,
            "reference": self.reference,
        }

    @cached_property
    def on_test_frames(self) -> Scored:
        return self._scored(self.split.test)

    @cached_property
    def validation_floor(self) -> Floor:
        return self._scored(self.split.validation).floor

    def _scored(self, numbers: Array) -> Scored:
        frames = [self.frames[number] for number in numbers]
        return scored(frames, self.targets[numbers], self.bound, self.scanned)

    @property
    def notes(self) -> list[str]:
        scanned = self.scanned
        notes = [*self.screening.notes, *self.data.notes, *self._on_partial_labels()]
        notes += self._on_the_gaps()
        if leaks := scanned.near_repeats or scanned.repeats:
            notes.append(
                f"{counted(len(leaks), 'test frame')} nearly repeat a training frame, which makes "
                "the test error look better than it is. gwl scan --against lists them."
            )
        if self.model.name == "spherenet":
            notes.append(
                "SphereNet's torsions jump as neighbours come and go, and so will its energy."
            )
        if scanned.charge_and_spin["classes"]:
            notes.append("Some frames differ in charge, spin or head, which the model is not told.")
        return notes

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
        energies = np.nan_to_num(self.energies)
        labelled = [frame.labels for frame in self.frames if frame.labels.forces is not None]
        forces = np.concatenate([pos[:0], *(np.asarray(labels.forces) for labels in labelled)])
        stress = np.nan_to_num(np.array(list(map(stress_or_nan, self.frames))))
        # Those of total energies are so large that they would hide a change of some meV.
        above_reference = np.nan_to_num(self.targets)
        return fingerprint([z, pos, energies, forces, self.split.training, stress, above_reference])
