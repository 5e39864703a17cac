"""The LightningModule, as a Lightning user meets it."""

import pytest
import torch
from lightning import Trainer
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Batch, Data

from app import InputError, PairClassifier
from app.families.kchains import kchains
from app.training.tasks.pair.data import PairDataModule
from tests.places import ROOT


def held_out(k):
    [(graphs, labels)] = PairDataModule(kchains(k)).val_dataloader()
    return graphs, labels


@pytest.mark.parametrize("precision", ["32-true", "64-true", "bf16-mixed"])
def test_a_loaded_classifier_gives_the_logits_of_its_run(train, precision):
    run = train(f"model=gvp data.k=2 trainer.max_epochs=10 trainer.precision={precision}")
    classifier = PairClassifier.load_from_checkpoint(run.checkpoint)
    graphs, labels = held_out(2)
    with torch.no_grad():
        logits = classifier.eval()(graphs).float()
    loss = binary_cross_entropy_with_logits(logits, labels.float())
    assert float(loss) == pytest.approx(run.curve("val_loss")[-1][1], rel=1e-3)
    assert torch.equal(logits > 0, labels == 1)


def test_a_graph_s_logit_does_not_depend_on_its_batch(train):
    run = train("model=tfn data.k=2 trainer.max_epochs=3")  # which ends between validations
    classifier = PairClassifier.load_from_checkpoint(run.checkpoint)
    graphs, labels = held_out(2)
    bare = [Data(z=g.z, pos=g.pos.double(), edge_index=g.edge_index) for g in graphs[:3]]
    alone = torch.cat([classifier.eval()(Batch.from_data_list([graph])) for graph in bare])
    assert torch.allclose(alone, classifier(graphs)[:3], atol=1e-4)
    assert torch.equal(alone > 0, labels[:3] == 1)
    with pytest.raises(InputError, match="no pos"):
        classifier(Data(z=graphs.z, edge_index=graphs.edge_index, num_nodes=graphs.num_nodes))


def test_a_checkpoint_of_format_version_1_loads_with_its_statistics():
    path = ROOT / "tests" / "training" / "format_1_solved.ckpt"
    classifier = PairClassifier.load_from_checkpoint(path)
    graphs, labels = held_out(2)
    logits = classifier.eval()(graphs)
    assert torch.equal(logits > 0, labels == 1)
    assert float(logits.detach().abs().mean()) == pytest.approx(0.07509, rel=1e-3)  # as its run had


@pytest.mark.filterwarnings("ignore")
def test_a_user_s_own_trainer_and_loader(tmp_path):
    classifier = PairClassifier({"target": "app.models.gvp:GVPGNN", "num_layers": 2})
    trainer = Trainer(max_epochs=10, default_root_dir=tmp_path, accelerator="cpu", logger=False)
    trainer.fit(classifier, PairDataModule(kchains(2)).train_dataloader())
    loaded = PairClassifier.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    [scores] = trainer.test(loaded, datamodule=PairDataModule(kchains(2)), verbose=False)
    assert scores == {"test_accuracy": 1}


def test_a_spherenet_of_format_version_2_keeps_its_threshold():
    path = ROOT / "tests" / "training" / "format_2_spherenet.ckpt"
    assert PairClassifier.load_from_checkpoint(path).network.coincident == 1e-3
