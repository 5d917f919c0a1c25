import io

import pytest
from pydicom import Dataset, dcmread
from pydicom.uid import ImplicitVRLittleEndian, UltrasoundImageStorage
from pynetdicom.dsutils import decode, encode

from worker.server.dicom.messages import C_ECHO, C_STORE, Command
from worker.server.dicom.pdu import ProtocolError


def encoded(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return encode(dataset, True, True)


STORE = encoded(
    AffectedSOPClassUID=UltrasoundImageStorage,
    AffectedSOPInstanceUID="1.2.3",
    CommandField=C_STORE,
    MessageID=7,
    CommandDataSetType=0,
)


def test_commands_are_decoded_without_their_padding():
    assert Command.decode(STORE) == Command(C_STORE, 7, UltrasoundImageStorage.encode(), b"1.2.3", True)
    echo = encoded(CommandField=C_ECHO, MessageID=1, CommandDataSetType=0x0101)
    assert Command.decode(echo) == Command(C_ECHO, 1, b"", b"", False)


@pytest.mark.parametrize("content", [b"", b"Doe^Jane" * 4, encoded(CommandField=C_STORE, MessageID=1)])
def test_an_unreadable_command_is_not_quoted(content):
    with pytest.raises(ProtocolError, match=r"^it sent a command that cannot be read$"):
        Command.decode(content)


@pytest.mark.parametrize(("comment", "sent"), [("", None), ("odd", "odd"), ("é" + "x" * 99, "?" + "x" * 63)])
def test_a_response_answers_its_request(comment, sent):
    content = Command.decode(STORE).response(0xA700, comment)
    response = decode(io.BytesIO(content), True, True)
    assert (response.CommandField, response.MessageIDBeingRespondedTo) == (0x8001, 7)
    assert (response.Status, response.get("ErrorComment")) == (0xA700, sent)
    assert response.AffectedSOPInstanceUID == "1.2.3"
    assert response.CommandGroupLength == len(content) - 12
    assert len(content) % 2 == 0


def test_the_file_header_turns_a_data_set_into_a_dicom_file():
    header = Command.decode(STORE).file_header(ImplicitVRLittleEndian)
    file = dcmread(io.BytesIO(header + encoded(PatientID="P1")))
    assert (file.PatientID, file.file_meta.TransferSyntaxUID) == ("P1", ImplicitVRLittleEndian)
    assert file.file_meta.MediaStorageSOPInstanceUID == "1.2.3"
    assert file.file_meta.FileMetaInformationGroupLength == len(header) - 144
