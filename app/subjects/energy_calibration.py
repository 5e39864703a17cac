"""What a fitted potential takes from its training frames, besides its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from app.files.states import SystemState, as_inputs
from app.geometry.graph import USUAL_INPUTS, Graph

Inputs = dict[str, float]  # of one frame, by name, such as {"charge": -1.0}


@dataclass(frozen=True)
class Calibration:
    """A checkpoint holds these as plain values, among its hyperparameters.

    Attributes:
        cutoff: In Å.
        scale: In eV, the typical size of the targets.
        neighbours: The typical sum of the envelope over an atom's edges.
        reference: The energy of an atom in eV, by atomic number.
        contacts: The shortest distance in Å between two elements, as rows `[z, z, distance]`. The
            repulsive wall stands inside it. None for a potential without a wall.
        states: The different inputs of the training frames in whole numbers, the most usual kind
            first. They lack an input that no frame states. A network that is not told has none.
        input_energies: For each input that the network learns from, a and b in the energy
            a·x + b·x², where x is the input less its usual value.
        spin_counts_unpaired: Whether `spin` meant the unpaired electrons, and not the multiplicity.
        has_offsets: Whether training goes on to adjust the reference energies.
    """

    cutoff: float
    scale: float
    neighbours: float
    reference: dict[int, float]
    contacts: list[list[float]] | None = None
    states: list[Inputs] = field(default_factory=list)
    input_energies: dict[str, list[float]] = field(default_factory=dict)
    spin_counts_unpaired: bool = False
    has_offsets: bool = False

    @classmethod
    def read(cls, hyperparameters: Mapping[str, Any]) -> Self:
        names = {each.name for each in fields(cls)}
        return cls(**{name: hyperparameters[name] for name in names & hyperparameters.keys()})

    def reference_energy(self, graph: Graph) -> float:
        """In eV. It is too large to add in float32, so the network gives only the rest."""
        energy = sum(self.reference.get(z, 0.0) for z in graph.z.tolist())
        for name, (linear, quadratic) in self.input_energies.items():
            excess = graph.inputs[name] - USUAL_INPUTS[name]
            energy += linear * excess + quadratic * excess**2
        return energy

    def with_inputs(self, graph: Graph, state: SystemState) -> Graph:
        """What a frame does not state is taken from the most usual training state that fits."""
        stated = as_inputs(state, self.spin_counts_unpaired)
        matching = self._matching(stated)
        completion = matching[0] if matching else {}
        return replace(graph, inputs=USUAL_INPUTS | completion | stated)

    def unknown_inputs(self, state: SystemState) -> Inputs:
        """What a frame states, if no training frame was in such a state. Else nothing."""
        stated = as_inputs(state, self.spin_counts_unpaired)
        if self.states and not self._matching(stated):
            return stated
        return {}

    def unheard_charge(self, state: SystemState) -> float:
        """A frame's charge if no training frame stated any, so that it changes nothing. Else 0."""
        if any("charge" in known for known in self.states) or not abs(state.charge) >= 0.5:
            return 0.0
        return state.charge

    def _matching(self, stated: Inputs) -> list[Inputs]:
        return [
            known
            for known in self.states
            if all(known[name] == round(stated[name]) for name in known.keys() & stated.keys())
        ]


def in_words(inputs: Inputs) -> str:
    """
    >>> in_words({"charge": -1.0, "multiplicity": 2.0})
    'charge -1 with multiplicity 2'
    """
    return " with ".join(f"{name} {value:g}" for name, value in inputs.items())
