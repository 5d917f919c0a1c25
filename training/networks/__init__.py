"""The papers' trunks. Each takes one grey channel, normalised, and gives its last feature map."""
