"""What a scan could not read."""

from collections.abc import Iterator, Sequence

from app.report.blocks import Finding, Kind
from app.report.wording import counted, first_few
from app.scan.reading.dataset import Skipped


def skipped_files(skipped: Sequence[Skipped]) -> Iterator[Finding]:
    if skipped:
        head = f"Skipped {counted(len(skipped), 'unreadable file')}:"
        reasons = first_few([entry["reason"] for entry in skipped], most=20)
        yield Finding("skipped", Kind.WARNING, "\n".join([head, *reasons]))
