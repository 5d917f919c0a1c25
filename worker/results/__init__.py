"""Findings to revisions, and revisions to reports."""
