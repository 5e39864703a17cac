"""Keeping the libraries' tips and warnings out of a run's few lines."""

import logging
import warnings


def silence_libraries() -> None:
    for name in ("lightning", "lightning.pytorch", "lightning.fabric", "torch"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # trainer.profiler
    warnings.filterwarnings("ignore", module="(lightning|torch|e3nn).*")
