"""Segments the nodules in views, measures their outlines, and tracks them through cine loops."""
