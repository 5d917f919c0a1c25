"""Grading methods as data: one TOML file each."""
