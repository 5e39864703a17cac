"""A run's few lines: our notes, without the libraries' tips and warnings."""

import logging
import sys
import warnings

from lightning.pytorch.utilities import rank_zero_only


@rank_zero_only
def say(note: str) -> None:
    """Print a note to stderr, once however many processes the run has."""
    print(f"Note: {note}", file=sys.stderr)


def silence_libraries() -> None:
    """Hide the tips and warnings of Lightning, torch and e3nn. Their errors still show."""
    for name in ("lightning", "lightning.pytorch", "lightning.fabric", "torch"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # trainer.profiler
    warnings.filterwarnings("ignore", module="(lightning|torch|e3nn).*")
