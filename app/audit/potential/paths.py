"""The pairs of structures that a potential is asked about, each along a path of a few points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from ase import Atoms
from ase.data import chemical_symbols, reference_states

from app.audit.potential.species import Species
from app.audit.potential.specimens import lattice_of
from app.audit.potential.structures import boxed, rounded
from app.families.suite.catalogue import CHEMISTRY, suite, suite_pair
from app.families.suite.chemistry import METALS
from app.families.suite.rotors import rotor
from app.files.in_memory import from_atoms
from app.geometry.graph import Graph, Pair
from app.geometry.motion import scaled
from app.oracle.matching.isomorphism import isomorphism
from app.subjects.potential import Probes

FOLDS = range(2, 7)  # the number of arms at each end of a rotor
CHAIN_SIZES = (5, 6, 7)  # atoms on a rotor's axis
ROTOR_BOND = 1.3  # Å, along the axis
ARM_HEIGHT = 0.38  # Å, by which the arms stand out along the axis
SCALES = (1.0, 0.94, 1.06)  # of a made-up pair
REAL_SCALES = (1.0, 0.99, 1.01)  # of a real one, which must stay realistic
SAME_SHAPE = 0.02  # Å, within which two structures are one
FAULTED_METALS = {"fcc": "Pb", "hcp": "Mg"}  # those whose stacking faults are in the suite
SUITE_PAIRS = (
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
class PairPath:
    """One pair of structures, at a few angles or sizes.

    Attributes:
        about: The pair, in a sentence.
        structures: All its probes.
        steps: The names of the two probes to compare, at each point. The first is the pair itself.
    """

    about: str
    structures: Probes
    steps: list[tuple[str, str]]


@cache
def paths_of(species: Species) -> dict[str, PairPath]:
    """The rotors, the graded pairs of the suite, and the real pairs of these elements, by name."""
    paths = {}
    for size in CHAIN_SIZES:
        for fold in FOLDS:
            paths[rotor_name(fold, size)] = _rotor_path(species, fold, size)
    for name in SUITE_PAIRS:
        pair = suite_pair(name)
        first, second = [from_atoms(species.atoms(graph)).graph for graph in pair.graphs]
        if isomorphism(first, second, "SO3", SAME_SHAPE):
            continue  # with too few elements, the two have become one structure
        paths[name] = _scaled_path(pair, SCALES, species.atoms)
    for pair in _real_pairs(species):
        paths[pair.name] = _scaled_path(pair, REAL_SCALES, _in_its_own_elements)
    return paths


def rotor_name(fold: int, size: int) -> str:
    return f"rotor_{fold}_on_{size}"


def _rotor_path(species: Species, fold: int, size: int) -> PairPath:
    structures = {}
    for stage in range(3):
        dihedral = stage * 90 / fold
        graph = rotor((fold, fold), size, dihedral, ROTOR_BOND, height=ARM_HEIGHT)
        structures[f"{rotor_name(fold, size)}_{stage}"] = species.atoms(graph)
    eclipsed, halfway, staggered = structures
    about = f"Two {fold}-fold rotors on a straight chain of {size}, eclipsed or staggered."
    return PairPath(about, structures, [(eclipsed, staggered), (eclipsed, halfway)])


def _scaled_path(pair: Pair, scales: Sequence[float], build: Callable[[Graph], Atoms]) -> PairPath:
    structures = {}
    steps = []
    for scale in scales:
        names = (f"{pair.name}_{scale:g}_a", f"{pair.name}_{scale:g}_b")
        steps.append(names)
        for name, graph in zip(names, pair.graphs, strict=True):
            structures[name] = build(scaled(graph, scale))
    return PairPath(pair.about, structures, steps)


def _real_pairs(species: Species) -> list[Pair]:
    """Those of the chosen elements, and stacking faults in the first close-packed metal."""
    pairs = {}
    for entry in suite(axis=CHEMISTRY):
        if set(entry.pair.graphs[0].z) <= set(species.numbers):
            pairs[entry.pair.name] = entry.pair
    metals = [z for z in species.numbers if lattice_of(z) in FAULTED_METALS]
    if metals:
        faults = _stacking_faults(metals[0])
        pairs.setdefault(faults.name, faults)
    return list(pairs.values())


def _stacking_faults(z: int) -> Pair:
    """The suite's pair for the same lattice, at the distance that this metal's atoms have."""
    state = reference_states[z]
    template = FAULTED_METALS[state["symmetry"]]
    distance = state["a"]
    if state["symmetry"] == "fcc":
        distance /= 2**0.5
    pair = suite_pair(f"{CHEMISTRY}_stacking_faults_{template}_3")
    graphs = []
    for graph in pair.graphs:
        resized = scaled(graph, distance / METALS[template])
        graphs.append(replace(resized, z=np.full(len(graph), z)))
    name = pair.name.replace(template, chemical_symbols[z])
    about = pair.about.replace(template, chemical_symbols[z])
    return Pair((graphs[0], graphs[1]), name, about)


def _in_its_own_elements(graph: Graph) -> Atoms:
    if graph.periodic:
        return rounded(Atoms(graph.z, graph.pos, cell=graph.lattice, pbc=True))
    return boxed(graph.z, graph.pos)
