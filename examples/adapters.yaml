# Each adapter's first line says what to install. Then, from the checkout:
# gwl table examples/adapters.yaml
title: Pairs of the suite that each adapter separates
measure: separation
seeds: 3
shared: data=suite model=custom
rows:
  NequIP: model.target=examples/nequip_adapter.py:NequIP
  egnn-pytorch: model.target=examples/egnn_pytorch_adapter.py:EGNNPyTorch
  ViSNet: model.target=examples/visnet_adapter.py:ViSNet
  Allegro: model.target=examples/allegro_adapter.py:Allegro
  TensorNet: model.target=examples/tensornet_adapter.py:TensorNet
  GotenNet: model.target=examples/gotennet_adapter.py:GotenNet
  SO3net: model.target=examples/so3net_adapter.py:SO3net
  Orb: model.target=examples/orb_adapter.py:Orb
column_title: model
columns:
  depth: data.name=depth
  body_order: data.name=body_order
  tensor_order: data.name=tensor_order
  chirality: data.name=chirality
  periodic: data.name=periodic
  chemistry: data.name=chemistry
