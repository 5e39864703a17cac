"""One atom must relate several neighbours at once: 2 for an angle, 3 or 4 for the harder pairs.

A deeper model makes up for a low body order by passing messages to and fro. So most kinds also come
as hubs with longer arms, whose centre hears the difference only in the model's last layer.
"""

from itertools import combinations, product

import numpy as np

from app.families.shapes import circle
from app.families.suite.construction import C, Graphs, Rng, bond, centre, hub, series
from app.families.suite.subsets import confused, directions, distances, refined_distances
from app.geometry.graph import Array, Graph, lengths

POLES = np.array([(0, 0, 1), (0, 0, -1)])


def angles(arms: int, rng: Rng) -> Graphs:
    """Two centres whose bonds have the same lengths, and random directions."""
    vectors = rng.normal(size=(2, arms, 3))
    bond_lengths = rng.uniform(1.1, 1.6, (arms, 1))
    return _centres(vectors, bond_lengths)


def wide_angles(arms: int, rng: Rng) -> Graphs:
    """Arms to some corners of a shaken square antiprism, which are 75° or more apart."""
    corners = directions("antiprism_4", 0.6)
    vectors = np.array([rng.permutation(corners)[:arms] for _ in range(2)])
    vectors += rng.normal(scale=0.05, size=vectors.shape)
    bond_lengths = rng.uniform(1.4, 1.45, (arms, 1))
    return _centres(vectors, bond_lengths)


def _centres(vectors: Array, bond_lengths: Array) -> Graphs:
    """From the directions `[2, arms, 3]`, and the lengths `[arms, 1]` in Å that both share."""
    first, second = vectors / lengths(vectors)[:, :, None]
    return centre(bond_lengths * first), centre(bond_lengths * second)


def wide_angle_hub(arms: int, reach: int, rng: Rng) -> Graphs:
    """A flat ring of arms. Six would be too close, so they form an octahedron."""
    units = directions(f"ring_{arms}", 0)
    if arms == 6:
        units = np.vstack([directions("ring_4", 0), POLES])
    bonds = bond(rng) * units
    return [hub(bonds, reach, tips) for tips in ([0, 1], [0, 2])]


def angle_hub(arms: int, reach: int, rng: Rng) -> Graphs:
    """A cone of arms. The two longer ones are neighbours, or have one arm between them."""
    bonds = _bonds(f"ring_{arms}", rng)
    return [hub(bonds, reach, tips) for tips in ([0, 1], [0, 2])]


def complete(solid: str, size: int, rng: Rng) -> Graphs:
    """Two sets of a solid's corners, fully connected, that IGWL(2) confuses."""
    points = _bonds(solid, rng)
    edges = list(combinations(range(size), 2))
    subsets = confused(solid, size, refined_distances)
    return [Graph.from_arrays([C] * size, points[subset], edges) for subset in subsets]


def homometric(solid: str, size: int, reach: int, rng: Rng) -> Graphs:
    """Two hubs whose longer arms have the same angles between them, and other triangles."""
    bonds = _bonds(solid, rng)
    return [hub(bonds, reach, tips) for tips in confused(solid, size, distances)]


def three_body(in_plane: int, opposed: int, moved: int, rng: Rng, longest: float = 1.7) -> Graphs:
    """Two centres with the same distances and angles, after Pozdnyakov et al. 2020.

    The atoms in the plane y = 0 cannot tell y from −y. Neither can two opposed atoms, which a
    rotation by 180° about z swaps. So the atoms at x = 0 may change sides.

    Args:
        in_plane: The number of atoms at y = 0.
        opposed: The number of opposed pairs of atoms.
        moved: The number of atoms that change sides.
        rng: For the lengths and elevations of the bonds.
        longest: The longest bond, in Å.
    """

    def scattered(azimuths: Array) -> Array:
        elevation = rng.uniform(-1, 1, (len(azimuths), 1))  # radians
        units = circle(azimuths) * np.cos(elevation) + POLES[0] * np.sin(elevation)
        return units * rng.uniform(1.2, longest, (len(azimuths), 1))

    opposed_atoms = scattered(rng.uniform(25, 65, opposed) + 90 * np.arange(opposed))
    partners = opposed_atoms * (-1, -1, 1)
    atoms_in_plane = scattered(180.0 * np.arange(in_plane))
    staying = [*atoms_in_plane, *opposed_atoms, *partners]
    moving = scattered(90 + 180.0 * np.arange(moved))
    return [centre([*staying, *(moving * (1, side, 1))]) for side in (1, -1)]


def wide_three_body(in_plane: int, opposed: int, moved: int, rng: Rng) -> Graphs:
    """With bonds of nearly one length, so that a cutoff can lie just above them."""
    return three_body(in_plane, opposed, moved, rng, longest=1.25)


def wide_four_body(corners: int, caps: int, rng: Rng) -> Graphs:
    """Only triangles with one cap leave room for arms that are 68° apart."""
    polygon = np.array([0, 110, 228]) + rng.uniform(-1, 1, corners)
    layers = [*circle(polygon, 1.31, 0.5), *circle(polygon + 54, 1.31, -0.5)]
    return [centre([*layers, 1.4 * pole]) for pole in POLES]


def four_body(corners: int, caps: int, rng: Rng) -> Graphs:
    """After Pozdnyakov et al. 2020: two twisted copies of an irregular polygon."""
    polygon = irregular_polygon(corners, rng)
    height = rng.uniform(0.5, 0.7)
    twisted = polygon + rng.uniform(25, 45)
    layers = [*circle(polygon, 1.4, height), *circle(twisted, 1.4, -height)]
    cap_heights = [bond(rng), -1.0][:caps]
    cap_atoms = np.outer(cap_heights, POLES[0])
    return [centre([*layers, *(side * cap_atoms)]) for side in (1, -1)]


def four_body_hub(solid: str, reach: int, rng: Rng) -> Graphs:
    """The longer arms form two twisted scalene triangles, and one of the two caps."""
    bonds = np.vstack([_bonds(solid, rng), bond(rng) * POLES])
    corners = (len(bonds) - len(POLES)) // 2  # of each of the solid's two rings
    scalene = np.array([0, 1, 3])
    layers = [*scalene, *(corners + (scalene + 1) % corners)]
    return [hub(bonds, reach, [*layers, cap]) for cap in (-2, -1)]


def irregular_polygon(corners: int, rng: Rng) -> Array:
    """Azimuths in degrees. The gaps grow all the way round, so there is no mirror plane."""
    gaps = np.linspace(1, 2, corners) + rng.uniform(-0.05, 0.05, corners)
    return 360 * np.cumsum(gaps) / gaps.sum()


def _bonds(solid: str, rng: Rng) -> Array:
    height = rng.uniform(0.4, 0.7)
    length = rng.uniform(1.4, 1.7)
    return directions(solid, height) * length


# A solid, and how many of its corners two subsets with the same distances have.
HOMOMETRIC = [
    ("ring_8", 4),
    ("antiprism_4", 4),
    ("prism_5", 5),
    ("antiprism_5", 5),
    ("prism_6", 5),
    ("prism_6", 6),
    ("icosahedron", 4),
    ("icosahedron", 5),
    ("cuboctahedron", 4),
    ("cuboctahedron", 5),
]
FOUR_BODY = (
    "A centre in two twisted {}-gons with {} on the axis, with the same triples of neighbours."
)

CONSTRUCTIONS = [
    *series(
        angles,
        "A centre with {} neighbours at the same distances.",
        *range(2, 8),
        redraw=wide_angles,
    ),
    *series(
        angle_hub,
        "A hub of {} arms, two of which reach {} hops, at two angles.",
        *product(range(4, 7), range(2, 5)),
        redraw=wide_angle_hub,
    ),
    *series(
        complete,
        "{1} corners of {0}, fully connected, that no refinement of distances tells apart.",
        *product(("icosahedron", "cuboctahedron", "dodecahedron"), [6]),
    ),
    *series(
        homometric,
        "A hub whose arms to {1} corners of {0} reach {2} hops, with the same angles between them.",
        *((*choice, reach) for choice, reach in product(HOMOMETRIC, range(1, 4))),
    ),
    *series(
        three_body,
        "A centre with the same distances and angles: {} + 2 × {} neighbours stay, and {} move.",
        *product((1, 2), (1, 2, 3), (1, 2)),
        redraw=wide_three_body,
    ),
    *series(four_body, FOUR_BODY, (3, 1), redraw=wide_four_body),
    *series(four_body, FOUR_BODY, (3, 2), *product(range(4, 7), (1, 2))),
    *series(
        four_body_hub,
        "A hub of a capped {}, whose arms that reach {} hops form the same triples.",
        *product(("prism_6", "antiprism_6"), range(2, 5)),
    ),
]
