"""A potential's card in words. It is read as JSON, so that saved cards print like new ones."""

import textwrap
from typing import Any

from app.report.wording import aligned, counted, rotor_phrase
from app.storage import Json

MARKS = {"violation": "FAULT", "warning": "WARNING", "blind spot": "BLIND"}
STATES = {True: "ok", False: "FAILS", None: "not measured"}


def potential_lines(card: Json) -> list[str]:
    findings = [
        textwrap.fill(
            one["text"], 100, initial_indent=f"{MARKS[one['kind']]:<9}", subsequent_indent=" " * 9
        )
        for one in card["findings"]
    ]
    notes = [f"Note: {text}" for text in card["notes"]]
    sections = [[card["summary"]], findings, aligned(potential_facts(card)), _pairs(card), notes]
    return [line for section in sections if section for line in ("", *section)][1:]


def potential_facts(card: Json) -> list[tuple[str, str]]:
    reach = card["reach"]
    longest = reach["twists"][-1]["length"] if reach["twists"] else None

    def twist(key: str) -> str:
        return _length(reach[key]) + " or more" * (reach[key] is not None and reach[key] == longest)

    def check(result: Json, unit: str = " eV") -> str:
        size = "" if not result["error"] else f", {result['error']:.0e}{unit}"
        return STATES[result["ok"]] + size

    is_measured = any(value is not None for value in card["dimers"][card["elements"][0]])
    walls, seen = card["repulsion"], sum(one["separated"] for one in card["pairs"].values())
    return [
        (
            "Versions",
            ", ".join(f"{name} {number}" for name, number in card["versions"].items()) or "-",
        ),
        ("Noise", f"{card['noise']['energy']:.0e} eV"),
        *((name.capitalize(), check(result)) for name, result in card["symmetry"].items()),
        ("Extensivity", check(card["extensivity"])),
        ("Forces", check(card["forces"], unit="")),
        ("Smoothness", check(card["smoothness"])),
        *(
            (f"Wall of {symbol}2", wall["fault"] or STATES[wall["ok"]])
            for symbol, wall in walls.items()
        ),
        ("Cutoff", _length(reach["cutoff"], "none within 12 Å" if is_measured else STATES[None])),
        ("Feels a displacement to", _length(reach["displacement"])),
        ("Feels a twist to", twist("twist")),
        ("  in the energy alone", twist("twist_in_energy")),
        ("Sees rotors turn", rotor_phrase(card["tensor_order"], STATES[None])),
        ("Sees", f"{seen} of {counted(len(card['pairs']), 'pair')}"),
    ]


def _length(value: float | None, unknown: str = STATES[None]) -> str:
    return unknown if value is None else f"{value:g} Å"


def _pairs(card: Json) -> list[str]:
    def size(value: Any) -> str:
        return "" if value is None else f"{abs(value):.1e}"

    rows = [["Pair, in eV", "difference", "noise", "outcome", card["reference"] or ""]]
    for name, one in card["pairs"].items():
        rows.append(
            [
                name,
                size(one["difference"]),
                f"{one['noise']:.0e}",
                one["outcome"],
                size(one["reference"]),
            ]
        )
    return aligned(rows)
