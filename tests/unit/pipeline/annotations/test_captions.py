from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.annotations.captions import pane_captions
from pipeline.annotations.recogniser import ReadLine
from pipeline.annotations.result_box import printed_values, split_result_lines
from pipeline.annotations.vocabulary import VocabularyError, load_vocabulary, tokens_of
from pipeline.core.annotations import Label
from pipeline.views.box import Box

PANE = Box(100, 80, 700, 500)
HALVES = [Box(100, 80, 400, 500), Box(400, 80, 700, 500)]


def line(text, left=150, top=520, confidence=0.99):
    return ReadLine(Box(left, top, left + 10 * len(text), top + 14), text, (confidence,) * len(text))


def said(*lines, panes=(PANE,), name="", vocabulary=None):
    labels = pane_captions(lines, panes, vocabulary or load_vocabulary(), tokens_of(name))
    return [" ".join(str(part) for part in astuple(label) if part) for label in labels]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("LT MID SAG #3", "left mid longitudinal nodule 3"),
        ("LTMIDSAG#3", "left mid longitudinal nodule 3"),
        ("Rt Thyroid Trans", "right transverse lobe"),
        ("R1 TRV", "right transverse nodule 1"),
        ("L2", "left nodule 2"),
        ("RT LP NOD 2 LONG", "right lower longitudinal nodule 2"),
        ("RT SAG L-M", "right longitudinal"),
        ("ISTH TRANS", "isthmus transverse lobe"),
        ("ISTHMUS NODULE", "isthmus nodule"),
        ("LT NECK LEVEL 2-4", "left 2-4"),
        ("RT LN LEVEL IIA", "right lymph_node 2A"),
        ("RIGHT THYROID BED", "right thyroid_bed"),
        ("IZQ NODULO 1/3 MEDIO", "left mid nodule"),
        ("lZQ", "left"),
        ("Try Isth", "isthmus transverse lobe"),
        ("DER - ITSMO", "right"),
        ("ADENOPATÍA NIVEL III IZQ", "left lymph_node 3"),
        ("re quer Knoten 1", "right transverse nodule 1"),
        ("li längs kaudal", "left lower longitudinal"),
        ("lobe gauche LONG", "left longitudinal lobe"),
        ("LD TRANS nodule 2", "right transverse nodule 2"),
        ("nódulo 1 esquerdo MÉDIO", "left mid nodule 1"),
        ("右叶上极结节1 横切", "right upper transverse nodule 1"),
        ("左侧VI区淋巴结", "left lymph_node 6"),
        ("RT LT TRANS", "transverse"),
    ],
)
def test_a_caption_gives_its_parts(text, meaning):
    assert said(line(text)) == [meaning]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "R",
            "L",
            "Le",
            "RS",
            "DR65",
            "FR 29",
            "P G R",
            "12L6",
            "12L",
            "6L3",
            "M12L",
            "L12-5",
            "ML6-15",
        ),
        *("WRIGHT, JOHN", "LINDER", "VAN DER BERG", "TIRADS 5", "L14", "左明"),
    ],
)
def test_marks_probes_and_names_are_not_sides(text):
    assert said(line(text)) == [""]


def test_the_patients_name_is_no_caption_wherever_it_stands():
    assert said(line("LI LONG")) == ["left longitudinal"]
    assert said(line("LI LONG"), name="Li^Long") == [""]
    assert said(line("RT LONG"), name="Long^Mary") == ["right longitudinal"]
    assert said(line("RIGHT JOHN", top=60)) == [""]


def test_the_preset_and_the_pane_marks_beside_the_scan_say_nothing():
    assert said(line("Thyroid", left=720, top=100), line("R1", left=720, top=130)) == [""]


def test_a_short_word_alone_is_a_side_only_low_in_the_pane():
    assert said(line("LE", top=85)) == [""]
    assert said(line("re"), line("li", left=500), panes=HALVES) == ["right", "left"]


def test_a_doubtful_initial_gives_no_side():
    assert said(line("RT SAG", confidence=0.6)) == [""]


def test_each_pane_of_a_split_screen_has_its_own_side():
    assert said(line("RT"), line("LT", left=500), panes=HALVES) == ["right", "left"]
    assert said(line("RT TRANS LT TRANS", left=315), panes=HALVES) == ["right transverse", "left transverse"]


def test_one_caption_serves_both_panes_unless_the_other_has_an_unread_one():
    assert said(line("DER TRANS"), panes=HALVES) == ["right transverse", "right"]
    assert said(line("RT"), panes=HALVES) == ["right", ""]
    assert said(line("RT TRANS"), line("IT", left=500), panes=HALVES) == ["right transverse", ""]
    assert said(line("RT"), line("IT", left=500), panes=HALVES) == ["right", ""]


@pytest.mark.parametrize("top", [520, 200])
def test_a_side_that_is_also_the_patients_name_does_not_get_the_other_panes_side(top):
    lines = line("RECHTS"), line("LINKS", left=500, top=top)
    assert said(*lines, panes=HALVES, name="Links^Anna") == ["right", ""]


def test_a_name_above_the_other_pane_does_not_stop_a_caption_from_serving_both():
    lines = line("RECHTS QUER"), line("LINKS, ANNA", left=500, top=50)
    assert said(*lines, panes=HALVES, name="Links^Anna") == ["right transverse", "right"]


def test_lines_that_contradict_each_other_give_no_side():
    assert said(line("RT SAG"), line("LT", top=540)) == ["longitudinal"]


def test_a_site_adds_words_and_changes_them(tmp_path):
    (file := tmp_path / "site.toml").write_text(
        '[words]\nleft = ["vänster"]\nlower = ["LI"]', encoding="utf-8"
    )
    vocabulary = load_vocabulary(file)
    assert said(line("VANSTER SAG"), line("LI", top=540), vocabulary=vocabulary) == [
        "left lower longitudinal"
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[words]\nlinks = []", "words.links"),
        ("[words]\nleft = ['a b']", "'a b' is not a single word"),
        ("ignore = ['(']", "ignore.0"),
        (r'ignore = ["\bRT\b"]', "single quotes"),
        ("[words", "TOML"),
    ],
)
def test_a_faulty_vocabulary_is_refused_by_name(tmp_path, content, cause):
    (file := tmp_path / "site.toml").write_text(content)
    with pytest.raises(VocabularyError, match=cause):
        load_vocabulary(file)


def values(*lines):
    return printed_values(split_result_lines(lines)[0], load_vocabulary())


@pytest.mark.parametrize(
    ("text", "mm"),
    [
        ("+ Dist 1.43 cm", [14.3]),
        ("+ 3.18 cm", [31.8]),
        ("1 L 1.23 cm", [12.3]),
        ("1L1.23cm", [12.3]),
        ("D1=12.3 mm", [12.3]),
        ("Dist A 12,3 mm", [12.3]),
        ("D1 1.23 cm", [12.3]),
        ("D11.23cm", [12.3]),
        ("12 x 8.5 x 7 mm", [12, 8.5, 7]),
        ("距离 1.23 厘米", [12.3]),
        *((text, []) for text in (".74 cm", "Vol 0.27 cm³", "0.27 cm3", "MD 0.83 cm", "12.5 cm/s", "1.23")),
        *((text, []) for text in ("4.0cm", "35mm", "D 3.5 cm", "Depth 4.00 cm", "d 1.52 cm")),
    ],
)
def test_result_lines_give_their_distances(text, mm):
    assert [value.mm for value in values(line(text)) if value.is_measurement] == mm


def test_a_name_in_its_own_column_labels_its_value_and_the_rows_below():
    rows = line("1 Lt Nodule2 L"), line("0.76 cm", left=340), line("W 0.90 cm", left=250, top=538)
    label = Label("left", structure="nodule", number=2)
    assert [(value.mm, value.axis, value.label) for value in values(*rows)] == [
        (7.6, "length", label),
        (9.0, "width", label),
    ]
    assert split_result_lines(rows)[1] == []


def test_l_for_any_length_is_neither_a_side_nor_an_axis():
    found = values(line("1 L 1.23 cm"), line("2 L 0.80 cm", top=538))
    assert [(value.axis, value.label) for value in found] == [(None, Label())] * 2


@given(
    st.text(alphabet=st.sampled_from("RLT SAGcm0129.,#x=+²右区") | st.characters(), min_size=1, max_size=30)
)
def test_any_text_is_parsed_without_an_error(text):
    assert len(said(line(text, left=300), panes=HALVES)) == 2
    assert all(0.5 <= value.mm <= 150 for value in values(line(text)))
