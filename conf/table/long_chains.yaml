title: Long k-chains at floor(k/2) + 1 layers
# The difference between the two graphs shrinks with every hop, to below what float32 resolves.
shared: data=kchains recipe.batch_size=2 trainer.precision=64-true
plot: difference
rows:
  E-GNN: model=egnn model.long_range=true
  GVP-GNN: model=gvp model.long_range=true
  TFN: model=tfn model.long_range=true
  MACE: model=mace model.long_range=true
extra_rows:
  E-GNN plain: model=egnn model.long_range=false
  GVP-GNN plain: model=gvp model.long_range=false
  TFN plain: model=tfn model.long_range=false
  MACE plain: model=mace model.long_range=false
column_title: k
columns:
  2: data.k=2 model.num_layers=2
  4: data.k=4 model.num_layers=3
  8: data.k=8 model.num_layers=5
  12: data.k=12 model.num_layers=7
  16: data.k=16 model.num_layers=9
  24: data.k=24 model.num_layers=13
  32: data.k=32 model.num_layers=17
