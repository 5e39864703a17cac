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
from app.tables.grid import GridCell
from app.tables.result import AnyScore

PACKAGE = Path(__file__).resolve().parents[1]


def score_paths(cells: Sequence[GridCell], folder: Path) -> list[Path]:
    """The file in `folder` for each cell's score.

    Its name is a hash of the config, the seeds, the graphs, and all the code that we can trace. So
    a score is found again only while none of those has changed.
    """
    environment = [_code(PACKAGE.rglob("*.py")), _installed()]
    code_of_target: dict[str, str] = {}
    graphs_of_data: dict[str, str] = {}
    paths = []
    for cell in cells:
        data = cell.config.data
        targets = [str(cell.config.model.target), str(data.target)]
        for target in targets:
            if target not in code_of_target:
                code_of_target[target] = _code(source_files(target))
        if repr(data) not in graphs_of_data:
            graphs_of_data[repr(data)] = _graphs(data)
        code = [code_of_target[target] for target in targets]
        behind = [environment, *code, graphs_of_data[repr(data)]]
        inputs = json.dumps([cell.config.composed, cell.seeds, behind], sort_keys=True)
        name = _digest([inputs.encode()])[:20]
        paths.append(folder / f"{name}.json")
    return paths


def stored_score(path: Path) -> AnyScore | None:
    """The score in this file. None if it is missing or damaged."""
    try:
        return loaded(AnyScore, {"score": read_json(path)}, "score", str(path))
    except (OSError, InputError):
        return None


def _installed() -> list[str]:
    """Every installed package with its version, since a user's model may wrap any library."""
    return sorted({f"{package.name} {package.version}" for package in distributions()})


def _code(files: Iterable[Path]) -> str:
    return _digest([path.read_bytes() for path in sorted(files)])


def _graphs(data: DataConfig) -> str:
    """A hash of the files that the data names, and of the pair that it makes."""
    parts = [file.read_bytes() for file in _data_files(data)]
    with suppress(InputError):  # then the cell fails and says why, and the others go on
        pair = make_pair(data)
        parts += [array.tobytes() for array in pair.arrays()]
        parts += [repr((pair.tolerance, pair.rounded, pair.oriented)).encode()]
    return _digest(parts)


def _data_files(data: DataConfig) -> list[Path]:
    arguments = data.arguments
    named = [*(arguments.get("paths") or []), arguments.get("path"), arguments.get("test_path")]
    files = []
    for path in filter(None, named):
        for entry in listing(path, arguments.get("format")).files:
            if Path(entry).is_dir():  # some formats are folders
                files += sorted(Path(entry).rglob("*"))
            else:
                files.append(Path(entry))
    return [file for file in files if not file.is_dir()]


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
