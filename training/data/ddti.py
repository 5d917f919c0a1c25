"""DDTI (Pedraza et al., 2015): screenshots with radiologists' outlines, descriptors and Kwak grades."""

import json
from pathlib import Path
from xml.etree import ElementTree

from pipeline.core.descriptors import Composition, Echogenicity, Focus, Margin, System
from training.data.drawings import DataError, Polygon
from training.data.sample import Labels, Sample

SHARING_AN_IMAGE = ({150, 233, 323, 326, 349}, {353, 396})

# "Spongiform" is left out: most such cases are graded 4A, so it is not ACR's benign pattern.
COMPOSITION = {
    "cystic": Composition.CYSTIC,
    "predominantly cystic": Composition.MIXED,
    "predominantly solid": Composition.MIXED,
    "solid": Composition.SOLID,
    "dense": Composition.SOLID,
}
ECHOGENICITY = {
    "hyperechogenicity": Echogenicity.HYPERECHOIC,
    "isoechogenicity": Echogenicity.ISOECHOIC,
    "hypoechogenicity": Echogenicity.HYPOECHOIC,
    "marked hypoechogenicity": Echogenicity.VERY_HYPOECHOIC,
}
MARGIN = {
    "well defined": Margin.SMOOTH,
    "well defined smooth": Margin.SMOOTH,
    "ill defined": Margin.ILL_DEFINED,
    "macrolobulated": Margin.LOBULATED,
    "microlobulated": Margin.LOBULATED,
    "spiculated": Margin.IRREGULAR,
}
FOCI: dict[str, frozenset[Focus]] = {
    "non": frozenset(),
    "microcalcification": frozenset({Focus.PUNCTATE}),
    "macrocalcification": frozenset({Focus.MACRO}),
}


def is_ddti(folder: Path) -> bool:
    return any(case.with_name(f"{case.stem}_1.jpg").is_file() for case in _cases(folder))


def read_ddti(folder: Path) -> list[Sample]:
    return [sample for case in _cases(folder) for sample in _read_case(case)]


def _cases(folder: Path) -> list[Path]:
    return sorted(
        (path for path in folder.glob("*.xml") if path.stem.isdecimal()), key=lambda path: int(path.stem)
    )


def _read_case(path: Path) -> list[Sample]:
    try:
        case = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise DataError(f"{path} is damaged ({error}). Copy it again, or remove it.") from error
    number = int(path.stem)
    group = min(next((cases for cases in SHARING_AN_IMAGE if number in cases), {number}))
    outlines = {_text(mark, "image"): _outlines(mark.findtext("svg") or "") for mark in case.iter("mark")}
    labels = Labels(
        grade=_text(case, "tirads").upper() or None,
        composition=COMPOSITION.get(_text(case, "composition")),
        echogenicity=ECHOGENICITY.get(_text(case, "echogenicity")),
        margin=MARGIN.get(_text(case, "margins")),
        foci=FOCI.get(_text(case, "calcifications").removesuffix("s")),
    )
    return [
        Sample(
            id=f"ddti/{image.stem}",
            source="ddti",
            image=image,
            group=f"ddti/{group}",
            has_nodule=True,
            nodules=outlines.get(image.stem.partition("_")[2], ()),
            labels=labels,
            scanner="DDTI (Toshiba)",
            system=System.KWAK,
        )
        for image in sorted(path.parent.glob(f"{number}_*.jpg"))
    ]


def _text(element: ElementTree.Element, tag: str) -> str:
    return " ".join((element.findtext(tag) or "").lower().replace("-", " ").split())


def _outlines(svg: str) -> tuple[Polygon, ...]:
    """Parse an image's outlines. Empty or truncated JSON gives none, although the nodule is there."""
    try:
        regions = json.loads(svg)
    except json.JSONDecodeError:
        return ()
    return tuple(
        Polygon(tuple((round(point["x"]), round(point["y"])) for point in region["points"]))
        for region in regions
        if region["regionType"] == "freehand" and len(region["points"]) >= 3
    )
