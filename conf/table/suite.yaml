title: Pairs of the suite that each model separates
measure: separation
seeds: 3  # initialisations
shared: data=suite
rows:
  GIN: model=gin
  SchNet: model=schnet
  SchNet 5 Å: model=schnet +model.bound.cutoff=5
  DimeNet: model=dimenet
  SphereNet: model=spherenet
  GemNet: model=gemnet
  DisGNN: model=disgnn
  E-GNN: model=egnn
  GVP-GNN: model=gvp
  PaiNN: model=painn
  PaiNN 5 Å: model=painn +model.bound.cutoff=5
  TFN: model=tfn
  TFN L=1: model=tfn model.max_ell=1
  TFN L=3: model=tfn model.max_ell=3
  TFN L=4: model=tfn model.max_ell=4
  TFN SO(3): model=tfn model.group=SO3
  MACE: model=mace
  MACE L=1: model=mace model.max_ell=1
  MACE L=3: model=mace model.max_ell=3
  MACE L=4: model=mace model.max_ell=4
  MACE SO(3): model=mace model.group=SO3
  MACE correlation 1: model=mace model.correlation=1
  MACE correlation 2: model=mace model.correlation=2
  MACE correlation 4: model=mace model.correlation=4
  MACE 1 layer: model=mace model.num_layers=1
  MACE 2 layers: model=mace model.num_layers=2
  MACE 5 layers: model=mace model.num_layers=5
column_title: model
columns:
  depth: data.name=depth
  body_order: data.name=body_order
  tensor_order: data.name=tensor_order
  chirality: data.name=chirality
  periodic: data.name=periodic
  chemistry: data.name=chemistry
