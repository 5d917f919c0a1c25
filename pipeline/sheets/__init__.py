"""Parses hand-made CSV and Excel tables: training manifests, and pathology results."""
