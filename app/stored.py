"""Results on disk: writing that never leaves half a file, and reading them back."""

import glob
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, fields
from itertools import count
from pathlib import Path
from typing import IO, Any

from app.errors import InputError

FORMAT_VERSION = 1  # of the JSON files

Json = dict[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file, which takes the place of `path` only once the block has succeeded.

    Where the system allows, the file has no name until then, so that a kill leaves nothing behind.
    """
    target = path.resolve()  # a link keeps pointing at the result
    draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
    try:
        nameless = _nameless_file(target.parent)
        if nameless is None:
            _remove_dead_drafts(target)
        with nameless or draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a crash of the machine could leave the name on no data
            if nameless:  # naming a descriptor makes `link` follow the entry in /proc
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a new folder, which gets the name `path` only once the block has succeeded."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as parent:
        (draft := Path(parent, path.name)).mkdir()
        yield draft
        draft.rename(path)


def _nameless_file(folder: Path) -> IO[bytes] | None:
    """Linux has these, though not on network file systems."""
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    except (AttributeError, OSError):
        return None


def _remove_dead_drafts(target: Path) -> None:
    import psutil

    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.draft"):
        process = draft.suffixes[-2][1:]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            draft.unlink(missing_ok=True)


def require_writable(path: Path, inputs: Sequence[str] = ()) -> None:
    """Refuse a result's file before the work that fills it begins."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder, or lies in none that exists.")
    for file in (Path(name).expanduser() for name in inputs) if path.exists() else ():
        if file.exists() and path.samefile(file):
            raise InputError(f"{path} is an input, and is never overwritten. Choose another name.")
    folder = path.resolve().parent
    for place in filter(Path.exists, (path, folder)):
        if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise InputError(f"Cannot write {path}: {place} is read-only.")
    writable_folder(folder)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="surrogateescape"))


def plain_data(result: Any) -> Json:
    """A result as dicts and lists. This is the one place where dataclasses become JSON."""
    return json.loads(json.dumps(result, default=_fields, allow_nan=False))


def unstored(default: Any = None) -> Any:
    """A dataclass field that a report needs and that the JSON leaves out, such as a structure."""
    return field(default=default, repr=False, compare=False)


def _fields(result: Any) -> Json:
    if hasattr(result, "as_dict"):
        return result.as_dict()
    return {one.name: getattr(result, one.name) for one in fields(result) if one.repr}


def to_json(result: Any) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **plain_data(result)}, indent=2)


def write_json(path: Path, content: Any) -> None:
    write_text(path, to_json(content) + "\n")


def read_json(path: Path) -> Json:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a result of gwl-lab.")
    require_known_format(content, str(path))
    return content


def loaded(kind: Any, content: Json, key: str, source: str) -> Any:
    """One entry of stored JSON as the type `kind`. Fields that it lacks take their defaults."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(content[key])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, [key, *first["loc"]]))
        fault = "lacks the key" if first["type"] == "missing" else "has a wrong value at"
        raise InputError(f"{source} {fault} {place!r}.") from error


def require_known_format(content: Json, source: str, newest: int = FORMAT_VERSION) -> None:
    stated = content.get("format_version", 1)
    if not (version := str(stated).strip().removesuffix(".0")).isdecimal() or not int(version):
        raise InputError(f"{source} has the format_version {stated!r}, which is no version number.")
    if int(version) > newest:
        raise InputError(
            f"{source} has format version {version}, and this gwl-lab reads up to version "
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
