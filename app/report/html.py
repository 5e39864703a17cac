"""A report as one page that needs no network, and as a frame for notebooks."""

import gzip
import html
import json
import re
import shlex
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from app.report.blocks import Gallery, Listing, Report, Structures
from app.report.live_plots import LivePlot, live_plot
from app.report.origin import FolderRemover, command_words
from app.report.plots import Plot
from app.report.scenes import View, view_of
from app.report.terms import ANY_TERM, Term, term_of
from app.report.text import as_text
from app.stored import Json
from app.version import __version__

PACKED_FROM = 200_000  # bytes of JSON; less stays readable in the page's source
ROOM_FOR_LISTS = 4_000_000  # bytes. With plotly.js and a gallery, a page then stays under 10 MB
GALLERY_ATOMS = 60_000  # about 2 MB with two arrows on each
GALLERY_FRAMES = 2_000


def as_page(report: Report) -> str:
    page = _environment().get_template("page.html").render(report=report, page=_Page(report))
    return page.encode(errors="replace").decode()  # a file name may hold bytes that are no UTF-8


def as_frame(report: Report) -> str:
    """The frame keeps the page's styles and scripts apart from those of the notebook."""
    style = "width: 100%; height: 600px; border: 0"  # the page then sets its own height
    return f'<iframe style="{style}" srcdoc="{html.escape(as_page(report))}"></iframe>'


class _Page:
    """What the template asks for, and what it must remember while one page is written."""

    def __init__(self, report: Report) -> None:
        words = command_words()
        lines = [report.title, *words, *as_text(report, details=True).splitlines()]
        self.without_folders = FolderRemover(lines)
        self.command = shlex.join(map(self.without_folders, words))
        self.answer = list(report.answer)
        if self.answer:  # its first sentence is set as a headline
            self.answer[:1] = re.split(r"(?<=[\w)]\.) (?=[A-Z])", self.answer[0], maxsplit=1)
        self.terms: dict[Term, None] = {}  # those that were used
        self.room = ROOM_FOR_LISTS
        self.has_plots = False

    def explained(self, text: object) -> Markup:
        """As HTML, where each term explains itself the first time that it appears."""
        plain = self.without_folders(str(text))
        parts: list[str] = []
        seen = set()
        done = 0
        for match in ANY_TERM.finditer(plain):
            term = term_of(match)
            if term not in seen:
                seen.add(term)
                self.terms[term] = None
                parts += [plain[done : match.start()], _term(match, term)]
                done = match.end()
        return Markup().join([*parts, plain[done:]])

    def listing(self, listing: Listing) -> tuple[Markup, int, int]:
        """Its rows as data, how many those are, and how many there are in all."""
        rows = listing.make()
        kept = len(rows)
        while True:
            content = {"rows": rows[:kept], "frames": listing.frames[:kept]}
            packed = _data(content)
            allowed = 0.75 * self.room  # which leaves some for the lists further down
            if len(packed) <= allowed or not kept:
                self.room -= len(packed)
                return packed, kept, len(rows)
            kept = int(0.95 * kept * allowed / len(packed))

    def gallery(self, gallery: Gallery, figure: Callable[[Structures, View], str]) -> Markup:
        """Its first frames as data, each as the HTML that `figure` makes of it."""
        figures = {}
        atoms = 0
        for frame in gallery.frames[:GALLERY_FRAMES]:
            block = gallery.show(frame)
            view = view_of(block)
            figures[frame] = figure(block, view)
            atoms += view.atoms
            if atoms > GALLERY_ATOMS:
                break
        return _data({"figures": figures})

    def live_plot(self, plot: Plot) -> LivePlot:
        self.has_plots = True
        return live_plot(plot)


def _term(match: re.Match[str], term: Term) -> Markup:
    span = Markup('<span class="term" tabindex="0" aria-description="{}">{}</span>')
    return span.format(term.meaning, match.group())


def _data(content: Json) -> Markup:
    """An element that holds JSON, which `readData` in `page/page.js` gives back."""
    text = json.dumps(content, separators=(",", ":"), allow_nan=False)
    if len(text) < PACKED_FROM:
        inert = text.replace("<", r"\u003c")  # so that no text of a user's ends the element
        return Markup(f'<script type="application/json">{inert}</script>')
    packed = b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
    return Markup(f'<script type="application/gzip">{packed}</script>')


def _asset(name: str) -> Markup:
    return Markup((files("app.report") / "page" / name).read_text("utf-8"))


def _plotly() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())


@cache
def _environment() -> Environment:
    loader = PackageLoader("app.report", "page")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"view_of": view_of, "data": _data, "asset": _asset, "plotly": _plotly}
    environment.globals["version"] = __version__
    return environment
