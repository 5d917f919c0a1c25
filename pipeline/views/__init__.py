"""Finds the B-mode panes of a frame, removes their annotations, and works out their scale."""
