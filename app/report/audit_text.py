"""A report card in words."""

from typing import TYPE_CHECKING

from app.oracle.hierarchy import TESTS
from app.report.wording import aligned, bound_phrase, counted, rotor_phrase

if TYPE_CHECKING:
    from app.experiments.audit.card import Card
    from app.experiments.audit.pairs import PairCheck
    from app.experiments.audit.symmetry import Symmetry

ANSWERS = {True: "yes", False: "no", None: "unreliable"}


def card_lines(card: "Card") -> list[str]:
    faults = [f"FAULT    {text}" for text in card.violations]
    faults += [f"WARNING  {text}" for text in card.warnings]
    faults += [f"Note: {text}" for text in card.notes]
    sections = [
        [heading(card)],
        _symmetry(card),
        [f"{name:<22}{value}" for name, value, _ in facts(card)],
        _pairs(card),
        _chains(card),
        _suite(card),
        faults,
        [card.summary],
    ]
    return [line for section in sections if section for line in ("", *section)][1:]


def heading(card: "Card") -> str:
    layers = counted(card.num_layers, "layer")
    return f"{card.model}, {layers}. Bound: {bound_phrase(card.bound)}"


def facts(card: "Card") -> list[tuple[str, str, bool | None]]:
    """(name, value, whether it is in order), with None for what is neither good nor bad."""
    field, order, fold = card.receptive_field, card.body_order, card.highest_fold
    reach = "unreliable" if field.measured is None else counted(field.measured, "hop")
    reach += " or more" if (field.measured or 0) > field.declared else ""
    is_local = not TESTS[card.bound.test].on_request
    needs_edges = field.uses_given_edges if card.bound.cutoff is None else None
    return [
        *(
            (name.replace("_", " ").capitalize(), "finite" if check.ok else "FAILS", check.ok)
            for name, check in card.robustness.items()
        ),
        ("Position gradients", _gradients(card), card.gradients.ok),
        (
            "Receptive field",
            f"{reach}, {field.declared} declared" if is_local else "not local",
            field.ok,
        ),
        ("Uses the given edges", ANSWERS[field.uses_given_edges], needs_edges),
        ("Body order, 1 layer", {None: "unknown", 5: "5 or more"}.get(order, str(order)), None),
        ("Sees rotors turn", rotor_phrase(card.tensor_order, "unreliable"), None),
        ("Sees chirality", ANSWERS[card.chirality], None),
        ("Highest fold", {None: "no equivariant readout", 0: "none"}.get(fold, str(fold)), None),
    ]


def training_outcome(pair: "PairCheck") -> str:
    return getattr(pair, "trained", "")


def symmetries(card: "Card") -> dict[str, "Symmetry"]:
    """Without those that do not apply to the model."""
    return {key: one for key, one in card.symmetry.items() if one.declared or key == "reflection"}


def _gradients(card: "Card") -> str:
    error = _number(card.gradients.error)
    return (
        f"right, to {error}" if card.gradients.ok else f"WRONG, by {error}".removesuffix(", by -")
    )


def _suite(card: "Card") -> list[str]:
    rows = [["Suite", "pairs", "allowed", "separated", "simplest missed"]]
    for axis, score in card.suite.items():
        counts = map(str, (score.pairs, score.allowed, score.separated))
        rows.append([axis, *counts, "(skipped)" if score.skipped else "".join(score.missed[:1])])
    return aligned(rows)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.0e}"


def _symmetry(card: "Card") -> list[str]:
    row = "{:<14}{:>8}{:>9}{:>8}   {}".format
    lines = [row("Relative error", "float64", "float32", "bf16", "")]
    for name, check in symmetries(card).items():
        errors = (_number(getattr(check, key)) for key in ("error", "error_float32", "error_bf16"))
        state = "ok" if check.ok else "BROKEN" if check.declared else "not declared"
        lines.append(row(name, *errors, state))
    return [line.rstrip() for line in lines]


def _pairs(card: "Card") -> list[str]:
    widths = max(map(len, card.pairs)) + 2, 7, 7, 9, 12, 10, 8, 1
    row = "".join(f"{{:<{width}}}" for width in widths).format
    trained = "trained" if any(training_outcome(pair) for pair in card.pairs.values()) else ""
    lines = [row("Pair", "IGWL", "GWL", "allowed", "separated", "distance", "spread", trained)]
    for name, pair in card.pairs.items():
        oracle = pair.oracle
        never = {
            "igwl": "never",
            "gwl": f"> {oracle.periodic_depth}" if oracle.periodic_depth else "never",
        }
        verdicts = [never[t] if (v := oracle.verdicts.get(t, "-")) is None else v for t in never]
        if oracle.lowest_order:
            verdicts = ["order", f"≥ {oracle.lowest_order}"]
        answers = ANSWERS[oracle.distinguishable], ANSWERS[pair.separated]
        numbers = _number(pair.distance), _number(pair.spread)
        lines.append(row(name, *verdicts, *answers, *numbers, training_outcome(pair)))
    return [line.rstrip() for line in lines]


def _chains(card: "Card") -> list[str]:
    if not (chains := card.min_layers):
        return []
    rows: dict[str, list] = {
        "k-chains, k": list(chains),
        "GWL needs": [row.gwl or "never" for row in chains.values()],
        "fewest layers": [row.layers or ("-" if row.reliable else "?") for row in chains.values()],
    }
    lines = [f"{name:<16}" + "".join(f"{value:>6}" for value in row) for name, row in rows.items()]
    keys = {"-": "no difference seen within 8 layers", "?": "unreliable"}
    lines[-1] += "".join(
        f"   {mark} {text}" for mark, text in keys.items() if mark in rows["fewest layers"]
    )
    return lines
