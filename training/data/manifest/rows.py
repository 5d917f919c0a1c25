"""Converts a manifest's rows to samples."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path

from pipeline.sheets.sheet import SheetError, is_remark, read_sheet
from pipeline.tirads.table import load_table
from training.data.drawings import BoxDrawing, DataError
from training.data.listing import LoadResult
from training.data.manifest import values
from training.data.manifest.columns import MANIFEST, Column, column_of
from training.data.manifest.files import FileFinder
from training.data.manifest.masks import MaskFile
from training.data.manifest.values import Cells
from training.data.pictures import first_frame
from training.data.sample import Labels, Sample

MIN_BOX = 4

_CORNERS = (Column.LEFT, Column.TOP, Column.RIGHT, Column.BOTTOM)


def read_manifest(path: Path, source: str) -> LoadResult:
    """Load a manifest. Samples are named by row number, because file names often contain patients' names."""
    try:
        sheet = read_sheet(path, MANIFEST)
    except SheetError as error:
        raise DataError(str(error)) from error
    files, found = FileFinder(path.parent), LoadResult()
    columns = _columns(path, sheet.headings)
    found.notes += [
        f"{path}: the column {heading!r} is not used."
        for heading, column in zip(sheet.headings, columns, strict=True)
        if heading and column is None
    ]
    by_image: dict[Path, Sample] = {}
    scanners: dict[str, str] = {}
    for number, row in sheet.rows:
        if _is_remark(row):
            found.notes.append(f"{path}, row {number} names no image, and is taken for a remark.")
            continue
        try:
            sample = _sample(_cells(row, columns), files, source, number)
            # Figures are given by scanner, so each keeps its first spelling.
            sample = replace(
                sample, scanner=scanners.setdefault(_scanner_key(sample.scanner), sample.scanner)
            )
            earlier = by_image.get(sample.image)
            by_image[sample.image] = _merged(earlier, sample) if earlier else sample
        except (DataError, OSError) as error:
            found.problems.append(f"{path}, row {number}: {error}")
    found.samples = list(by_image.values())
    found.problems += [f"{path}, {problem}" for problem in _off_scale(found.samples)]
    if not found.samples and not found.problems:
        raise DataError(f"{path} lists no images below its headings.")
    return found


def _columns(path: Path, headings: list[str]) -> list[Column | None]:
    columns = list(map(column_of, headings))
    meanings = [Column.GRADE if column is Column.ACR else column for column in columns]
    for meaning, count in Counter(filter(None, meanings)).items():
        if count > 1:
            rivals = [heading for heading, other in zip(headings, meanings, strict=True) if other is meaning]
            raise DataError(f"{path}: the columns {rivals} each give the {meaning}. Rename all but one.")
    return columns


def _scanner_key(name: str) -> str:
    """Normalise letter case, spaces and dashes. Other marks distinguish models, as in "S8+"."""
    return re.sub(r"[\s_\u2010-\u2015-]", "", unicodedata.normalize("NFKC", name).casefold())


def _is_remark(row: list[str]) -> bool:
    """Return whether a row is a subheading, comment or total: so marked, or one cell with no file name."""
    first, *others = filter(None, row)
    if is_remark(row):
        return True
    suffix = Path(first).suffix
    return not others and not suffix[1:].isalnum() and "/" not in first and "\\" not in first


def _cells(row: list[str], columns: list[Column | None]) -> Cells:
    if extra := [cell for cell in row[len(columns) :] if cell]:
        raise DataError(
            f"{extra[0]!r} is under no heading. Put quotes round any cell that holds the separator."
        )
    pairs = zip(columns, row, strict=False)
    return {column: text for column, text in pairs if column and not values.is_blank(column, text)}


def _sample(cells: Cells, files: FileFinder, source: str, number: int) -> Sample:
    if Column.IMAGE not in cells:
        raise DataError("image is empty. Name the file, or delete the row.")
    patient, labels, stated = values.patient_of(cells), values.labels_of(cells), values.nodule_stated(cells)
    image = files.find(Column.IMAGE, cells[Column.IMAGE]).resolve()
    grey, frames = first_frame(image)
    mask, other_mask, gland = (
        MaskFile(files.find(column, cells[column])) if column in cells else None
        for column in (Column.MASK, Column.OTHERS, Column.GLAND)
    )
    if gland:
        gland.mask(*grey.shape)
    nodules, boxes = (mask.outlines(*grey.shape), ()) if mask else ((), _box(cells, *grey.shape))
    if mask and not nodules and stated is not False:
        raise DataError(
            f"mask {cells[Column.MASK]!r} is empty. Draw the nodule, or write 'no' under 'nodule'."
        )
    others = other_mask.outlines(*grey.shape) if other_mask else ()
    if others and not (nodules or boxes):
        raise DataError("other mask is for further nodules. Give the labelled one under 'mask'.")
    if frames > 1 and (nodules or boxes or gland):
        raise DataError(
            f"image {cells[Column.IMAGE]!r} has {frames} frames. Save the outlined one as a still."
        )
    return Sample(
        id=f"{source}/row-{number}",
        source=source,
        image=image,
        group=patient.hashed_id,
        has_nodule=_has_nodule(stated, described=bool(nodules or boxes) or labels != Labels()),
        nodules=nodules + others,
        boxes=boxes,
        gland=gland,
        labels=labels,
        scanner=" ".join(cells.get(Column.SCANNER, "").split()),
        others=others,
        patient=patient,
        system=values.system_of(cells),
        sources=values.sources_of(cells),
    )


def _has_nodule(stated: bool | None, *, described: bool) -> bool:
    """Decide whether a row has a nodule. An empty row is an error, since it may only be unfinished."""
    if stated is None and not described:
        raise DataError("nothing says whether there is a nodule. Write 'yes' or 'no' under 'nodule'.")
    if stated is False and described:
        raise DataError("nodule is 'no', but the row outlines or describes one. Clear one or the other.")
    return stated is not False


def _box(cells: Cells, rows: int, columns: int) -> tuple[BoxDrawing, ...]:
    if not any(corner in cells for corner in _CORNERS):
        if Column.BOX in cells:
            raise DataError(
                f"box {cells[Column.BOX]!r} may give two corners, or a corner and a size. "
                "Split it into xmin, ymin, xmax and ymax, or x, y, width and height."
            )
        return ()
    left, top = values.pixels_in(cells, Column.LEFT), values.pixels_in(cells, Column.TOP)
    if Column.RIGHT in cells or Column.BOTTOM in cells:
        right, bottom = values.pixels_in(cells, Column.RIGHT), values.pixels_in(cells, Column.BOTTOM)
    else:
        right, bottom = (
            left + values.pixels_in(cells, Column.WIDTH),
            top + values.pixels_in(cells, Column.HEIGHT),
        )
    if not (left + MIN_BOX <= right <= columns and top + MIN_BOX <= bottom <= rows):
        raise DataError(
            f"the box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) is tiny, or leaves the "
            f"{columns}x{rows} image. Give it in the image's pixels, from the top left."
        )
    return (BoxDrawing(round(left), round(top), round(right), round(bottom)),)


def _merged(earlier: Sample, later: Sample) -> Sample:
    """Merge two rows of one image. Separately, each would teach that the other's nodule is background."""
    if replace(later, id=earlier.id, nodules=earlier.nodules, boxes=earlier.boxes) != earlier:
        raise DataError(
            f"{earlier.id} has this image with another patient or other labels. An image has one set of "
            "labels; where its nodules differ, leave those cells empty."
        )
    return replace(
        earlier,
        nodules=tuple(dict.fromkeys(earlier.nodules + later.nodules)),
        boxes=tuple(dict.fromkeys(earlier.boxes + later.boxes)),
    )


def _off_scale(samples: list[Sample]) -> list[str]:
    """Report the grades that do not belong to the TI-RADS system that most grades fit."""
    graded = {sample.id: grade for sample in samples if (grade := sample.labels.grade)}
    fits = Counter(system for grade in graded.values() for system in sorted(values.systems_with(grade)))
    if not fits:
        return []
    system = fits.most_common(1)[0][0]
    scale = ", ".join(level.name for level in load_table(system).categories)
    return [
        f"row {name.rpartition('-')[2]}: grade {grade!r} is not on the scale of the other rows. Use {scale}."
        for name, grade in graded.items()
        if system not in values.systems_with(grade)
    ]
