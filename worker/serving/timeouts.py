"""How long both listeners wait for a sender."""

GREETING_SECONDS = 10
"""For a TLS handshake and a request to associate."""
SILENCE_SECONDS = 60
"""For the next byte."""
DRAIN_SECONDS = 20
"""For transfers to end after SIGTERM. Kubernetes waits 30 s before it kills."""
