"""The HTTP listener, STOW-RS and the API for routers."""
