family: polyhedra
target: app.families.orientations.polyhedra
name: tetrahedron
