"""Timeouts that the DICOM and HTTP listeners share."""

SILENCE_SECONDS = 60
"""The wait for the next byte of a message."""
IDLE_SECONDS = 3600
"""The wait for an association's next message. A scanner may keep one open for a whole examination."""
DRAIN_SECONDS = 20
"""The wait for transfers to end after SIGTERM. Kubernetes waits 30 s before it kills."""
RETRY_AFTER = {"Retry-After": "30"}
"""The header that tells an HTTP client when to try again after an outage."""
