"""What a section of a potential's card is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from app.audit.card import Fact, Section
from app.audit.potential.species import Species
from app.report.blocks import judged
from app.subjects.potential import Probes

NOT_MEASURED = "not measured"

Value = TypeVar("Value")


@dataclass(frozen=True)
class PotentialSection(Section[Value]):
    """A section whose `measure` takes an `AuditSetup` and the card so far.

    Attributes:
        needs: The keys of the earlier sections whose values `measure` reads from the card.
        probes: Builds the structures that it asks about whatever the answers are. `gwl probes`
            writes these to a file, for another program to label.
    """

    needs: tuple[str, ...] = field(default=(), kw_only=True)
    probes: Callable[[Species], Probes] | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Check:
    """The outcome of a test with one number. Both are None where its probes have no labels.

    Attributes:
        ok: Whether the potential passes.
        error: By how much it misses the exact answer, in the unit that the section names.
    """

    ok: bool | None
    error: float | None

    def fact(self, name: str, unit: str = " eV") -> Fact:
        """Its row in the card's table."""
        text = {True: "ok", False: "FAILS", None: NOT_MEASURED}[self.ok]
        if self.error:
            text += f", {self.error:.0e}{unit}"
        return name, judged(text, self.ok)


def single_row(name: str, unit: str = " eV") -> Callable[[Check], list[Fact]]:
    """The `facts` of a section whose value is one `Check`."""

    def facts(check: Check) -> list[Fact]:
        return [check.fact(name, unit)]

    return facts
