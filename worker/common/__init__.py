"""Errors, logs, metrics and process helpers that every layer shares."""
