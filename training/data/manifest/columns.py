"""The manifest's columns, and the headings that people give them."""

import re
import unicodedata
from enum import StrEnum


class Column(StrEnum):
    IMAGE = "image"
    PATIENT = "patient"
    NODULE = "nodule"
    MASK = "mask"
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


def letters(text: str) -> str:
    """The letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def column_of(heading: str) -> Column | None:
    """A remark in brackets is no part of the name, but may mark a length or ACR's grades."""
    if re.search(r"\b[cm]m\b", heading, re.IGNORECASE):
        return None
    name = letters(re.sub(r"[(\[][^()\[\]]*[)\]]", "", heading))
    column = next((column for column, pattern in _HEADINGS.items() if re.fullmatch(pattern, name)), None)
    return Column.ACR if column is Column.GRADE and "acr" in heading.casefold() else column
