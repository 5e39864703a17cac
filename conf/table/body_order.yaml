title: Body order of one layer
shared: data=counterexample model.num_layers=1 recipe.batch_size=2
rows:
  SchNet: model=schnet
  DimeNet: model=dimenet
  SphereNet: model=spherenet
  GemNet: model=gemnet
  E-GNN: model=egnn
  GVP-GNN: model=gvp
  TFN: model=tfn model.max_ell=3
  MACE correlation 1: model=mace model.max_ell=3 model.correlation=1
  MACE correlation 2: model=mace model.max_ell=3 model.correlation=2
  MACE correlation 3: model=mace model.max_ell=3 model.correlation=3
  MACE correlation 4: model=mace model.max_ell=3 model.correlation=4
  MACE correlation 4, SO(3): model=mace model.max_ell=3 model.correlation=4 model.group=SO3
column_title: pair
columns:
  two_body: data.name=two_body
  three_body: data.name=three_body
  four_body: data.name=four_body
  four_body_chiral: data.name=four_body_chiral
