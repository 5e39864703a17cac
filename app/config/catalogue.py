"""Where configs are found: the user's ./conf first, then ours."""

from collections.abc import Sequence
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def search_path(extra: Sequence[Path] = ()) -> list[Path]:
    folders = (folder.resolve() for folder in (*extra, Path("conf"), BUILT_IN))
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def catalogue(group: str, extra: Sequence[Path] = ()) -> dict[str, Path]:
    """The choices of a config group, each with the file that wins."""
    found: dict[str, Path] = {}
    for folder in reversed(search_path(extra)):
        found |= {file.stem: file for file in (folder / group).glob("*.yaml")}
    return dict(sorted(found.items()))
