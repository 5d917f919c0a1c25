"""Delivery: renders results, and sends them to the PACS and the RIS from a durable outbox.

`sender` claims deliveries (`leases`), and sends them by C-STORE, STOW-RS or MLLP (`transport`). For the PACS,
it works out which DICOM objects each needs (`needed_objects`), and has them rendered in a child process
(`render_process`, `documents`). For the RIS, `needed_messages` and `oru` do the same for one HL7 message.
"""
