import io
import struct
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynetdicom.pdu import A_RELEASE_RQ, P_DATA_TF

from worker.server.dicom.pdu import MAX_COMMAND_BYTES, PduStream, ProtocolError, ReleasedError

DATA, COMMAND, LAST = 0, 1, 2


def stream_of(received):
    return PduStream(Mock(makefile=lambda *_: io.BytesIO(received)))


def pdu(kind, body):
    return struct.pack(">BxL", kind, len(body)) + body


def fragment(content, flags, context=1):
    return struct.pack(">LBB", len(content) + 2, context, flags) + content


@given(st.lists(st.binary(max_size=20), min_size=1, max_size=5), st.booleans())
def test_a_message_is_the_same_however_it_is_fragmented(blocks, in_one_pdu):
    fragments = [fragment(b"com", COMMAND, 3), fragment(b"mand", COMMAND | LAST, 3)]
    fragments += [fragment(block, DATA, 3) for block in blocks[:-1]] + [fragment(blocks[-1], LAST, 3)]
    bodies = [b"".join(fragments)] if in_one_pdu else fragments
    stream = stream_of(b"".join(pdu(4, body) for body in bodies) + A_RELEASE_RQ().encode())
    assert stream.read_command() == (3, b"command")
    assert b"".join(stream.read_data_set(3)) == b"".join(blocks)
    with pytest.raises(ReleasedError):
        stream.read_command()


def test_a_data_set_that_is_cut_off_anywhere_is_never_complete():
    whole = pdu(4, fragment(b"first", DATA)) + pdu(4, fragment(b"last", LAST))
    for length in range(len(whole)):
        with pytest.raises(ConnectionAbortedError):
            list(stream_of(whole[:length]).read_data_set(1))


@pytest.mark.parametrize(
    ("received", "error"),
    [
        (pdu(4, fragment(b"x", COMMAND | LAST)), ProtocolError),
        (pdu(4, fragment(b"x", LAST, context=3)), ProtocolError),
        (pdu(4, fragment(b"longer than its PDU", LAST)[:8]), ProtocolError),
        (pdu(4, struct.pack(">LBB", 1, 1, LAST)), ProtocolError),
        (pdu(2, fragment(b"x", LAST)), ProtocolError),
        (pdu(7, bytes(4)), ConnectionAbortedError),
    ],
)
def test_what_may_not_come_in_a_data_set(received, error):
    with pytest.raises(error):
        list(stream_of(received).read_data_set(1))


@pytest.mark.parametrize(("size", "flags"), [(1, LAST), (MAX_COMMAND_BYTES + 1, COMMAND | LAST)])
def test_a_command_must_be_one_and_be_short(size, flags):
    with pytest.raises(ProtocolError):
        stream_of(pdu(4, fragment(bytes(size), flags))).read_command()


@pytest.mark.parametrize("opening", [b"GET / HTTP/1.1", pdu(4, b""), struct.pack(">BxL", 1, 1 << 30)])
def test_a_connection_must_open_with_a_request_of_a_sane_size(opening):
    with pytest.raises(ProtocolError, match="request to associate"):
        stream_of(opening).read_request()


def test_pynetdicom_decodes_a_sent_command():
    connection, decoded = Mock(makefile=lambda *_: io.BytesIO()), P_DATA_TF()
    PduStream(connection).send_command(5, b"command")
    decoded.decode(connection.sendall.call_args.args[0])
    (item,) = decoded.presentation_data_value_items
    assert (item.presentation_context_id, item.presentation_data_value) == (5, b"\3command")
