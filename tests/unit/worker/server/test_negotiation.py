"""Requests are encoded, and answers decoded, by pynetdicom."""

import pytest
from pydicom import uid
from pydicom.uid import ExplicitVRLittleEndian, JPEGBaseline8Bit, RLELossless, UltrasoundImageStorage
from pynetdicom import build_context
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE, MaximumLengthNotification

from worker.intake.routing import Routes
from worker.server.dicom.association import APPLICATION_CONTEXT, MAX_PDU_BYTES, AssociationRequest
from worker.server.dicom.negotiation import VERIFICATION, AssociationRejection, Negotiation
from worker.server.dicom.pdu import ProtocolError
from worker.settings import Settings

PLAIN = (UltrasoundImageStorage, [ExplicitVRLittleEndian])
PRIVATE = "1.2.3.4"
STUDY_ROOT_FIND = "1.2.840.10008.5.1.4.1.2.2.1"


def request(*proposals, calling="ROUTER", called="THYRAD", application=APPLICATION_CONTEXT):
    contexts = [build_context(*proposal) for proposal in proposals or [PLAIN]]
    for index, context in enumerate(contexts):
        context.context_id = 2 * index + 1
    primitive = A_ASSOCIATE()
    primitive.application_context_name = application
    primitive.calling_ae_title, primitive.called_ae_title = calling, called
    primitive.presentation_context_definition_list = contexts
    primitive.user_information = [MaximumLengthNotification()]
    return A_ASSOCIATE_RQ(primitive).encode()[6:]


def test_a_request_is_decoded():
    decoded = AssociationRequest.decode(request(PLAIN, (VERIFICATION, [RLELossless, JPEGBaseline8Bit])))
    assert (decoded.calling, decoded.called) == ("ROUTER", "THYRAD")
    assert decoded.contexts == [(1, *PLAIN), (3, VERIFICATION, [RLELossless, JPEGBaseline8Bit])]


def test_a_title_ends_at_nul_and_is_fit_for_a_log():
    body = request().replace(b"ROUTER    ", b"US\n\xe9\0stale")
    assert AssociationRequest.decode(body).calling == "US??"


@pytest.mark.parametrize("length", [0, 67, 70, -1])
def test_a_request_that_is_cut_off_is_a_protocol_error(length):
    with pytest.raises(ProtocolError):
        AssociationRequest.decode(request()[:length])


@pytest.mark.parametrize(
    ("offered", "chosen"),
    [
        ([RLELossless, ExplicitVRLittleEndian], RLELossless),
        ([JPEGBaseline8Bit, ExplicitVRLittleEndian], ExplicitVRLittleEndian),
        ([PRIVATE, JPEGBaseline8Bit, uid.JPEG2000], JPEGBaseline8Bit),
    ],
)
def test_the_first_lossless_syntax_is_preferred(offered, chosen):
    assert Negotiation(request((UltrasoundImageStorage, offered))).syntaxes == {1: chosen}


def test_each_context_gets_its_own_result():
    classes = [VERIFICATION, uid.CTImageStorage, PRIVATE, STUDY_ROOT_FIND]
    proposals = [(sop_class, [ExplicitVRLittleEndian]) for sop_class in classes]
    negotiation, pdu = Negotiation(request(*proposals, (UltrasoundImageStorage, [PRIVATE]))), A_ASSOCIATE_AC()
    pdu.decode(negotiation.acceptance())
    answer = pdu.to_primitive()
    results = {
        context.context_id: context.result for context in answer.presentation_context_definition_results_list
    }
    assert results == {1: 0, 3: 0, 5: 0, 7: 3, 9: 4}
    assert list(negotiation.syntaxes) == [1, 3, 5]
    assert answer.maximum_length_received == MAX_PDU_BYTES


def test_an_unsupported_syntax_is_reported_only_if_its_class_has_no_other():
    unsupported = (UltrasoundImageStorage, [PRIVATE])
    assert len(Negotiation(request(unsupported)).undecodable) == 1
    assert Negotiation(request(unsupported, PLAIN)).undecodable == []


@pytest.mark.parametrize(
    ("callers", "changes", "rejection"),
    [
        (None, {"calling": "ANYONE", "called": "ANYTHING"}, None),
        (None, {"application": PRIVATE}, AssociationRejection.NOT_DICOM),
        ("ROUTER", {}, None),
        ("ROUTER", {"calling": "OTHER"}, AssociationRejection.UNKNOWN_CALLER),
        ("ROUTER@127.0.0.1", {}, None),
        ("ROUTER@127.0.0.2", {}, AssociationRejection.UNKNOWN_CALLER),
        ("ROUTER", {"called": "OTHER"}, AssociationRejection.UNKNOWN_TITLE),
        ("ROUTER", {"called": "STAT"}, None),
    ],
)
def test_who_may_call(callers, changes, rejection):
    routes = Routes(rule=[{"name": "urgent", "when": {"called_ae": "STAT"}}])
    negotiation = Negotiation(request(**changes))
    assert negotiation.rejection("127.0.0.1", Settings(dicom_callers=callers), routes) is rejection


def test_a_busy_listener_rejects_transiently_for_a_local_limit():
    assert AssociationRejection.BUSY.encode() == bytes([3, 0, 0, 0, 0, 4, 0, 2, 3, 2])
