"""From a card's measurements to its faults and its closing sentences."""

from collections.abc import Mapping
from typing import Any

from app.report.wording import TEST_NAMES, bound_phrase, counted

CAUSES = {
    "rotation": "look for absolute coordinates, or a non-linearity on vector components",
    "reflection": "if the model is meant to see chirality, declare model.bound.group=SO3",
    "translation": "the output depends on absolute coordinates",
    "permutation": "the output depends on the order of the nodes",
    "batching": "a graph's output depends on the rest of its batch",
}


def violations(card: Mapping[str, Any]) -> list[str]:
    """Broken symmetries and beaten bounds."""
    found, broken = [], {n for n, c in card["symmetry"].items() if c["declared"] and not c["ok"]}
    for name, check in card["symmetry"].items():
        if name in broken and not (name == "reflection" and "rotation" in broken):
            size = "not finite" if check["error"] is None else f"{check['error']:.1e}"
            found.append(f"Breaks {name} (relative error {size}): {CAUSES[name]}.")
    field = card["receptive_field"]
    if field["uses_given_edges"] is False:
        found.append("Ignores the given edges: it builds a graph of its own, or mixes all nodes.")
    elif field["ok"] is False:
        found.append(
            f"Its receptive field is at least {counted(field['measured'], 'hop')}, and its bound "
            f"declares {field['declared']}."
        )
    beaten = [
        name
        for name, pair in card["pairs"].items()
        if (pair["separated"] or pair.get("trained") == "learned")
        and not pair["oracle"]["distinguishable"]
    ]
    return found + ([f"Beats its bound on {', '.join(beaten)}."] if beaten else [])


def warnings(card: Mapping[str, Any]) -> list[str]:
    """Faults that break no declared symmetry or bound."""
    found = [
        f"On {name.replace('_', ' ')}, {check['fault']}."
        for name, check in card["robustness"].items()
        if not check["ok"]
    ]
    unreliable = [name for name, pair in card["pairs"].items() if pair["separated"] is None]
    if unreliable and not card["violations"]:
        found.append(
            f"Copies of one graph disagree, or give no output, on {', '.join(unreliable)}."
        )
    return found


def summary(card: Mapping[str, Any]) -> str:
    name = f"{card['model']} with {counted(card['num_layers'], 'layer')}"
    if card["violations"]:
        return f"{name} breaks what it declares, so it cannot be placed among the tests."
    pairs = {
        label: pair
        for label, pair in card["pairs"].items()
        if pair["separated"] is not None and pair["oracle"]["lowest_order"] is None
    }
    if not pairs:
        return f"{name} gives no reliable output on these pairs, so it cannot be placed."
    verdicts = [pair["oracle"]["verdicts"] for pair in pairs.values() if pair["separated"]]
    ceiling = next((t for t in TEST_NAMES if all(v.get(t) is not None for v in verdicts)), "gwl")
    weaker = list(TEST_NAMES)[: list(TEST_NAMES).index(ceiling)]
    place = f"separates nothing here that {TEST_NAMES[ceiling]} does not"
    if not verdicts:
        place = "separates none of these pairs, which all defeat IGWL(2), the test of distances"
    elif weaker:
        place = f"goes beyond {TEST_NAMES[weaker[-1]]}, and {place}"
    missed = [
        n
        for n, pair in pairs.items()
        if pair["oracle"]["distinguishable"] and not pair["separated"]
    ]
    reach = f"falls short of it on {', '.join(missed)}" if missed else "reaches it on every pair"
    return f"{name} {place}. Its bound is {bound_phrase(card['bound'])}, and it {reach}."
