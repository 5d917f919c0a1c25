"""Trains the `grade` graph from outlined, labelled nodules."""
