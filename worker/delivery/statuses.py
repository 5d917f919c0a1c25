"""What the C-STORE and STOW-RS senders share: their interface, and the storage statuses.

The statuses are those of PS3.4 B.2.3 and PS3.7 C. STOW-RS reuses the numbers.
"""

from collections.abc import Callable
from pathlib import Path

from worker.common.errors import DeliveryError, UndeliverableError

SendFile = Callable[[Path, str], None]
"""Sends a file with this SOP Instance UID or control id, and raises DeliveryError unless it is confirmed."""

DUPLICATE = 0x0111
_STORED = {0x0000, 0x0001, 0x0107, 0x0116, DUPLICATE}
_TRANSIENT = {0x0110: "processing failure", 0x0213: "resource limitation"}
_PERMANENT = {0x0117: "invalid instance", 0x0122: "SOP class not supported", 0x0124: "not authorised"}


def check_status(status: int) -> None:
    """Raise DeliveryError, or UndeliverableError if a retry cannot help, unless the object was stored.

    A warning means stored. So does a duplicate: thyrad's UIDs are random, so it is from an earlier attempt.
    """
    if status in _STORED or status >> 12 == 0xB:
        return
    refused = f"the destination answered status {status:04X}"
    if status >> 8 == 0xA7:
        raise DeliveryError(f"{refused}, out of resources")
    if status >> 8 == 0xA9:
        raise UndeliverableError(f"{refused}, data set does not match SOP class")
    if status in _PERMANENT:
        raise UndeliverableError(f"{refused}, {_PERMANENT[status]}")
    # Cxxx means "cannot understand", but is also what many servers say of any fault of their own.
    raise DeliveryError(f"{refused}, {_TRANSIENT.get(status, 'failure')}")
