"""The TI-RADS systems: from descriptors to categories and advice. Each has a rule table in `tables/`."""
