"""What a scan could not read."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind, ListedFinding, Listing
from app.report.origin import short_names
from app.report.wording import counted, first_few
from app.scan.reading.result import Skipped


def skipped_files(skipped: Sequence[Skipped]) -> Iterator[Finding]:
    """One finding that lists the unreadable files, if there are any."""
    if not skipped:
        return
    head = f"Skipped {counted(len(skipped), 'unreadable file')}:"
    reasons = first_few([file["reason"] for file in skipped], most=20)
    names = short_names(file["path"] for file in skipped)
    rows = []
    for file in skipped:
        name = names[file["path"]]
        rows.append([name, file["reason"].replace(file["path"], name)])
    listing = Listing("All skipped files", "skipped.csv", ["file", "why"], rows.copy)
    yield ListedFinding("skipped", Kind.WARNING, "\n".join([head, *reasons]), (), listing)
