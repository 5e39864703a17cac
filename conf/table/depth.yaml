title: Depth needed to tell k-chains apart
shared: data=kchains data.k=4 recipe.batch_size=2
rows:
  SchNet: model=schnet
  DimeNet: model=dimenet
  E-GNN: model=egnn
  GVP-GNN: model=gvp
  TFN: model=tfn
  MACE: model=mace
extra_rows:
  SphereNet: model=spherenet
  GemNet: model=gemnet
column_title: layers
columns:
  2: model.num_layers=2
  3: model.num_layers=3
  4: model.num_layers=4
  5: model.num_layers=5
  6: model.num_layers=6
