"""Parses the text in a manifest's cells."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import fields
from typing import TypeAlias, TypeVar

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, System
from pipeline.sheets.cells import has_lost_digits, identifier, is_missing_value, letters, word
from pipeline.tirads.table import load_table
from training.data import ddti
from training.data.drawings import DataError
from training.data.manifest.columns import Column
from training.data.sample import Labels, LabelSource, PatientKey, Sources

Cells: TypeAlias = Mapping[Column, str]
"""A row's non-blank cells, by column."""
Meaning = TypeVar("Meaning")

_PSEUDONYM = re.compile(r"thyrad-([0-9a-f]{8})-[0-9a-f]{20}", re.IGNORECASE)
"""As `thyrad export` makes them. The middle part names the key."""
_YES_NO = {
    "yes": True,
    "no": False,
    "y": True,
    "n": False,
    "true": True,
    "false": False,
    "1": True,
    "0": False,
}
_PATHOLOGY = {"benign": False, "malignant": True, "b": False, "m": True}
_COMPOSITION = {
    **{value.value: value for value in Composition},
    **ddti.COMPOSITION,
    "mixed cystic and solid": Composition.MIXED,
    "solid or almost completely solid": Composition.SOLID,
    "cystic or almost completely cystic": Composition.CYSTIC,
}
_ECHOGENICITY = {
    **{value.value: value for value in Echogenicity},
    **ddti.ECHOGENICITY,
    "markedly hypoechoic": Echogenicity.VERY_HYPOECHOIC,
}
_MARGIN = {
    **{value.value: value for value in Margin},
    **ddti.MARGIN,
    "extrathyroidal extension": Margin.EXTRATHYROIDAL,
}
_FOCI: dict[str, frozenset[Focus]] = {
    "none": frozenset(),
    **{value.value: frozenset({value}) for value in Focus},
    **ddti.FOCI,
    **{f"{name}s": foci for name, foci in ddti.FOCI.items() if foci},
    "no": frozenset(),
    "micro": frozenset({Focus.PUNCTATE}),
    "punctate echogenic foci": frozenset({Focus.PUNCTATE}),
    "peripheral": frozenset({Focus.RIM}),
}


def is_blank(column: Column, text: str) -> bool:
    """Return whether a cell has no value. "None" is a real value in the foci and nodule columns."""
    return is_missing_value(text) or (letters(text) == "none" and column not in (Column.FOCI, Column.NODULE))


def group_of(cells: Cells) -> str:
    """Return the patient's hashed id. 007, 7 and 7.0 are one patient.

    It is hashed because groups are written into a run's records.
    """
    if Column.PATIENT not in cells:
        raise DataError("patient is empty. Fill it in on every row, even where it is the same as above.")
    if has_lost_digits(cells[Column.PATIENT]):
        raise DataError(
            f"patient {cells[Column.PATIENT]!r} has lost digits. Enter it again, formatted as text."
        )
    return f"patient/{hashlib.sha256(identifier(cells[Column.PATIENT]).encode()).hexdigest()[:16]}"


def patient_of(cells: Cells) -> PatientKey:
    pseudonym = _PSEUDONYM.fullmatch(cells.get(Column.PATIENT, ""))
    return PatientKey(group_of(cells), f"export-{pseudonym[1].lower()}" if pseudonym else None)


def system_of(cells: Cells) -> System | None:
    return _meaning(cells, Column.SYSTEM, {system.value: system for system in System})


def sources_of(cells: Cells) -> Sources:
    words = {source.value: source for source in LabelSource}
    return Sources(*(_meaning(cells, Column(f"{label.name} source"), words) for label in fields(Sources)))


def nodule_stated(cells: Cells) -> bool | None:
    """Parse the `nodule` column. Return None if it is blank."""
    return _meaning(
        cells, Column.NODULE, _YES_NO | {"present": True, "absent": False, "none": False, "no nodule": False}
    )


def labels_of(cells: Cells) -> Labels:
    return Labels(
        grade=_grade(cells),
        malignant=_malignant(cells),
        composition=_meaning(cells, Column.COMPOSITION, _COMPOSITION),
        echogenicity=_meaning(cells, Column.ECHOGENICITY, _ECHOGENICITY),
        margin=_meaning(cells, Column.MARGIN, _MARGIN),
        foci=_foci(cells),
    )


def systems_with(grade: str) -> set[System]:
    """Return the TI-RADS systems that have a category of this name."""
    return {
        system for system in System if any(level.name == grade for level in load_table(system).categories)
    }


def pixels_in(cells: Cells, column: Column) -> float:
    """Parse a box coordinate, in pixels."""
    if column not in cells:
        raise DataError(
            f"the box has no {column}. Give xmin, ymin, xmax and ymax, or x, y, width and height."
        )
    text = unicodedata.normalize("NFKC", cells[column]).removesuffix("px").strip()
    if not re.fullmatch(r"\d+([.,]\d+)?([eE][-+]?\d\d?)?", text):
        raise DataError(f"{column} {text!r} is not a number of pixels. Write one, such as 120.")
    if re.fullmatch(r"[1-9][.,]\d{3}", text):
        raise DataError(f"{column} {text!r} may be thousands or decimals. Write a whole number of pixels.")
    return float(text.replace(",", "."))


def _meaning(cells: Cells, column: Column, words: Mapping[str, Meaning]) -> Meaning | None:
    if column not in cells:
        return None
    meanings = {letters(text): meaning for text, meaning in words.items()}
    if "?" in cells[column] or word(cells[column]) not in meanings:
        first_words = {meaning: text for text, meaning in reversed([*words.items()])}
        choices = ", ".join(text for text in words if text in first_words.values())
        raise DataError(f"{column} {cells[column]!r} is not understood. Write one of: {choices}.")
    return meanings[word(cells[column])]


def _grade(cells: Cells) -> str | None:
    column = Column.ACR if Column.ACR in cells else Column.GRADE
    if column not in cells:
        return None
    parts = re.fullmatch(r"(acr)?(?:(?:kwak|eu|c|k)?tirads|kwak)?(tr)?(\d[abc]?)", word(cells[column]))
    if parts and "?" not in cells[column]:
        grade = ("TR" if column is Column.ACR or parts[1] or parts[2] else "") + parts[3].upper()
        if systems_with(grade):
            return grade
    raise DataError(
        f"{column} {cells[column]!r} is not a grade. Write TR1 to TR5, or 2, 3, 4, 4A, 4B, 4C or 5. "
        "For a normal gland, leave it empty and write 'no' under 'nodule'."
    )


def _malignant(cells: Cells) -> bool | None:
    if word(cells.get(Column.PATHOLOGY, "")) in _YES_NO:
        raise DataError(
            f"pathology {cells[Column.PATHOLOGY]!r} could mean either. Write benign or malignant, "
            "or head the column 'malignant' if 1 or yes means that."
        )
    said = {
        _meaning(cells, Column.PATHOLOGY, _PATHOLOGY),
        _meaning(cells, Column.MALIGNANT, _YES_NO | _PATHOLOGY),
    }
    if {True, False} <= said:
        raise DataError(
            f"pathology {cells[Column.PATHOLOGY]!r} contradicts the malignant column. Correct one."
        )
    return next(iter(said - {None}), None)


def _foci(cells: Cells) -> frozenset[Focus] | None:
    if Column.FOCI not in cells:
        return None
    words = filter(str.strip, re.split(r"[,;+/&|\n]|\band\b", cells[Column.FOCI], flags=re.IGNORECASE))
    return frozenset(
        focus for text in words for focus in _meaning({Column.FOCI: text}, Column.FOCI, _FOCI) or ()
    )
