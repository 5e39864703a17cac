"""The floor that the oracle sets on the error, in the logs beside that error."""

from lightning import LightningModule, Trainer

from app.training.callbacks import OracleCurve
from app.training.tasks.energy.result import Floor


class FloorCallback(OracleCurve):
    def __init__(self, floor: Floor) -> None:
        super().__init__("val_energy_rmse", "floor_energy_rmse", floor.energy_rmse)
        self.floor = floor

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_validation_epoch_end(trainer, pl_module)
        pl_module.log("floor_energy_rmse_in_practice", self.floor.energy_rmse_in_practice)
