"""Results on disk: writing that never leaves half a file, and reading them back."""

import glob
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, fields
from pathlib import Path
from typing import IO, Any

from app.errors import InputError

FORMAT_VERSION = 1  # of the JSON files
WRITE_PERMISSIONS = 0o222  # of the owner, the group and all others

Json = dict[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file, which takes the place of `path` only once the block has succeeded.

    Until then it is a hidden draft beside `path`. A killed process leaves `path` as it was, and the
    next write to `path` removes its draft.
    """
    target = path.resolve()  # a link keeps pointing at the result
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    try:
        _remove_dead_drafts(target)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a crash of the machine could leave the name on no data
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a new folder, which gets the name `path` only once the block has succeeded."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as parent:
        draft = Path(parent, path.name)
        draft.mkdir()
        yield draft
        draft.rename(path)


def _remove_dead_drafts(target: Path) -> None:
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.draft"):
        import psutil

        process = draft.suffixes[-2].lstrip(".")
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            draft.unlink(missing_ok=True)


def require_writable(path: Path, inputs: Sequence[str] = ()) -> None:
    """Refuse a result's file before the work that fills it begins.

    Args:
        path: The file that is to be written.
        inputs: The files that the job reads, which it must never overwrite.
    """
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder, or lies in none that exists.")
    if path.exists():
        for name in inputs:
            file = Path(name).expanduser()
            if file.exists() and path.samefile(file):
                raise InputError(
                    f"{path} is an input, and is never overwritten. Choose another name."
                )
    folder = path.resolve().parent
    for place in (path, folder):
        if place.exists() and _is_read_only(place):
            raise InputError(f"Cannot write {path}: {place} is read-only.")
    writable_folder(folder)


def _is_read_only(path: Path) -> bool:
    """The permissions count too, since the superuser has access to everything."""
    return not os.access(path, os.W_OK) or not path.stat().st_mode & WRITE_PERMISSIONS


def writable_folder(folder: Path) -> Path:
    """Make a folder if it is missing, try whether it takes a file, and return it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
    return folder


def new_version_folder(parent: Path) -> Path:
    """Make the next `version_N` in `parent`. Runs that start together get different folders."""
    number = 0
    for path in writable_folder(parent).iterdir():
        suffix = path.name.removeprefix("version_")
        if suffix.isdecimal():
            number = max(number, int(suffix) + 1)
    while True:
        folder = parent / f"version_{number}"
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            number += 1


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file whole, or not at all."""
    with replacing(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    """Write a file as UTF-8, whole or not at all. Bytes that were read as no UTF-8 are restored."""
    write_bytes(path, text.encode(errors="surrogateescape"))


def plain_data(result: Any) -> Json:
    """A result as dicts and lists. This is the one place where dataclasses become JSON."""
    text = json.dumps(result, default=_stored_fields, allow_nan=False)
    return json.loads(text)


def unstored(default: Any = None) -> Any:
    """A dataclass field that a report needs and that the JSON leaves out, such as a structure."""
    return field(default=default, repr=False, compare=False)


def _stored_fields(result: Any) -> Json:
    if hasattr(result, "as_dict"):
        return result.as_dict()
    names = [entry.name for entry in fields(result) if entry.repr]
    return {name: getattr(result, name) for name in names}


def to_json(result: Any) -> str:
    """A result, which is a dataclass or a dict, as JSON that begins with its `format_version`."""
    return json.dumps({"format_version": FORMAT_VERSION, **plain_data(result)}, indent=2)


def write_json(path: Path, content: Any) -> None:
    """Write a result as `to_json` gives it, whole or not at all."""
    write_text(path, to_json(content) + "\n")


def read_json(path: Path) -> Json:
    """Read a result's JSON file. One that a later release wrote is refused."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a result of gwl-lab.")
    require_known_format(content, str(path))
    return content


def loaded(kind: Any, content: Json, key: str, source: str) -> Any:
    """Give one entry of stored JSON its type again. Fields that it lacks take their defaults.

    Args:
        kind: The type, such as a dataclass or a list of them.
        content: What `read_json` returned.
        key: The entry of `content` to load.
        source: The file's name, for the message.
    """
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(content[key])
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in (key, *fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"{source} lacks the key {place!r}.") from error
        raise InputError(f"{source} has a wrong value at {place!r}.") from error


def require_known_format(content: Json, source: str, newest: int = FORMAT_VERSION) -> None:
    """Refuse a file whose `format_version` is no number, or is that of a later release.

    Args:
        content: The file's values. Without a `format_version`, it has the first.
        source: The file's name, for the message.
        newest: The last version that this release reads.
    """
    stated = content.get("format_version", 1)
    version = str(stated).strip().removesuffix(".0")
    if not version.isdecimal() or int(version) == 0:
        raise InputError(f"{source} has the format_version {stated!r}, which is no version number.")
    if int(version) > newest:
        raise InputError(
            f"{source} has format version {version}, and this gwl-lab reads up to version "
            f"{newest}. Upgrade gwl-lab to open it."
        )
