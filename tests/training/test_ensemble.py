"""Many seeds in one Trainer train as each would alone."""

import pytest
import torch
from torch import nn

from app.config.composer import run_config
from app.config.schema import ModelConfig
from app.families.kchains import kchains
from app.training.tasks.pair import ensemble
from app.training.tasks.pair.data import PairDataModule
from app.training.trainer import make_trainer
from tests.audit.planted import Sound


class Small(nn.Module):
    """A user's network. Its `habit` is "tied" or "frozen" weights, a random "buffer", or "none"."""

    stackable = True

    def __init__(self, num_layers, habit):
        super().__init__()
        self.first = nn.Linear(1, 4)
        self.second = nn.Linear(4, 4)
        self.third = nn.Linear(4, 4)
        self.register_buffer("offset", torch.zeros(4))
        if habit == "tied":
            self.third = self.second
        if habit == "frozen":
            self.third.requires_grad_(False)
        if habit == "buffer":
            self.offset.normal_()

    def forward(self, batch):
        pos = batch.pos.view(batch.num_graphs, -1, 3)
        size = torch.cdist(pos, pos).mean(dim=(1, 2))[:, None]
        return self.third(self.second(self.first(size).tanh() + self.offset).tanh())


def logits_after_training(model, seed, seeds, *settings):
    training = run_config("trainer.max_epochs=6", "trainer.precision=64-true", *settings).training
    # With a standardised embedding some gradients are rounding alone, which Adam magnifies.
    options = {"seed": seed, "precision": "64-true", "lr": 0.05, "standardise": False}
    classifier = ensemble.SeedEnsemble(model.as_dict(), seeds, kchains(2), **options)
    data = PairDataModule(kchains(2), dtype=torch.float64)
    classifier.calibrate(data.calibration_batch())
    off = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
    make_trainer(training, **off, limit_val_batches=0).fit(classifier, datamodule=data)
    return classifier.head(classifier.embed(data.calibration_batch())), type(classifier.network)


@pytest.mark.parametrize(
    ("habit", "settings", "layout"),
    [
        ("frozen", [], ensemble.StackedSeeds),
        ("tied", [], ensemble.LoopedSeeds),
        ("buffer", [], ensemble.LoopedSeeds),
        ("none", ["trainer.gradient_clip_val=0.01"], ensemble.StackedSeeds),
        (None, ["trainer.gradient_clip_val=0.01"], ensemble.LoopedSeeds),
    ],
)
def test_each_seed_ends_as_it_would_alone(habit, settings, layout):
    if habit is None:  # a network that does not declare itself stackable
        model = ModelConfig("small", Sound, {"num_layers": 2})
    else:
        model = ModelConfig("small", Small, {"num_layers": 2, "habit": habit})
    together, kind = logits_after_training(model, 0, 2, *settings)
    alone = torch.cat([logits_after_training(model, seed, 1, *settings)[0] for seed in (0, 1)])
    assert kind is layout
    assert together.abs().min() > 1e-3
    assert torch.allclose(together, alone, rtol=1e-5)
