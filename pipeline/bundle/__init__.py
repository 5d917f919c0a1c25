"""A trained model as the worker takes it: two graphs, a manifest and golden phantoms."""
