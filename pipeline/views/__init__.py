"""Frames to the B-mode panes that may be graded."""
