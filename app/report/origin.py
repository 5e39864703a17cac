"""Where a page came from: the command and the files, without the author's folders or secrets."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import PurePath

NAME = r"""[^\s,;:'"`()\[\]/\\]+"""  # of a file, as far as it can be told from the text around it
WORD_START = r"""(?<![^\s=,:'"`(\[])"""
LONGEST_FOLDER = 400  # characters
MOST_WORDS = 80  # of a command; a shell may have expanded a pattern into thousands of files
SECRET = re.compile(r"((?:api_?key|token|password|secret)\w*=)[^\s,}]+", re.IGNORECASE)
PASSWORD_IN_A_URL = re.compile(r"(://)[^/@\s]+(?=@)")

_command: ContextVar[Sequence[str]] = ContextVar("command", default=())


@contextmanager
def running(command: Sequence[str]) -> Iterator[None]:
    """Pages that are written within this block name this command."""
    token = _command.set(command)
    try:
        yield
    finally:
        _command.reset(token)


def command_words() -> list[str]:
    """Empty if the job was called from Python."""
    words = list(_command.get())
    if len(words) > MOST_WORDS:
        words[MOST_WORDS // 2 : -MOST_WORDS // 2] = ["..."]
    return [PASSWORD_IN_A_URL.sub(r"\1…", SECRET.sub(r"\1…", word)) for word in words]


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each file's own name, with just the folders that tell files of one name apart.

    >>> list(short_names(["/home/me/a/OUTCAR", "/home/me/b/OUTCAR", "/home/me/c.xyz"]).values())
    ['a/OUTCAR', 'b/OUTCAR', 'c.xyz']
    """
    parts = {path: PurePath(path).parts for path in paths}
    namesakes = defaultdict(set)
    for own in parts.values():
        namesakes[own[-1:]].add(own)
    depths = {name: _telling_depth(alike) for name, alike in namesakes.items()}
    return {path: "/".join(own[-depths[own[-1:]] :]) for path, own in parts.items()}


def _telling_depth(paths: set[tuple[str, ...]]) -> int:
    depth = 1
    while len({parts[-depth:] for parts in paths}) < len(paths):
        depth += 1
    return depth


class FolderRemover:
    """Shortens the paths that some lines mention, in those lines and in any other text."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.names = short_names(path for line in lines for path in _paths_in(line))
        longest_first = sorted(self.names, key=len, reverse=True)
        self.pattern = re.compile(f"{WORD_START}(?:{'|'.join(map(re.escape, longest_first))})")

    def __call__(self, text: str) -> str:
        if not self.names:
            return text
        return self.pattern.sub(lambda match: self.names[match.group()], text)


def _paths_in(line: str) -> Iterator[str]:
    """Only the disk can tell a folder, whose name may hold spaces, from a unit such as eV/Å."""
    names = list(re.finditer(rf"(?<=[/\\]){NAME}", line))
    done = 0
    for word in re.finditer(rf"{WORD_START}\S", line) if names else ():
        if word.start() < done:
            continue
        for name in reversed(names):  # the longest folder first
            folder = line[word.start() : name.start()]
            if 1 < len(folder) < LONGEST_FOLDER and _is_a_path(folder, name.group()):
                yield folder + name.group().rstrip(".")
                done = name.end()
                break


def _is_a_path(folder: str, name: str) -> bool:
    """Words such as train/test are no path just because there is a folder `train`."""
    place = os.path.expanduser(folder)  # noqa: PTH111, as Path raises for an unknown user
    if not os.path.isdir(place):  # noqa: PTH112, as Path raises for a name that is too long
        return False
    if PurePath(place).is_absolute() or "." in name.rstrip("."):
        return True
    return any(glob.iglob(f"{glob.escape(place)}{name.rstrip('.')}*"))  # noqa: PTH207
