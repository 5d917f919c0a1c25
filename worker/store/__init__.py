"""The SQL database, which records everything but the pixels, and the spool, which holds the files."""
