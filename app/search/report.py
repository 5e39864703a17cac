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

LISTED, SHOWN = 12, 4  # moves
MOVES = (
    (Cause.ARCHITECTURE, "moves", Kind.BLIND_SPOT, "the model does not see, though its bound can"),
    (Cause.ORDER, "moves_of_higher_order", Kind.BLIND_SPOT, "its tensor order hides"),
    (Cause.BODY_ORDER, "moves_of_higher_body_order", Kind.BLIND_SPOT, "its body order hides"),
    (Cause.DEPTH, "moves_of_more_layers", Kind.BLIND_SPOT, "it has too few layers for"),
    (Cause.ROTATION_ERROR, "moves_in_its_error", Kind.BLIND_SPOT, "its error of rotation hides"),
    (None, "beyond_the_bound", Kind.NOTE, "no model under this bound can see at this cutoff"),
)

LIMITS = {Cause.ORDER: "tensor order", Cause.BODY_ORDER: "body order", Cause.DEPTH: "depth"}


class SearchResult(Search, Result):
    file_name = "search.json"

    @property
    def findings(self) -> list[Finding]:  # type: ignore[override]
        found = []
        if self.pair is not None and self.moves is None:
            text = "The model gives these two structures one output."
            found.append(
                Finding("pair", Kind.BLIND_SPOT, text, [difference("", self.pair, self.bound)])
            )
        for cause, key, kind, which in MOVES:
            moves = [move for move in self.moves or [] if move.cause == cause]
            if not moves:
                continue
            lines = list(map(_described, moves))
            head = f"Moves of {self.start} that {which} (atoms from 0):"
            text = "\n".join([head, *first_few(lines, LISTED)])
            shown = [self._before_and_after(move) for move in moves[:SHOWN]]
            rows: list[list[str | float]] = [[line] for line in lines]
            listing = Listing("All these moves", f"{key}.csv", ["move"], rows.copy)
            found.append(ListedFinding(key, kind, text, shown, listing if lines[SHOWN:] else None))
        return found

    def report(self) -> Report:
        effort = f"Optimised {counted(self.starts, 'start')} in {self.seconds:.0f} s"
        effort += ", when the budget ran out." if self.out_of_time else "."
        blocks = Findings(self.findings), Facts(self._evidence()), Text([effort])
        return Report(f"Search against {self.model}", self._answer(), blocks)

    def save(self, folder: str | Path) -> None:
        folder = writable_folder(Path(folder).expanduser())
        if (pair := self.pair) is not None:
            facts = {"group": self.bound.group, "expected": {self.bound.group: self.verdicts}}
            write_pair(folder / "pair.json", pair, facts)
            write_pair(folder / "pair.xyz", pair, {})
            colours = colouring(verdicts_for(pair, self.bound), self.bound.hops)
            save(pair_picture(pair, *colours), folder / "pair.png")
        super().save(folder)

    def _before_and_after(self, move: Move) -> Structures:
        caption = f"The model gives one output before and after {move.description}."
        return motion(caption, ("before", "after"), move.pair.graphs)

    def _answer(self) -> list[str]:
        if self.pair is not None:
            atoms = " and ".join(dict.fromkeys(str(len(graph)) for graph in self.pair.graphs))
            found = f"{self.model} gives one output for two structures of {atoms} atoms."
            return [self._first_step(), found, self._blame()]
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

    def _blame(self) -> str:
        if self.remedy and self.cause:
            limit = LIMITS[self.cause]
            return f"That is a limit of its {limit}: rebuilt with {self.remedy}, it separates them."
        if self.cause == Cause.ROTATION_ERROR:
            return "It keeps rotation only nearly, and their difference is lost in that error."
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
        oracle, margins = self.oracle, self.margins
        if oracle is None or margins is None:
            return facts
        weights = "its own weights, and maybe not with others"
        if not self.own_weights:
            weights = "weights that the search never saw"
        apart = f"{margins.distance:.0e} apart with {weights}"
        test = of_any_order(oracle).test
        verdict = f"{TESTS[test].name} {when(oracle.verdicts.get(test, oracle.iteration))}"
        return [
            *facts,
            ("Verdict", f"{verdict}, also at a tolerance of {margins.tolerance:g} Å."),
            ("Outputs", f"{apart}; copies of one differ by {margins.spread:.0e}."),
            ("Closest", f"two atoms {margins.closest_atoms:.2f} Å apart."),
        ]


def _described(move: Move) -> str:
    if move.remedy:
        return f"{move.description}, which it sees with {move.remedy}"
    is_of_tensors = move.cause == Cause.ORDER and any(need["order"] for need in move.needs)
    return move.description + (f", which needs {needs_phrase(move.needs)}" if is_of_tensors else "")
