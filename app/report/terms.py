"""The terms that reports use, each explained in a line. The page and the terminal share them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """One term.

    Attributes:
        name: As a glossary lists it.
        pattern: A regular expression for the words that stand for it.
        meaning: For a chemist who has read none of our docs.
        is_common: Most readers know it, so the terminal spends no line on it.
    """

    name: str
    pattern: str
    meaning: str
    is_common: bool = False


# Where two patterns match at one place, the earlier one wins.
TERMS = (
    Term(
        "tensor order",
        r"[Tt]ensor[ _]orders?|tensors of order",
        "The l_max that atoms pass on: 0 for numbers, 1 for vectors, 3 for a methyl's dihedral.",
    ),
    Term(
        "body order",
        r"[Bb]ody[ _]orders?",
        "How many atoms one layer relates at once: 2 for distances, 3 for angles, 4 for more.",
    ),
    Term(
        "bound",
        r"[Bb]ounds?",
        "The most that an architecture can tell apart, however it is trained.",
    ),
    Term(
        "orientations",
        r"orientations(?= across|, through)",
        "How the surroundings of two atoms are rotated against each other, as in a torsion.",
    ),
    Term("hop", r"[Hh]ops?", "One step from an atom to a neighbour. Most layers add one."),
    Term("iteration", r"iterations?", "One round of a test, which is like one layer of a network."),
    Term(
        "floor",
        r"[Ff]loors?(?!\()",
        "The error that no training removes, since frames that look alike have different labels.",
    ),
    Term(
        "IGWL(k)",
        r"IGWL\(\d\)",
        "The best network that passes only numbers and sees k atoms at once. SchNet has k = 2.",
    ),
    Term(
        "IGWL",
        r"IGWL",
        "The best network that passes only numbers: it sees whole neighbourhoods, but no twists.",
    ),
    Term("GWL(L)", r"GWL\(L=\d+\)", "The best network that passes tensors up to order L."),
    Term(
        "GWL",
        r"GWL",
        "The best network that passes messages: it also sees how neighbourhoods are rotated.",
    ),
    Term("k-FWL", r"\d-FWL", "The best network that keeps a state for every k nodes together."),
    Term(
        "N(t,d)-WL",
        r"N\(\d,\d\)-WL",
        "The best network that looks at t nodes together, within d hops of each node.",
    ),
    Term("WL", r"WL", "The best network that sees the elements and the edges, but no positions."),
    Term(
        "directional",
        r"directional",
        "The best network that passes numbers from edge to edge with their angle, as DimeNet does.",
    ),
    Term("O(3)", r"O\(3\)", "Rotations and mirrorings: mirror images count as one structure."),
    Term("SO(3)", r"SO\(3\)", "Rotations alone: mirror images count as different structures."),
    Term("oracle", r"[Oo]racle", "Our exact calculation of what a bound can tell apart."),
    Term(
        "k-chains",
        r"(?:k|\d+)-chains?",
        "Two chains of k atoms whose ends point the same way, or opposite ways. They test depth.",
    ),
    Term("suite", r"[Ss]uite", "Our fixed set of pairs of structures, on which models are ranked."),
    Term(
        "collide",
        r"[Cc]ollides?|Collisions",
        "Different structures collide if they look the same to a model.",
        is_common=True,
    ),
    Term(
        "isomorphic",
        r"[Ii]somorphic",
        "The same but for the position, the orientation and the numbering of the atoms.",
        is_common=True,
    ),
    Term(
        "blind spot",
        r"blind spots?",
        "A real difference between two structures that the model cannot see.",
        is_common=True,
    ),
    Term("probe", r"[Pp]robes?", "A structure that we built to test the model.", is_common=True),
    Term("cutoff", r"[Cc]utoffs?", "Atoms within this distance are neighbours.", is_common=True),
    Term("RMSE", r"RMSE", "The root of the mean squared error.", is_common=True),
    Term("MAE", r"MAE", "The mean absolute error.", is_common=True),
    Term(
        "equivariant",
        r"[Ee]quivarian(?:t|ce)",
        "Its output rotates with the structure, as forces do.",
        is_common=True,
    ),
    Term(
        "invariant",
        r"[Ii]nvarian(?:t|ce)",
        "Its output stays as it is when the structure rotates, as an energy does.",
        is_common=True,
    ),
)
# A term is no part of a flag, a key or a file's name, such as --cutoff, bound.hops or suite.xyz.
ANY_TERM = re.compile(
    r"(?<![\w./=-])(?:" + "|".join(f"({term.pattern})" for term in TERMS) + r")(?![\w=/]|\.\w)"
)


def term_of(match: re.Match[str]) -> Term:
    """For a match of `ANY_TERM`."""
    assert match.lastindex is not None
    return TERMS[match.lastindex - 1]


def terms_in(text: str) -> list[Term]:
    """In the order in which they first appear.

    >>> [term.name for term in terms_in("IGWL(2) at 3 hops, with --cutoff 5 and bound.hops=3")]
    ['IGWL(k)', 'hop']
    """
    return list(dict.fromkeys(map(term_of, ANY_TERM.finditer(text))))
