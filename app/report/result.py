"""What every job returns: a result with findings, which shows itself in any view."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from app.errors import InputError
from app.report.blocks import Finding, Kind, Report
from app.report.text import as_text
from app.stored import plain_data, require_writable, writable_folder, write_json, write_text


class Result(ABC):
    """`print(result)` gives the terminal's text, and a notebook shows the page."""

    file_name: ClassVar[str] = "result.json"
    findings: Sequence[Finding]

    @abstractmethod
    def report(self) -> Report: ...

    def texts(self, kind: Kind) -> list[str]:
        return [finding.text for finding in self.findings if finding.kind == kind]

    def save(self, folder: str | Path) -> None:
        """Write the JSON, and any other files of the job, into `folder`."""
        write_json(writable_folder(Path(folder).expanduser()) / self.file_name, self)

    def write_html(self, path: str | Path) -> None:
        """Write the report as one page, which opens offline."""
        from app.report.html import as_page

        write_text(page_file(path), as_page(self.report()))

    def as_text(self, details: bool = False) -> str:
        """The terminal's report. `details` adds what that shows only on request."""
        return as_text(self.report(), details=details)

    def __str__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        from app.report.html import as_frame

        return as_frame(self.report())


class ResultDict(dict[str, Any], Result):
    """A result as the dict that its JSON holds, with the same views."""

    def __init__(self, result: Result) -> None:
        super().__init__(plain_data(result))
        self.result = result

    @property
    def findings(self) -> Sequence[Finding]:  # type: ignore[override]
        return self.result.findings

    def report(self) -> Report:
        return self.result.report()

    def save(self, folder: str | Path) -> None:
        self.result.save(folder)


def page_file(path: str | Path) -> Path:
    """Check a page's path. Its ending keeps the page from replacing an input or a result."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The name of a page must end in .html, and {path} does not.")
    require_writable(file)
    return file
