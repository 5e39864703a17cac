"""What all figures share."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from app.errors import InputError, require_choice
from app.storage import require_writable, write_bytes

GOOD, WEAK, BAD, NEUTRAL = "#b8e0c2", "#fbd49a", "#f2a3a3", "#ececec"


def plain(text: str) -> str:
    """Keep a user's dollar signs from starting a formula."""
    return text.replace("$", r"\$")


def require_figure_file(path: Path, inputs: Sequence[str]) -> None:
    require_writable(path, inputs)
    formats = FigureCanvasBase.get_supported_filetypes()
    require_choice("ending for a figure", path.suffix[1:].lower() or "png", formats)


def save(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the figure shows that itself
            figure.savefig(content, dpi=170, bbox_inches="tight", format=path.suffix[1:] or "png")
        write_bytes(path, content.getvalue())
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot write the figure {path}: {reason}.") from error
