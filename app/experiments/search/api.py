"""The search from Python."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.experiments.audit.subjects import network_subject
from app.experiments.search.run import BUDGET, Request, require_room, run_search, write_search
from app.storage import Json, plain_data, writable_folder


def search(
    model: Any,
    *,
    start: Any = None,
    cutoff: float | None = None,
    seed: int = 0,
    budget: float = BUDGET,
    output: str | Path | None = None,
    bound: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Json:
    """Look for two structures that a model confuses and its bound does not, as in `search.json`.

    `model`, `bound` and `arguments` are as for `audit`. `start` is a structure, as for `compare`,
    whose moves are searched at `cutoff`. `budget` is in seconds; `output` is a folder.

    >>> from ase.build import molecule
    >>> result = search("painn", start=molecule("C2H4"), cutoff=1.6, width=4)
    >>> result["found"], result["moves"][0]["description"]
    (True, 'turning atoms 4-5 by 90° about the bond 0-1')
    """
    request = Request(start, cutoff, budget)
    subject = replace(network_subject(model, bound, arguments), seed=seed)
    folder = None if output is None else writable_folder(Path(output).expanduser())
    if folder:
        require_room(folder, request)
    result, pair = run_search(subject, request)
    if folder:
        write_search(folder, result, pair)
    return plain_data(result)
