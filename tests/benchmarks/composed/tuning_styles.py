"""The displays of `--set dev`, on which screen reading may be tuned."""

from dataclasses import replace

from pipeline.phantoms.departments import (
    ENGLISH_IN_FULL,
    ENGLISH_SHORT,
    GERMAN,
    LEFT_COLUMN,
    ON_TISSUE,
    RIGHT_COLUMN,
    SPANISH,
)
from pipeline.phantoms.makers import CANON, GE, MINDRAY, PHILIPS, SAMSUNG, SIEMENS
from pipeline.phantoms.screen import CYAN, YELLOW
from pipeline.phantoms.wording import Wording
from tests.benchmarks.composed.fonts import FontFile

NAMES = ("WRIGHT, ANN", "Li, Na", "LONG^PETER", "van der Berg, Els", "GARCIA, L", "Sage, R")

ENGLISH = Wording()
FRENCH = Wording(
    "{side} {plane} {structure} {level}",
    ("LD", "LG", "ISTHME"),
    ("TRANS", "LONG"),
    ("SUP", "MOY", "INF"),
    "",
    "NODULE",
    "NODULE {number}",
    "GG SECTEUR {neck_level}",
    "LOGE",
)
PORTUGUESE = Wording(
    "{structure} {side} {level} {plane}",
    ("DIREITO", "ESQUERDO", "ISTMO"),
    ("TRANS", "LONG"),
    ("SUP", "MÉDIO", "INF"),
    "LOBO",
    "NÓDULO",
    "NÓDULO {number}",
    "LINFONODO NÍVEL {neck_level}",
    "LEITO",
)
CHINESE = Wording(
    "{side}{level} {structure} {plane}",
    ("右叶", "左叶", "峡部"),
    ("横切", "纵切"),
    ("上极", "中部", "下极"),
    "",
    "结节",
    "结节{number}",
    "淋巴结 {neck_level}区",
    "术区",
)


def _display(layout, columns, rows, form, wording, font, **changes):
    return replace(layout, columns=columns, rows=rows, form=form, wording=wording, font=font, **changes)


_SANS, _BOLD = FontFile("LiberationSans-Regular.ttf"), FontFile("LiberationSans-Bold.ttf")
_WIDE, _NARROW = FontFile("DejaVuSans.ttf"), FontFile("DejaVuSansCondensed-Bold.ttf")
_BITMAP, _CHINESE = FontFile("DejaVuSansMono.ttf", smooth=False), FontFile("wqy-microhei.ttc")
DISPLAYS = (
    _display(LEFT_COLUMN, 1024, 768, PHILIPS, ENGLISH, _BOLD),
    _display(
        RIGHT_COLUMN, 960, 720, GE, ENGLISH_IN_FULL, _SANS, caption_colour=YELLOW, caliper_colour=YELLOW
    ),
    _display(ON_TISSUE, 640, 480, CANON, SPANISH, _BITMAP, dotted_line=False),
    _display(RIGHT_COLUMN, 1024, 768, SIEMENS, GERMAN, _WIDE, decimal_mark=",", orientation_mark=""),
    _display(RIGHT_COLUMN, 1260, 910, MINDRAY, CHINESE, _CHINESE, results_background=(20, 30, 50)),
    _display(LEFT_COLUMN, 1280, 872, SAMSUNG, PORTUGUESE, _NARROW, decimal_mark=",", caliper_colour=CYAN),
    _display(LEFT_COLUMN, 800, 600, PHILIPS, FRENCH, _SANS, decimal_mark=",", banner_colour=(0, 0, 0)),
    _display(ON_TISSUE, 1920, 1080, MINDRAY, ENGLISH_SHORT, _SANS, text_size=0.02, caption_colour=CYAN),
    _display(ON_TISSUE, 800, 600, GE, ENGLISH, _BOLD, dotted_line=False, results_background=(0, 0, 0)),
    _display(RIGHT_COLUMN, 640, 480, SAMSUNG, ENGLISH_SHORT, _SANS, dotted_line=False),
    _display(LEFT_COLUMN, 1440, 1080, CANON, ENGLISH_IN_FULL, _WIDE, text_size=0.02, caliper_colour=CYAN),
)
