"""Describes the gland: its lobes, its volume and any surgery."""

from collections.abc import Collection, Sequence

from pipeline.core.anatomy import Side, Structure
from pipeline.study.result import ELLIPSOID_FACTOR
from worker.store.report_entries import ReportEntries, Surgery
from worker.store.report_findings import Gland, Lobe, Size, StructureFinding

LOBES = Side.RIGHT, Side.LEFT


def describe_gland(
    structures: Sequence[StructureFinding], nodule_sides: Collection[Side | None], entries: ReportEntries
) -> Gland:
    measured = {
        found.side: found.size for found in structures if found.kind is Structure.LOBE and found.size.mm
    }
    beds = {found.side for found in structures if found.kind is Structure.THYROID_BED}
    surgery = entries.surgery or _surgery(beds, {*measured, *nodule_sides})
    right, left = (
        Lobe(bool(surgery and surgery.removed(side)), measured.get(side, Size())) for side in LOBES
    )
    volumes = [lobe.size.volume_ml for lobe in (right, left) if not lobe.absent]
    return Gland(
        surgery=surgery,
        right=right,
        left=left,
        isthmus_mm=measured.get(Side.ISTHMUS, Size()).thickness_mm,
        # Rounded first, so that the printed volumes add up.
        volume_ml=round(sum(round(ml or 0, 1) for ml in volumes), 1) if volumes and all(volumes) else None,
        volume_factor=ELLIPSOID_FACTOR,
        echotexture=entries.echotexture,
        vascularity=entries.vascularity,
    )


def _surgery(beds: set[Side | None], tissue: set[Side | None]) -> Surgery | None:
    """Infer the surgery from the sides that have a thyroid bed, and from those that have thyroid tissue.

    A lobe counts as removed only if nothing speaks against it.
    """
    if not beds:
        return None
    if not tissue and (None in beds or beds >= {*LOBES}):
        return Surgery.TOTAL
    removed = [side for side in LOBES if beds & {side, None} and not tissue & {side, None}]
    return Surgery(removed[0].value) if len(removed) == 1 else Surgery.OTHER
