"""Small runs, which several files of tests share."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from app.report.result import Result
from app.training.tasks.energy.report import FitResult
from app.training.tasks.pair import oracle_callback
from tests.places import ROOT

HERE = ROOT / "tests" / "training"
CRYSTALS = HERE / "format_4_fit.xyz"  # 20 rattled cells of Cu or Au, labelled by EMT
PAIR = "model=schnet model.num_layers=1 model.width=4 data.k=2 trainer.max_epochs=2"
FIT = (
    f"model=schnet model.num_layers=1 model.width=4 data=labelled data.path={CRYSTALS} "
    "data.cutoff=3 trainer.max_epochs=3 trainer.log_every_n_steps=1"
)
# At this rate the validation loss soon rises again.
OVERSHOOTS = FIT, "recipe.lr=1", "recipe.patience=3", "trainer.max_epochs=40"
# For a test that reads only the result. None of these changes a weight.
UNWATCHED = "logger=none", "trainer.limit_val_batches=0", "trainer.enable_checkpointing=false"


@contextmanager
def without_pictures():
    """Drawing takes longer than a small run."""
    blank = {"pair_picture": lambda *_: None, "pixels": lambda _: np.zeros((1, 1, 3))}
    with patch.object(FitResult, "save", Result.save), patch.multiple(oracle_callback, **blank):
        yield
