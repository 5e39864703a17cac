"""A report as one page that needs no network, and as a frame for notebooks."""

import html
from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, Template
from plotly.offline import get_plotlyjs

from app.report.blocks import Figure, Report
from app.report.figures import as_bytes
from app.report.scenes import scenes
from app.version import __version__

DPI = 130


def as_page(report: Report) -> str:
    page = _template().render(report=report, version=__version__)
    return page.encode(errors="replace").decode()  # a file name may hold bytes that are no UTF-8


def as_frame(report: Report) -> str:
    """The frame keeps the page's styles and scripts apart from those of the notebook."""
    fit = "this.style.height = this.contentDocument.documentElement.scrollHeight + 'px'"
    style = "width: 100%; height: 600px; border: 0"
    page = html.escape(as_page(report))
    return f'<iframe style="{style}" onload="{fit}" srcdoc="{page}"></iframe>'


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("app.report", "."), autoescape=True, trim_blocks=True
    )
    environment.globals |= {"scenes": scenes, "image": _image, "plotly": get_plotlyjs}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def _image(figure: Figure) -> str:
    return "data:image/png;base64," + b64encode(as_bytes(figure.draw(), "png", DPI)).decode()
