"""Outlined, labelled nodules to the `grade` graph."""
