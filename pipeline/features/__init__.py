"""Hand-crafted and radiomic features of one segmented nodule."""
