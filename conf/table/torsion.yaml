title: What a blind spot costs on the energy of ethane, with 2 layers
measure: error
seeds: 3
shared: data=torsion model.num_layers=2 trainer.max_epochs=30
rows:
  SchNet: model=schnet
  PaiNN, order 1: model=painn
  MACE, order 2: model=mace model.max_ell=2
  MACE, order 3: model=mace model.max_ell=3
column_title: cutoff
columns:
  1.7 Å: data.cutoff=1.7
  3 Å: data.cutoff=3.0
