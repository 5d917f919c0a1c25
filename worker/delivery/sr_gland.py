"""The measurement groups of a structured report for the gland, lymph nodes and thyroid beds."""

from collections.abc import Iterator, Sequence
from typing import cast

from highdicom import sr

from pipeline.core.anatomy import Structure
from pipeline.dicom.identity import derived_uid
from worker.delivery import concepts
from worker.delivery.concepts import private_code
from worker.delivery.sr_items import code_item, number_item, size_items, text_item
from worker.store.report_findings import Findings, Gland, StructureFinding


def gland_groups(findings: Findings, study_uid: str) -> Iterator[sr.ContentItem]:
    """Yield a group for each structure that was measured or described."""

    def group(name: str, site: sr.FindingSite, items: Sequence[sr.ContentItem]) -> Iterator[sr.ContentItem]:
        if items:
            tracking = sr.TrackingIdentifier(derived_uid("structure", f"{study_uid} {name}".encode()), name)
            (container,) = sr.MeasurementsAndQualitativeEvaluations(tracking, finding_sites=[site])
            container.ContentSequence.extend(items)
            yield cast(sr.ContentItem, container)

    gland = findings.gland
    yield from group("Thyroid", sr.FindingSite(concepts.THYROID), list(_gland_items(gland)))
    for side, lobe in (("right", gland.right), ("left", gland.left)):
        site = sr.FindingSite(concepts.SIDES[side])
        yield from group(f"{side.capitalize()} lobe", site, list(size_items(lobe.size)))
    if gland.isthmus_mm:
        thickness = number_item(concepts.DEPTH, gland.isthmus_mm, concepts.MILLIMETRE)
        yield from group("Isthmus", sr.FindingSite(concepts.SIDES["isthmus"]), [thickness])
    for name, found in (
        ("Lymph node", findings.lymph_nodes),
        ("Thyroid bed", findings.beds),
        ("Other structure", findings.other_structures),
    ):
        for number, structure in enumerate(found, 1):
            yield from group(f"{name} {number}", _site(structure), list(_structure_items(structure)))


def _gland_items(gland: Gland) -> Iterator[sr.ContentItem]:
    if gland.volume_ml:
        yield number_item(concepts.VOLUME, gland.volume_ml, concepts.MILLILITRE)
        yield number_item(concepts.VOLUME_FACTOR, gland.volume_factor, concepts.NO_UNITS)
    for name in ("surgery", "echotexture", "vascularity"):
        if value := getattr(gland, name):
            yield code_item(private_code(name, name.capitalize()), private_code(value))


def _site(structure: StructureFinding) -> sr.FindingSite:
    is_node = structure.kind is Structure.LYMPH_NODE
    site = concepts.CERVICAL_LYMPH_NODE if is_node else private_code(structure.kind)
    return sr.FindingSite(site, laterality=concepts.LATERALITIES.get(structure.side or ""))


def _structure_items(structure: StructureFinding) -> Iterator[sr.ContentItem]:
    if structure.neck_level:
        yield text_item(concepts.NECK_LEVEL, structure.neck_level)
    yield from size_items(structure.size)
    yield code_item(concepts.ASSESSMENT, private_code(structure.assessment or "not_assessed"))
    for feature in structure.features:
        yield code_item(concepts.FEATURE, private_code(feature))
    if structure.note:
        yield text_item(concepts.COMMENT, structure.note)
