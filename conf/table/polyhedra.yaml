title: Tensor order needed to see a Platonic solid turn
shared: data=polyhedra model.num_layers=1 recipe.batch_size=2
rows:
  TFN L=1: model=tfn model.max_ell=1
  TFN L=2: model=tfn model.max_ell=2
  TFN L=3: model=tfn model.max_ell=3
  TFN L=4: model=tfn model.max_ell=4
  TFN L=5: model=tfn model.max_ell=5
  TFN L=6: model=tfn model.max_ell=6
  MACE L=1: model=mace model.max_ell=1
  MACE L=2: model=mace model.max_ell=2
  MACE L=3: model=mace model.max_ell=3
  MACE L=4: model=mace model.max_ell=4
  MACE L=5: model=mace model.max_ell=5
  MACE L=6: model=mace model.max_ell=6
column_title: solid
columns:
  tetrahedron: data.name=tetrahedron
  cube: data.name=cube
  octahedron: data.name=octahedron
  dodecahedron: data.name=dodecahedron
  icosahedron: data.name=icosahedron
