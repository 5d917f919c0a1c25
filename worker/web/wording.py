"""Template filters that format stored values."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from markupsafe import Markup

from pipeline.core.annotations import Origin
from pipeline.core.descriptors import System
from pipeline.study.result import Nodule
from pipeline.study.wording import ORIGINS, dimensions_in_words, measured_dimensions
from pipeline.tirads.description import GROUPS
from pipeline.tirads.table import load_table

SHADES = 5
_PARTICULARS = (
    *GROUPS,
    "side",
    "level",
    "dimensions_mm",
    "into",
    "reason",
    "kind",
    "result",
    "bethesda",
    "prior_nodule",
    "plane",
    "of",
    *("item", "surgery", "echotexture", "vascularity", "neck_level", "assessment", "features", "note"),
)
_SIZE_SOURCES = {"region": "by the scanner's scale", "ruler": "by the ruler", "reader": "set by reader"}
_WORDS = {
    "fna": "Biopsy (FNA)",
    "follow_up": "Follow-up",
    "none": "No biopsy or follow-up",
    "no_nodule": "None detected",
    "ill_defined": "Ill-defined",
    "wider": "Wider than tall",
    "taller": "Taller than wide",
    "comet_tail": "Comet-tail",
    "macro": "Macrocalcification",
    "foci": "Echogenic foci",
    "set_report_text": "Edit the report",
    "set_gland": "Describe the gland or neck",
    "set_structure": "Edit a lobe, node or bed",
    "remove_structure": "Remove or restore a lobe, node or bed",
    "started": "In review",
    "awaiting_report": "Scanned, not signed",
    "close_follow_up": "Close follow-up",
    "reopen_follow_up": "Reopen follow-up",
    "view_follow_up": "View follow-up",
    "amending": "Amended, not signed",
}


def words(value: object) -> str:
    return _WORDS.get(str(value)) or str(value).replace("_", " ").capitalize()


def millimetres(size_mm: float | None, lower_bound: bool | None = False) -> str:
    return "size not known" if size_mm is None else f"{'at least ' if lower_bound else ''}{size_mm:.1f} mm"


def trimmed(mm: float) -> str:
    """Format a length to a tenth, without a trailing zero."""
    return f"{round(mm, 1):g}"


def millilitres(volume_ml: float) -> str:
    return f"{volume_ml:.{1 if volume_ml >= 1 else 2}f} mL"


def nodule_size(nodule: Nodule) -> str:
    """Give the dimensions if someone measured several, and otherwise the largest diameter."""
    size = nodule.size
    if size and (measured := measured_dimensions(nodule)):
        return dimensions_in_words(measured, at_least=size.lower_bound).replace(
            " x ", " \N{MULTIPLICATION SIGN} "
        )
    return millimetres(size.largest_mm, size.lower_bound) if size else millimetres(None)


def size_source(source: str) -> str:
    """Say where a size came from. An outline's size is named by its scale."""
    return _SIZE_SOURCES.get(source) or f"by {ORIGINS[Origin(source)]}"


def moment(at: datetime) -> Markup:
    """Format a time in UTC. The page's script converts it to local time."""
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(), f"{at:%Y-%m-%d %H:%M} UTC")


def system_name(system: str) -> str:
    return load_table(System(system)).name


def shade(category: str, system: str) -> int:
    """Return the index of a category's colour, from 0 for the least suspicious of its system."""
    names = [level.name for level in load_table(System(system)).categories]
    return round(names.index(category) / (len(names) - 1) * (SHADES - 1))


def particulars(content: Mapping[str, Any]) -> str:
    """Summarise an action's content for the history, without outlines, UIDs and internal fields."""
    values = {name: content.get(name) for name in _PARTICULARS}
    if "item" in content or "replaces" in content:
        values["text"] = content.get("text")
    values |= {axis: mm or "as recorded" for axis, mm in content.get("corrected_mm", {}).items()}
    if focus := content.get("focus"):
        values["with" if content["present"] else "without"] = focus
    lists = {
        name: ", ".join(map(str, value)) or "none"
        for name, value in values.items()
        if isinstance(value, list)
    }
    return "; ".join(f"{name} {value}".replace("_", " ") for name, value in (values | lists).items() if value)
