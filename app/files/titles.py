"""What a frame's file calls it."""

from functools import lru_cache

from app.files.formats.typed import is_id
from app.files.frame import Frame

LONGEST = 200  # characters
TITLES = ("title", "name")
DESCRIPTIONS = ("comment", "config_type", "description", "group")


def title_of(frame: Frame) -> str:
    """A frame's title, name or id, or else its comment or its kind. Empty if it has none."""
    for key in _title_keys(tuple(frame.properties)):
        value = frame.properties[key]
        if isinstance(value, str | int) and str(value).strip():
            return str(value).strip()[:LONGEST]
    if frame.text is None:
        return ""
    comment = frame.text.split("\n", 2)[1]
    if "properties=" in comment.lower() or "lattice=" in comment.lower():  # extended XYZ
        return ""
    return comment.strip()[:LONGEST]


@lru_cache(maxsize=256)
def _title_keys(keys: tuple[str, ...]) -> list[str]:
    """The keys that may name a frame, the most telling first."""
    titles = [key for key in keys if str(key).lower() in TITLES]
    ids = [key for key in keys if is_id(str(key)) and key not in titles]
    descriptions = [key for key in keys if str(key).lower() in DESCRIPTIONS]
    return titles + ids + descriptions
