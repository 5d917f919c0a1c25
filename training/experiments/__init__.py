"""Trains, evaluates and exports the bundles of an experiment."""
