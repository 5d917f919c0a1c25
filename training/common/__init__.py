"""Helpers that every part of training shares."""
