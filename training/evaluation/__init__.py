"""Judges a bundle by what the served chain reports, with intervals by patient."""
