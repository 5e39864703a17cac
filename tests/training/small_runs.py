"""The overrides of small runs that several files of tests share."""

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
