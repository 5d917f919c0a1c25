"""Studies composed from real tissue, for `tests.benchmarks.composed_studies`."""
