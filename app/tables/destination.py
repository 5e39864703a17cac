"""Where a table's files go, so that a narrowed run never replaces the full one."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from app.stored import Json, plain_data
from app.tables.result import Table

MAX_NAME = 60


def destination(table: Table, folder: Path, changes: Sequence[str], is_chosen: bool) -> Path:
    """`folder`, or one inside it that is named after the command's `changes`.

    In a folder that the user has chosen, a table with new cells does replace the one there.
    """
    try:
        before = _seeds_by_cell(json.loads((folder / "table.json").read_bytes())["cells"])
    except (OSError, ValueError, KeyError, TypeError):
        return folder
    now = _seeds_by_cell(plain_data(table)["cells"])
    if not changes or _covers(now, before) or (is_chosen and not _covers(before, now)):
        return folder
    typed = ",".join(changes)
    name = re.sub(r"[^\w.,=+-]", "_", typed)[:MAX_NAME]
    if name != typed:
        name += "-" + hashlib.sha256(typed.encode(errors="replace")).hexdigest()[:6]
    return folder / name


def _seeds_by_cell(cells: Iterable[Json]) -> dict[str, int]:
    return {
        json.dumps([cell["row"], cell["column"], cell["settings"]], sort_keys=True): cell["seeds"]
        for cell in cells
    }


def _covers(larger: dict[str, int], smaller: dict[str, int]) -> bool:
    return all(larger.get(cell, 0) >= seeds for cell, seeds in smaller.items())
