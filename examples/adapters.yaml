# From the checkout, after pip install ".[examples]": gwl table examples/adapters.yaml
title: Pairs of the suite that each adapter separates
measure: separation
seeds: 3
shared: data=suite model=custom
rows:
  NequIP: model.target=examples/nequip_adapter.py:NequIP
  egnn-pytorch: model.target=examples/egnn_pytorch_adapter.py:EGNNPyTorch
  ViSNet: model.target=examples/visnet_adapter.py:ViSNet
column_title: model
columns:
  depth: data.name=depth
  body_order: data.name=body_order
  tensor_order: data.name=tensor_order
  chirality: data.name=chirality
  periodic: data.name=periodic
