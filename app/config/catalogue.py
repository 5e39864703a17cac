"""Where configs are found: the user's ./conf first, then ours."""

from collections.abc import Sequence
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
BUILT_IN = _PACKAGE / "conf"  # in a wheel
if not BUILT_IN.is_dir():
    BUILT_IN = _PACKAGE.parent / "conf"  # in a checkout


def search_path(extra: Sequence[Path] = ()) -> list[Path]:
    """The folders of configs that exist, in the order of search: `extra`, ./conf, and ours."""
    folders = []
    for folder in (*extra, Path("conf"), BUILT_IN):
        folder = folder.resolve()
        if folder.is_dir() and folder not in folders:
            folders.append(folder)
    return folders


def catalogue(group: str, extra: Sequence[Path] = ()) -> dict[str, Path]:
    """List the choices of a config group.

    Args:
        group: Such as `model` or `data`.
        extra: Folders to search before ./conf, as `--config-dir` names them.

    Returns:
        The file of each choice, by its name, in alphabetical order. The first folder wins.
    """
    files: dict[str, Path] = {}
    for folder in search_path(extra):
        for file in (folder / group).glob("*.yaml"):
            files.setdefault(file.stem, file)
    return dict(sorted(files.items()))
