"""Scores on the suite as bars, for a network's card and for the leaderboard."""

from matplotlib.axes import Axes

from app.families.suite.score import AxisScore
from app.report.blocks import State

BARS = {"pairs": (State.NEUTRAL, "beyond its bound"), "allowed": (State.WEAK, "missed")}
BARS |= {"separated": (State.GOOD, "separated")}  # each is drawn over the last


def suite_bars(axes: Axes, scores: dict[str, AxisScore | None]) -> None:
    for key, (fill, label) in BARS.items():
        counts = [getattr(score, key, 0) for score in scores.values()]
        axes.barh(list(scores), counts, color=fill, label=label)
    for y, score in enumerate(scores.values()):
        text = "failed" if score is None else "skipped" if score.skipped else score.separated
        axes.annotate(str(text), (0, y), (3, 0), textcoords="offset points", va="center", size=8)
    axes.set_ylim(len(scores) - 0.5, -0.5)
    axes.tick_params(labelsize=8, left=False)
    axes.spines[["top", "right"]].set_visible(False)
