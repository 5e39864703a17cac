"""The plots of one potential or several: the twist of cumulenes, and dimer curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ase.data import atomic_numbers

from app.audit.potential.dimers import formula
from app.audit.potential.noise import MARGIN
from app.audit.potential.species import bond_length
from app.geometry.graph import Array
from app.report.blocks import State
from app.report.plots import GREY, Axis, Band, Guide, Layer, Line, Marker, Plot, Series, nth_colour
from app.stored import Json

MOST_DIMERS = 12  # those with a fault come first
FLAT_WITHIN = 0.01  # eV; the least that the axis spans for a twist that no model sees
SHALLOWEST_WELL = 1e-3  # eV
LEAST_SPAN = 0.05  # eV, of a dimer's axis
FARTHEST = 6.5  # Å


class Well(NamedTuple):
    depth: float  # eV below the separate atoms
    length: float  # Å


def potential_plots(cards: Sequence[Json]) -> list[Plot]:
    walls = [(pair, wall) for card in cards for pair, wall in card["repulsion"].items()]
    walls.sort(key=lambda entry: entry[1]["ok"] is not False)
    pairs = list(dict.fromkeys(pair for pair, _ in walls))[:MOST_DIMERS]
    dimers = [_dimer(cards, pair) for pair in pairs]
    if not any(map(_twists_of, cards)):
        return dimers
    return [_barriers(cards), _turn(cards), *dimers]


def _twists_of(card: Json) -> list[Json]:
    return card["reach"]["twists"]


def _barriers(cards: Sequence[Json]) -> Plot:
    """A change within the noise says nothing, and is drawn at the noise."""
    curves: list[Series] = []
    for number, card in enumerate(cards):
        twists = _twists_of(card)
        sizes = [max(np.ptp(twist["energies"]), twist["noise"]) for twist in twists]
        lengths = [twist["length"] for twist in twists]
        curves.append(
            Series(lengths, sizes, card["model"], nth_colour(number), marker=Marker.CIRCLE)
        )
    for card in _with_reference(cards):
        twists = [twist for twist in _twists_of(card) if twist["reference"]]
        sizes = [np.ptp(twist["reference"]) for twist in twists]
        lengths = [twist["length"] for twist in twists]
        curves.append(Series(lengths, sizes, card["reference"], GREY, Line.DASHED))
    noises = [[twist["noise"] for twist in _twists_of(card)] for card in cards if _twists_of(card)]
    lowest = min(map(min, noises)) / 3
    highest = 3 * max(1.0, *(np.max(curve.y, initial=0) for curve in curves))
    noise = Band(lowest, MARGIN * min(map(max, noises)), State.NEUTRAL, "lost in the noise")
    return Plot(
        "The barrier to twisting a straight chain",
        Axis("length from end to end (Å)"),
        Axis("eV, logarithmic", (lowest, highest), is_log=True),
        [noise, *curves],
    )


def _turn(cards: Sequence[Json]) -> Plot:
    """Of the shortest chain that some potential is blind to. Noise must look flat."""
    every_twist = [twist for card in cards for twist in _twists_of(card)]
    blind = [twist for twist in every_twist if not twist["seen"]] or every_twist[-1:]
    chain = min(blind, key=lambda twist: twist["length"])["formula"]
    curves = []
    remarks = []
    span = 0.0
    for number, card in enumerate(cards):
        for twist in (twist for twist in _twists_of(card) if twist["formula"] == chain):
            energies = twist["energies"]
            angles = np.linspace(0, 90, len(energies))
            curves.append(
                Series(angles, energies, card["model"], nth_colour(number), marker=Marker.CIRCLE)
            )
            if twist["reference"] and card in _with_reference(cards):
                curves.append(
                    Series(angles, twist["reference"], card["reference"], GREY, Line.DASHED)
                )
            change = f"{card['model']} changes by {np.ptp(energies):.2g} eV"
            if np.ptp(energies) <= MARGIN * twist["noise"]:
                change += ", which is noise"
                span = max(span, FLAT_WITHIN, 10 * MARGIN * twist["noise"])
            remarks.append(f"{change}.")
    heights = np.concatenate([curve.y for curve in curves])
    margin = max(0.08 * np.ptp(heights), (span - np.ptp(heights)) / 2)
    return Plot(
        f"The twist of a straight chain, {chain}",
        Axis("twist (degrees)", ticks=[0, 45, 90]),
        Axis("eV above the flat chain", (heights.min() - margin, heights.max() + margin)),
        curves,
        "\n".join(remarks),
    )


def _dimer(cards: Sequence[Json], pair: str) -> Plot:
    """The axis is linear and suits the wells. What lies beyond it is given in words."""
    layers: list[Layer] = [Guide(y=0)]
    remarks = []
    depths = [LEAST_SPAN]
    for number, card in enumerate(cards):
        if pair not in card["dimers"]:
            continue
        distances = np.array(card["dimers"]["distances"])
        energies = np.array(card["dimers"][pair], float)
        colour = nth_colour(number)
        layers.append(Series(distances, energies, card["model"] if len(cards) > 1 else "", colour))
        well = deepest_well(distances, energies, _covalent_length(pair))
        words = "no well"
        if well is not None:
            words = f"a well {well.depth:.3g} eV deep at {well.length:.2f} Å"
            layers.append(Series([well.length], [-well.depth], "", colour, None, Marker.CIRCLE))
        depths.append(1.0 if well is None else well.depth)
        remarks.append(f"{card['model']}: {words}{_fault(card['repulsion'].get(pair))}.")
    return Plot(
        f"Two atoms: {formula(pair)}",
        Axis("distance (Å)", (0, FARTHEST)),
        Axis("eV above the separate atoms", (-1.5 * max(depths), 2 * max(depths))),
        layers,
        "\n".join(remarks),
    )


def deepest_well(distances: Array, energies: Array, covalent: float) -> Well | None:
    """By a parabola through the lowest local minimum and the points beside it.

    Args:
        distances: `[points]`, in Å.
        energies: `[points]`, in eV above the separate atoms. NaN where there is none.
        covalent: The sum of the covalent radii in Å. A dip within half of it is a hole, not a bond.
    """
    inner = energies[1:-1]
    is_minimum = (inner < energies[:-2]) & (inner <= energies[2:]) & (inner < -SHALLOWEST_WELL)
    minima = 1 + np.flatnonzero(is_minimum & (distances[1:-1] > covalent / 2))
    if not len(minima):
        return None
    lowest = minima[energies[minima].argmin()]
    around = slice(lowest - 1, lowest + 2)
    parabola = np.polyfit(distances[around], energies[around], 2)
    length = -parabola[1] / (2 * parabola[0])
    return Well(-float(np.polyval(parabola, length)), float(length))


def _covalent_length(pair: str) -> float:
    symbols = pair.split("-")
    return bond_length(atomic_numbers[symbols[0]], atomic_numbers[symbols[-1]])


def _fault(wall: Json | None) -> str:
    if wall is None or wall["ok"] is not False or wall.get("lowest") is None:
        return ""
    lowest = wall["lowest"]
    energy = f"{lowest:,.0f}" if 100 <= abs(lowest) < 1e5 else f"{lowest:.2g}"
    return f"; it falls to {energy} eV at {wall['distance']:.2g} Å"


def _with_reference(cards: Sequence[Json]) -> list[Json]:
    """The first card that has one, if any has."""
    return [card for card in cards if card["reference"]][:1]
