"""Deletes data: old image files by retention, and all of one patient's data by a purge."""
