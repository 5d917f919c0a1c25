"""Files to headers and frames."""
