"""The 102 two-dimensional features of PyRadiomics, with its default settings."""
