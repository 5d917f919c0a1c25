"""A spreadsheet that lists a site's own images, as people really save it."""
