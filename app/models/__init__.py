"""One network a file. Each maps a PyG batch to `[num_graphs, width]` and declares its `bound`."""
