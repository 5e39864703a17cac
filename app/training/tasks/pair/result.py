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
    """The content of `result.json`.

    Attributes:
        model: The network's name.
        pair: The pair's name.
        steps: Of the optimiser.
        test_graphs: The number of held-out copies, of both graphs together.
        accuracy: The share of those that the final weights get right, from 0 to 1.
        solved: Whether they get all of them right.
        outcome: How that stands to the bound: a key of `ANSWERS`.
        can_represent: Below the bound, True if the untrained outputs differ. Else None.
        cause: What was seen that may explain a result below the bound.
        oracle: What the bound allows.
        notes: All that the run has told the user.
    """

    model: str
    pair: str
    steps: int
    test_graphs: int
    accuracy: float
    solved: bool
    outcome: str
    can_represent: bool | None
    cause: str | None
    oracle: Ruling
    notes: list[str]

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        if self.outcome != BEATS:
            return []
        text = "The model or its declared bound has a bug; run gwl audit."
        return [Finding("bound", Kind.VIOLATION, text)]

    def in_brief(self) -> dict[str, str]:
        """The cells of this run's row in a sweep, by their columns."""
        return {
            "allowed": f"{allowed_accuracy(self.oracle):.0%}",
            "accuracy": f"{self.accuracy:.1%}",
            "result": self.outcome,
        }

    def report(self) -> Report:
        score = f"{self.accuracy:.1%} on {self.test_graphs} held-out copies"
        if self.solved:
            score += ", solved."
        else:
            score += ", not solved."
        standing = f"{self.outcome}."
        if self.can_represent:
            standing += f" The model {diagnosis(True)} the difference."

        facts = ruling_facts(self.oracle)
        facts.append(("Accuracy", score))
        facts.append(("Result", f"{standing}\n{self.cause or ''}"))
        title = f"{self.model} on {self.pair}"
        answer = f"{self.model} {ANSWERS[self.outcome].format(self.pair)}."
        return Report(title, [answer], [Facts(facts), Findings(self.findings)])


def allowed_accuracy(ruling: Ruling) -> float:
    """The best accuracy under a bound. A network that cannot tell the graphs apart guesses."""
    if ruling.distinguishable:
        return 1.0
    return 0.5


def ruling_facts(ruling: Ruling) -> list[tuple[str, str]]:
    """The oracle's ruling in words, as a label and a sentence for each line of a report."""
    facts = [
        ("Verdict", f"{_verdict_in_words(ruling)}."),
        ("Bound", f"{_bound_in_words(ruling)}, which allows {allowed_accuracy(ruling):.0%}."),
    ]
    if ruling.needs and not ruling.distinguishable:
        facts.append(("Needs", f"{needs_phrase(ruling.needs)}."))
    return facts


def _verdict_in_words(ruling: Ruling) -> str:
    """What GWL, IGWL and the network's own test say."""
    tests = ["gwl", "igwl"]
    if ruling.key not in tests:
        tests.append(ruling.key)
    parts = []
    for test in tests:
        if test in ruling.verdicts:
            parts.append(f"{TESTS[test].name} {verdict_phrase(ruling, test)}")
    if ruling.lowest_order is not None:
        parts.append(f"the orientations differ from tensor order {ruling.lowest_order} on")
    elif ruling.verdicts.get("isomorphic"):
        parts.append("the graphs are isomorphic")
    return "; ".join(parts)


def _bound_in_words(ruling: Ruling) -> str:
    """Where the label is an orientation, only the tensor order of the outputs counts."""
    if ruling.lowest_order is None:
        return bound_phrase(ruling)
    if ruling.order is None:
        return "outputs of any tensor order"
    return f"outputs up to tensor order {ruling.order}"
