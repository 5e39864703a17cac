"""The folder of an audit, which holds the files of one audit and no other."""

import json
from contextlib import suppress
from pathlib import Path


def remove_earlier_audit(folder: Path) -> None:
    """Delete the files that the cards in `folder` name, and leave the user's own.

    An audit of several potentials has a numbered subfolder for each.
    """
    for subfolder in list(folder.iterdir()):
        if subfolder.name.isdecimal() and _remove_card(subfolder):
            (folder / "cards.png").unlink(missing_ok=True)
            _remove_if_empty(subfolder)
    _remove_card(folder)


def _remove_card(folder: Path) -> bool:
    """Returns whether the folder held a card."""
    names = []
    try:
        card = json.loads((folder / "audit.json").read_bytes())
        for finding in card.get("findings", []):
            if finding.get("probes"):
                stem = Path(finding["key"]).name
                names += [f"findings/{stem}.extxyz", f"findings/{stem}.py"]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
    for name in [*names, "audit.json", "audit.png", "audit.txt"]:
        (folder / name).unlink(missing_ok=True)
    _remove_if_empty(folder / "findings")
    return True


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
