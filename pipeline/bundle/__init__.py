"""A trained model as the worker takes it: two graphs, their ranges, a manifest and golden phantoms."""
