"""A search as a report, and as the files of its pair."""

from pathlib import Path

from app.files.writing import write_pair
from app.oracle.bound import verdicts_for
from app.oracle.colouring import colouring
from app.oracle.demands import Cause
from app.oracle.hierarchy import TESTS
from app.report.blocks import (
    Facts,
    Finding,
    Findings,
    Kind,
    ListedFinding,
    Listing,
    Report,
    Structures,
    Text,
)
from app.report.figures import save
from app.report.pair_picture import pair_picture
from app.report.result import Result
from app.report.structures import difference, motion
from app.report.wording import bound_phrase, counted, first_few, needs_phrase, when
from app.search.certificate import of_any_order
from app.search.result import Move, Search
from app.stored import writable_folder

LISTED_MOVES = 12  # in the text of a finding
SHOWN_MOVES = 4  # in 3D
# For each cause, the key of the finding with its moves, and how "Moves of X that ..." goes on.
MOVE_FINDINGS = {
    Cause.ARCHITECTURE: ("moves", "the model does not see, though its bound can"),
    Cause.ORDER: ("moves_of_higher_order", "its tensor order hides"),
    Cause.BODY_ORDER: ("moves_of_higher_body_order", "its body order hides"),
    Cause.DEPTH: ("moves_of_more_layers", "it has too few layers for"),
    Cause.ROTATION_ERROR: ("moves_in_its_error", "its error of rotation hides"),
    None: ("beyond_the_bound", "no model under this bound can see at this cutoff"),
}
LIMIT_NAMES = {Cause.ORDER: "tensor order", Cause.BODY_ORDER: "body order", Cause.DEPTH: "depth"}


class SearchResult(Search, Result):
    """A search, with its report and its files."""

    file_name = "search.json"

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        if self.moves is not None:
            findings = []
            for cause in MOVE_FINDINGS:
                moves = [move for move in self.moves if move.cause == cause]
                if moves:
                    findings.append(self._finding_of_moves(cause, moves))
            return findings
        if self.pair is None:
            return []
        text = "The model gives these two structures one output."
        return [Finding("pair", Kind.BLIND_SPOT, text, [difference("", self.pair, self.bound)])]

    def report(self) -> Report:
        effort = f"Optimised {counted(self.starts, 'start')} in {self.seconds:.0f} s"
        if self.out_of_time:
            effort += ", when the budget ran out"
        blocks = (Findings(self.findings), Facts(self._evidence()), Text([f"{effort}."]))
        return Report(f"Search against {self.model}", self._answer(), blocks)

    def save(self, folder: str | Path) -> None:
        """Write `search.json` into `folder`, and after a find the pair as JSON, XYZ and PNG."""
        folder = writable_folder(Path(folder).expanduser())
        if self.pair is not None:
            facts = {"group": self.bound.group, "expected": {self.bound.group: self.verdicts}}
            write_pair(folder / "pair.json", self.pair, facts)
            write_pair(folder / "pair.xyz", self.pair, {})
            colours = colouring(verdicts_for(self.pair, self.bound), self.bound.hops)
            save(pair_picture(self.pair, *colours), folder / "pair.png")
        super().save(folder)

    def _finding_of_moves(self, cause: Cause | None, moves: list[Move]) -> Finding:
        key, phrase = MOVE_FINDINGS[cause]
        kind = Kind.BLIND_SPOT
        if cause is None:  # no flaw of this model
            kind = Kind.NOTE
        lines = [_described(move) for move in moves]
        heading = f"Moves of {self.start} that {phrase} (atoms from 0):"
        text = "\n".join([heading, *first_few(lines, LISTED_MOVES)])
        shown = [self._before_and_after(move) for move in moves[:SHOWN_MOVES]]
        listing = None
        if len(moves) > SHOWN_MOVES:
            rows: list[list[str | float]] = [[line] for line in lines]
            listing = Listing("All these moves", f"{key}.csv", ["move"], rows.copy)
        return ListedFinding(key, kind, text, shown, listing)

    def _before_and_after(self, move: Move) -> Structures:
        caption = f"The model gives one output before and after {move.description}."
        return motion(caption, ("before", "after"), move.pair.graphs)

    def _answer(self) -> list[str]:
        if self.pair is not None:
            sizes = dict.fromkeys(str(len(graph)) for graph in self.pair.graphs)
            atoms = " and ".join(sizes)
            find = f"{self.model} gives one output for two structures of {atoms} atoms."
            return [self._first_step(), find, self._blame()]
        lines = [
            f"Found no pair that {self.model} confuses and its bound tells apart.",
            "Finding nothing proves nothing: another seed or a larger budget may find one.",
        ]
        if self.moves == []:
            lines.append(f"The model sees every move of {self.start} that was tried.")
        return lines

    def _first_step(self) -> str:
        if self.remedy:
            return f"Set {self.remedy} if {self.model} must tell the structures below apart."
        if self.cause == Cause.ORDER:
            return f"Raise the tensor order if {self.model} must tell the structures below apart."
        return f"Take another model than {self.model} if structures like those below matter to you."

    def _may_lack_the_order(self) -> bool:
        """A bound of any tensor order allows the pair, which the network's true order may not."""
        oracle = self.oracle
        if oracle is None or oracle.test != "gwl" or oracle.message_order is not None:
            return False
        return all(need["order"] > 1 for need in oracle.needs) and bool(oracle.needs)

    def _blame(self) -> str:
        if self.remedy and self.cause:
            limit = LIMIT_NAMES[self.cause]
            return f"That is a limit of its {limit}: rebuilt with {self.remedy}, it separates them."
        if self.cause == Cause.ROTATION_ERROR:
            return "It keeps rotation only nearly, and their difference is lost in that error."
        if self._may_lack_the_order():
            assert self.oracle is not None
            return (
                f"They need {needs_phrase(self.oracle.needs)}, and it declares no tensor order. "
                "gwl audit measures that order, and model.bound.message_order declares it."
            )
        if self.cause != Cause.ORDER or self.oracle is None:
            return "That is a flaw of the network: its bound tells them apart."
        if not any(need["order"] for need in self.oracle.needs[-1:]):
            return (
                "That is a limit of its tensor order: the angles differ only in spherical "
                "harmonics of a higher one."
            )
        return f"That is a limit of its tensor order: they need {needs_phrase(self.oracle.needs)}."

    def _evidence(self) -> list[tuple[str, str]]:
        facts = [("Bound", f"{bound_phrase(self.bound)}.")]
        oracle = self.oracle
        margins = self.margins
        if oracle is None or margins is None:
            return facts
        weights = "weights that the search never saw"
        if self.own_weights:
            weights = "its own weights, and maybe not with others"
        apart = f"{margins.distance:.0e} apart with {weights}"
        test = of_any_order(oracle).test
        iteration = oracle.verdicts.get(test, oracle.iteration)
        verdict = f"{TESTS[test].name} {when(iteration)}"
        return [
            *facts,
            ("Verdict", f"{verdict}, also at a tolerance of {margins.tolerance:g} Å."),
            ("Outputs", f"{apart}; copies of one differ by {margins.spread:.0e}."),
            ("Closest", f"two atoms {margins.closest_atoms:.2f} Å apart."),
        ]


def _described(move: Move) -> str:
    if move.remedy:
        return f"{move.description}, which it sees with {move.remedy}"
    if move.cause == Cause.ORDER and any(need["order"] for need in move.needs):
        return f"{move.description}, which needs {needs_phrase(move.needs)}"
    return move.description
