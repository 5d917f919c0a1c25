"""Delivery: renders results as DICOM objects, and sends them to the PACS from a durable outbox.

`sender` claims deliveries (`leases`), works out which objects each needs (`needed_objects`), has them
rendered in a child process (`render_process`, `documents`), and sends them by C-STORE or STOW-RS
(`transport`).
"""
