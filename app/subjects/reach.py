"""How many hops a network really looks, measured from its pooled outputs alone."""

from dataclasses import replace

import numpy as np

from app.families.shapes import chain, circle
from app.geometry.graph import Graph, Pair
from app.subjects.network import NetworkSubject
from app.subjects.probes import with_bonds_alone
from app.subjects.separation import separation

MOST_HOPS = 12  # that are looked for


def hops_heard(subject: NetworkSubject, most: int) -> int | None:
    """A node that looks t hops hears two marks that are up to 2t hops apart."""
    far = 2 * most + 1
    for distance in range(far - 1, 0, -1):
        pair = with_bonds_alone(marked_helices(distance, far), subject)
        heard = separation(subject, pair).separated
        if heard is not False:
            return None if heard is None else (distance + 1) // 2
    return 0


def marked_helices(distance: int, far: int) -> Pair:
    """Two marks on a uniform helix, `distance` or `far` hops apart, and `far` from its ends.

    The pooled outputs differ only if some node hears both marks, whatever follows the pooling.
    """

    def helix(marks: list[int]) -> Graph:
        steps = np.arange(3 * far + 1)
        marked = np.isin(steps, marks)
        pos = circle(70.0 * steps) * np.where(marked, 1.3, 0.8)[:, None]
        pos[:, 2] = 0.6 * steps
        return replace(chain(pos), z=np.where(marked, 8, 6))

    return Pair((helix([far, far + distance]), helix([far, 2 * far])))
