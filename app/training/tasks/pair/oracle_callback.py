"""The oracle's verdict in the logs, beside the accuracy."""

from lightning import LightningModule, Trainer

from app.geometry.graph import Pair
from app.oracle.bound import Ruling
from app.oracle.colouring import colouring
from app.oracle.verdicts import PairVerdicts
from app.report.pair_picture import pair_picture, pixels
from app.training.callbacks import OracleCurve, tensorboards
from app.training.tasks.pair.result import allowed_accuracy, ruling_facts


class OracleCallback(OracleCurve):
    """Logs the accuracy that the oracle allows. TensorBoard also gets the verdict and a picture.

    Args:
        pair: The two graphs, with the edges that the network sees.
        verdicts: Of the oracle's tests, which colour the picture.
        ruling: What those mean for the network's bound.
    """

    def __init__(self, pair: Pair, verdicts: PairVerdicts, ruling: Ruling) -> None:
        super().__init__("accuracy", "allowed_accuracy", allowed_accuracy(ruling))
        self.pair = pair
        self.verdicts = verdicts
        self.ruling = ruling

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_start(trainer, pl_module)
        if trainer.global_step > 0:  # a resumed run has them already
            return
        for board in tensorboards(trainer):
            lines = [f"{label}: {text}" for label, text in ruling_facts(self.ruling)]
            board.experiment.add_text("oracle", "\n\n".join(lines), 0)
            colours, depth = colouring(self.verdicts, self.ruling.hops)
            picture = pixels(pair_picture(self.pair, colours, depth))
            board.experiment.add_image("pair", picture, 0, dataformats="HWC")
