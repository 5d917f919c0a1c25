"""What a storage status means for the outbox (PS3.4 B.2.3, PS3.7 C). STOW-RS reuses the numbers."""

from worker.common.errors import DeliveryError, UndeliverableError

DUPLICATE = 0x0111
_STORED = {0x0000, 0x0001, 0x0107, 0x0116, DUPLICATE}
_PASSING = {0x0110: "processing failure", 0x0213: "resource limitation"}
_LASTING = {0x0117: "invalid instance", 0x0122: "SOP class not supported", 0x0124: "not authorised"}


def check_status(status: int) -> None:
    """A warning means stored. So does a duplicate: our UIDs are random, so it is an earlier attempt's."""
    if status in _STORED or status >> 12 == 0xB:
        return
    refused = f"the destination answered status {status:04X}"
    if status >> 8 == 0xA7:
        raise DeliveryError(f"{refused}, out of resources")
    if status >> 8 == 0xA9:
        raise UndeliverableError(f"{refused}, data set does not match SOP class")
    if status in _LASTING:
        raise UndeliverableError(f"{refused}, {_LASTING[status]}")
    # Cxxx means "cannot understand", but is also what many servers say of any fault of their own.
    raise DeliveryError(f"{refused}, {_PASSING.get(status, 'failure')}")
