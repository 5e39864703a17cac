title: Tensor order needed to see a star turn
shared: data=rotsym model.num_layers=1 recipe.batch_size=2
rows:
  E-GNN: model=egnn
  GVP-GNN: model=gvp
  TFN L=1: model=tfn model.max_ell=1
  TFN L=2: model=tfn model.max_ell=2
  TFN L=3: model=tfn model.max_ell=3
  TFN L=5: model=tfn model.max_ell=5
  TFN L=10: model=tfn model.max_ell=10
  MACE L=1: model=mace model.max_ell=1
  MACE L=2: model=mace model.max_ell=2
  MACE L=3: model=mace model.max_ell=3
  MACE L=5: model=mace model.max_ell=5
  MACE L=10: model=mace model.max_ell=10
column_title: fold
columns:
  2: data.fold=2
  3: data.fold=3
  5: data.fold=5
  10: data.fold=10
