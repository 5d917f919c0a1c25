"""Files to spooled, recorded and queued images."""
