"""One process a GPU holds the graphs, and all of a worker's host processes feed it."""
