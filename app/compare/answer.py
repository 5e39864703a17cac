"""The sentences with which a comparison opens: what it means for models."""

from fractions import Fraction
from math import ceil, floor, log10

from app.compare.networks import Networks
from app.compare.result import PairComparison
from app.geometry.graph import Pair
from app.oracle.hierarchy import TESTS
from app.oracle.refinements.fwl import MAX_NODES
from app.report.wording import GROUP_NAMES, counted, listed, needs_phrase, spelled


def for_plain_graphs(result: PairComparison, nodes: int) -> str:
    """The answer for graphs without positions, of which the larger has so many `nodes`."""
    verdicts = result.verdicts
    if verdicts.get("isomorphic"):
        return "They are one graph: no model can tell them apart."
    if verdicts["wl"] is not None:
        return f"An ordinary GNN can tell them apart with {counted(verdicts['wl'], 'layer')}."
    separating = [test.name for test in TESTS.values() if verdicts.get(test.key) is not None]
    if separating:
        names = " or ".join(separating)
        return f"No ordinary GNN can tell them apart. A network as strong as {names} can."

    sentence = "No ordinary GNN can tell them apart, nor can any test that was run."
    untried = []
    for k, most_nodes in MAX_NODES.items():
        if nodes <= most_nodes and f"fwl_{k}" not in verdicts:
            untried.append(f"fwl_{k}")
    if untried:
        sentence += f" Try --tests {','.join(untried)}."
    return sentence


def for_one_structure(result: PairComparison) -> list[str]:
    """The answer for isomorphic structures."""
    models = f"no {GROUP_NAMES[result.group]}-invariant model"
    return [f"They are one structure: {models} can tell them apart.", *_hints(result)]


def for_another_cell(pair: Pair) -> list[str]:
    """The answer for one structure in two different cells."""
    sizes = {"A": len(pair.graphs[0]), "B": len(pair.graphs[1])}
    small, large = sorted(sizes, key=lambda side: sizes[side])
    ratio = Fraction(sizes[large], sizes[small])
    if ratio == 1:
        return ["They are the same structure. Only the cell or the box around it differs."]
    small_cells = spelled(ratio.numerator)
    if ratio.denominator == 1:
        relation = f"the cell of {large} holds {small_cells} of {small}'s"
    else:
        large_cells = spelled(ratio.denominator)
        relation = f"{large_cells} cells of {large} hold as much as {small_cells} of {small}"
    return [
        f"They are the same crystal: {relation}.",
        "The verdicts are for the cells as given, since a summed readout counts the atoms.",
    ]


def for_different_structures(
    result: PairComparison, networks: Networks, has_vectors: bool
) -> list[str]:
    """The answer for different structures of one composition: what it takes to tell them apart."""
    lines = _what_it_takes(result) + _hints(result) + _able_networks(networks)
    if has_vectors:
        lines.append("None of the built-in networks reads their node vectors.")
    return lines + _first_difference(result)


def unable_networks(networks: Networks, periodic_depth: int) -> list[str]:
    """Sentences on the networks that cannot separate the pair. There may be none."""
    able = set()
    for names in networks.able.values():
        able.update(names)
    never = [name for name in networks.never if name not in able]
    never_by_default = [name for name in networks.never if name in able]

    sentences = []
    if networks.unknown:
        reach = counted(periodic_depth, "hop")
        names_unknown = listed(networks.unknown)
        sentences.append(f"{names_unknown} cannot within {reach}; --layers looks further.")
    if never:
        sentences.append(f"{listed(never)} never can.")
    if never_by_default:
        sentences.append(f"With their default settings, {listed(never_by_default)} never can.")
    if networks.too_coarse:
        sentences.append(
            f"One layer of {listed(networks.too_coarse, 'or')} cannot at its default tensor order, "
            "and no bound says whether more layers help."
        )
    return sentences


def _what_it_takes(result: PairComparison) -> list[str]:
    if result.verdicts["gwl"] is None and result.periodic_depth is None:
        return [
            "To tell them apart, take a larger --cutoff.",
            "They differ only in how unconnected parts lie to each other.",
        ]
    line = "They are different structures."
    order = result.harmonic_order
    if order is not None and order > 1:
        line += (
            f" Telling them apart needs 1 layer, and tensor order {order} in a layer that sums "
            "spherical harmonics. No tensor need pass between layers."
        )
    elif result.needs:
        line += f" Telling them apart needs {needs_phrase(result.needs)}."
    return [line]


def _hints(result: PairComparison) -> list[str]:
    if result.mirror_images:
        return ["They are mirror images: the same under O(3), and different under SO(3)."]
    if result.near_match is None:
        return []
    # Round up to two digits, so that the tolerance is sure to be enough.
    error = result.near_match["error"]
    last_digit = 10 ** (floor(log10(error)) - 1)
    option = f"--tolerance {ceil(error / last_digit) * last_digit:.2g}"
    if result.near_match["mirrored"]:
        return [f"They would match as mirror images, under O(3), at a looser tolerance: {option}"]
    return [f"They would match at a looser tolerance: {option}"]


def _able_networks(networks: Networks) -> list[str]:
    options = []
    for (layers, overrides), names in sorted(networks.able.items()):
        option = f"{counted(layers, 'layer')} of {listed(names, 'or')}"
        if overrides:
            option += f" with {overrides}"
        options.append(option)
    if not options:
        return []
    return [f"Of the built-in networks, take at least {'; or '.join(options)}."]


def _first_difference(result: PairComparison) -> list[str]:
    """What the weakest test sees that separates the pair as early as GWL."""
    verdicts = result.verdicts
    if verdicts["gwl"] is None or result.undecided:
        return []
    weakest = next(key for key in TESTS if verdicts.get(key) == verdicts["gwl"])
    sentence = f"The first difference lies in {TESTS[weakest].sees}"
    if weakest in ("igwl_3", "igwl_4"):
        sentence += f", and takes body order {weakest.removeprefix('igwl_')}"
    return [f"{sentence}."]
