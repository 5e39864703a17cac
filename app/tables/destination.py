"""Where a table's files go, so that a narrowed run never replaces the full one."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from app.stored import Json, plain_data
from app.tables.result import ScoredTable

MAX_NAME = 60  # characters of a subfolder's name


def destination(table: ScoredTable, folder: Path, changes: Sequence[str], is_chosen: bool) -> Path:
    """Choose between `folder` and a subfolder that is named after the command's changes.

    Args:
        table: The new table.
        folder: Where an earlier one may be.
        changes: The command's overrides that affect the result.
        is_chosen: Whether the user has named the folder. A table with new cells then does replace
            the one there.
    """
    try:
        before = _seeds_by_cell(json.loads((folder / "table.json").read_bytes())["cells"])
    except (OSError, ValueError, KeyError, TypeError):
        return folder
    now = _seeds_by_cell(plain_data(table)["cells"])
    if not changes or _covers(now, before):  # nothing is lost
        return folder
    has_new_cells = not _covers(before, now)
    if is_chosen and has_new_cells:
        return folder
    return folder / _subfolder_name(changes)


def _subfolder_name(changes: Sequence[str]) -> str:
    typed = ",".join(changes)
    name = re.sub(r"[^\w.,=+-]", "_", typed)[:MAX_NAME]
    if name != typed:  # other changes may have been cut down to the same name
        name += "-" + hashlib.sha256(typed.encode(errors="replace")).hexdigest()[:6]
    return name


def _seeds_by_cell(cells: Iterable[Json]) -> dict[str, int]:
    seeds = {}
    for cell in cells:
        identity = json.dumps([cell["row"], cell["column"], cell["settings"]], sort_keys=True)
        seeds[identity] = cell["seeds"]
    return seeds


def _covers(larger: dict[str, int], smaller: dict[str, int]) -> bool:
    """Whether `larger` has every cell of `smaller`, with at least as many seeds."""
    return all(larger.get(cell, 0) >= seeds for cell, seeds in smaller.items())
