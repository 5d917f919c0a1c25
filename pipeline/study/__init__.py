"""Aggregates the findings of a study's images into one result: its nodules, grades and advice."""
