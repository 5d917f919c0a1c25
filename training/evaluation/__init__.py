"""Evaluates bundles through the inference chain, with confidence intervals by patient."""
