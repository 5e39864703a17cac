"""Structures as balls, sticks and arrows, in the JSON that `page/views.js` draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from ase.data import chemical_symbols, covalent_radii
from ase.data.colors import jmol_colors
from scipy.spatial import cKDTree

from app.geometry.bond_lengths import CLEARLY_BONDED
from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import reduced
from app.report.blocks import Arrows, Structure, Structures
from app.report.crystal_difference import columns, has_no_partner, period
from app.report.structures import WHOLE, laid_out, middle_of
from app.report.superposition import surroundings
from app.report.wording import counted, listed, spans
from app.stored import Json

MAX_STICKS = 1_200  # in one scene, which keeps a page small
PIECE = 20  # atoms shown of a crystal with a small cell, for each periodic direction
SPARSE = 4.5  # neighbours of an atom, up to which a cutoff's edges look like bonds
NAMED = 6  # ringed atoms, up to which each is named with its element
LONGEST_ARROW = 0.5  # of the scene's radius
VECTOR_LENGTH = 0.7  # Å, of a node vector of length 1
UNMATCHED = "the atoms that the other crystal does not have in that place"


@dataclass(frozen=True)
class Scene:
    """One structure: its label, what else to say of it, and what is drawn."""

    label: str
    remarks: list[str]
    drawing: Json


@dataclass(frozen=True)
class View:
    """Scenes that share one camera and one scale, and the key to them.

    Attributes:
        scenes: From left to right.
        elements: The colour of each element or node type, by its name.
        rings: What the rings mark, or nothing if there are none.
        arrows: What the arrows of each colour show.
    """

    scenes: list[Scene]
    elements: dict[str, str]
    rings: str
    arrows: list[str]

    @property
    def atoms(self) -> int:
        return sum(len(scene.drawing["atoms"]) for scene in self.scenes)


@dataclass(frozen=True)
class _Part:
    """What is shown of a structure.

    Attributes:
        structure: All of it.
        atoms: `[balls]`, the number of each ball's atom.
        pos: `[balls, 3]`, from the middle, in Å.
        unmatched: The balls that are ringed alone, without the other images of their atoms.
    """

    structure: Structure
    atoms: Array
    pos: Array
    unmatched: Sequence[int] = ()


def view_of(block: Structures) -> View:
    parts = _parts(block.make())
    if block.differ and all(_is_a_piece_in_3d(part.structure) for part in parts):
        parts = _with_the_difference_in_sight(parts)
    parts = _centred(parts)
    radius = max(lengths(part.pos).max() for part in parts)
    arrows, arrow_key = _arrows(parts, radius)
    scenes = []
    elements: dict[str, str] = {}
    for part, own_arrows in zip(parts, arrows, strict=True):
        drawing = _drawing(part, radius) | {"arrows": own_arrows}
        scenes.append(Scene(part.structure.label, _remarks(part), drawing))
        elements |= {kind["name"]: kind["colour"] for kind in drawing["kinds"]}
    rings = ""
    if any(scene.drawing["marked"] for scene in scenes):
        rings = block.rings
    elif any(part.unmatched for part in parts):
        rings = UNMATCHED
    return View(scenes, elements, rings, arrow_key)


def _parts(structures: Sequence[Structure]) -> list[_Part]:
    """With their positions from each structure's centre."""
    parts = [_candidates(structure) for structure in structures]
    reach = _common_reach([part for part in parts if not _is_whole(part.structure)])
    for number, part in enumerate(parts):
        if not _is_whole(part.structure):
            is_near = lengths(part.pos) < reach
            parts[number] = _Part(part.structure, part.atoms[is_near], part.pos[is_near])
    return parts


def _is_a_piece_in_3d(structure: Structure) -> bool:
    return len(structure.graph.lattice) == 3 and structure.centre is not None


def _with_the_difference_in_sight(pieces: list[_Part]) -> list[_Part]:
    """Round pieces of two crystals can miss their difference, and rings on all atoms hide it."""
    crystals = [piece.structure for piece in pieces]
    diameter = 2 * max(lengths(piece.pos).max() for piece in pieces)
    parts = _compared(pieces)
    look_alike = not any(part.unmatched for part in parts)
    if look_alike or max(map(period, crystals)) > diameter:
        cuts = zip(crystals, columns(crystals), strict=True)
        tall = _compared([_Part(crystal, *column) for crystal, column in cuts])
        have_room = all(0 < len(part.atoms) <= WHOLE for part in tall)
        if have_room and any(part.unmatched for part in tall):
            return tall
    all_are_ringed = all(np.isin(piece.atoms, piece.structure.marked).all() for piece in pieces)
    if all_are_ringed and not look_alike:
        return parts
    return pieces


def _compared(parts: list[_Part]) -> list[_Part]:
    """Two parts, with rings only on the atoms that have no partner in the other crystal."""
    compared = []
    for part, other in zip(parts, parts[::-1], strict=True):
        differs = has_no_partner(part.structure.graph.z[part.atoms], part.pos, other.structure)
        unmarked = replace(part.structure, marked=())
        compared.append(_Part(unmarked, part.atoms, part.pos, np.flatnonzero(differs).tolist()))
    return compared


def _centred(parts: list[_Part]) -> list[_Part]:
    """Structures with a centre have been laid over each other, and must stay so."""
    middles = [part.pos.mean(axis=0) for part in parts]
    if all(part.structure.centre is not None for part in parts):
        middles = [np.mean(middles, axis=0)] * len(parts)
    return [replace(part, pos=part.pos - mid) for part, mid in zip(parts, middles, strict=True)]


def _is_whole(structure: Structure) -> bool:
    """Two crystals look alike only as pieces of one shape, since their cells may differ."""
    graph = structure.graph
    if graph.periodic and structure.centre is not None:
        return False
    return PIECE * len(graph.lattice) <= len(graph) <= WHOLE


def _wanted(graph: Graph) -> int:
    """The number of atoms to show of a structure that is not shown as it is."""
    return min(max(len(graph), PIECE * len(graph.lattice)), WHOLE)


def _candidates(structure: Structure) -> _Part:
    """All atoms, or else more than enough of those around the centre."""
    graph = structure.graph
    if not graph.has_positions:
        graph = laid_out(graph)
    centre = structure.centre
    if centre is None:
        centre = middle_of(replace(structure, graph=graph))
    if not _is_whole(structure):
        return _Part(structure, *surroundings(graph, centre, 2 * _wanted(graph)))
    offsets = graph.pos - centre
    if graph.periodic:  # one cell, with the centre in its middle
        lattice = reduced(graph.lattice)
        offsets -= np.rint(offsets @ np.linalg.pinv(lattice)) @ lattice
    return _Part(structure, np.arange(len(graph)), offsets)


def _common_reach(parts: Sequence[_Part]) -> float:
    """A radius for all pieces, in Å, that lies between two shells of atoms in each of them.

    It is the widest gap among the radii that hold from 0.9 to 1.4 times the atoms wanted.
    """
    if not parts:
        return np.inf
    wanted = min(_wanted(part.structure.graph) for part in parts)
    distances = [lengths(part.pos) for part in parts]
    least = min(each[int(0.9 * wanted)] for each in distances)
    most = min(each[min(int(1.4 * wanted), WHOLE)] for each in distances)
    shells = np.sort(np.concatenate(distances))
    shells = shells[(shells >= least) & (shells <= most)]
    if len(shells) < 2 or most - least < 1e-3:
        return float(most) + 1e-3
    widest = np.diff(shells).argmax()
    return float(shells[widest : widest + 2].mean())


def _drawing(part: _Part, radius: float) -> Json:
    graph = part.structure.graph
    types, kind_of_atom = np.unique(graph.z[part.atoms], return_inverse=True)
    looks = np.array([_looks_like(graph, z) for z in types])
    kinds = [
        {"name": _name(graph, z), "colour": _colour(element), "radius": _ball(element)}
        for z, element in zip(types, looks, strict=True)
    ]
    sticks = _sticks(graph, part.atoms, part.pos, looks[kind_of_atom])
    cell = np.empty((0, 3))
    if len(graph.lattice) == 3 and lengths(reduced(graph.lattice)).sum() < 4 * radius:
        cell = _cell_edges(reduced(graph.lattice))
    return {
        "kinds": kinds,
        "kind": kind_of_atom.tolist(),
        "atoms": part.atoms.tolist(),
        "pos": _rounded(part.pos),
        "marked": np.intersect1d(part.structure.marked, part.atoms).astype(int).tolist(),
        "unmatched": list(part.unmatched),
        "sticks": sticks.tolist() if len(sticks) <= MAX_STICKS else [],
        "cell": _rounded(cell),
    }


def _arrows(parts: Sequence[_Part], radius: float) -> tuple[list[list[Json]], list[str]]:
    """Each part's arrows in Å, and a key with a line for each colour. One unit has one scale."""
    of_parts = [_shown_arrows(part) for part in parts]
    every = [arrows for own in of_parts for arrows in own]
    meanings = list(dict.fromkeys(arrows.meaning for arrows in every))
    scales = {"": 1.0}
    for unit in {arrows.unit for arrows in every} - {""}:
        longest = max(lengths(each.vectors).max() for each in every if each.unit == unit)
        scales[unit] = max(LONGEST_ARROW * radius, 1.0) / longest
    key = []
    for meaning in meanings:
        alike = [arrows for arrows in every if arrows.meaning == meaning]
        longest = max(lengths(arrows.vectors).max() for arrows in alike)
        unit = alike[0].unit
        key.append(f"{meaning}, the longest {longest:.3g} {unit}" if unit else meaning)
    drawn = [
        [
            {
                "colour": meanings.index(each.meaning),
                "vectors": _rounded(scales[each.unit] * each.vectors),
            }
            for each in own
        ]
        for own in of_parts
    ]
    return drawn, key


def _shown_arrows(part: _Part) -> list[Arrows]:
    """With a row for each atom that is shown. An unknown vector gets no arrow."""
    structure = part.structure
    given = list(structure.arrows)
    if structure.graph.vectors is not None:
        given.append(Arrows("node vectors", VECTOR_LENGTH * structure.graph.vectors))
    shown = []
    for arrows in given:
        vectors = arrows.vectors[part.atoms].astype(float)
        vectors[~np.isfinite(vectors).all(axis=1)] = 0
        if vectors.any():
            shown.append(replace(arrows, vectors=vectors))
    return shown


def _remarks(part: _Part) -> list[str]:
    graph = part.structure.graph
    marked = sorted(part.structure.marked)
    remarks = []
    if marked:
        names = listed([f"{atom} ({_name(graph, graph.z[atom])})" for atom in marked[:NAMED]])
        noun = "atom" if len(marked) == 1 else "atoms"
        remarks.append(f"Ringed: {noun} {names if len(marked) <= NAMED else spans(marked)}.")
    if graph.periodic and len(graph) <= WHOLE and not _is_whole(part.structure):
        remarks.append(f"A piece of the crystal, whose cell has {counted(len(graph), 'atom')}.")
    elif len(part.atoms) < len(graph):
        remarks.append(f"{len(part.atoms):,} of its {len(graph):,} atoms are shown.")
    return remarks


def _is_element(graph: Graph, z: int) -> bool:
    return graph.has_positions and 0 < z < len(jmol_colors)


def _looks_like(graph: Graph, z: int) -> int:
    """Other node types borrow an element's colour and size."""
    return z if _is_element(graph, z) else 6 + z % 12


def _name(graph: Graph, z: int) -> str:
    return chemical_symbols[z] if _is_element(graph, z) else f"type {z}"


def _colour(element: int) -> str:
    red, green, blue = np.rint(255 * jmol_colors[element]).astype(int)
    return f"#{red:02x}{green:02x}{blue:02x}"


def _ball(element: int) -> float:
    """Its radius in Å, small enough to leave the sticks and the atoms behind in sight."""
    return round(0.13 + 0.22 * covalent_radii[element], 2)


def _rounded(points: Array) -> list:
    return (points.round(2) + 0.0).tolist()


def _sticks(graph: Graph, atoms: Array, pos: Array, looks: Array) -> Array:
    """`[sticks, 2]`: the graph's own edges where those are few or listed, and else the bonds."""
    edges = graph.edge_index.shape[1]
    if not graph.periodic and (edges or not graph.has_positions):
        if graph.cutoff is None or edges <= SPARSE * len(graph):
            place = np.full(len(graph), -1)
            place[atoms] = np.arange(len(atoms))
            ends = place[graph.edge_index.T]
            return ends[(ends[:, 0] >= 0) & (ends[:, 0] < ends[:, 1])]
    elif graph.cutoff and 0 < edges <= SPARSE * len(graph):
        return cKDTree(pos).query_pairs(graph.cutoff, output_type="ndarray")
    radii = CLEARLY_BONDED * covalent_radii[looks]
    near = cKDTree(pos).query_pairs(2 * radii.max(), output_type="ndarray")
    return near[lengths(pos[near[:, 0]] - pos[near[:, 1]]) < radii[near].sum(axis=1)]


def _cell_edges(lattice: Array) -> Array:
    corners = np.array(list(product((-0.5, 0.5), repeat=3)))
    edges = [(a, b) for a in corners for b in corners if (b >= a).all() and (b - a).sum() == 1]
    return np.array(edges) @ lattice
