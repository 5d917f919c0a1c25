"""STOW-RS, PS3.18 section 10.5: a multipart body to uploads, and their answers to one response."""

import json
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar
from xml.etree import ElementTree

from fastapi import HTTPException, Response
from pydicom.datadict import keyword_for_tag
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from worker.common.timeouts import RETRY_AFTER
from worker.intake.context import Transfer
from worker.intake.from_network import Answer, Status, Upload

Result = TypeVar("Result")

MAX_PARTS = 20_000
PARTS_PER_COMMIT = 32
GATHERING_SECONDS = 0.25

JSON_TYPE, XML_TYPE = "application/dicom+json", "application/dicom+xml"


class Body:
    """Stores its parts as they come, so that memory does not grow with the request."""

    def __init__(self, transfer: Transfer, content_type: str | None) -> None:
        kind, options = parse_options_header(content_type)
        options = {name.lower(): value for name, value in options.items()}
        parts = options.get(b"type", b"application/dicom").lower()
        if kind != b"multipart/related" or parts != b"application/dicom" or not options.get(b"boundary"):
            raise HTTPException(415, 'Send multipart/related; type="application/dicom", with a boundary.')
        self._transfer = transfer
        self._upload: Upload | None = None
        self._whole: list[Upload] = []
        self._store_by = math.inf
        self._ended = False
        self.answers: list[Answer] = []
        callbacks: Any = {"on_part_data": self._data, "on_part_end": self._part_end, "on_end": self._end}
        self._parser = _parsing(lambda: MultipartParser(options[b"boundary"], callbacks))

    def write(self, block: bytes) -> None:
        _parsing(lambda: self._parser.write(block))
        if self._ended or time.monotonic() > self._store_by:
            self._store()

    def finish(self) -> None:
        if not self._ended or not self.answers:
            raise HTTPException(400, "The body has no part, or ends before its closing boundary.")

    def close(self) -> None:
        for upload in filter(None, (*self._whole, self._upload)):
            upload.abandon()
        self._transfer.end()

    def _data(self, block: bytes, start: int, end: int) -> None:
        self._upload = self._upload or Upload(self._transfer)
        self._upload.write(memoryview(block)[start:end])
        if self._upload.result and self._upload.result.status is Status.TOO_LARGE:
            self._store()  # The request will not be sent again, so the parts that came before must count.
        _stop_at(self._upload.result)

    def _part_end(self) -> None:
        if len(self.answers) + len(self._whole) == MAX_PARTS:
            raise HTTPException(413, f"A request may have {MAX_PARTS:,} parts.")
        self._whole.append(self._upload or Upload(self._transfer))
        self._upload = None
        self._store_by = min(self._store_by, time.monotonic() + GATHERING_SECONDS)
        if len(self._whole) == PARTS_PER_COMMIT:
            self._store()

    def _store(self) -> None:
        answers = Upload.finish_together(self._whole)
        self._whole, self._store_by = [], math.inf
        self.answers += answers
        for answer in answers:
            _stop_at(answer)

    def _end(self) -> None:
        self._ended = True


def _stop_at(answer: Answer | None) -> None:
    """Most routers take 202 for done, so one file that is worth sending again fails the whole request."""
    if answer and answer.status is Status.OUT_OF_RESOURCES:
        raise HTTPException(503, f"A part was not stored: {answer.comment}.", RETRY_AFTER)
    if answer and answer.status is Status.TOO_LARGE:
        raise HTTPException(413, f"A part was not stored: {answer.comment}.")


def _parsing(step: Callable[[], Result]) -> Result:
    try:
        return step()
    except FormParserError:
        raise HTTPException(
            400, "The body is not multipart with the boundary that Content-Type names."
        ) from None


def response_to(answers: list[Answer], accept: str) -> Response:
    succeeded = [_item(answer) for answer in answers if answer.status is Status.SUCCESS]
    failed = [_item(answer) for answer in answers if answer.status is not Status.SUCCESS]
    content: dict[str, Any] = {"00081190": {"vr": "UR"}}  # Nothing can be retrieved from here.
    sequences = {
        "00081198": [item for item in failed if "00081155" in item],
        "00081199": succeeded,
        "0008119A": [item for item in failed if "00081155" not in item],
    }
    content |= {tag: {"vr": "SQ", "Value": items} for tag, items in sequences.items() if items}
    status = 200 if not failed else 202 if succeeded else 409
    if "xml" in accept and "json" not in accept:
        root = _as_xml(ElementTree.Element("NativeDicomModel"), content)
        return Response(
            ElementTree.tostring(root, "UTF-8", xml_declaration=True), status, media_type=XML_TYPE
        )
    return Response(json.dumps(content), status, media_type=JSON_TYPE)


def _item(answer: Answer) -> dict[str, Any]:
    item: dict[str, Any] = {}
    if answer.header:
        item["00081150"] = {"vr": "UI", "Value": [answer.header.sop_class_uid]}
        item["00081155"] = {"vr": "UI", "Value": [answer.header.sop_uid]}
    if answer.status is Status.SUCCESS:
        return item | {"00081190": {"vr": "UR"}}
    return item | {"00081197": {"vr": "US", "Value": [int(answer.status)]}}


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
