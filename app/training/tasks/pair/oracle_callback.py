"""The oracle's verdict in the logs, beside the accuracy."""

from lightning import LightningModule, Trainer

from app.geometry.graph import Pair
from app.oracle.bound import Ruling
from app.oracle.colouring import colouring
from app.oracle.verdicts import PairVerdicts
from app.report.pair_picture import pair_picture, pixels
from app.training.callbacks import OracleCurve, boards
from app.training.tasks.pair.result import ruling_facts


class OracleCallback(OracleCurve):
    def __init__(self, pair: Pair, verdicts: PairVerdicts, ruling: Ruling) -> None:
        super().__init__("accuracy", "allowed_accuracy", 1.0 if ruling.distinguishable else 0.5)
        self.pair, self.verdicts, self.ruling = pair, verdicts, ruling

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_start(trainer, pl_module)
        for board in boards(trainer) if trainer.global_step == 0 else ():
            lines = map(": ".join, ruling_facts(self.ruling))
            board.experiment.add_text("oracle", "\n\n".join(lines), 0)
            colours, depth = colouring(self.verdicts, self.ruling.hops)
            picture = pixels(pair_picture(self.pair, colours, depth))
            board.experiment.add_image("pair", picture, 0, dataformats="HWC")
