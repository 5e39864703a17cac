"""The closing lines of a training run, and of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.oracle.bound import BEATS, BELOW, Ruling
from app.report.wording import TEST_NAMES, aligned, bound_phrase, counted, diagnosis, verdict_phrase

if TYPE_CHECKING:
    from app.training.run import Result


@dataclass(frozen=True)
class Job:
    """One run of a sweep."""

    label: str
    result: "Result | None" = None
    folder: Path | None = None
    error: str | None = None


def ruling_lines(ruling: Ruling) -> list[str]:
    tests = [key for key in dict.fromkeys(["gwl", "igwl", ruling.test]) if key in ruling.verdicts]
    verdict = "; ".join(f"{TEST_NAMES[test]} {verdict_phrase(ruling, test)}" for test in tests)
    bound = bound_phrase(ruling)
    if ruling.lowest_order is not None:
        verdict += f"; the orientations differ from tensor order {ruling.lowest_order} on"
        bound = f"outputs up to tensor order {ruling.order}"
        if ruling.order is None:
            bound = "outputs of any tensor order"
    elif ruling.verdicts.get("isomorphic"):
        verdict += "; the graphs are isomorphic"
    return [f"Verdict:  {verdict}.", f"Bound:    {bound}, which allows {_allowed(ruling)}."]


def closing_lines(result: "Result", folder: Path) -> list[str]:
    standing, solved = result.outcome, "solved" if result.solved else "not solved"
    if standing == BELOW and result.can_represent:
        standing += f". The model {diagnosis(result.can_represent)} the difference"
    elif standing == BEATS:
        standing += ". The model or its declared bound has a bug; run gwl audit"
    return [
        f"{result.model} on {result.pair}",
        *ruling_lines(result.oracle),
        f"Accuracy: {result.accuracy:.1%} on {result.test_graphs} held-out copies, {solved}.",
        f"Result:   {standing}.",
        *([f"          {result.cause}"] if result.cause else []),
        f"Saved in  {folder}",
    ]


def sweep_lines(jobs: Sequence[Job]) -> list[str]:
    rows = [["run", "allowed", "accuracy", "result", "folder"]]
    for job in jobs:
        if (result := job.result) is None:
            rows.append([job.label, "", "", "failed", ""])
        else:
            scores = _allowed(result.oracle), f"{result.accuracy:.1%}"
            rows.append([job.label, *scores, result.outcome, str(job.folder)])
    solved = sum(job.result.solved for job in jobs if job.result)
    failures = [f"{job.label} failed: {job.error}" for job in jobs if job.error]
    return [f"{solved} of {counted(len(jobs), 'run')} solved the pair.", *aligned(rows), *failures]


def _allowed(ruling: Ruling) -> str:
    return "100%" if ruling.distinguishable else "50%"
