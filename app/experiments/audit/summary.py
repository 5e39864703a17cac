"""A model's place among the tests, in one or two sentences."""

from collections.abc import Mapping

from app.experiments.audit.pairs import PairCheck
from app.oracle.bound import Bound
from app.report.wording import TEST_NAMES, bound_phrase


def summary(name: str, bound: Bound, checks: Mapping[str, PairCheck], has_violations: bool) -> str:
    if has_violations:
        return f"{name} breaks what it declares, so it cannot be placed among the tests."
    telling = {
        label: check
        for label, check in checks.items()
        if check.separated is not None and check.oracle.lowest_order is None
    }
    if not telling:
        return f"{name} gives no reliable output on these pairs, so it cannot be placed."
    allowed = {label: check for label, check in telling.items() if check.oracle.distinguishable}
    missed = [label for label, check in allowed.items() if not check.separated]
    reach = f"falls short of it on {', '.join(missed)}" if missed else "reaches it on every pair"
    place = _place([check for check in telling.values() if check.separated])
    return f"{name} {place}. Its bound is {bound_phrase(bound)}, and it {reach}."


def _place(separated: list[PairCheck]) -> str:
    """Just below the weakest test that separates all that the model does."""
    if not separated:
        return "separates none of these pairs, which all defeat IGWL(2), the test of distances"
    beyond = ""
    for test, name in TEST_NAMES.items():
        if test == "gwl" or all(check.oracle.verdicts.get(test) is not None for check in separated):
            break
        beyond = f"goes beyond {name}, and "
    return f"{beyond}separates nothing here that {name} does not"
