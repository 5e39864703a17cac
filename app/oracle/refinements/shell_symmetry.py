"""The motions that lay one star on another, together with what its neighbours hand on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.geometry.graph import Array, lengths
from app.geometry.motion import best_rotation
from app.oracle.matching.alignment import determinants
from app.oracle.refinements.stars import Stars
from app.oracle.refinements.tensors import Messages, PointGroup

SLACK = 3  # tolerances: a star is one from its leader, whose symmetries hold within two
FIRM = 0.25  # arms this wide, beside the messages, fix a motion well enough to pair those up
BATCH = 200_000  # copies of messages that are compared at once


@dataclass(frozen=True)
class Orbit:
    """Nodes of one colour. Their `frames` lay the first one's star on their own."""

    nodes: Array
    frames: Array
    signs: Array  # the frames' determinants
    symmetry: PointGroup  # of the first one's star


class Shape:
    """All the stars of one geometry, with their points in the order of the leader's slots."""

    def __init__(self, stars: Stars, members: Array, group: str, tolerance: float) -> None:
        self.members, self.limit = members, SLACK * tolerance
        self.signs = np.array(determinants(group))
        orders = [(node, np.argsort(stars.slots[node])) for node in members.tolist()]
        self.nodes = np.array([stars.nodes[node][order] for node, order in orders])
        self.arms = np.array([stars.clouds[node].arms[order] for node, order in orders])
        self.width = lengths(_anchors(self.arms[0].reshape(-1, 3))[0][1])
        seatings = stars.symmetries[int(stars.leader_of[members[0]])]
        sites, slots = seatings[0], np.arange(seatings.shape[1])
        self.views = np.vstack([slots, np.unique(sites, return_index=True)[1][seatings[1:]]])
        # Slots that coincide are twins. Each row starts with the slot itself.
        rank = np.where(sites[:, None] == sites, slots[:, None] != slots, 2)
        self.twins = np.argsort(rank, kind="stable")[:, : np.bincount(sites).max()]
        self.is_twin = np.take_along_axis(rank, self.twins, axis=1) < 2

    def orbits(self, nodes: Array, messages: Messages) -> Iterator[Orbit]:
        """Sort some of the members into the colours of the next iteration."""
        rows = np.searchsorted(self.members, nodes)
        while len(rows):
            copies = messages.copies[self.nodes[rows[0]]].max()
            step = 1 + BATCH // (2 * len(self.views) * self.twins.size * copies)
            parts = []
            for start in range(1, max(len(rows), 2), step):
                some = np.append(rows[0], rows[start : start + step])
                found, motions, signs, symmetry = self._motions(some, messages)
                parts.append((some[found], motions, signs))
            found, motions, signs = map(np.concatenate, zip(*parts, strict=True))
            alike, first = np.unique(found, return_index=True)
            yield Orbit(self.members[alike], motions[first], signs[first], symmetry)
            rows = rows[~np.isin(rows, alike)] if len(alike) < len(rows) else rows[:0]

    def _motions(self, rows: Array, messages: Messages) -> tuple[Array, Array, Array, PointGroup]:
        """All that lay the first of these stars on any of them, and on which. Shapes are given in
        candidates c, slots s, twins t and copies n. Candidate 0 is the identity."""
        nodes, arms = self.nodes[rows], self.arms[rows]
        colours, own = messages.colours[nodes], nodes[0]
        probes, source = messages.vectors[own, 0], arms[0].reshape(-1, 3)
        anchors, places = _anchors(np.vstack([source, probes.reshape(-1, 3)]))
        width, limit = lengths(anchors[1]), self.limit
        if width <= limit:  # straight: any turn about the axis will do, and moves it a little
            places, limit = places[:1], limit + 2 * width
        anchors[lengths(anchors) <= self.limit] = 0

        at_sites = (colours[:, self.twins] * self.is_twin).sum(axis=2)
        fits = (at_sites[:, self.views] == at_sites[0]).all(axis=2)
        star, view, hand = np.nonzero(fits[..., None].repeat(len(self.signs), axis=2))
        slots, signs = self.views[view], self.signs[hand]
        target = arms[star[:, None], slots].reshape(len(star), -1, 3)
        others = nodes[star[:, None, None], self.twins[slots]]  # [c, s, t]
        copies = messages.copies[own].max()
        can_pair = (messages.colours[others] == colours[0, :, None]) & self.is_twin
        wanted = signs[:, None] * messages.signs[own, 0]
        can_pair = can_pair[..., None] & (
            messages.signs[others, :copies] == wanted[..., None, None]
        )

        points = len(source)
        if self.width <= max(FIRM * width, self.limit):  # only a neighbour's tensors fix the turn
            for slot in {(place - points) // 2 for place in places if place >= points}:
                kept, twin, copy = np.nonzero(can_pair[:, slot, :, : messages.copies[own[slot]]])
                star, signs, others, can_pair = (
                    star[kept],
                    signs[kept],
                    others[kept],
                    can_pair[kept],
                )
                partner = messages.vectors[others[np.arange(len(kept)), slot, twin], copy]
                source = np.vstack([source, probes[slot]])
                target = np.concatenate([target[kept], partner], axis=1)
        motions = best_rotation(source, target, signs)
        source, target = source[:points], target[:, :points]
        handed = messages.vectors[others, :copies].reshape(*can_pair.shape, 6)

        def gaps(motions: Array) -> Array:
            turned = (probes.reshape(-1, 3) @ motions.mT).reshape(len(star), -1, 1, 1, 6)
            return np.where(can_pair, lengths(handed - turned), np.inf)

        if probes.any():  # fit again, to the nearest copy of each message too
            nearest = gaps(motions).reshape(*others.shape[:2], -1).argmin(axis=2)
            flat = handed.reshape(nearest.size, -1, 6)
            partners = flat[np.arange(nearest.size), nearest.ravel()].reshape(len(star), -1, 3)
            source = np.vstack([source, probes.reshape(-1, 3)])
            motions = best_rotation(source, np.concatenate([target, partners], axis=1), signs)
        agreeing = (gaps(motions).min(axis=3) <= limit).sum(axis=2)
        holds = (agreeing == agreeing[0]).all(axis=1)
        holds &= lengths(source[:points] @ motions.mT - target).max(axis=1) <= limit
        holds[0] = True
        is_symmetry = holds & (star == 0)
        symmetry = PointGroup(motions[is_symmetry], signs[is_symmetry], anchors, self.limit)
        return star[holds], motions[holds], signs[holds], symmetry


def _anchors(vectors: Array) -> tuple[Array, list[int]]:
    """The longest vector, and the largest part of another that lies across it, with their rows."""
    first = int((norms := lengths(vectors)).argmax())
    axis = vectors[first] / (norms[first] or 1.0)
    across = vectors - (vectors @ axis)[:, None] * axis
    second = int(lengths(across).argmax())
    return np.array([vectors[first], across[second]]), [first, second]
