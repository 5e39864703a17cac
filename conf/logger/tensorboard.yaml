_target_: lightning.pytorch.loggers.TensorBoardLogger
