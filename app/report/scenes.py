"""Structures as 3D scenes of balls and sticks, in the JSON that plotly.js draws."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from ase.data import chemical_symbols, covalent_radii
from ase.data.colors import jmol_colors
from scipy.spatial import cKDTree

from app.geometry.graph import Array, Graph, lengths
from app.geometry.lattice import images, reduced, wrapped
from app.geometry.neighbours import DEFAULT_CUTOFF, connect
from app.geometry.pieces import boxed_molecule, pieces
from app.report.blocks import Structure, Structures
from app.report.structures import laid_out
from app.report.wording import counted
from app.stored import Json

MAX_ATOMS, MAX_STICKS = 400, 1_200  # in one scene, which keeps a page small
MAX_RINGS = 60  # any more would hide the structure
PIECE = 20  # atoms shown of a crystal with a small cell, for each periodic direction
SPARSE = 4.5  # neighbours of an atom, up to which a cutoff's edges look like bonds
BOND = 1.2  # times the sum of two covalent radii
PIXELS = 290  # across a scene
RING = "#e6007e"


@dataclass(frozen=True)
class Scene:
    label: str
    plot: Json
    has_rings: bool


def scenes(block: Structures) -> list[Scene]:
    """All at one scale, so that they can be compared by eye."""
    structures = [_unboxed(structure) for structure in block.make()]
    parts = [_part(structure) for structure in structures]
    radius = 0.8 + max(lengths(pos).max() for _, pos in parts)
    return [_scene(one, *part, radius) for one, part in zip(structures, parts, strict=True)]


def _unboxed(structure: Structure) -> Structure:
    """A molecule in a periodic box is shown whole, and without its images."""
    if not structure.graph.periodic:
        return structure
    near = connect(structure.graph, DEFAULT_CUTOFF)
    molecule = boxed_molecule(structure.graph, near, pieces(near))
    return structure if molecule is None else replace(structure, graph=molecule, centre=None)


def _part(structure: Structure) -> tuple[Array, Array]:
    """The numbers of the atoms to show, and their positions about the middle of the scene."""
    graph, marked = structure.graph, list(structure.marked)
    pos = (graph if graph.has_positions else laid_out(graph)).pos
    atoms, most, centre = np.arange(len(graph)), MAX_ATOMS, structure.centre
    if centre is None:
        centre = pos[marked[0]] if marked else pos.mean(axis=0)
    pos = pos - centre
    if graph.periodic:
        lattice = reduced(graph.lattice)
        middle, piece = lattice.sum(axis=0) / 2, PIECE * len(lattice)
        pos = wrapped(pos + middle, lattice) - middle
        if len(graph) < piece:
            shifts = images(np.full(len(lattice), (12, 4, 3)[len(lattice) - 1])) @ lattice
            pos, most = (shifts[:, None] + pos).reshape(-1, 3), piece
            atoms = np.tile(atoms, len(shifts))
    if len(pos) > most:  # the nearest atoms come first
        distances = lengths(pos)
        reach = np.partition(distances, most)[most] + 0.05  # which keeps a shell of atoms whole
        nearest = np.argsort(distances)[: min(np.count_nonzero(distances < reach), MAX_ATOMS)]
        atoms, pos = atoms[nearest], pos[nearest]
    return atoms, pos - pos.mean(axis=0)


def _scene(structure: Structure, atoms: Array, pos: Array, radius: float) -> Scene:
    graph, z = structure.graph, structure.graph.z[atoms]
    is_element = (z > 0) & (z < len(jmol_colors)) & graph.has_positions
    looks = np.where(is_element, z, 6 + z % 12)  # other node types borrow an element's colour
    scale = PIXELS / 2 / radius  # pixels for each Å
    sizes = np.clip(scale * (0.25 + 0.55 * covalent_radii[looks]), 4, 34).round(1)
    names = [
        chemical_symbols[n] if known else f"type {n}"
        for n, known in zip(z, is_element, strict=True)
    ]
    colours = ["rgb({:.0f},{:.0f},{:.0f})".format(*rgb) for rgb in 255 * jmol_colors[looks]]
    ball = {"size": sizes.tolist(), "color": colours, "opacity": 1, "line": {"color": "#333"}}
    hover = [f"atom {atom}, {name}" for atom, name in zip(atoms, names, strict=True)]
    is_first = np.isin(
        np.arange(len(atoms)), np.unique(atoms, return_index=True)[1]
    )  # of its images
    is_marked = np.isin(atoms, structure.marked) & is_first
    is_marked &= is_marked.sum() <= MAX_RINGS
    ring = {"size": (1.3 * sizes[is_marked] + 7).tolist(), "color": RING, "symbol": "circle-open"}
    sticks = _sticks(graph, atoms, pos, looks)
    data = [
        _lines(pos[sticks if len(sticks) <= MAX_STICKS else sticks[:0]], "#888", 4),
        _trace(pos, mode="markers", marker=ball, text=hover, hoverinfo="text"),
        _trace(pos[is_marked], mode="markers", marker=ring | {"opacity": 1}),
    ]
    if graph.vectors is not None:
        data.append(_lines(np.stack([pos, pos + 0.7 * graph.vectors[atoms]], axis=1), "#07c", 7))
    if len(graph.lattice) == 3 and lengths(graph.lattice).sum() < 3.5 * radius:
        data.append(_lines(_cell_edges(graph.lattice), "#9cf", 2))
    axis = {"visible": False, "range": [-radius, radius]}
    view = {"eye": {"x": 0, "y": 0, "z": 2}, "up": {"x": 0, "y": 1, "z": 0}}
    space = {
        **{f"{name}axis": axis for name in "xyz"},
        "aspectratio": dict.fromkeys("xyz", 2),
        "camera": view | {"projection": {"type": "orthographic"}},
        "dragmode": "orbit",
    }
    layout = {"scene": space, "showlegend": False, "margin": dict.fromkeys("lrtb", 0)}
    return Scene(
        structure.label + _extent(graph, atoms),
        {"data": data, "layout": layout},
        bool(is_marked.any()),
    )


def _extent(graph: Graph, atoms: Array) -> str:
    if graph.periodic and len(atoms) > len(graph):
        return f" (a piece of the crystal; its cell has {counted(len(graph), 'atom')})"
    return f" ({len(atoms):,} of {len(graph):,} atoms shown)" if len(atoms) < len(graph) else ""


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
    radii = BOND * covalent_radii[looks]
    near = cKDTree(pos).query_pairs(2 * radii.max(), output_type="ndarray")
    return near[lengths(pos[near[:, 0]] - pos[near[:, 1]]) < radii[near].sum(axis=1)]


def _cell_edges(lattice: Array) -> Array:
    corners = np.array(list(product((-0.5, 0.5), repeat=3)))
    edges = [(a, b) for a in corners for b in corners if (b >= a).all() and (b - a).sum() == 1]
    return np.array(edges) @ lattice


def _lines(ends: Array, colour: str, width: int) -> Json:
    """One trace for all the segments `[segments, 2, 3]`. A null breaks the line between them."""
    points = np.pad(ends, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 3)
    return _trace(points, mode="lines", line={"color": colour, "width": width})


def _trace(points: Array, **style: object) -> Json:
    columns = np.where(np.isnan(points), None, points.round(2)).T.tolist()  # type: ignore[call-overload]
    place = dict(zip("xyz", columns, strict=True))
    return {"type": "scatter3d", "hoverinfo": "skip", **place, **style}
