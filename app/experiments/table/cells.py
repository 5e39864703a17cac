"""Training one cell, and keeping its result for as long as nothing behind it changes."""

import gc
import hashlib
import json
import sys
import time
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from app.config import Config, model_name
from app.errors import InputError
from app.experiments.table.grid import Cell
from app.storage import plain_data, write_json

PACKAGE = Path(__file__).resolve().parents[2]
BEHIND_A_RESULT = (
    "geometry",
    "families",
    "files",
    "oracle",
    "models",
    "training",
    "experiments/table",
)

Result = dict[str, Any]


def result_path(cell: Cell, folder: Path) -> Path:
    """Named by the config, the seeds, our code, and the user's model and structure files."""
    files = [*_model_files(cell.config), *map(Path, cell.config["data"].get("paths", []))]
    inputs = [cell.config, cell.seeds, _own_code(), [_digest(path) for path in files]]
    return (
        folder
        / f"{hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:20]}.json"
    )


def stored_result(path: Path) -> Result | None:
    try:
        result = json.loads(path.read_text(encoding="utf-8"))
        del result["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return result


def run_cells(work: list[tuple[Cell, Path]], gpu: int | None) -> dict[Path, str]:
    """Store each cell's result at its path, and return the failures. This is what workers run."""
    failures = {}
    for cell, path in work:
        try:
            write_json(path, _train(cell, gpu))
        except InputError as error:
            failures[path] = str(error)
        except Exception as error:
            failures[path] = f"{type(error).__name__}: {error}"
        gc.collect()  # a Trainer and its module refer to each other, and hold the cell's tensors
    return failures


def _train(cell: Cell, gpu: int | None) -> Result:
    from app.models.separation import awake_networks, separation
    from app.oracle.bound import outcome, ruling
    from app.training.fitting import make_classifier, train_quietly

    started = time.process_time()
    config = cell.config | {
        "trainer": cell.config["trainer"] | {"devices": 1 if gpu is None else [gpu]}
    }
    classifier = make_classifier(config, range(config["seed"], config["seed"] + cell.seeds))
    pair = classifier.data.pair
    oracle = plain_data(ruling(pair, classifier.bound))
    accuracies = train_quietly(classifier)
    solved, possible = accuracies.count(1), oracle["distinguishable"]
    untrained = separation(awake_networks(config["model"], pair.oriented), pair)
    return {
        "solved": solved,
        "accuracy": fmean(accuracies),
        "accuracy_std": pstdev(accuracies),
        "accuracies": accuracies,
        "distinguishable": possible,
        # Every seed must reach the bound, and none may beat it.
        "outcome": outcome(solved == cell.seeds if possible else solved > 0, possible),
        "can_represent": untrained.separated,
        "difference": untrained.distance,
        "oracle": oracle,
        "cpu_seconds": time.process_time() - started,
    }


def record(cell: Cell, result: Result | None, failure: str | None) -> Result:
    """The cell as `table.json` lists it."""
    model = cell.config["model"]
    return {
        "row": model_name(model) if cell.row == "custom" else cell.row,
        "column": cell.column,
        "model": model_name(model),
        "settings": cell.settings,
        "num_layers": model["num_layers"],
        "seeds": cell.seeds,
        **(result or {"solved": None, "accuracy": None, "distinguishable": None}),
        "error": None if result else failure,
    }


def _model_files(config: Config) -> list[Path]:
    """The user's model file and those beside it, or all of the package that it is in."""
    target = str(config["model"]["target"])
    file = target.rpartition(":")[0]
    if file.endswith(".py"):
        return sorted(Path(file).parent.glob("*.py"))
    package = target.replace(":", ".").partition(".")[0]
    spec = None if package == "app" else PathFinder.find_spec(package, [*sys.path, str(Path.cwd())])
    if spec is None:
        return []
    if folders := spec.submodule_search_locations:
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return sorted(Path(str(spec.origin)).parent.glob("*.py"))


@cache
def _own_code() -> list[str]:
    return [
        _digest(path) for part in BEHIND_A_RESULT for path in sorted((PACKAGE / part).rglob("*.py"))
    ]


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
