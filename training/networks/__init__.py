"""CNN backbones ("trunks"). Each takes one normalised grey channel and returns its last feature map."""
