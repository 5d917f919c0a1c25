"""The displays that synthetic studies are shown on: each maker's, in some department's words."""

from dataclasses import replace

from pipeline.phantoms.display import Display
from pipeline.phantoms.makers import CANON, GE, MINDRAY, SAMSUNG, SIEMENS
from pipeline.phantoms.screen import CYAN, YELLOW
from pipeline.phantoms.wording import Wording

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

LEFT_COLUMN = Display(banner_colour=(30, 45, 80))
RIGHT_COLUMN = Display(
    scan_area=(0.05, 0.12, 0.8, 0.8),
    caption_at=(0.06, 0.97),
    results_at=(0.98, 0.99),
    settings=("12L", "Thyroid", "B", "Frq 12.0", "Gn 52", "D {depth}", "DR 72", "FR 31"),
    settings_at=(0.87, 0.12),
    orientation_mark="Le",
    clock="%m/%d/%y %I:%M:%S %p",
)
ON_TISSUE = Display(
    scan_area=(0.06, 0.15, 0.84, 0.96),
    pane_gap=0,
    caption_at=(0.1, 0.0),
    caption_size=0.03,
    results_at=(0.14, 0.95),
    settings=("R", "12L6", "9.0", "31fps", "DR65", "2DG", "L", "12L6", "9.0", "{depth}cm"),
    settings_at=(0.91, 0.14),
    orientation_mark="T",
)


DISPLAYS = (
    LEFT_COLUMN,
    replace(RIGHT_COLUMN, form=GE, wording=ENGLISH_IN_FULL, caption_colour=YELLOW, caliper_colour=YELLOW),
    replace(ON_TISSUE, form=MINDRAY, wording=ENGLISH_SHORT, results_background=(20, 30, 50)),
    replace(RIGHT_COLUMN, form=SIEMENS, wording=GERMAN, decimal_mark=",", orientation_mark=""),
    replace(ON_TISSUE, form=CANON, wording=SPANISH, dotted_line=False),
    replace(LEFT_COLUMN, form=SAMSUNG, caliper_colour=CYAN),
)
