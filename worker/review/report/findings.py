"""Gathers a study's findings for its report. It uses no database."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from pipeline.core.anatomy import Structure
from pipeline.study.result import RecordedStructure
from worker.review.report.gland import describe_gland
from worker.review.report.nodules import describe_nodules
from worker.review.report.structures import list_structures
from worker.review.state import Nodules, ReviewedStudy
from worker.store.report_entries import Assessment, ReportEntries, Surgery
from worker.store.report_findings import Findings, StructureFinding
from worker.store.states import RecommendationKind


def findings_of(study: ReviewedStudy, *, preliminary: bool) -> Findings:
    recorded = study.result.structures
    return gather_findings(
        study.nodules, recorded, study.entries, study.study_uid, study.study_date, preliminary=preliminary
    )


def gather_findings(
    nodules: Nodules,
    recorded: Sequence[RecordedStructure],
    entries: ReportEntries,
    study_uid: str,
    scanned_on: date | None,
    *,
    preliminary: bool,
) -> Findings:
    described = describe_nodules(nodules, study_uid, scanned_on, preliminary=preliminary)
    listed = list_structures(recorded, entries.structures)
    structures = [structure.finding for structure in listed if not structure.entry.removed]

    gland = describe_gland(structures, {nodule.side for nodule in described}, entries)

    def of_kind(kind: Structure) -> tuple[StructureFinding, ...]:
        return tuple(
            replace(found, recommendation=_recommend(found, gland.surgery))
            for found in structures
            if found.kind is kind
        )

    beds = of_kind(Structure.THYROID_BED)
    return Findings(
        gland=gland,
        nodules=described,
        lymph_nodes=of_kind(Structure.LYMPH_NODE),
        nodes_surveyed=bool(entries.nodes_surveyed),
        beds=tuple(bed for bed in beds if bed.size.mm or bed.assessment or bed.features or bed.note),
        other_structures=of_kind(Structure.OTHER),
        other_findings=entries.other_findings or "",
        impression_replaced=bool(entries.impression and entries.impression.replaces),
    )


def _recommend(found: StructureFinding, surgery: Surgery | None) -> RecommendationKind | None:
    """After thyroid surgery, a finding that nobody has assessed may be a recurrence."""
    if found.assessment is Assessment.SUSPICIOUS:
        return RecommendationKind.BIOPSY
    may_be_recurrence = found.assessment is None and surgery not in (None, Surgery.NONE)
    if found.assessment is Assessment.INDETERMINATE or may_be_recurrence:
        return RecommendationKind.UNDETERMINED
    return None
