"""Loads a manifest: a hand-made spreadsheet that lists a site's own images and labels."""
