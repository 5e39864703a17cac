"""Frames whose value is far from that of frames which look just like them.

An isolated atom, a squeezed cell or a hot frame has an unusual energy too, but no such peers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from app.geometry.graph import Array

LEAST_FRAMES, PEERS, MOST_REFERENCES = 8, 6, 5_000
OUTLIER = 8  # robust standard deviations
ALIKE = 2.0  # the same, in each feature, up to the third nearest peer
BEYOND = 0.1  # past the usual frames' range of a feature, where a steep wall may begin
FINEST = 0.003  # a feature's spread, where the frames hardly differ


@dataclass(frozen=True)
class Outlier:
    frame: int
    peers: Array
    usual: float  # among the peers
    spread: float


def outliers(frames: Array, values: Array, features: Array) -> Iterator[Outlier]:
    """Among `frames`, which should be of one kind. The arrays have rows for all frames."""
    frames = frames[np.isfinite(values[frames])]
    if len(frames) < LEAST_FRAMES:
        return
    own = values[frames]
    width = spread(own)
    is_far = np.abs(own - np.median(own)) > OUTLIER * width
    if not is_far.any() or len(usual := frames[~is_far]) < PEERS:
        return
    usual = usual[:: 1 + len(usual) // MOST_REFERENCES]
    known = np.isfinite(features[frames]).all(axis=0)
    references = features[usual][:, known]
    unit = np.maximum(spread(references), FINEST)
    low, high = references.min(axis=0) - BEYOND, references.max(axis=0) + BEYOND
    is_far &= ((low <= features[frames][:, known]) & (features[frames][:, known] <= high)).all(
        axis=1
    )
    gaps, places = cKDTree(references / unit).query(
        features[frames[is_far]][:, known] / unit, PEERS, p=np.inf
    )
    for frame, gap, peers in zip(frames[is_far].tolist(), gaps, usual[places], strict=True):
        middle, scatter = float(np.median(values[peers])), max(width, np.ptp(values[peers]) / 2)
        if gap[2] <= ALIKE and abs(values[frame] - middle) > OUTLIER * scatter:
            yield Outlier(frame, peers, middle, float(scatter))


def spread(values: Array) -> Array:
    """The standard deviation that the half nearest to the median shows."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def robust_fit(table: Array, values: Array) -> Array:
    """Least absolute deviations, by reweighting."""
    weights = np.ones(len(values))
    for _ in range(30):
        fit = np.linalg.lstsq(table * weights[:, None], values * weights)[0]
        misses = np.abs(values - table @ fit)
        weights = 1 / np.sqrt(np.maximum(misses, 1e-3 * spread(misses) + 1e-9))
    return fit
