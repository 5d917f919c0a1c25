"""Labelled images, and their folds."""
