"""The figures as one HTML page."""
