"""GPU servers: one process for each GPU runs the graphs for all of a worker's processes."""
