"""Scores on the suite as bars, for a network's card and for the leaderboard."""

from collections.abc import Mapping

from app.families.suite.score import AxisScore
from app.report.blocks import State
from app.report.plots import Axis, Bars, Plot

BARS = {  # each is drawn over the last
    "pairs": (State.NEUTRAL, "beyond its bound"),
    "allowed": (State.WEAK, "missed"),
    "separated": (State.GOOD, "separated"),
}


def suite_bars(title: str, scores: Mapping[str, AxisScore | None]) -> Plot:
    """A row for each score, where None stands for one that failed."""
    bars = [
        Bars([getattr(score, key, 0) for score in scores.values()], [fill] * len(scores), name)
        for key, (fill, name) in BARS.items()
    ]
    x = Axis(_label(scores), (0, max(1, *bars[0].lengths)), is_count=True)
    values = [_value(score) for score in scores.values()]
    return Plot(title, x, Axis(rows=list(scores)), bars, row_values=values)


def _label(scores: Mapping[str, AxisScore | None]) -> str:
    """With the suite's version, and the cutoff if all rows have the same."""
    known = [score for score in scores.values() if score is not None]
    if len({score.edition for score in known}) == 1:
        return f"pairs of {known[0].edition}"
    return f"pairs of suite {known[0].version}" if known else "pairs"


def _value(score: AxisScore | None) -> str:
    if score is None:
        return "failed"
    return "skipped" if score.is_skipped else str(score.separated)
