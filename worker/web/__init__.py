"""The web interface of `thyrad serve`: login, authorisation and the pages."""
