"""The folder of an audit, which holds the files of one audit and no other."""

import json
from contextlib import suppress
from pathlib import Path


def remove_earlier_audit(folder: Path) -> None:
    """Only files that its cards name go. An audit of several potentials has a subfolder each."""
    numbered = [path for path in folder.iterdir() if path.name.isdecimal()]
    for place in [*numbered, folder]:
        try:
            findings = json.loads((place / "audit.json").read_bytes()).get("findings", [])
            names = [
                f"findings/{Path(finding['key']).name}.{ending}"
                for finding in findings
                for ending in ("extxyz", "py")
                if finding.get("probes")
            ]
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            continue
        for name in [*names, "audit.json", "audit.png", "audit.txt"]:
            (place / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds the user's own files too
            (place / "findings").rmdir()
        if place != folder:
            (folder / "cards.png").unlink(missing_ok=True)
            with suppress(OSError):
                place.rmdir()
