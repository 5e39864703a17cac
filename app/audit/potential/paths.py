"""The pairs of structures that a potential is asked about, each along a path of a few points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, reference_states

from app.audit.potential.species import Species, boxed, rounded
from app.audit.potential.specimens import lattice_of
from app.families.suite.catalogue import CHEMISTRY, suite, suite_pair
from app.families.suite.chemistry import METALS
from app.families.suite.rotors import rotor
from app.files.in_memory import from_atoms
from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.oracle.matching.isomorphism import isomorphism

FOLDS, CHAINS = range(2, 7), (5, 6, 7)
SPACING, HEIGHT = 1.3, 0.38  # Å, of the rotors
SIZES = (1.0, 0.94, 1.06)
REAL_SIZES = (1.0, 0.99, 1.01)
FAULTED = {"fcc": "Pb", "hcp": "Mg"}  # the metals whose stacking faults are in the suite
OF_THE_SUITE = (
    *(f"depth_chain_{size}" for size in (3, 5, 7, 9, 13)),
    *(f"depth_diastereomers_{hops}" for hops in (2, 6)),
    "body_order_complete_icosahedron_6",
    "body_order_three_body_1_1_1",
    "body_order_four_body_3_1",
    "tensor_order_rotor_3_3_2",
    "chirality_stereocentre_1",
    "chirality_helix_5",
    "periodic_glide_1_1_1_3",
    "periodic_polytypes_ll_lr",
)


@dataclass(frozen=True)
class Path:
    about: str
    structures: dict[str, Atoms]
    steps: list[tuple[str, str]]  # the two structures to compare, at each point


@cache
def paths_of(species: Species) -> dict[str, Path]:
    paths = {}
    for size in CHAINS:
        for fold in FOLDS:
            name = rotor_name(fold, size)
            turns = {f"{name}_{part}": part * 90 / fold for part in range(3)}
            eclipsed, halfway, staggered = turns
            paths[name] = Path(
                f"Two {fold}-fold stars on a straight chain of {size}, eclipsed or staggered.",
                {
                    key: species.atoms(rotor((fold, fold), size, turn, SPACING, height=HEIGHT))
                    for key, turn in turns.items()
                },
                [(eclipsed, staggered), (eclipsed, halfway)],
            )
    for name in OF_THE_SUITE:
        pair = suite_pair(name)
        first, second = (from_atoms(species.atoms(graph)).graph for graph in pair.graphs)
        if isomorphism(first, second, "SO3", 0.02):  # with too few elements
            continue
        paths[name] = _through_sizes(pair, SIZES, species.atoms)
    for pair in _real_pairs(species):
        paths[pair.name] = _through_sizes(pair, REAL_SIZES, _as_it_is)
    return paths


def _through_sizes(pair: Pair, sizes: Sequence[float], build: Callable[[Graph], Atoms]) -> Path:
    steps = [(f"{pair.name}_{size:g}_a", f"{pair.name}_{size:g}_b") for size in sizes]
    structures = {
        key: build(scaled(graph, size))
        for size, step in zip(sizes, steps, strict=True)
        for key, graph in zip(step, pair.graphs, strict=True)
    }
    return Path(pair.about, structures, steps)


def _real_pairs(species: Species) -> list[Pair]:
    """Those of the chosen elements, and stacking faults in the first close-packed metal."""
    every_pair = [listed.pair for listed in suite(axis=CHEMISTRY)]
    pairs = {pair.name: pair for pair in every_pair if set(pair.graphs[0].z) <= {*species.numbers}}
    for z in [z for z in species.numbers if lattice_of(z) in FAULTED][:1]:
        pair = _stacking_faults(z)
        pairs.setdefault(pair.name, pair)
    return list(pairs.values())


def _stacking_faults(z: int) -> Pair:
    """The suite's, at the distance that this metal's atoms have."""
    state = reference_states[z]
    model = FAULTED[state["symmetry"]]
    distance = state["a"] / 2**0.5 if state["symmetry"] == "fcc" else state["a"]
    pair = suite_pair(f"{CHEMISTRY}_stacking_faults_{model}_3")
    first, second = (
        replace(scaled(graph, distance / METALS[model]), z=np.full(len(graph), z))
        for graph in pair.graphs
    )
    name, about = (text.replace(model, chemical_symbols[z]) for text in (pair.name, pair.about))
    return Pair((first, second), name, about)


def _as_it_is(graph: Graph) -> Atoms:
    if graph.periodic:
        return rounded(Atoms(graph.z, graph.pos, cell=graph.lattice, pbc=True))
    return boxed(graph.z, graph.pos)


def rotor_name(fold: int, size: int) -> str:
    return f"rotor_{fold}_on_{size}"
