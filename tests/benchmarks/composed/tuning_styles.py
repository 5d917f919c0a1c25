"""The displays of `--set dev`, on which screen reading may be tuned."""

from dataclasses import replace

from pipeline.phantoms.display import Display
from pipeline.phantoms.makers import CANON, GE, MINDRAY, PHILIPS, SAMSUNG, SIEMENS
from pipeline.phantoms.screen import CYAN, YELLOW
from pipeline.phantoms.wording import Wording
from tests.benchmarks.composed.fonts import FontFile

NAMES = ("WRIGHT, ANN", "Li, Na", "LONG^PETER", "van der Berg, Els", "GARCIA, L", "Sage, R")

ENGLISH = Wording()
ENGLISH_IN_FULL = Wording(
    "{plane} {side} {structure} {level}",
    ("RIGHT", "LEFT", "ISTHMUS"),
    ("TRV", "LONG"),
    ("UPPER", "MID", "LOWER"),
    "LOBE",
    "NODULE",
    "NOD {number}",
    "LYMPH NODE LEVEL {neck_level}",
)
ENGLISH_SHORT = Wording(
    "{side} {structure} {plane} {level}",
    ("Rt", "Lt", "Isthmus"),
    ("Tr", "Sag"),
    ("UP", "Mid", "LP"),
    "Thyroid",
    "Nod",
    "N{number}",
    "Level {neck_level} LN",
    "Thyroid Bed",
)
SPANISH = Wording(
    "{structure} {side} {level} {plane}",
    ("DER", "IZQ", "ISTMO"),
    ("TRANSV", "LONG"),
    ("SUP", "MEDIO", "INF"),
    "LOBULO",
    "NODULO",
    "NODULO {number}",
    "ADENOP NIVEL {neck_level}",
    "LECHO",
)
GERMAN = Wording(
    "{structure} {side} {level} {plane}",
    ("re", "li", "Isthmus"),
    ("quer", "längs"),
    ("kranial", "Mitte", "kaudal"),
    "SD",
    "Knoten",
    "Knoten {number}",
    "LK Level {neck_level}",
    "Loge",
)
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

_LEFT_COLUMN = Display(banner_colour=(30, 45, 80))
_RIGHT_COLUMN = Display(
    scan_area=(0.05, 0.12, 0.8, 0.8),
    caption_at=(0.06, 0.97),
    results_at=(0.98, 0.99),
    settings=("12L", "Thyroid", "B", "Frq 12.0", "Gn 52", "D {depth}", "DR 72", "FR 31"),
    settings_at=(0.87, 0.12),
    orientation_mark="Le",
    clock="%m/%d/%y %I:%M:%S %p",
)
_ON_TISSUE = Display(
    scan_area=(0.06, 0.15, 0.84, 0.96),
    pane_gap=0,
    caption_at=(0.1, 0.0),
    caption_size=0.03,
    results_at=(0.14, 0.95),
    settings=("R", "12L6", "9.0", "31fps", "DR65", "2DG", "L", "12L6", "9.0", "{depth}cm"),
    settings_at=(0.91, 0.14),
    orientation_mark="T",
)


def _display(layout, columns, rows, form, wording, font, **changes):
    return replace(layout, columns=columns, rows=rows, form=form, wording=wording, font=font, **changes)


_SANS, _BOLD = FontFile("LiberationSans-Regular.ttf"), FontFile("LiberationSans-Bold.ttf")
_WIDE, _NARROW = FontFile("DejaVuSans.ttf"), FontFile("DejaVuSansCondensed-Bold.ttf")
_BITMAP, _CHINESE = FontFile("DejaVuSansMono.ttf", smooth=False), FontFile("wqy-microhei.ttc")
DISPLAYS = (
    _display(_LEFT_COLUMN, 1024, 768, PHILIPS, ENGLISH, _BOLD),
    _display(
        _RIGHT_COLUMN, 960, 720, GE, ENGLISH_IN_FULL, _SANS, caption_colour=YELLOW, caliper_colour=YELLOW
    ),
    _display(_ON_TISSUE, 640, 480, CANON, SPANISH, _BITMAP, dotted_line=False),
    _display(_RIGHT_COLUMN, 1024, 768, SIEMENS, GERMAN, _WIDE, decimal_mark=",", orientation_mark=""),
    _display(_RIGHT_COLUMN, 1260, 910, MINDRAY, CHINESE, _CHINESE, results_background=(20, 30, 50)),
    _display(_LEFT_COLUMN, 1280, 872, SAMSUNG, PORTUGUESE, _NARROW, decimal_mark=",", caliper_colour=CYAN),
    _display(_LEFT_COLUMN, 800, 600, PHILIPS, FRENCH, _SANS, decimal_mark=",", banner_colour=(0, 0, 0)),
    _display(_ON_TISSUE, 1920, 1080, MINDRAY, ENGLISH_SHORT, _SANS, text_size=0.02, caption_colour=CYAN),
    _display(_ON_TISSUE, 800, 600, GE, ENGLISH, _BOLD, dotted_line=False, results_background=(0, 0, 0)),
    _display(_RIGHT_COLUMN, 640, 480, SAMSUNG, ENGLISH_SHORT, _SANS, dotted_line=False),
    _display(_LEFT_COLUMN, 1440, 1080, CANON, ENGLISH_IN_FULL, _WIDE, text_size=0.02, caliper_colour=CYAN),
)
