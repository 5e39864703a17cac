"""The sections that check nothing: the versions and the noise, and the closing summary."""

from app.audit.card import Card, Fact
from app.audit.potential import noise
from app.audit.potential.audit_setup import AuditSetup
from app.audit.potential.causes import root_causes
from app.audit.potential.section import PotentialSection
from app.report.blocks import Finding, Kind, notes
from app.report.wording import counted

NoiseLevels = dict[str, float | None]  # of the energy in eV, and of the forces in eV/Å


def list_versions(setup: AuditSetup, earlier: Card) -> tuple[dict[str, str], list[Finding]]:
    versions: dict[str, str] = {}
    if setup.reference is not None:
        versions.update(setup.reference.versions)
    versions.update(setup.potential.versions)
    return versions, []


def version_facts(versions: dict[str, str]) -> list[Fact]:
    packages = [f"{package} {version}" for package, version in versions.items()]
    return [("Versions", ", ".join(packages) or "-")]


def state_noise(setup: AuditSetup, earlier: Card) -> tuple[NoiseLevels, list[Finding]]:
    levels = {"energy": setup.noise.energy, "forces": setup.noise.forces}
    if setup.noise.forces is None:
        return levels, notes(["There are no forces, so the checks that need them are left out."])
    return levels, []


def noise_facts(levels: NoiseLevels) -> list[Fact]:
    return [("Noise", f"{levels['energy']:.0e} eV")]


def summarise(setup: AuditSetup, earlier: Card) -> tuple[str, list[Finding]]:
    """Reduce the card's findings to their causes, and count what is left."""
    earlier.findings[:] = root_causes(setup, earlier)
    faults = earlier.texts(Kind.VIOLATION) + earlier.texts(Kind.WARNING)
    blind_spots = earlier.texts(Kind.BLIND_SPOT)
    potential = setup.potential
    text = (
        f"{potential.name} shows {counted(len(faults), 'fault')} and "
        f"{counted(len(blind_spots), 'blind spot')} on {len(potential.probes)} probes"
    )
    if len(potential.labels) < len(potential.probes):
        text += f", of which it answered {len(potential.labels)}"
    return f"{text}.", []


VERSIONS = PotentialSection("versions", dict[str, str], list_versions, version_facts)
NOISE = PotentialSection("noise", NoiseLevels, state_noise, noise_facts, probes=noise.probes)
SUMMARY = PotentialSection(
    "summary",
    str,
    summarise,
    needs=("forces", "periodic_forces", "stress", "reach", "neighbour_cap"),
)
