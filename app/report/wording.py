"""Phrases that several reports share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from app.oracle.bound import Bound, Ruling
from app.oracle.hierarchy import TESTS
from app.oracle.orders import Need

GROUP_NAMES = {"O3": "O(3)", "SO3": "SO(3)"}
ANSWERS = {True: "yes", False: "no", None: "unreliable"}


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def spelled(number: int) -> str:
    words = "zero one two three four five six seven eight nine ten eleven twelve"
    return words.split()[number] if number <= 12 else f"{number:,}"


def when(iteration: int | None, followed_to: int | None = None) -> str:
    """`followed_to` is the depth up to which a "never" is known."""
    if iteration is not None:
        return f"at iteration {iteration}"
    return "never" if followed_to is None else f"not by iteration {followed_to}"


def is_open(verdicts: Mapping[str, Any], test: str) -> bool:
    """Whether a test's "never" on two crystals holds only as far as GWL has followed them."""
    follows_gwl = test == "gwl" or bool(TESTS[test].message_order)
    return follows_gwl and verdicts.get("gwl") is None and not verdicts.get("isomorphic")


def needs_phrase(needs: Sequence[Need]) -> str:
    """
    >>> needs_phrase([{"order": 1, "layers": 3}, {"order": 4, "layers": 2}])
    'tensor order 1 and 3 layers, or tensor order 4 and 2 layers'
    """
    return ", or ".join(
        f"tensor order {need['order']} and {counted(need['layers'], 'layer')}" for need in needs
    )


def verdict_phrase(ruling: Ruling, test: str) -> str:
    return when(
        ruling.verdicts[test], ruling.periodic_depth if is_open(ruling.verdicts, test) else None
    )


def spans(numbers: Sequence[int], most: int = 12) -> str:
    """`0-3, 7, 9`, cut short after `most` items."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    items = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(items[:most]) + (f", … ({len(numbers):,} in all)" if len(items) > most else "")


def listed(names: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def bound_phrase(bound: Bound) -> str:
    test, group = TESTS[bound.key].name, GROUP_NAMES[bound.group]
    graph = "" if bound.cutoff is None else f" of up to {bound.cutoff:g} Å"
    if not bound.local:
        return f"that of a global model under {group}"
    if not TESTS[bound.test].local:
        return f"{test} at {counted(bound.hops, 'iteration')}{graph and ' on edges' + graph}"
    return f"{test} under {group} at {counted(bound.hops, 'hop')}{graph}"


def rotor_phrase(order: int | None, unknown: str) -> str:
    return {None: unknown, 0: "none"}.get(order, f"up to {order}-fold")


def forms_in(about: str) -> tuple[str, str] | None:
    """What the two conformers of a built-in pair are called, where its description ends on that.

    >>> forms_in("The cumulene C5H4, flat or twisted by 90°.")
    ('flat', 'twisted by 90°')
    """
    match = re.search(r"\b(eclipsed|flat|cis) or ([\w °]+)\.$", about)
    return None if match is None else (match[1], match[2])


def diagnosis(can_represent: bool | None) -> str:
    """Of a model that did not learn a pair. Only its bound can show that it cannot."""
    if can_represent is None:
        return "no difference seen untrained"
    return "can represent but did not learn" if can_represent else "cannot represent"


def in_mev(value: float) -> str:
    """A value in eV, as the number of meV.

    >>> [in_mev(value) for value in (0.0, 0.00234, -0.0432, 1.5)]
    ['0', '2.3', '-43', '1,500']
    """
    return f"{1000 * value:.2g}" if abs(value) < 0.01 else f"{1000 * value:,.0f}"


def scientific(value: float | None) -> str:
    return "-" if value is None else f"{value:.0e}"


def first_few(lines: list[str], most: int = 5) -> list[str]:
    more = [f"and {len(lines) - most:,} more, which --json lists"] if len(lines) > most else []
    return lines[:most] + more
