"""Keeping a cell's score for as long as nothing behind it changes."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from app.config.schema import DataConfig
from app.config.targets import source_files
from app.errors import InputError
from app.families.building import make_pair
from app.files.listing import listing
from app.stored import loaded, read_json
from app.tables.grid import Cell
from app.tables.result import AnyScore

PACKAGE = Path(__file__).resolve().parents[1]


def score_paths(cells: Sequence[Cell], folder: Path) -> list[Path]:
    """Named by the config, the seeds, the graphs, and all the code that we can trace."""
    ours = [_code(PACKAGE.rglob("*.py")), _installed()]
    targets = {str(part.target) for cell in cells for part in (cell.config.model, cell.config.data)}
    code = {target: _code(source_files(target)) for target in targets}
    families = {repr(cell.config.data): cell.config.data for cell in cells}
    graphs = {key: _graphs(data) for key, data in families.items()}
    paths = []
    for cell in cells:
        model, data = cell.config.model, cell.config.data
        behind = [ours, code[str(model.target)], code[data.target], graphs[repr(data)]]
        inputs = json.dumps([cell.config.composed, cell.seeds, behind], sort_keys=True)
        paths.append(folder / f"{_digest([inputs.encode()])[:20]}.json")
    return paths


def stored_score(path: Path) -> AnyScore | None:
    try:
        return loaded(AnyScore, {"score": read_json(path)}, "score", str(path))
    except (OSError, InputError):
        return None


def _installed() -> list[str]:
    """A user's model may wrap any library."""
    return sorted({f"{one.name} {one.version}" for one in distributions()})


def _code(files: Iterable[Path]) -> str:
    return _digest([path.read_bytes() for path in sorted(files)])


def _graphs(data: DataConfig) -> str:
    paths = [*(data.arguments.get("paths") or []), *map(data.arguments.get, ("path", "test_path"))]
    files = [
        file
        for path in filter(None, paths)
        for file in listing(path, data.arguments.get("format")).files
    ]
    inside = (sorted(Path(file).rglob("*")) or [Path(file)] for file in files)  # of a folder
    parts = [file.read_bytes() for some in inside for file in some if not file.is_dir()]
    with suppress(InputError):  # then the cell fails and says why, and the others go on
        pair = make_pair(data)
        parts += [array.tobytes() for array in pair.arrays()]
        parts += [repr((pair.tolerance, pair.rounded, pair.oriented)).encode()]
    return _digest(parts)


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
