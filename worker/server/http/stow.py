"""STOW-RS, PS3.18 section 10.5: stores the parts of a multipart request, and builds the response."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

from fastapi import HTTPException, Response
from pydicom.datadict import keyword_for_tag
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from worker.common.timeouts import RETRY_AFTER
from worker.intake.context import Transfer
from worker.intake.from_network import StoreResult, StoreStatus, Upload

MAX_PARTS = 20_000
PARTS_PER_COMMIT = 32
GATHERING_SECONDS = 0.25

JSON_TYPE, XML_TYPE = "application/dicom+json", "application/dicom+xml"

REFERENCED_SOP_CLASS_UID = "00081150"
REFERENCED_SOP_INSTANCE_UID = "00081155"
RETRIEVE_URL = "00081190"
FAILURE_REASON = "00081197"
FAILED_SOP_SEQUENCE = "00081198"
REFERENCED_SOP_SEQUENCE = "00081199"
OTHER_FAILURES_SEQUENCE = "0008119A"


class MultipartBody:
    """Parses a request body, and stores its parts as they arrive, so that memory does not grow with it."""

    def __init__(self, transfer: Transfer, content_type: str | None) -> None:
        kind, options = parse_options_header(content_type)
        options = {name.lower(): value for name, value in options.items()}
        parts = options.get(b"type", b"application/dicom").lower()
        if kind != b"multipart/related" or parts != b"application/dicom" or not options.get(b"boundary"):
            raise HTTPException(415, 'Send multipart/related; type="application/dicom", with a boundary.')
        self._transfer = transfer
        self._upload: Upload | None = None
        self._uncommitted: list[Upload] = []
        self._store_by = math.inf
        self._ended = False
        self.results: list[StoreResult] = []
        callbacks: Any = {
            "on_part_data": self._on_part_data,
            "on_part_end": self._on_part_end,
            "on_end": self._on_end,
        }
        with _refusing_bad_multipart():
            self._parser = MultipartParser(options[b"boundary"], callbacks)

    def write(self, block: bytes) -> None:
        """Parse the next block. Complete parts are committed in groups."""
        with _refusing_bad_multipart():
            self._parser.write(block)
        if self._ended or time.monotonic() > self._store_by:
            self._store()

    def finish(self) -> None:
        """Raise HTTP 400 unless the body had a part and its closing boundary."""
        if not self._ended or not self.results:
            raise HTTPException(400, "The body has no part, or ends before its closing boundary.")

    def close(self) -> None:
        """Abandon any parts that were not stored, and end the transfer."""
        for upload in filter(None, (*self._uncommitted, self._upload)):
            upload.abandon()
        self._transfer.end()

    def _on_part_data(self, block: bytes, start: int, end: int) -> None:
        self._upload = self._upload or Upload(self._transfer)
        self._upload.write(memoryview(block)[start:end])
        if self._upload.result and self._upload.result.status is StoreStatus.TOO_LARGE:
            self._store()  # The request will not be sent again, so the parts that came before must count.
        _raise_if_request_fails(self._upload.result)

    def _on_part_end(self) -> None:
        if len(self.results) + len(self._uncommitted) == MAX_PARTS:
            raise HTTPException(413, f"A request may have {MAX_PARTS:,} parts.")
        self._uncommitted.append(self._upload or Upload(self._transfer))
        self._upload = None
        self._store_by = min(self._store_by, time.monotonic() + GATHERING_SECONDS)
        if len(self._uncommitted) == PARTS_PER_COMMIT:
            self._store()

    def _store(self) -> None:
        results = Upload.finish_together(self._uncommitted)
        self._uncommitted, self._store_by = [], math.inf
        self.results += results
        for result in results:
            _raise_if_request_fails(result)

    def _on_end(self) -> None:
        self._ended = True


def _raise_if_request_fails(result: StoreResult | None) -> None:
    """Fail the whole request for a part that is too large, or that is worth sending again.

    Most routers treat 202 as done, and would not send the part again.
    """
    if result and result.status is StoreStatus.OUT_OF_RESOURCES:
        raise HTTPException(503, f"A part was not stored: {result.comment}.", RETRY_AFTER)
    if result and result.status is StoreStatus.TOO_LARGE:
        raise HTTPException(413, f"A part was not stored: {result.comment}.")


@contextmanager
def _refusing_bad_multipart() -> Iterator[None]:
    try:
        yield
    except FormParserError:
        raise HTTPException(
            400, "The body is not multipart with the boundary that Content-Type names."
        ) from None


def build_response(results: list[StoreResult], accept: str) -> Response:
    """Build the Store Instances Response, in JSON unless the client accepts only XML."""
    succeeded = [_item(result) for result in results if result.status is StoreStatus.SUCCESS]
    failed = [_item(result) for result in results if result.status is not StoreStatus.SUCCESS]
    content: dict[str, Any] = {RETRIEVE_URL: {"vr": "UR"}}  # Nothing can be retrieved from here.
    sequences = {
        FAILED_SOP_SEQUENCE: [item for item in failed if REFERENCED_SOP_INSTANCE_UID in item],
        REFERENCED_SOP_SEQUENCE: succeeded,
        OTHER_FAILURES_SEQUENCE: [item for item in failed if REFERENCED_SOP_INSTANCE_UID not in item],
    }
    content |= {tag: {"vr": "SQ", "Value": items} for tag, items in sequences.items() if items}
    if not failed:
        status = 200
    elif succeeded:
        status = 202
    else:
        status = 409
    if "xml" in accept and "json" not in accept:
        root = _as_xml(ElementTree.Element("NativeDicomModel"), content)
        return Response(
            ElementTree.tostring(root, "UTF-8", xml_declaration=True), status, media_type=XML_TYPE
        )
    return Response(json.dumps(content), status, media_type=JSON_TYPE)


def _item(result: StoreResult) -> dict[str, Any]:
    item: dict[str, Any] = {}
    if result.header:
        item[REFERENCED_SOP_CLASS_UID] = {"vr": "UI", "Value": [result.header.sop_class_uid]}
        item[REFERENCED_SOP_INSTANCE_UID] = {"vr": "UI", "Value": [result.header.sop_uid]}
    if result.status is StoreStatus.SUCCESS:
        return item | {RETRIEVE_URL: {"vr": "UR"}}
    return item | {FAILURE_REASON: {"vr": "US", "Value": [int(result.status)]}}


def _as_xml(parent: ElementTree.Element, content: dict[str, Any]) -> ElementTree.Element:
    for tag, element in content.items():
        attributes = {"tag": tag, "vr": element["vr"], "keyword": keyword_for_tag(int(tag, 16))}
        attribute = ElementTree.SubElement(parent, "DicomAttribute", attributes)
        for number, value in enumerate(element.get("Value", ()), 1):
            if element["vr"] == "SQ":
                _as_xml(ElementTree.SubElement(attribute, "Item", number=str(number)), value)
            else:
                ElementTree.SubElement(attribute, "Value", number=str(number)).text = str(value)
    return parent
