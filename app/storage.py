"""Writing results so that a kill never leaves half a file."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from app.errors import InputError

FORMAT_VERSION = 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path` that takes its place once the block has succeeded."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def plain_data(result: Any) -> dict[str, Any]:
    """A result as dicts and lists. This is the one place where dataclasses become JSON."""
    return json.loads(json.dumps(result, default=_fields, allow_nan=False))


def _fields(result: Any) -> dict[str, Any]:
    return result.as_dict() if hasattr(result, "as_dict") else vars(result)


def to_json(result: Any) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **plain_data(result)}, indent=2)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(to_json(content) + "\n", encoding="utf-8")


def require_known_format(content: dict[str, Any], source: str) -> None:
    version = content.get("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version!r}, and this gwl-lab reads version "
            f"{FORMAT_VERSION}. Upgrade gwl-lab to open it."
        )


def writable_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
    return folder


def new_version_folder(parent: Path) -> Path:
    """Claim the next `version_N`. Runs that start together get different folders."""
    suffixes = [path.name.removeprefix("version_") for path in writable_folder(parent).iterdir()]
    numbers = count(max((int(s) for s in suffixes if s.isdecimal()), default=-1) + 1)
    while True:
        folder = parent / f"version_{next(numbers)}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
