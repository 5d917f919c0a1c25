"""Features that follow how a radiologist reads a nodule."""
