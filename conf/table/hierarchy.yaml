title: Each rung separates a pair that the one below cannot
shared: recipe.batch_size=2
rows:
  GIN: model=gin
  SchNet: model=schnet
  DimeNet: model=dimenet
  DisGNN: model=disgnn
  MACE: model=mace
column_title: they differ in
columns:
  edges: data=suite data.name=depth_spacing_2
  lengths: data=suite data.name=depth_stretches_1
  angles: data=counterexample data.name=two_body
  triangles: data=counterexample data.name=icosahedron_halves
  rings: data=graphs data.name=cube_rings
  orientation: data=kchains
