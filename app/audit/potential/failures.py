"""The probes to which a potential gave no answer, or NaN."""

from collections.abc import Container

from app.audit.card import Card, Section
from app.audit.potential.bench import Bench, ProbeFinding
from app.audit.potential.small_cases import explains
from app.report.blocks import Finding, Kind, notes
from app.report.wording import counted, some_of
from app.subjects.potential import NotFinite, Potential, Unlabelled


def measure(bench: Bench, earlier: Card) -> tuple[dict[str, str], list[Finding]]:
    """Refusing an element is no fault, and neither is a frame that a file lacks."""
    potential = bench.potential
    supported = {z for name in potential.labels for z in potential.probes[name].numbers}
    not_finite, crashed = [], []
    for name, error in potential.errors.items():
        if isinstance(error, NotFinite):
            not_finite.append(name)
        elif not isinstance(error, Unlabelled) and supported >= set(potential.probes[name].numbers):
            crashed.append(name)
    crashed = [name for name in crashed if not explains(earlier, potential.probes[name])]
    findings = notes(
        [
            *potential.notes,
            *_unlabelled(potential, earlier["small_cases"]),
            *_unlabelled(bench.reference),
        ]
    )
    for key, kind, verb, names in (
        ("not_finite", Kind.VIOLATION, "gives NaN or infinity", not_finite),
        ("failures", Kind.WARNING, "fails", crashed),
    ):
        if names:
            share = f"{len(names):,} of {counted(len(potential.probes), 'probe')}"
            reason = potential.failures[names[0]]
            text = f"It {verb} on {share}: {some_of(names, 3)}. On the first: {reason}."
            findings.append(ProbeFinding(key, kind, text, names, names[:2]))
    return potential.failures, findings


SECTION = Section("failures", dict[str, str], measure)


def _unlabelled(potential: Potential | None, reported: Container[str] = ()) -> list[str]:
    if potential is None:
        return []
    by_reason: dict[str, list[str]] = {}
    for name, reason in potential.failures.items():
        if name not in reported or potential.calculator is None:
            by_reason.setdefault(reason, []).append(name)
    return [
        f"{potential.name} has no label for {some_of(names, 3)}: {reason}."
        for reason, names in list(by_reason.items())[:8]
    ]
