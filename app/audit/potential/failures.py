"""The probes to which a potential gave no answer, or NaN."""

from collections.abc import Container

from app.audit.card import Card
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.findings import ProbeFinding
from app.audit.potential.section import PotentialSection
from app.audit.potential.small_cases import is_a_failed_small_case
from app.report.blocks import Finding, Kind, notes
from app.report.wording import counted, some_of
from app.subjects.potential import NotFinite, Potential, Unlabelled

MOST_REASONS = 8  # that get a note each


def measure(setup: AuditSetup, earlier: Card) -> tuple[dict[str, str], list[Finding]]:
    """The reason of each failure, by the name of its probe."""
    potential = setup.potential
    remarks = [*potential.notes, *_missing_labels(potential, reported=earlier["small_cases"])]
    if setup.reference is not None:
        remarks += _missing_labels(setup.reference)
    findings = notes(remarks)

    not_finite = [name for name, error in potential.errors.items() if isinstance(error, NotFinite)]
    if not_finite:
        text = f"It gives NaN or infinity {_on_which(potential, not_finite)}"
        findings.append(
            ProbeFinding("not_finite", Kind.VIOLATION, text, not_finite, not_finite[:2])
        )
    crashes = _crashes(potential, earlier)
    if crashes:
        text = f"It fails {_on_which(potential, crashes)}"
        findings.append(ProbeFinding("failures", Kind.WARNING, text, crashes, crashes[:2]))
    return potential.failures, findings


SECTION = PotentialSection("failures", dict[str, str], measure, needs=("small_cases", "reach"))


def _crashes(potential: Potential, card: Card) -> list[str]:
    """Refusing an element is no fault, and neither is a frame that a file lacks."""
    supported_elements = set()
    for name in potential.labels:
        supported_elements.update(potential.probes[name].numbers)
    crashes = []
    for name, error in potential.errors.items():
        if isinstance(error, NotFinite | Unlabelled):
            continue
        atoms = potential.probes[name]
        if set(atoms.numbers) <= supported_elements and not is_a_failed_small_case(card, atoms):
            crashes.append(name)
    return crashes


def _on_which(potential: Potential, names: list[str]) -> str:
    share = f"{len(names):,} of {counted(len(potential.probes), 'probe')}"
    return f"on {share}: {some_of(names, 3)}. On the first: {potential.failures[names[0]]}."


def _missing_labels(potential: Potential, reported: Container[str] = ()) -> list[str]:
    """A note for each reason, but not on a calculator's crashes that are `reported` elsewhere."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in potential.failures.items():
        if name not in reported or potential.calculator is None:
            names_by_reason.setdefault(reason, []).append(name)
    remarks = []
    for reason, names in names_by_reason.items():
        remarks.append(f"{potential.name} has no label for {some_of(names, 3)}: {reason}.")
    return remarks[:MOST_REASONS]
