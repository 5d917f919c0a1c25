"""Fetches a patient's earlier thyroid studies from the PACS.

Intake queues a search for each new study. `fetcher` works through the queue: it asks a `source` (`dimse` or
`dicomweb`) for the patient's studies, keeps those that `selection` chooses, and retrieves each one.
"""
