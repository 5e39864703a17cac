"""Saved cards side by side."""

from collections.abc import Sequence

from app.report.audit_text import ANSWERS
from app.report.potential import potential_facts
from app.report.wording import aligned, rotor_phrase
from app.storage import Json


def is_of_a_potential(card: Json) -> bool:
    return card.get("kind") == "potential"


def side_by_side(cards: Sequence[Json]) -> list[str]:
    facts = [
        dict((potential_facts if is_of_a_potential(card) else _network)(card)) for card in cards
    ]
    arguments = [card.get("arguments", {}) for card in cards]
    shared = [key for key in arguments[0] if all(key in own for own in arguments)]
    varied = [key for key in shared if any(own[key] != arguments[0][key] for own in arguments)]
    rows = [["", *(card["model"] for card in cards)]]
    rows += [[key, *(str(own[key]) for own in arguments)] for key in varied]
    names = dict.fromkeys(name for own in facts for name in own)
    return aligned(rows + [[name, *(own.get(name, "-") for own in facts)] for name in names])


def _network(card: Json) -> list[tuple[str, str]]:
    """Cards of earlier releases lack the suite and the rotors."""
    suite = card.get("suite", {})
    return [
        ("Violations", str(len(card["violations"]))),
        ("Warnings", str(len(card["warnings"]))),
        ("Body order, 1 layer", str(card["body_order"] or "-")),
        ("Sees rotors turn", rotor_phrase(card.get("tensor_order"), "-")),
        ("Sees chirality", ANSWERS[card["chirality"]]),
        *(
            (f"Suite: {axis}", f"{one['separated']} of {one['allowed']}")
            for axis, one in suite.items()
        ),
    ]
