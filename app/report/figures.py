"""What all figures share."""

from pathlib import Path

from matplotlib.figure import Figure

from app.errors import InputError

GOOD, WEAK, BAD, NEUTRAL = "#b8e0c2", "#fbd49a", "#f2a3a3", "#ececec"


def plain(text: str) -> str:
    """Keep a user's dollar signs from starting a formula."""
    return text.replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=170, bbox_inches="tight", format=path.suffix[1:] or "png")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write the figure {path}: {error}.") from error
