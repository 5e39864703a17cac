"""What one more layer or order really gains: the network is rebuilt, and tried on its misses."""

from dataclasses import dataclass, replace

from app.audit.card import Card, Section
from app.audit.network.measured_bound import is_in_doubt
from app.audit.network.suite import separated_and_missed
from app.families.suite.catalogue import SuitePair, is_allowed
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.report.blocks import Block, Finding, Table, notes
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS, hops_heard
from app.subjects.suite import separated_pairs
from app.subjects.upgrades import Upgrade, amplified, upgrades

MOST_HOPS_A_LAYER = 3  # that one layer can add, as in GemNet
NEVER_FADED = 2  # hops. Further out, a layer's new hop may only be too faint to be heard


@dataclass(frozen=True)
class UpgradeTrial:
    """What the network did when it was rebuilt with one setting raised.

    Attributes:
        setting: As on the command line, such as `model.max_ell=3`.
        hops: How far it then reaches. None if it is not local, or reaches too far to tell.
        gained: The pairs of the suite that it then separates too, the simplest first.
    """

    setting: str
    hops: int | None
    gained: list[str]


def measure(
    subject: NetworkSubject, earlier: Card
) -> tuple[dict[Cause, UpgradeTrial], list[Finding]]:
    """Try each upgrade on the pairs that it missed. A trial's key is the limit that it lifts."""
    if earlier["measured_bound"] is None or is_in_doubt(earlier):
        return {}, []
    _, missed = separated_and_missed(subject, earlier)
    # No upgrade can show a difference that the error of rotation hides.
    clear_misses = []
    for entry in missed:
        if entry.pair.name not in earlier["suite"][entry.axis].drowned:
            clear_misses.append(entry)

    candidates = list(upgrades(subject))
    if subject.trained is None:
        candidates.append(amplified(subject))

    trials = {}
    remarks = []
    for upgrade in candidates:
        if upgrade.breaks_rotation:
            error = f"{upgrade.subject.rotation_error:.0e}"
            remarks.append(f"With {upgrade.setting} it breaks rotation (relative error {error}).")
        else:
            trials[upgrade.cause] = _trial(upgrade, clear_misses, earlier)
    return trials, notes(remarks)


def blocks(trials: dict[Cause, UpgradeTrial]) -> list[Block]:
    if not trials:
        return []
    rows = []
    for trial in trials.values():
        simplest = ""
        if trial.gained:
            simplest = trial.gained[0]
        rows.append([trial.setting, str(len(trial.gained)), simplest])
    return [Table(["setting", "pairs", "the simplest"], rows, "What it gains when it is rebuilt")]


SECTION = Section("trials", dict[Cause, UpgradeTrial], measure, blocks=blocks)


def has_fixed_reach(card: Card) -> bool:
    """Whether a further layer was seen to add no hop, as in a strictly local network."""
    deeper = card["trials"].get(Cause.DEPTH)
    if deeper is None or deeper.hops is None:
        return False
    return deeper.hops <= card["receptive_field"].measured <= NEVER_FADED


def _trial(upgrade: Upgrade, missed: list[SuitePair], card: Card) -> UpgradeTrial:
    hops = _reach(upgrade, card["receptive_field"].measured)
    ceiling = _ceiling(card["measured_bound"], hops, upgrade)
    pairs = [entry.pair for entry in missed if is_allowed(entry, ceiling)]
    results = separated_pairs(upgrade.subject, pairs, allowed={pair.name for pair in pairs})
    gained = [name for name, result in results.items() if result.separated]
    return UpgradeTrial(upgrade.setting, hops, gained)


def _reach(upgrade: Upgrade, hops_before: int | None) -> int | None:
    """The hops of the rebuilt network. Only a further layer can change them."""
    if hops_before is None or hops_before >= MOST_HOPS:
        return None
    if upgrade.cause != Cause.DEPTH:
        return hops_before
    return hops_heard(upgrade.subject, hops_before + MOST_HOPS_A_LAYER)


def _ceiling(measured: Bound, hops: int | None, upgrade: Upgrade) -> Bound:
    """The best bound that the rebuilt network could have. No pair beyond it is worth a try."""
    if upgrade.cause == Cause.FADING:  # larger weights change no bound
        return measured
    gwl = replace(measured, test="gwl", message_order=None)
    if hops is None:
        return replace(gwl, local=False)
    return replace(gwl, hops=max(hops, measured.hops))
