"""The manifest's columns, and the headings that people give them."""

import re
from enum import StrEnum

from pipeline.sheets.cells import letters, match_heading
from pipeline.sheets.sheet import SheetLayout


class Column(StrEnum):
    IMAGE = "image"
    PATIENT = "patient"
    NODULE = "nodule"
    MASK = "mask"
    OTHERS = "other mask"
    GLAND = "gland mask"
    LEFT = "xmin"
    TOP = "ymin"
    RIGHT = "xmax"
    BOTTOM = "ymax"
    WIDTH = "width"
    HEIGHT = "height"
    BOX = "box"
    GRADE = "grade"
    ACR = "acr"
    PATHOLOGY = "pathology"
    MALIGNANT = "malignant"
    COMPOSITION = "composition"
    ECHOGENICITY = "echogenicity"
    MARGIN = "margin"
    FOCI = "foci"
    SCANNER = "scanner"
    SYSTEM = "grade system"
    NODULE_SOURCE = "nodule source"
    MASK_SOURCE = "mask source"
    GRADE_SOURCE = "grade source"
    COMPOSITION_SOURCE = "composition source"
    ECHOGENICITY_SOURCE = "echogenicity source"
    MARGIN_SOURCE = "margin source"
    FOCI_SOURCE = "foci source"


_FILE = "(file)?(path|name)?"
_BOX = "(b?box|roi)?"
_LEVEL = "(grade|category|level|class)?"
_HEADINGS = {
    Column.IMAGE: f"(image|img|picture|dicom|imageordicom)s?{_FILE}|file(path|name)?|path",
    Column.PATIENT: "(patient|pat|pt|subject)s?(id|identifier|no|nr|number|code)?|pid|mrn",
    Column.NODULE: "(has)?nodule(present)?",
    Column.MASK: f"(nodule)?(mask|segmentation|seg|outline)s?{_FILE}",
    Column.GLAND: f"gland(mask)?{_FILE}|thyroidmask{_FILE}",
    Column.LEFT: f"{_BOX}(x|xmin|x1|left)",
    Column.TOP: f"{_BOX}(y|ymin|y1|top)",
    Column.RIGHT: f"{_BOX}(xmax|x2|right)",
    Column.BOTTOM: f"{_BOX}(ymax|y2|bottom)",
    Column.WIDTH: f"{_BOX}(w|width)",
    Column.HEIGHT: f"{_BOX}(h|height)",
    Column.BOX: "b?box|boundingbox",
    Column.GRADE: f"grade|category|(kwak|c|eu|k)?tirads{_LEVEL}|kwak{_LEVEL}",
    Column.ACR: f"acr(tirads)?{_LEVEL}",
    Column.PATHOLOGY: "(histo)?pathology(result)?|histology|diagnosis",
    Column.MALIGNANT: "(is)?malignant|malignancy|cancer",
    Column.COMPOSITION: "composition",
    Column.ECHOGENICITY: "echo(genicity)?",
    Column.MARGIN: "margins?",
    Column.FOCI: "(echogenic)?foci|calcifications?",
    Column.SCANNER: "scanner(model|name)?|machine|device",
}
_HEADINGS |= {column: letters(column) for column in Column if column not in _HEADINGS}


def column_of(heading: str) -> Column | None:
    """Return the column that a heading names, if any.

    Text in brackets is not part of the name, but it can mark the column as a length or as ACR grades.
    """
    if re.search(r"\b[cm]m\b", heading, re.IGNORECASE):
        return None
    column = match_heading(heading, _HEADINGS)
    return Column.ACR if column is Column.GRADE and "acr" in heading.casefold() else column


MANIFEST = SheetLayout(
    lambda headings: {Column.IMAGE, Column.PATIENT} <= set(map(column_of, headings)),
    "both 'image' and 'patient'. Add them. "
    "If each image is of a different patient, copy the image column as the patient.",
)
