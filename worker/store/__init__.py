"""SQL, which is the record of everything but the pixels."""
