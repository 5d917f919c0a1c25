"""Feedback from readers and pathologists: training data, and figures of the model's quality."""
