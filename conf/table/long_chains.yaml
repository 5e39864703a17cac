title: Long k-chains at floor(k/2) + 1 layers
# The difference between the two graphs shrinks with every hop, to below what float32 resolves.
shared: data=kchains recipe.batch_size=2 trainer.precision=64-true
plot: difference
rows:
  E-GNN: model=egnn
  GVP-GNN: model=gvp
  TFN: model=tfn
  MACE: model=mace
column_title: k
columns:
  2: data.k=2 model.num_layers=2
  4: data.k=4 model.num_layers=3
  8: data.k=8 model.num_layers=5
  12: data.k=12 model.num_layers=7
  16: data.k=16 model.num_layers=9
