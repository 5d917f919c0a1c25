"""Numbers that describe one outlined nodule."""
