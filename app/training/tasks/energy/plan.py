"""What is known of a model and a labelled set before training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, inf

import numpy as np
import torch

from app.config.schema import Arguments, ModelConfig
from app.errors import InputError
from app.families.labelled import LabelledSet
from app.files.frame import Frame
from app.files.labels import ENERGY, FORCES
from app.geometry.graph import Array, fingerprint
from app.geometry.neighbours import connect
from app.models.layers.bases import envelope
from app.oracle.bound import Bound
from app.oracle.hierarchy import TESTS
from app.oracle.orders import is_met
from app.report.wording import counted
from app.scan.result import Scan, Twist
from app.scan.run import scan
from app.subjects.network import NetworkSubject
from app.subjects.suiting import with_defaults
from app.training.tasks.energy.result import Floor
from app.training.tasks.energy.split import Split, split

SAMPLE = 200  # frames, for the mean number of neighbours


@dataclass(frozen=True)
class Plan:
    given_model: ModelConfig
    data: LabelledSet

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
    def split(self) -> Split:
        return split(self.data, self.scanned)

    @cached_property
    def energies(self) -> Array:
        return np.array([frame.properties[ENERGY] for frame in self.frames])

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
        by_element = np.zeros(max(self.reference) + 1)
        by_element[list(self.reference)] = list(self.reference.values())
        return self.energies - [by_element[frame.graph.z].sum() for frame in self.frames]

    def settings(self) -> Arguments:
        """The arguments of the `EnergyModel` that follow from the training frames."""
        numbers = self.split.training
        training = [self.frames[number] for number in numbers]
        sizes = self.targets[numbers] / np.sqrt([len(frame.graph) for frame in training])
        if FORCES in training[0].arrays:
            sizes = np.concatenate([frame.arrays[FORCES].ravel() for frame in training])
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
    def blind_twists(self) -> list[Twist]:
        """Those along which the labels clearly vary, and that the bound sees only through noise."""
        test = TESTS[self.bound.key]
        order = inf if test.key == "gwl" else test.message_order or 0
        hops = self.bound.hops if test.local else inf
        clear = (twist for twist in self.scanned.twists if twist["is_clear"])
        return [twist for twist in clear if not is_met(twist["needs"][0], order, hops)]

    def floor(self, numbers: Sequence[int] | Array) -> Floor:
        """On these frames. No network of ours is told a frame's charge or spin."""
        bound = self.bound
        frames = [Frame(self.frames[i].graph, self.frames[i].tolerance) for i in numbers]
        key = bound.key if TESTS[bound.key].local else "gwl"
        found = scan(
            frames,
            cutoff=bound.cutoff,
            layers=max(bound.hops, 1) if TESTS[bound.key].local else None,
            label=self.targets[numbers].tolist(),
            group=bound.group,
            tests=[key],
            within=0,
            jobs=1,
        )
        exact = found.tests.get(key, found.tests["gwl"])["rmse_floor"]
        return Floor(exact, max(exact, hypot(*(twist["cost"] for twist in self.blind_twists))))

    @property
    def notes(self) -> list[str]:
        notes, scanned = list(self.data.notes), self.scanned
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

    def fingerprint(self) -> list[float]:
        pos = np.concatenate([[*f.graph.pos, *f.graph.lattice] for f in self.frames])
        forces = np.concatenate([f.arrays.get(FORCES, f.graph.pos[:0]) for f in self.frames])
        z = np.concatenate([frame.graph.z for frame in self.frames])
        return fingerprint([z, pos, self.energies, forces, self.split.training])
