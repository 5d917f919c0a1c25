"""Queries and formats stored results: reports, the worklist, and the state of the service."""
