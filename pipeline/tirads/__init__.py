"""The TI-RADS systems: descriptors in, categories and advice out."""
