"""The displays of `--set test`. Whoever tunes screen reading should not read this file."""

from dataclasses import replace

from pipeline.phantoms.display import Display
from pipeline.phantoms.makers import CANON, GE, MINDRAY, PHILIPS, SAMSUNG, SIEMENS
from pipeline.phantoms.screen import CYAN, YELLOW
from pipeline.phantoms.wording import Wording
from tests.benchmarks.composed.fonts import FontFile

NAMES = ("Lefty^Ruth", "RE, LUCA", "Midd, Sam", "DE LINKS A", "Lobo, Rita", "Gauche^Noel", "ZUO YOU")

_LIME, _AMBER, _CREAM = (150, 255, 80), (255, 200, 90), (250, 240, 200)

_STRUCTURE_FIRST = Wording(
    "{structure} {side} {plane} {level}",
    ("RIGHT", "LEFT", "ISTHMUS"),
    ("TRANS", "SAG"),
    ("UPPER", "MID", "LOWER"),
    "THYROID",
    "NODULE",
    "NODULE #{number}",
    "NODE LEVEL {neck_level}",
    "THY BED",
)
_LOWER_CASE = Wording(
    "{side} {level} {structure} {plane}",
    ("right", "left", "isthmus"),
    ("transverse", "long"),
    ("upper pole", "mid", "lower pole"),
    "lobe",
    "nodule",
    "nodule {number}",
    "level {neck_level} lymph node",
    "thyroid bed",
)
_ABBREVIATED = Wording(
    "{plane} {side} {structure} {level}",
    ("Rt", "Lt", "Isth"),
    ("Trv", "Long"),
    ("Sup", "Mid", "Inf"),
    "Thy",
    "Nod",
    "Nod #{number}",
    "LN Lvl {neck_level}",
    "Bed",
)
_SPANISH = Wording(
    "{structure} {side} {plane} {level}",
    ("Derecho", "Izquierdo", "Istmo"),
    ("Transversal", "Longitudinal"),
    ("Sup", "Medio", "Inf"),
    "Lóbulo",
    "Nódulo",
    "Nódulo {number}",
    "Ganglio Nivel {neck_level}",
    "Lecho",
)
_GERMAN = Wording(
    "{structure} {side} {level} {plane}",
    ("RECHTS", "LINKS", "ISTHMUS"),
    ("QUER", "LÄNGS"),
    ("KRANIAL", "MITTE", "KAUDAL"),
    "SD",
    "KNOTEN",
    "KNOTEN {number}",
    "LK LEVEL {neck_level}",
    "LOGE",
)
_FRENCH = Wording(
    "{plane} {structure} {side} {level}",
    ("DROIT", "GAUCHE", "ISTHME"),
    ("TRANSVERSAL", "LONGITUDINAL"),
    ("SUP", "MOYEN", "INF"),
    "LOBE",
    "NODULE",
    "NODULE {number}",
    "GANGLION SECTEUR {neck_level}",
    "LOGE",
)
_PORTUGUESE = Wording(
    "{side} {plane} {level} {structure}",
    ("DIR", "ESQ", "ISTMO"),
    ("TRANSV", "LONG"),
    ("SUPERIOR", "MEDIO", "INFERIOR"),
    "TIREOIDE",
    "NOD",
    "N{number}",
    "LINFONODO NIVEL {neck_level}",
    "LEITO",
)
_CHINESE = Wording(
    "{structure} {side}{level} {plane}",
    ("右侧", "左侧", "峡部"),
    ("横切面", "纵切面"),
    ("上极", "中部", "下极"),
    "甲状腺",
    "结节",
    "结节{number}",
    "颈部{neck_level}区淋巴结",
    "术区",
)

_CENTRED = Display(
    scan_area=(0.15, 0.14, 0.83, 0.82),
    pane_gap=0.006,
    text_size=0.025,
    caption_size=0.031,
    caption_at=(0.1, 1.03),
    results_at=(0.99, 0.98),
    settings=("ML6-15", "Thyroid", "FR 24", "Gn 44", "S/A 3/1", "Map F/0", "D {depth}", "DR 69"),
    settings_at=(0.9, 0.14),
    orientation_mark="L",
    banner_colour=(35, 35, 60),
    clock="%m/%d/%Y %H:%M",
)
_WIDE_SCAN = Display(
    scan_area=(0.1, 0.11, 0.93, 0.94),
    pane_gap=0.003,
    text_size=0.022,
    caption_size=0.033,
    caption_at=(0.08, 0.88),
    results_at=(0.11, 0.99),
    results_background=(15, 15, 15),
    settings=("18L6", "THI", "H12", "2dB", "DR65", "SC 2", "{depth}cm", "27fps"),
    settings_at=(0.004, 0.2),
    orientation_mark="A",
    clock="%H:%M:%S",
)
_BOX_AT_LEFT = Display(
    scan_area=(0.28, 0.12, 0.94, 0.9),
    pane_gap=0.008,
    text_size=0.026,
    caption_size=0.029,
    caption_at=(0.12, 0.96),
    results_at=(0.01, 0.85),
    settings=("L14-6Ns", "B", "F H10.0", "D {depth}", "G 55", "FR 35", "iClear 3"),
    settings_at=(0.01, 0.12),
    orientation_mark="m",
    banner_colour=(10, 40, 75),
    clock="%Y/%m/%d  %H:%M:%S",
)

_LATO, _LATO_BOLD = FontFile("Lato-Regular.ttf"), FontFile("Lato-Bold.ttf")
_NIMBUS, _NIMBUS_NARROW = FontFile("NimbusSans-Regular.otf"), FontFile("NimbusSansNarrow-Bold.otf")
_PT_BOLD, _BITMAP = FontFile("PTS75F.ttf"), FontFile("PTS55F.ttf", smooth=False)
_GO, _HACK, _SONG = FontFile("Go-Medium.ttf"), FontFile("Hack-Regular.ttf"), FontFile("gbsn00lp.ttf")

_SAMSUNG_IN_MM = replace(SAMSUNG, row="{tag} D\t{mm} mm")
_NAMED_PHILIPS = replace(PHILIPS, row="{name} {axis}\t{cm} cm")
_ROWS = (
    (_CENTRED, 1024, 768, GE, _STRUCTURE_FIRST, _NIMBUS, {"caption_colour": _AMBER}),
    (_WIDE_SCAN, 1280, 1024, SIEMENS, _LOWER_CASE, _LATO_BOLD, {"dotted_line": False}),
    (_BOX_AT_LEFT, 1100, 825, _NAMED_PHILIPS, _ABBREVIATED, _GO, {"caliper_colour": _CREAM}),
    (_CENTRED, 960, 720, CANON, _SPANISH, _NIMBUS_NARROW, {"caliper_colour": YELLOW}),
    (_WIDE_SCAN, 1024, 768, _SAMSUNG_IN_MM, _GERMAN, _PT_BOLD, {"decimal_mark": ","}),
    (_BOX_AT_LEFT, 1680, 1050, PHILIPS, _FRENCH, _LATO, {"decimal_mark": ",", "caption_colour": CYAN}),
    (_BOX_AT_LEFT, 1200, 900, MINDRAY, _CHINESE, _SONG, {"caliper_colour": _LIME}),
    (_WIDE_SCAN, 800, 600, SAMSUNG, _PORTUGUESE, _NIMBUS, {"decimal_mark": ",", "dotted_line": False}),
    (_CENTRED, 720, 540, SIEMENS, _ABBREVIATED, _BITMAP, {}),
    (_CENTRED, 1920, 1080, MINDRAY, _LOWER_CASE, _LATO, {"text_size": 0.02, "caption_colour": _LIME}),
    (_BOX_AT_LEFT, 1024, 768, GE, _STRUCTURE_FIRST, _HACK, {"caption_colour": YELLOW}),
)
DISPLAYS = tuple(
    replace(layout, columns=columns, rows=rows, form=form, wording=wording, font=font, **changes)
    for layout, columns, rows, form, wording, font, changes in _ROWS
)
