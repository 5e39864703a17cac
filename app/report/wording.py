"""Phrases that several reports share, and the closing lines of a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.oracle.bound import BEATS, BELOW
from app.oracle.hierarchy import TESTS

TEST_NAMES = {key: test.name for key, test in TESTS.items()}
GROUP_NAMES = {"O3": "O(3)", "SO3": "SO(3)"}


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def when(iteration: int | None) -> str:
    return "never" if iteration is None else f"at iteration {iteration}"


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


def bound_phrase(bound: Mapping[str, Any]) -> str:
    test, group = TEST_NAMES[bound["test"]], GROUP_NAMES[bound["group"]]
    return f"{test} under {group} at {counted(bound['hops'], 'hop')}"


def ruling_lines(ruling: Mapping[str, Any]) -> list[str]:
    verdicts, allowed = ruling["verdicts"], "100%" if ruling["distinguishable"] else "50%"
    tests = dict.fromkeys(["gwl", "igwl", ruling["test"]])
    verdict = "; ".join(f"{TEST_NAMES[test]} {when(verdicts[test])}" for test in tests)
    bound = bound_phrase(ruling)
    if ruling["lowest_order"] is not None:
        verdict += f"; the orientations differ from tensor order {ruling['lowest_order']} on"
        order = ruling["order"]
        bound = (
            "outputs of any tensor order"
            if order is None
            else f"outputs up to tensor order {order}"
        )
    elif verdicts["isomorphic"]:
        verdict += "; the graphs are isomorphic"
    return [f"Verdict:  {verdict}.", f"Bound:    {bound}, which allows {allowed}."]


def diagnosis(can_represent: bool | None) -> str:
    if can_represent is None:
        return "unreliable"
    return "can represent but did not learn" if can_represent else "cannot represent"


def closing_lines(result: Mapping[str, Any]) -> list[str]:
    standing, solved = result["outcome"], "solved" if result["solved"] else "not solved"
    if standing == BELOW and result["can_represent"] is None:
        standing += ". Its outputs are zero or change between copies of one graph; run gwl audit"
    elif standing == BELOW:
        standing += f". The model {diagnosis(result['can_represent'])} the difference"
    elif standing == BEATS:
        standing += ". The model or its declared bound has a bug; run gwl audit"
    return [
        f"{result['model']} on {result['pair']}",
        *ruling_lines(result["oracle"]),
        f"Accuracy: {result['accuracy']:.1%} on {result['test_graphs']} held-out copies, {solved}.",
        f"Result:   {standing}.",
        f"Saved in  {result['folder']}",
    ]
