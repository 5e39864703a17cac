"""What one more layer or order really gains: the network is rebuilt, and tried on its misses."""

from dataclasses import dataclass, replace

from app.audit.card import Card, Section
from app.audit.network.measured_bound import is_in_doubt
from app.audit.network.suite import sorted_out
from app.families.suite.catalogue import is_allowed
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.report.blocks import Block, Finding, Table, notes
from app.subjects.network import NetworkSubject
from app.subjects.reach import MOST_HOPS, hops_heard
from app.subjects.suite import separated_pairs
from app.subjects.upgrades import Upgrade, amplified, upgrades

MOST_A_LAYER = 3  # hops that one layer adds, as in GemNet


@dataclass(frozen=True)
class Trial:
    setting: str  # as on the command line
    hops: int | None  # that it then reaches; None if it is not local, or reaches too far to tell
    gained: list[str]  # pairs of the suite that it then separates too


def measure(subject: NetworkSubject, earlier: Card) -> tuple[dict[Cause, Trial], list[Finding]]:
    """By the limit that each trial lifts."""
    bound = earlier["measured_bound"]
    if bound is None or is_in_doubt(earlier):
        return {}, []
    drowned = {name for score in earlier["suite"].values() for name in score.drowned}
    missed = [one for one in sorted_out(subject, earlier)[1] if one.pair.name not in drowned]
    trials = {}
    remarks = []
    larger = [amplified(subject)] if subject.trained is None else []
    for upgrade in [*upgrades(subject), *larger]:
        if upgrade.breaks_rotation:
            error = f"{upgrade.subject.rotation_error:.0e}"
            remarks.append(f"With {upgrade.setting} it breaks rotation (relative error {error}).")
            continue
        hops = _reach(upgrade, earlier["receptive_field"].measured)
        ceiling = _ceiling(bound, hops, upgrade)
        hopeful = [one.pair for one in missed if is_allowed(one, ceiling)]
        results = separated_pairs(upgrade.subject, hopeful, {pair.name for pair in hopeful})
        gained = [name for name, result in results.items() if result.separated]
        trials[upgrade.cause] = Trial(upgrade.setting, hops, gained)
    return trials, notes(remarks)


def blocks(trials: dict[Cause, Trial]) -> list[Block]:
    rows = [
        [trial.setting, str(len(trial.gained)), trial.gained[0] if trial.gained else ""]
        for trial in trials.values()
    ]
    header = ["setting", "pairs", "the simplest"]
    return [Table(header, rows, "What it gains when it is rebuilt")] if rows else []


SECTION = Section("trials", dict[Cause, Trial], measure, blocks=blocks)


def _reach(upgrade: Upgrade, before: int | None) -> int | None:
    if before is None or before >= MOST_HOPS:
        return None
    if upgrade.cause != Cause.DEPTH:
        return before
    return hops_heard(upgrade.subject, before + MOST_A_LAYER)


def _ceiling(measured: Bound, hops: int | None, upgrade: Upgrade) -> Bound:
    """No pair beyond this bound is worth a try."""
    if upgrade.cause == Cause.FADING:
        return measured
    ceiling = replace(measured, test="gwl", message_order=None)
    if hops is None:
        return replace(ceiling, local=False)
    return replace(ceiling, hops=max(hops, measured.hops))
