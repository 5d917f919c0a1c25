"""The findings of a study's images, folded into one result."""
