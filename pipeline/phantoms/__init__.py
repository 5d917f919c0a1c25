"""Synthetic thyroid ultrasound whose truth is known, for demos, tests and training."""
