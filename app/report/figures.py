"""What all Matplotlib figures share."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from matplotlib import text
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from noto_cjk_sans_otc import FONT_PATH
from rich.cells import cell_len

from app.errors import InputError, require_choice
from app.report.blocks import Row
from app.stored import require_writable, write_bytes


def plain(label: str) -> str:
    """Keep a user's dollar signs from starting a formula, and stray bytes from ending the job."""
    return label.replace("$", r"\$").encode(errors="replace").decode()


def require_figure_file(path: Path, inputs: Sequence[str]) -> None:
    require_writable(path, inputs)
    formats = FigureCanvasBase.get_supported_filetypes()
    require_choice("ending for a figure", path.suffix[1:].lower() or "png", formats)


def draw_rows(axes: Axes, rows: Sequence[Row], size: float = 9) -> None:
    """Fill the axes with a report's rows, each cell in the colour of its state."""
    texts = [[plain(str(cell)) for cell in row] for row in rows]
    fills = [[getattr(cell, "state", None) or "white" for cell in row] for row in rows]
    table = axes.table(texts, fills, "left", column_widths(rows), bbox=(0, 0, 1, 1))  # type: ignore[arg-type]
    table.auto_set_font_size(False)
    table.set_fontsize(size)
    for cell in table.get_celld().values():
        cell.set(edgecolor="white", linewidth=1.5)
        cell.PAD = 0.06
    axes.set_axis_off()


def column_widths(rows: Sequence[Row]) -> list[int]:
    """In characters, with a margin."""
    return [3 + max(cell_len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]


def as_bytes(figure: Figure, format: str, dpi: int = 170) -> bytes:
    for label in figure.findobj(text.Text):
        if max(label.get_text(), default="") >= "\u1100":  # from the first script of East Asia on
            label.set_fontfamily([*label.get_fontfamily(), _cjk_family()])
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the figure shows that itself
        figure.savefig(content, dpi=dpi, bbox_inches="tight", format=format)
    return content.getvalue()


def save(figure: Figure, path: Path) -> None:
    try:
        write_bytes(path, as_bytes(figure, path.suffix[1:] or "png"))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"Cannot write the figure {path}: {reason}.") from error


@cache
def _cjk_family() -> str:
    """Matplotlib's own font has no Chinese, Japanese or Korean."""
    fontManager.addfont(str(FONT_PATH))
    return FontProperties(fname=str(FONT_PATH)).get_name()
