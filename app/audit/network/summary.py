"""A network's place among the tests, and what would improve it, in a few sentences."""

from collections.abc import Iterator, Mapping

from app.audit.card import Card, Section
from app.audit.network.measured_bound import is_in_doubt
from app.audit.network.misses import SuiteMisses
from app.audit.network.pairs import PairCheck
from app.audit.network.suite import complexity
from app.audit.network.trials import UpgradeTrial, has_fixed_reach
from app.families.suite.catalogue import CHEMISTRY, suite_pair
from app.families.suite.score import AxisScore
from app.geometry.neighbours import DEFAULT_CUTOFF
from app.oracle.bound import Bound
from app.oracle.demands import Cause
from app.oracle.hierarchy import TESTS
from app.report.blocks import Finding, notes
from app.report.wording import bound_phrase, counted, listed
from app.subjects.network import NetworkSubject
from app.subjects.separation import CUBE
from app.subjects.trained import ROUNDING


def measure(subject: NetworkSubject, earlier: Card) -> tuple[str, list[Finding]]:
    """Write the summary, with a line for each thought, and the notes on what was audited."""
    summary = "\n".join(_lines(subject, earlier))
    remarks = _on_the_weights(subject) + _on_the_constants(subject)
    return summary, notes(remarks)


SECTION = Section("summary", str, measure)


def _lines(subject: NetworkSubject, card: Card) -> Iterator[str]:
    name = f"{card['model']} with {counted(card['num_layers'], 'layer')}"
    if card["measured_bound"] is None:
        yield f"{name} breaks what it declares, so it cannot be placed among the tests."
        return

    # Two orientations of one structure test the readout, and say nothing about the bound.
    reliable_checks = {}
    for pair_name, check in card["pairs"].items():
        if check.separated is not None and check.oracle.lowest_order is None:
            reliable_checks[pair_name] = check
    if not reliable_checks:
        yield f"{name} gives no reliable output on these pairs, so it cannot be placed."
        return

    yield from _on_its_bound(name, reliable_checks, card)
    if subject.averaged:
        yield _on_its_rotation(card)
    yield _on_the_suite(subject, card["suite"])
    if has_fixed_reach(card):
        reach = counted(card["measured_bound"].hops, "hop")
        yield f"More layers do not extend its reach of {reach}. Only a longer cutoff does."
    yield from _on_the_trials(card["trials"])
    yield from _on_untried_gains(card["misses"], card["trials"])


def _on_its_bound(name: str, checks: Mapping[str, PairCheck], card: Card) -> Iterator[str]:
    declared = bound_phrase(card["bound"])
    measured = bound_phrase(card["measured_bound"])
    if card["satisfied_bound"] != card["bound"]:
        yield f"{name} beats its declared bound, {declared}."
        yield f"Its measured bound is {measured}."
        return
    yield f"{name} {_what_it_sees(card['measured_bound'])}."
    if not card["bound"].local or is_in_doubt(card):
        return

    missed = []
    for pair_name, check in checks.items():
        if check.oracle.distinguishable and not check.separated:
            missed.append(pair_name)
    if missed:
        yield f"Its bound is {declared}, and it falls short of it on {', '.join(missed)}."
    elif any(score.missed for score in card["suite"].values()):
        yield f"Its bound is {declared}, and it reaches it on every textbook pair."
    else:
        yield f"Its bound is {declared}, and it reaches it on every pair."
    if measured != declared:
        yield f"Its measured bound, the weakest that allows all that it does, is {measured}."


def _what_it_sees(bound: Bound) -> str:
    test = TESTS[bound.key]
    if not bound.local:
        return "is a global model, in which every atom hears every other"
    if bound.key == "gwl":  # its error of rotation leaves the test open
        return f"looks {counted(bound.hops, 'hop')} from each atom"
    if not test.local:
        return f"sees {test.sees}, anywhere in a structure"
    return f"sees {test.sees}, up to {counted(bound.hops, 'hop')} from each atom"


def _on_its_rotation(card: Card) -> str:
    rotation = card["symmetry"]["rotation"]
    text = f"Rotation changes its output by {rotation.error:.0e} of its size"
    if rotation.molecule:
        text += f" on {rotation.molecule}"
    text += f", so pairs are judged on its mean over {len(CUBE)} rotations."
    hidden = card["misses"].counts()[Cause.ROTATION_ERROR]
    if hidden:
        text += f" What remains of that error hides {counted(hidden, 'pair')} within its reach,"
        text += " so its score is a lower limit."
    return text


def _on_the_suite(subject: NetworkSubject, scores: Mapping[str, AxisScore]) -> str:
    constructed = [score for axis, score in scores.items() if axis != CHEMISTRY]
    separated = sum(score.separated for score in constructed)
    pairs = sum(score.pairs for score in constructed)
    allowed = sum(score.allowed for score in constructed)
    real = scores[CHEMISTRY]
    cutoff = subject.bound.cutoff
    text = (
        f"In {real.edition} it separates {separated} of {pairs} pairs, where its bound "
        f"allows {allowed}, and {real.separated} of {real.pairs} real structures at "
        f"{cutoff or DEFAULT_CUTOFF:g} Å."
    )

    clear_misses = []
    for score in scores.values():
        for name in score.missed:
            if name not in score.drowned:
                clear_misses.append(suite_pair(name, 0, cutoff))
    if not clear_misses:
        return text
    simplest = min(clear_misses, key=complexity)
    return f"{text} The simplest that it misses is {simplest.name}. {simplest.about}"


def _on_the_trials(trials: Mapping[Cause, UpgradeTrial]) -> Iterator[str]:
    """What each trial gained, the best first. Larger weights are named only if they gain."""
    named = [trial for cause, trial in trials.items() if trial.gained or cause != Cause.FADING]
    gains = []
    for trial in sorted(named, key=lambda trial: -len(trial.gained)):
        if trial.gained:
            gains.append(f"{counted(len(trial.gained), 'more pair')} with {trial.setting}")
        else:
            gains.append(f"no more pairs with {trial.setting}")
    if gains:
        yield f"Rebuilt and tried, it separates {listed(gains)}."


def _on_untried_gains(misses: SuiteMisses, trials: Mapping[Cause, UpgradeTrial]) -> Iterator[str]:
    gains = []
    if misses.gain_of_order and Cause.ORDER not in trials:
        pairs = counted(misses.gain_of_order, "more pair")
        gains.append(f"tensor order {misses.next_order} would allow {pairs}")
    if misses.gain_of_hop and Cause.DEPTH not in trials:
        pairs = counted(misses.gain_of_hop, "more pair")
        gains.append(f"one more hop would allow {pairs}")
    if gains:
        yield f"By the oracle alone, {listed(gains)}."


def _on_the_weights(subject: NetworkSubject) -> list[str]:
    if subject.trained is None:
        return []
    if not subject.can_be_rebuilt:
        return ["The module's own weights are audited, so what needs other depths is left out."]
    with_fresh_weights = "other depths and orders"
    if subject.has_equivariant_readout:
        if subject.trained.serves(False):
            with_fresh_weights += " and the equivariant readout"
        else:
            with_fresh_weights += " and the invariant readout"
    return [f"The checkpoint's weights are audited, and fresh ones for {with_fresh_weights}."]


def _on_the_constants(subject: NetworkSubject) -> list[str]:
    if subject.rounding == ROUNDING:
        return []
    return [f"Its constants are rounded to float32, so {subject.rounding:.0e} counts as rounding."]
