"""`thyrad bench`: what a node can do, measured with no database, broker or spool."""
