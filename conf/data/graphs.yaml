family: graphs
target: app.families.graphs.graphs
name: cycles_3
