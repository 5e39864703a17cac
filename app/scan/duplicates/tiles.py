"""Comparing the displacements of all pairs of frames, by matrix products.

Two frames are close if no atom's displacements x and y differ by more than 1. For one atom,

    ‖x − y‖² − 1 = (x, ‖x‖² − 1, 1) · (−2y, 1, ‖y‖²),

so a product of a matrix of such rows with one of such columns tests many pairs at once.
"""

from collections.abc import Iterator

import numpy as np

from app.geometry.graph import Array, lengths
from app.scan.duplicates.links import IsOpen, Pairs

TILE = 700  # frames on each side, whose pairs stay in the processor's cache
ROUNDING = 0.01  # the margin on a squared distance, for single precision
SPARSE = 50  # once only one pair in this many is left, those are tested one by one


def as_rows(points: Array) -> Array:
    """From displacements `[frames, atoms, 3]` to the left factors `[atoms, frames, 5]`."""
    squares = lengths(points)[:, :, None] ** 2
    parts = [points, squares - 1 - ROUNDING, np.ones_like(squares)]
    factors = np.concatenate(parts, axis=2, dtype=np.float32)
    return factors.transpose(1, 0, 2).copy()


def as_columns(points: Array) -> Array:
    """From displacements `[frames, atoms, 3]` to the right factors `[atoms, 5, frames]`."""
    squares = lengths(points)[:, :, None] ** 2
    parts = [-2 * points, np.ones_like(squares), squares]
    factors = np.concatenate(parts, axis=2, dtype=np.float32)
    return factors.transpose(1, 2, 0).copy()


def frames_at_once(rows_per_frame: int, columns: int) -> int:
    """How many frames' rows make a full tile with these columns."""
    return max(1, TILE**2 // (min(TILE, columns) * rows_per_frame))


def close_pairs(
    rows: Array, row_frames: Array, columns: Array, column_frames: Array, is_open: IsOpen
) -> Iterator[Pairs]:
    """Yield the frames of the close pairs, a tile of columns at a time.

    The caller aligns the pairs of the first tile before the others are made. In a tight cluster
    that joins most rows to one group, and they then need not meet the rest of that group.

    Args:
        rows, columns: From `as_rows` and `as_columns`.
        row_frames, column_frames: The frame of each row, and of each column.
        is_open: Tells which pairs are still wanted.
    """
    row, column = _within_one(rows, columns[:, :, :TILE])
    if len(row):
        yield row_frames[row], column_frames[column]
    if len(column_frames) <= TILE:
        return

    hub = column_frames[np.bincount(column, minlength=1).argmax()]  # it had the most pairs
    is_apart = is_open(row_frames, np.full(len(row_frames), hub))
    later = np.arange(TILE, len(column_frames))
    searches = [(is_apart, later)]
    if not is_apart.all():
        is_outside = is_open(np.full(len(later), hub), column_frames[later])
        searches.append((~is_apart, later[is_outside]))
    for is_chosen, wanted in searches:
        if is_chosen.any():
            chosen_rows = rows[:, is_chosen]
            chosen_frames = row_frames[is_chosen]
            for row, column in _tile_by_tile(chosen_rows, columns, wanted):
                yield chosen_frames[row], column_frames[column]


def _tile_by_tile(rows: Array, columns: Array, wanted: Array) -> Iterator[tuple[Array, Array]]:
    """The rows and the columns of the close pairs, among the `wanted` columns."""
    for start in range(0, len(wanted), TILE):
        tile = wanted[start : start + TILE]
        selection: Array | slice = tile
        if tile[-1] - tile[0] < len(tile):  # no gaps, so a slice will do, which copies nothing
            selection = slice(tile[0], tile[-1] + 1)
        row, column = _within_one(rows, columns[:, :, selection])
        if len(row):
            yield row, tile[column]


def _within_one(rows: Array, columns: Array) -> tuple[Array, Array]:
    """The rows and the columns of the pairs in which no atom differs by more than 1."""
    # If every atom's ‖x − y‖² − 1 is negative, so is their sum, which takes a single product.
    atoms = len(rows)
    long_rows = rows.transpose(1, 0, 2).reshape(-1, 5 * atoms)
    long_columns = columns.reshape(5 * atoms, -1)
    is_close = long_rows @ long_columns <= 0

    tested = 0
    while tested < atoms and SPARSE * np.count_nonzero(is_close) > is_close.size:
        is_close &= rows[tested] @ columns[tested] <= 0
        tested += 1

    row, column = np.divmod(np.flatnonzero(is_close), is_close.shape[1])
    for atom in range(tested, atoms):
        if not len(row):
            break
        is_kept = np.einsum("pk,kp->p", rows[atom, row], columns[atom][:, column]) <= 0
        row = row[is_kept]
        column = column[is_kept]
    return row, column
