import pytest

from app.families.orientations import polyhedra, rotsym
from app.families.shapes import circle, star
from app.geometry.graph import Pair
from app.geometry.motion import rotated, rotation_about
from app.oracle.orientation import lowest_order

ORDERS = {"tetrahedron": 3, "cube": 4, "octahedron": 4, "dodecahedron": 6, "icosahedron": 6}


@pytest.mark.parametrize("fold", [2, 3, 4, 5, 10])
def test_a_star_rotated_about_its_axis_needs_the_order_of_its_fold(fold):
    assert lowest_order(rotsym(fold)) == fold


@pytest.mark.parametrize(("solid", "order"), ORDERS.items())
def test_platonic_solids(solid, order):
    assert lowest_order(polyhedra(solid)) == order


@pytest.mark.parametrize(
    ("angles", "axis", "degrees", "order"),
    [
        ([0, 72, 144, 216, 288], [1, 0, 0], 30, 2),  # tilting a flat star shows in its quadrupole
        ([0, 72, 144, 216, 288], [0, 0, 1], 72, None),  # one of its own symmetries
        ([0, 70, 144, 216, 288], [0, 0, 1], 36, 1),  # no symmetry left
    ],
)
def test_the_order_follows_from_the_coordinates(angles, axis, degrees, order):
    shape = star(circle(angles))
    assert lowest_order(Pair((shape, rotated(shape, rotation_about(axis, degrees))))) == order
