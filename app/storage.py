"""Writing results so that a kill or a full disk never leaves half a file."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from app.errors import InputError

FORMAT_VERSION = 1  # of the JSON files

Json = dict[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only once the block has succeeded."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def plain_data(result: Any) -> Json:
    """A result as dicts and lists. This is the one place where dataclasses become JSON."""
    return json.loads(json.dumps(result, default=_fields, allow_nan=False))


def _fields(result: Any) -> Json:
    return result.as_dict() if hasattr(result, "as_dict") else vars(result)


def to_json(result: Any) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **plain_data(result)}, indent=2)


def write_json(path: Path, content: Any) -> None:
    write_text(path, to_json(content) + "\n")


def require_known_format(content: Json, source: str, newest: int = FORMAT_VERSION) -> None:
    version = content.get("format_version", 1)
    if version not in range(1, newest + 1):
        raise InputError(
            f"{source} has format version {version!r}, and this gwl-lab reads up to version "
            f"{newest}. Upgrade gwl-lab to open it."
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
