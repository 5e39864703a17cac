"""What a frame's file calls it."""

from functools import lru_cache

from app.files.formats.typed import is_id
from app.files.frame import Frame

LONGEST = 200  # characters
DESCRIPTIONS = ("comment", "config_type", "description", "group")


def title_of(frame: Frame) -> str:
    """Its title, name or id, or else its comment or its kind. Empty if it has none of those."""
    for key in _title_keys(tuple(frame.properties)):
        value = frame.properties[key]
        if isinstance(value, str | int) and str(value).strip():
            return str(value).strip()[:LONGEST]
    if frame.text is None:
        return ""
    comment = frame.text.split("\n", 2)[1]
    is_extended = "properties=" in comment.lower() or "lattice=" in comment.lower()
    return "" if is_extended else comment.strip()[:LONGEST]


@lru_cache(maxsize=256)
def _title_keys(keys: tuple[str, ...]) -> list[str]:
    """The most telling first."""
    ids = [key for key in keys if is_id(str(key))]
    titles_first = sorted(ids, key=lambda key: key.lower() not in ("title", "name"))
    return titles_first + [key for key in keys if str(key).lower() in DESCRIPTIONS]
