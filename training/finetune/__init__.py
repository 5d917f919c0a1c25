"""Fine-tuning: from a bundle and a site's labels to a candidate, and how the two compare."""
