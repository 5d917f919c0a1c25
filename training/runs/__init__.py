"""A training run: its data, its folds and its folder."""
