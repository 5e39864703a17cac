"""A search's result in words."""

from typing import TYPE_CHECKING

from app.report.wording import TEST_NAMES, bound_phrase, counted, first_few, indented, when

if TYPE_CHECKING:
    from app.experiments.search.run import Search

SHOWN = 12  # moves


def search_lines(result: "Search") -> list[str]:
    effort = f"{counted(result.starts, 'start')} in {result.seconds:.0f} s"
    if result.out_of_time:
        effort += ", when the budget ran out"
    answer = _find(result) if result.found else _no_find(result)
    return [*answer, *_moves(result), "", f"Optimised {effort}."]


def _find(result: "Search") -> list[str]:
    oracle, margins = result.oracle, result.margins
    assert oracle and margins and result.graphs
    atoms = " and ".join(dict.fromkeys(str(len(graph["z"])) for graph in result.graphs))
    weights = "its own weights, and maybe not with others"
    if not result.own_weights:
        weights = "weights that the search never saw"
    return [
        f"{result.model} gives one output for two structures of {atoms} atoms, "
        "though its bound tells them apart.",
        "",
        f"Bound:    {bound_phrase(result.bound)}.",
        f"Verdict:  {TEST_NAMES[oracle.test]} {when(oracle.iteration)}, "
        f"also at a tolerance of {margins.tolerance:g} Å.",
        f"Outputs:  {margins.distance:.0e} apart with {weights}; rounding is {margins.spread:.0e}.",
        f"Closest:  two atoms {margins.closest_atoms:.2f} Å apart.",
    ]


def _no_find(result: "Search") -> list[str]:
    return [
        f"Found no pair that {result.model} confuses and its bound tells apart.",
        "Finding nothing proves nothing: another seed or a larger budget may find one.",
        "",
        f"Bound:    {bound_phrase(result.bound)}.",
    ]


def _moves(result: "Search") -> list[str]:
    if result.moves is None:
        return []
    if not result.moves:
        return ["", f"The model sees every move of {result.start} that was tried."]
    lines = []
    for certified, heading in (
        (True, f"Moves of {result.start} that the model does not see, though its bound can"),
        (False, f"Moves of {result.start} that no model under this bound can see at this cutoff"),
    ):
        if listed := [move.description for move in result.moves if move.certified is certified]:
            lines += ["", f"{heading} (atoms from 0):", *first_few(indented(listed), SHOWN)]
    return lines
