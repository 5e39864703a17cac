"""What a run on a pair finds."""

from dataclasses import dataclass

from app.oracle.bound import AT, BEATS, BELOW, IMPOSSIBLE, Ruling
from app.oracle.hierarchy import TESTS
from app.report.blocks import Facts, Finding, Findings, Kind, Report
from app.report.result import Result
from app.report.wording import bound_phrase, diagnosis, needs_phrase, verdict_phrase

ANSWERS = {
    AT: "solved {}, as its bound allows",
    BELOW: "did not solve {}, though its bound allows that",
    IMPOSSIBLE: "did not solve {}, and no model under its bound can",
    BEATS: "solved {}, which its bound rules out",
}


@dataclass(frozen=True)
class PairResult(Result):
    """The content of `result.json`."""

    model: str
    pair: str
    steps: int
    test_graphs: int
    accuracy: float
    solved: bool
    outcome: str
    can_represent: bool | None  # below the bound: True if its untrained outputs differ
    cause: str | None  # what was seen that may explain a result below the bound
    oracle: Ruling
    notes: list[str]

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        text = "The model or its declared bound has a bug; run gwl audit."
        return [Finding("bound", Kind.VIOLATION, text)] if self.outcome == BEATS else []

    def in_brief(self) -> dict[str, str]:
        accuracy = f"{self.accuracy:.1%}"
        return {"allowed": _allowed(self.oracle), "accuracy": accuracy, "result": self.outcome}

    def report(self) -> Report:
        standing = f"{self.outcome}."
        if self.can_represent:
            standing += f" The model {diagnosis(True)} the difference."
        score = f"{self.accuracy:.1%} on {self.test_graphs} held-out copies"
        facts = [
            *ruling_facts(self.oracle),
            ("Accuracy", f"{score}, {'solved' if self.solved else 'not solved'}."),
            ("Result", f"{standing}\n{self.cause or ''}"),
        ]
        answer = f"{self.model} {ANSWERS[self.outcome].format(self.pair)}."
        return Report(
            f"{self.model} on {self.pair}", [answer], [Facts(facts), Findings(self.findings)]
        )


def ruling_facts(ruling: Ruling) -> list[tuple[str, str]]:
    tests = [key for key in dict.fromkeys(["gwl", "igwl", ruling.key]) if key in ruling.verdicts]
    verdict = "; ".join(f"{TESTS[test].name} {verdict_phrase(ruling, test)}" for test in tests)
    bound = bound_phrase(ruling)
    if ruling.lowest_order is not None:
        verdict += f"; the orientations differ from tensor order {ruling.lowest_order} on"
        bound = f"outputs up to tensor order {ruling.order}"
        if ruling.order is None:
            bound = "outputs of any tensor order"
    elif ruling.verdicts.get("isomorphic"):
        verdict += "; the graphs are isomorphic"
    facts = [("Verdict", f"{verdict}."), ("Bound", f"{bound}, which allows {_allowed(ruling)}.")]
    if ruling.needs and not ruling.distinguishable:
        facts.append(("Needs", f"{needs_phrase(ruling.needs)}."))
    return facts


def _allowed(ruling: Ruling) -> str:
    return "100%" if ruling.distinguishable else "50%"
