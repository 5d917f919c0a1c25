"""Results to DICOM objects, and through a durable outbox to the PACS."""
