"""The probes to which a potential gave no answer, or NaN."""

from app.experiments.potential.section import VIOLATION, WARNING, Finding
from app.report.wording import counted, some_of
from app.subjects.potential import NotFinite, Potential, Unlabelled


def measure(potential: Potential) -> list[Finding]:
    """Refusing an element is no fault, and neither is a frame that a file lacks."""
    supported = {z for name in potential.labels for z in potential.probes[name].numbers}
    not_finite, crashed = [], []
    for name, error in potential.errors.items():
        if isinstance(error, NotFinite):
            not_finite.append(name)
        elif not isinstance(error, Unlabelled) and supported >= set(potential.probes[name].numbers):
            crashed.append(name)
    findings = []
    for key, kind, verb, names in (
        ("not_finite", VIOLATION, "gives NaN or infinity", not_finite),
        ("failures", WARNING, "fails", crashed),
    ):
        if names:
            share = f"{len(names):,} of {counted(len(potential.probes), 'probe')}"
            reason = potential.failures[names[0]]
            text = f"It {verb} on {share}: {some_of(names, 3)}. On the first: {reason}."
            findings.append(Finding(key, kind, text, names))
    return findings
