"""Prospective validation: thresholds are recorded first, then tested once on new patients."""
