"""Views to outlined, measured nodules."""
