"""The displays of `--set test`. Whoever tunes screen reading should not read this file."""

from dataclasses import replace

from pipeline.phantoms.display import Display
from pipeline.phantoms.makers import CANON, GE, MINDRAY, PHILIPS, SAMSUNG, SIEMENS
from pipeline.phantoms.screen import YELLOW
from pipeline.phantoms.wording import Wording
from tests.benchmarks.composed.fonts import FontFile

NAMES = ("Wright^Lee", "LI WEI", "Long, Sue", "VAN DER BERG J", "Le, Minh", "Droit, Luc", "Knoten, R")

_GREEN, _ORANGE, _PALE_BLUE = (110, 240, 110), (255, 175, 60), (170, 210, 255)

_SPELLED_OUT = Wording(
    "{side} {structure} {level} {plane}",
    ("Right", "Left", "Isthmus"),
    ("Transverse", "Sagittal"),
    ("Superior", "Mid", "Inferior"),
    "Thyroid",
    "Nodule",
    "Nodule #{number}",
    "Neck Level {neck_level} Node",
    "Thyroid Bed",
)
_PLANE_FIRST = Wording(
    "{plane} {side} {level} {structure}",
    ("RT", "LT", "ISTHMUS"),
    ("TRV", "SAG"),
    ("UPPER POLE", "MID", "LOWER POLE"),
    "THYROID LOBE",
    "NOD",
    "NODULE {number}",
    "LEVEL {neck_level} LYMPH NODE",
    "BED",
)
_TERSE = Wording(
    "{side} {plane} {level} {structure}",
    ("RT", "LT", "ISTH"),
    ("TR", "LONG"),
    ("SUP", "MID", "INF"),
    "",
    "",
    "N{number}",
    "LN LEVEL {neck_level}",
)
_SPANISH = Wording(
    "{side} {plane} {structure} {level}",
    ("LTD", "LTI", "ISTMO"),
    ("TRANS", "LONG"),
    ("SUPERIOR", "MEDIO", "INFERIOR"),
    "",
    "NÓDULO",
    "NOD {number}",
    "GANGLIO NIVEL {neck_level}",
    "LECHO TIROIDEO",
)
_GERMAN = Wording(
    "{side} {plane} {structure} {level}",
    ("rechts", "links", "Isthmus"),
    ("quer", "längs"),
    ("kranial", "Mitte", "kaudal"),
    "Schilddrüse",
    "Knoten",
    "Knoten {number}",
    "Lymphknoten Level {neck_level}",
    "Loge",
)
_FRENCH = Wording(
    "{structure} {side} {level} {plane}",
    ("droit", "gauche", "isthme"),
    ("trans", "long"),
    ("sup", "moy", "inf"),
    "lobe",
    "nodule",
    "nodule {number}",
    "ADP secteur {neck_level}",
    "loge",
)
_PORTUGUESE = Wording(
    "{side} {structure} {level} {plane}",
    ("LD", "LE", "Istmo"),
    ("transversal", "longitudinal"),
    ("sup", "médio", "inf"),
    "",
    "nódulo",
    "nódulo {number}",
    "linfonodo nível {neck_level}",
    "loja",
)
_CHINESE = Wording(
    "{side}{level}{plane} {structure}",
    ("右侧叶", "左侧叶", "峡部"),
    ("横切", "纵切"),
    ("上极", "中部", "下极"),
    "甲状腺",
    "结节",
    "结节 {number}",
    "{neck_level}区淋巴结",
    "术区",
)

_BOX_AT_TOP = Display(
    scan_area=(0.26, 0.13, 0.93, 0.86),
    pane_gap=0.004,
    text_size=0.024,
    caption_size=0.03,
    caption_at=(0.15, 1.04),
    results_at=(0.012, 0.3),
    settings=("M12L", "Sm Parts", "FR 28", "G52", "DR 60", "D {depth}", "AO% 100"),
    settings_at=(0.012, 0.5),
    orientation_mark="GE",
    banner_colour=(52, 52, 52),
    clock="%d %b %Y  %H:%M:%S",
)
_FULL_HEIGHT = Display(
    scan_area=(0.13, 0.1, 0.9, 0.97),
    pane_gap=0.002,
    text_size=0.023,
    caption_size=0.038,
    caption_at=(0.04, 0.78),
    results_at=(0.85, 0.965),
    results_background=(0, 0, 0),
    settings=("6L3", "L", "H10.0MHz", "Gen", "S1/+1/3/2", "Gain= 8dB", "R", "{depth} cm"),
    settings_at=(0.005, 0.11),
    orientation_mark="",
    clock="%I:%M:%S %p",
)
_CAPTION_BELOW = Display(
    scan_area=(0.04, 0.11, 0.76, 0.85),
    pane_gap=0.015,
    text_size=0.028,
    caption_size=0.028,
    caption_at=(0.2, 1.01),
    results_at=(0.995, 0.8),
    settings=("LA3-16A", "2D", "Res", "Gn 48", "DR 108", "FA 6", "P 90%", "{depth}cm"),
    settings_at=(0.85, 0.11),
    orientation_mark="S",
    banner_colour=(20, 60, 70),
    clock="%Y-%m-%d %H:%M:%S",
)
_CAPTION_INSIDE = Display(
    scan_area=(0.17, 0.12, 0.9, 0.84),
    pane_gap=0,
    text_size=0.027,
    caption_size=0.032,
    caption_at=(0.22, 0.93),
    results_at=(0.2, 0.995),
    settings=("eL18-4", "44Hz", "R1", "2D", "54%", "Dyn R 66", "P Med", "Gen", "{depth}cm"),
    settings_at=(0.015, 0.15),
    orientation_mark="M",
    clock="%H:%M:%S   %d.%m.%Y",
)

_ROBOTO, _ROBOTO_NARROW = FontFile("Roboto-Medium.ttf"), FontFile("RobotoCondensed-Regular.ttf")
_OPEN, _OPEN_BOLD = FontFile("OpenSans-Regular.ttf"), FontFile("OpenSans-Semibold.ttf")
_CARLITO, _ZEN_HEI = FontFile("Carlito-Bold.ttf"), FontFile("wqy-zenhei.ttc")
_BITMAP, _TYPEWRITER = FontFile("FreeSansBold.ttf", smooth=False), FontFile("FreeMonoBold.ttf")

_NAMED_GE = replace(GE, row="{tag} {name} {axis}\t{cm} cm")
_SIEMENS_IN_CM = replace(SIEMENS, row="D{tag} = {cm} cm")
_ROWS = (
    (_CAPTION_INSIDE, 1024, 768, PHILIPS, _SPELLED_OUT, _OPEN_BOLD, {}),
    (_BOX_AT_TOP, 1164, 873, _NAMED_GE, _PLANE_FIRST, _ROBOTO, {"caption_colour": YELLOW}),
    (_FULL_HEIGHT, 1280, 960, CANON, _TERSE, _OPEN, {"dotted_line": False}),
    (_CAPTION_BELOW, 800, 600, SAMSUNG, _SPANISH, _CARLITO, {"caliper_colour": YELLOW}),
    (_BOX_AT_TOP, 1024, 768, SIEMENS, _GERMAN, _ROBOTO_NARROW, {"decimal_mark": ",", "dotted_line": False}),
    (_CAPTION_INSIDE, 1920, 1080, PHILIPS, _FRENCH, _ROBOTO, {"decimal_mark": ",", "text_size": 0.021}),
    (_CAPTION_INSIDE, 960, 720, MINDRAY, _CHINESE, _ZEN_HEI, {"caliper_colour": _GREEN}),
    (_CAPTION_BELOW, 1136, 852, GE, _PORTUGUESE, _OPEN, {"decimal_mark": ",", "caption_colour": _ORANGE}),
    (_CAPTION_INSIDE, 640, 480, _SIEMENS_IN_CM, _TERSE, _BITMAP, {"dotted_line": False}),
    (_FULL_HEIGHT, 1552, 970, MINDRAY, _SPELLED_OUT, _CARLITO, {"caption_colour": _PALE_BLUE}),
    (_BOX_AT_TOP, 880, 660, CANON, _PLANE_FIRST, _TYPEWRITER, {"caliper_colour": _PALE_BLUE}),
)
DISPLAYS = tuple(
    replace(layout, columns=columns, rows=rows, form=form, wording=wording, font=font, **changes)
    for layout, columns, rows, form, wording, font, changes in _ROWS
)
