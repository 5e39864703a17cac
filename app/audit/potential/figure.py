"""The plots of one potential or several: the twist of cumulenes, and dimer curves.

They read cards as JSON, so that saved cards serve like new ones.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.audit.potential.dimers import formula
from app.audit.potential.noise import MARGIN
from app.audit.potential.repulsion import SHORT
from app.audit.potential.species import Species
from app.geometry.graph import Array
from app.report.blocks import State
from app.report.plots import GREY, Axis, Band, Guide, Layer, Line, Marker, Plot, Series, nth_colour
from app.stored import Json

MOST_DIMERS = 12  # those with a fault come first
FLAT_WITHIN = 0.01  # eV; the least that the axis spans for a twist that no model sees
SHALLOWEST_WELL = 1e-3  # eV
LEAST_SPAN = 0.05  # eV, of a dimer's axis
SPAN_WITHOUT_A_WELL = 1.0  # eV
FARTHEST = 6.5  # Å


class DimerBond(NamedTuple):
    depth: float  # eV below the separate atoms
    length: float  # Å


def potential_plots(cards: Sequence[Json]) -> list[Plot]:
    """The plots of these cards together, each given as the content of its `audit.json`."""
    plots = []
    if any(_twists_of(card) for card in cards):
        plots += [_barrier_plot(cards), _torsion_plot(cards)]
    for pair in _pairs_to_show(cards):
        plots.append(_dimer_plot(cards, pair))
    return plots


def deepest_well(distances: Array, energies: Array, usual: float) -> DimerBond | None:
    """The bond of a dimer, by a parabola through its lowest local minimum and the points beside it.

    Args:
        distances: `[points]`, in Å.
        energies: `[points]`, in eV above the separate atoms. NaN where there is none.
        usual: The sum of the atoms' radii in Å. A dip within half of it is a hole, not a bond.
    """
    inner = energies[1:-1]
    is_minimum = (inner < energies[:-2]) & (inner <= energies[2:])
    is_a_bond = (inner < -SHALLOWEST_WELL) & (distances[1:-1] > SHORT * usual)
    minima = 1 + np.flatnonzero(is_minimum & is_a_bond)
    if len(minima) == 0:
        return None
    lowest = minima[energies[minima].argmin()]
    around = slice(lowest - 1, lowest + 2)
    parabola = np.polyfit(distances[around], energies[around], 2)
    length = -parabola[1] / (2 * parabola[0])
    return DimerBond(-float(np.polyval(parabola, length)), float(length))


def _pairs_to_show(cards: Sequence[Json]) -> list[str]:
    faulty = []
    sound = []
    for card in cards:
        for pair, wall in card["repulsion"].items():
            if wall["ok"] is False:
                faulty.append(pair)
            else:
                sound.append(pair)
    return list(dict.fromkeys(faulty + sound))[:MOST_DIMERS]


def _twists_of(card: Json) -> list[Json]:
    return card["reach"]["twists"]


def _first_with_a_reference(cards: Sequence[Json]) -> Json | None:
    """Its reference is drawn for all."""
    for card in cards:
        if card["reference"]:
            return card
    return None


def _barrier_plot(cards: Sequence[Json]) -> Plot:
    """A barrier within the noise says nothing, and is drawn at the noise."""
    curves = []
    noises_by_card = []
    for number, card in enumerate(cards):
        twists = _twists_of(card)
        lengths = [twist["length"] for twist in twists]
        barriers = [max(np.ptp(twist["energies"]), twist["noise"]) for twist in twists]
        colour = nth_colour(number)
        curves.append(Series(lengths, barriers, card["model"], colour, marker=Marker.CIRCLE))
        if twists:
            noises_by_card.append([twist["noise"] for twist in twists])

    with_reference = _first_with_a_reference(cards)
    if with_reference is not None:
        twists = [twist for twist in _twists_of(with_reference) if twist["reference"]]
        lengths = [twist["length"] for twist in twists]
        barriers = [np.ptp(twist["reference"]) for twist in twists]
        curves.append(Series(lengths, barriers, with_reference["reference"], GREY, Line.DASHED))

    bottom = min(min(noises) for noises in noises_by_card) / 3
    top = 3 * max(1.0, *(np.max(curve.y, initial=0) for curve in curves))
    noise_of_the_quietest = min(max(noises) for noises in noises_by_card)
    band = Band(bottom, MARGIN * noise_of_the_quietest, State.NEUTRAL, "lost in the noise")
    return Plot(
        "The barrier to twisting a straight chain",
        Axis("length from end to end (Å)"),
        Axis("eV, logarithmic", (bottom, top), is_log=True),
        [band, *curves],
    )


def _chain_to_show(cards: Sequence[Json]) -> str:
    """The formula of the shortest chain that some potential is blind to, or else of the last."""
    twists = []
    for card in cards:
        twists += _twists_of(card)
    unseen = [twist for twist in twists if not twist["seen"]]
    if not unseen:
        return twists[-1]["formula"]
    shortest = min(unseen, key=lambda twist: twist["length"])
    return shortest["formula"]


def _torsion_plot(cards: Sequence[Json]) -> Plot:
    """The energy of one chain over its dihedral angle, on an axis that makes noise look flat."""
    chain = _chain_to_show(cards)
    with_reference = _first_with_a_reference(cards)
    curves = []
    remarks = []
    least_span = 0.0
    for number, card in enumerate(cards):
        for twist in _twists_of(card):
            if twist["formula"] != chain:
                continue
            energies = twist["energies"]
            dihedrals = np.linspace(0, 90, len(energies))
            colour = nth_colour(number)
            curves.append(Series(dihedrals, energies, card["model"], colour, marker=Marker.CIRCLE))
            if twist["reference"] and card == with_reference:
                reference = twist["reference"]
                curves.append(Series(dihedrals, reference, card["reference"], GREY, Line.DASHED))
            remark = f"{card['model']} changes by {np.ptp(energies):.2g} eV"
            if np.ptp(energies) <= MARGIN * twist["noise"]:
                remark += ", which is noise"
                least_span = max(least_span, FLAT_WITHIN, 10 * MARGIN * twist["noise"])
            remarks.append(f"{remark}.")
    heights = np.concatenate([curve.y for curve in curves])
    padding = max(0.08 * np.ptp(heights), (least_span - np.ptp(heights)) / 2)
    return Plot(
        f"The twist of a straight chain, {chain}",
        Axis("twist (degrees)", ticks=[0, 45, 90]),
        Axis("eV above the flat chain", (heights.min() - padding, heights.max() + padding)),
        curves,
        "\n".join(remarks),
    )


def _dimer_plot(cards: Sequence[Json], pair: str) -> Plot:
    """The axis is linear and suits the wells. What lies beyond it is given in words."""
    layers: list[Layer] = [Guide(y=0)]
    remarks = []
    span = LEAST_SPAN
    for number, card in enumerate(cards):
        if pair not in card["dimers"]:
            continue
        distances = np.array(card["dimers"]["distances"])
        energies = np.array(card["dimers"][pair], float)
        colour = nth_colour(number)
        legend = ""
        if len(cards) > 1:
            legend = card["model"]
        layers.append(Series(distances, energies, legend, colour))
        bond = deepest_well(distances, energies, _usual_length(pair))
        if bond is None:
            words = "no well"
            span = max(span, SPAN_WITHOUT_A_WELL)
        else:
            words = f"a well {bond.depth:.3g} eV deep at {bond.length:.2f} Å"
            span = max(span, bond.depth)
            layers.append(Series([bond.length], [-bond.depth], "", colour, None, Marker.CIRCLE))
        fault = _fault_in_words(card["repulsion"].get(pair))
        remarks.append(f"{card['model']}: {words}{fault}.")
    return Plot(
        f"Two atoms: {formula(pair)}",
        Axis("distance (Å)", (0, FARTHEST)),
        Axis("eV above the separate atoms", (-1.5 * span, 2 * span)),
        layers,
        "\n".join(remarks),
    )


def _usual_length(pair: str) -> float:
    species = Species.of(pair.split("-"))
    return species.bond_length(species.numbers[0], species.numbers[-1])


def _fault_in_words(wall: Json | None) -> str:
    if wall is None or wall["ok"] is not False or wall.get("lowest") is None:
        return ""
    lowest = wall["lowest"]
    energy = f"{lowest:.2g}"
    if 100 <= abs(lowest) < 1e5:
        energy = f"{lowest:,.0f}"
    return f"; it falls to {energy} eV at {wall['distance']:.2g} Å"
