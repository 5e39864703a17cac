title: The tensor order that real structures need, on the graph of bonds
shared: data=real model.num_layers=3 recipe.batch_size=2
rows:
  SchNet: model=schnet
  E-GNN: model=egnn
  PaiNN: model=painn
  TFN L=2: model=tfn model.max_ell=2
  TFN L=3: model=tfn model.max_ell=3
  TFN L=4: model=tfn model.max_ell=4
  MACE L=1: model=mace model.max_ell=1
  MACE L=2: model=mace model.max_ell=2
  MACE L=3: model=mace model.max_ell=3
  MACE L=4: model=mace model.max_ell=4
column_title: structure
columns:
  butane: data.name=butane
  allene: data.name=allene
  biphenyl: data.name=biphenyl
  ethane: data.name=ethane
  2-butyne: data.name=butyne
  diamond: data.name=diamond
  Re2Cl8: data.name=re2cl8
  SrTiO3: data.name=srtio3
  SrTiO3, 2 layers: data.name=srtio3 model.num_layers=2
