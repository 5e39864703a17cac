"""What a scan could not read."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind, ListedFinding, Listing
from app.report.origin import short_names
from app.report.wording import counted, first_few
from app.scan.reading.dataset import Skipped


def skipped_files(skipped: Sequence[Skipped]) -> Iterator[Finding]:
    if skipped:
        head = f"Skipped {counted(len(skipped), 'unreadable file')}:"
        reasons = first_few([entry["reason"] for entry in skipped], most=20)
        names = short_names(entry["path"] for entry in skipped)
        rows = [
            [names[entry["path"]], entry["reason"].replace(entry["path"], names[entry["path"]])]
            for entry in skipped
        ]
        listing = Listing("All skipped files", "skipped.csv", ["file", "why"], rows.copy)
        yield ListedFinding("skipped", Kind.WARNING, "\n".join([head, *reasons]), (), listing)
