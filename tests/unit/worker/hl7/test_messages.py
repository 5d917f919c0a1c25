import hl7
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.ris import adt
from worker.common.errors import SettingsError
from worker.hl7.acknowledgements import read_acknowledgement
from worker.hl7.encoding import MAX_LINE_CHARACTERS, escape, lines, message, segment
from worker.hl7.errors import MessageError
from worker.hl7.names import from_xpn, to_xpn
from worker.hl7.parsing import read_segments
from worker.server.hl7.adt import Event, read_changes
from worker.settings import load_settings

HEADER = segment("MSH", {18: "UNICODE UTF-8"})
texts = st.text(st.sampled_from('|^~\\&"\r\n\x0b\x1c\0\x85\u2028XF.é甲') | st.characters(codec="utf-8"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(texts, texts)
@example('""', "\\F\\")
def test_any_text_stays_one_value_and_reads_back_the_same(first, second):
    encoded = message([HEADER, segment("NTE", {1: "1", 2: [(first, ("a", second))], 3: "end"})])
    assert encoded.count("\r") == 2 and not set(encoded) & set("\n\x0b\x1c\0")
    _, note = read_segments(encoded.encode())
    (value,) = note.repetitions(2)
    assert (value.text(1), value.text(2, 2), note.text(3)) == (first, second, "end")
    if first.isascii():  # python-hl7 reads each escaped byte as a character.
        assert hl7.parse(encoded).extract_field("NTE", 1, 2, 1, 1) == first


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 190), st.integers(0, 5), st.binary(max_size=4) | texts.map(str.encode))
def test_a_damaged_message_is_read_or_refused_by_name(start, length, inserted):
    whole = adt(
        "A40", "PID|1||B^^^H&1.2&ISO~7^^^^SS||Doe^Jane||19700101|F", "MRG|A^^^H", control_id="1"
    ).encode()
    try:
        changes = read_changes(Event.MERGE, read_segments(whole[:start] + inserted + whole[start + length :]))
    except MessageError as error:
        assert "Doe" not in str(error)
    else:
        assert all(old.patient_id and new.patient_id for change in changes for old, new in change.merges)


@pytest.mark.parametrize("line", ["", "word " * 100 + "end", "甲" * 500, "|" * 200, "a \u2028" * 90])
def test_a_long_line_is_wrapped_and_loses_nothing(line):
    pieces = lines(line)
    assert "".join(pieces) == line and max(len(escape(piece)) for piece in pieces) <= MAX_LINE_CHARACTERS
    assert all(piece.endswith(" ") or " " not in piece for piece in pieces[:-1])


@pytest.mark.parametrize(
    "name", ["Doe^Jane^Q^Dr^Jr", "Yamada^Tarou=山田^太郎=やまだ^たろう", "=王^小东", "O&B|x"]
)
def test_a_name_survives_the_way_to_hl7_and_back(name):
    _, patient = read_segments(message([HEADER, segment("PID", {5: to_xpn(name)})]).encode())
    assert from_xpn(patient.repetitions(5)) == name


def test_hl7_puts_the_suffix_before_the_prefix():
    assert segment("PID", {1: to_xpn("Doe^Jane^Q^Dr^Jr")}) == "PID|Doe^Jane^Q^Jr^Dr"


@pytest.mark.parametrize(
    ("declared", "codec", "name"),
    [
        ("8859/1", "latin-1", "Müller^Zoë"),
        ("8859/5", "iso8859-5", "Иванова^Анна"),
        ("GB 18030-2000", "gb18030", "億^玕"),  # Their second bytes are the delimiters | and \.
        ("~ISO IR87", "iso2022-jp", "山田^太郎"),
        ("", "utf-8", "Müller^王"),
    ],
)
def test_a_message_is_read_in_its_character_set(declared, codec, name):
    content = adt("A08", f"PID|1||A||{name}", character_set=declared).encode(codec)
    assert read_changes(Event.UPDATE_PATIENT, read_segments(content))[0].demographics == {
        "patient_name": name
    }


def test_a_message_may_have_its_own_delimiters_and_line_feeds():
    content = b"MSH!@*$%!RIS\nPID!1!!A|1@@@H!!O$T$B@Jane\n"
    (change,) = read_changes(Event.UPDATE_PATIENT, read_segments(content))
    assert (change.ids, change.demographics) == ([("A|1", "H")], {"patient_name": "O%B^Jane"})


def test_an_empty_field_changes_nothing_and_a_null_one_clears():
    def read(fields):
        content = adt("A08", f"PID|1||A||{fields}").encode()
        return read_changes(Event.UPDATE_PATIENT, read_segments(content))[0].demographics

    assert read("||1970|") == {}
    assert read('""||""|""') == {"patient_name": "", "birth_date": None, "sex": ""}


def test_ids_are_paired_by_authority_and_an_insurance_number_is_no_patient_id():
    content = adt("A40", "PID|1||9^^^^SS~N2^^^NHS^NH~B^^^H^MR", "MRG|A^^^H^MR~8^^^^SS~X^^^OTHER").encode()
    assert read_changes(Event.MERGE, read_segments(content))[0].merges == [(("A", "H"), ("B", "H"))]


def test_an_acknowledgement_of_version_2_3_gives_its_error():
    answer = read_acknowledgement(b"MSH|^~\\&|||||||ACK|1|P|2.3\rMSA|AE|7\rERR|PID^1^3^204&No such \xe9\r")
    assert answer == ("AE", "7", "204", "No such \ufffd")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DESTINATION", "ris:2575"),
        ("DESTINATION", "mllp://ris"),
        ("DESTINATION", "mllp://me:secret@ris:2575"),
        ("SENDERS", "RIS:H@ris.example"),
        ("SENDERS", "@10.0.0.1"),
        ("NAME", "é"),
        ("CHARACTER_SET", "latin"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"THYRAD_HL7_{name}", value)
    with pytest.raises(SettingsError, match=f"^THYRAD_HL7_{name} is not valid: it should") as raised:
        load_settings()
    assert "secret" not in str(raised.value)
