"""Intake: stores each received file in the spool, records it in the database and queues it for analysis.

There are two ways in:

- `from_files`: `thyrad grade` and `thyrad enqueue`, which read files from a disk.
- `from_network`: C-STORE, STOW-RS and uploads from the web page. Concurrent senders share transactions
  through `group_commit`, and `open_transfers` keeps a study open while its images are arriving.

Both write a `spooled_file` and pass it to `recorder`, which runs one transaction: `placement` decides whether
each image is accepted, held or set aside by the rules in `conflicts`, and `study_updates` updates the
studies. `resolution` applies an operator's decision on a held study.
"""
