"""Runs a bundle on image files. Start at `chain.py`."""
