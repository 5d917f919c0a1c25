"""Sample reports, which try a site's template on most of the data that it will meet."""

from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.anatomy import Axis, Level, Side, Structure
from pipeline.core.descriptors import System
from pipeline.study.result import ELLIPSOID_FACTOR, Alternative, Risk, Source, Status
from pipeline.tirads.advice import Advice
from worker.common.errors import ReportTemplateError
from worker.review.report.template import Wording, render_report
from worker.review.report.variables import Examination, ReportVariables, Signer
from worker.store import report_entries as entries
from worker.store import report_findings as found
from worker.store.edits import Pathology, PathologyKind, PathologyResult
from worker.store.states import RecommendationKind as Kind

_DAY, _BEFORE = date(2026, 3, 4), date(2025, 3, 1)
_SIGNER = Signer("Sample Reader", datetime(2026, 3, 4, 9, 12, tzinfo=UTC))
_SIZE = found.Size((18.0, 12.0, 11.0), tuple(Axis), 1.245)
_LOBE = found.Lobe(False, found.Size((52.0, 21.0, 19.0), tuple(Axis), 10.872))
_UNMEASURED = found.Lobe(False, found.Size())
_CYTOLOGY = Pathology(PathologyKind.CYTOLOGY, PathologyResult.BENIGN, 2, "", _BEFORE)
_PRIOR = found.Comparison(_BEFORE, found.Size((14.0, 10.0, 9.0), tuple(Axis)), "TR3", True, 88)
_ADDITION = entries.EditedImpression("Sample addition to the impression.", False, "")
_STUDY = Examination(
    *(_DAY, "A1", "Sample indication", "Sample Referrer", None, (date(2022, 2, 1), _BEFORE), "F", 50),
    *(Status.GRADED, True, 30, 28, 0, True, "sample", BundleStatus.RESEARCH),
)
_NODE = found.StructureFinding(
    *(Structure.LYMPH_NODE, Side.RIGHT, "3", _SIZE),
    *(entries.Assessment.SUSPICIOUS, tuple(entries.NodeFeature), "Sample note", Kind.BIOPSY),
)
_NODULE = found.NoduleFinding(
    id=1,
    name="1",
    tracking_uid="2.25.1",
    described=True,
    side=Side.RIGHT,
    level=Level.MID,
    size=_SIZE,
    largest_mm=18.0,
    descriptors={
        "composition": ("solid",),
        "echogenicity": ("hypoechoic",),
        "shape": ("wider",),
        "margin": ("smooth",),
        "foci": (),
    },
    not_assessed=(),
    system=System.ACR,
    system_name="ACR TI-RADS",
    category="TR4",
    points=4,
    points_by_group={"composition": 2, "echogenicity": 2, "shape": 0, "margin": 0, "foci": 0},
    prior=None,
    first=None,
    pathology=(),
    recommendation=found.Recommendation(Kind.BIOPSY, "table", (), (), None),
    doubts=None,
)


def check_template(path: Path) -> dict[str, Wording]:
    """Render the samples, by name. Raise `ReportTemplateError` if one fails, or omits what it must say."""
    samples = _samples()
    rendered = {name: render_report(path, variables, _ADDITION) for name, variables in samples.items()}
    full, text = samples["nodules"], rendered["nodules"].text

    def text_with(variables: ReportVariables) -> str:
        return render_report(path, variables, _ADDITION).text

    unsigned = replace(full, signature=None)
    shown = {
        "impression": _ADDITION.text in text,
        "findings.other_findings": full.findings.other_findings in text,
        "findings.lymph_nodes, with each note": _NODE.note in text,
        "signature": _SIGNER.name in text,
        "replaces": text_with(replace(full, replaces=_SIGNER)) != text,
        "preliminary": text_with(replace(unsigned, preliminary=True)) != text_with(unsigned),
        "study.bundle_status": text_with(
            replace(full, study=replace(_STUDY, bundle_status=BundleStatus.VALIDATED))
        )
        != text,
    }
    if missing := [name for name, is_shown in shown.items() if not is_shown]:
        raise ReportTemplateError(f"The report template {path} must show: {'; '.join(missing)}.")
    return rendered


def _samples() -> dict[str, ReportVariables]:
    opinions = entries.Echotexture.HETEROGENEOUS, entries.Vascularity.INCREASED
    gland = found.Gland(None, _LOBE, _LOBE, 3.0, 21.8, ELLIPSOID_FACTOR, *opinions)
    full = found.Findings(gland, _nodules(), (_NODE,), True, (), (), "Sample other findings.", False)
    unmeasured = found.Gland(None, _UNMEASURED, _UNMEASURED, None, None, ELLIPSOID_FACTOR, None, None)
    empty = found.Findings(unmeasured, (), (), False, (), (), "", False)
    absent = replace(_UNMEASURED, absent=True)
    unassessed = replace(_NODE, assessment=None, features=(), note="", recommendation=Kind.UNDETERMINED)
    operated = replace(
        empty,
        gland=replace(unmeasured, surgery=entries.Surgery.TOTAL, right=absent, left=absent),
        lymph_nodes=(unassessed, replace(unassessed, side=None, neck_level=None, size=found.Size())),
        beds=(replace(unassessed, kind=Structure.THYROID_BED, neck_level=None),),
        other_structures=(replace(unassessed, kind=Structure.OTHER, neck_level=None),),
    )
    healthy = replace(_STUDY, status=Status.NO_NODULE)
    unknown = replace(_STUDY, date=None, indication="", referrer="", earlier_dates=(), sex="", age_years=None)
    failed = replace(unknown, status=Status.FAILED, complete=False, images_failed=2)
    return {
        "nodules": ReportVariables(_STUDY, full, False, _SIGNER, None),
        "no nodule": ReportVariables(healthy, replace(empty, gland=gland), False, None, None),
        "amendment after surgery": ReportVariables(healthy, operated, False, _SIGNER, _SIGNER),
        "draft": ReportVariables(unknown, replace(empty, nodules=_draft_nodules()), True, None, None),
        "failed": ReportVariables(failed, empty, True, None, None),
    }


def _nodules() -> tuple[found.NoduleFinding, ...]:
    rescan = found.Recommendation(
        Kind.RESCAN, "benign", (12, 24), (date(2027, 3, 4), date(2028, 3, 4)), _CYTOLOGY
    )
    malignant = Pathology(PathologyKind.CYTOLOGY, PathologyResult.MALIGNANT, 6)
    referral = found.Recommendation(Kind.REFERRAL, "malignant", (), (), malignant)
    nothing = found.Recommendation(Kind.NONE, "stable", (), (), None)
    stable = replace(_PRIOR, size=_SIZE, category="TR4", significant=False, volume_percent=0)
    nodules = (
        replace(_NODULE, prior=_PRIOR, first=replace(_PRIOR, date=date(2022, 2, 1))),
        replace(_NODULE, side=Side.LEFT, prior=stable, pathology=(_CYTOLOGY,), recommendation=rescan),
        replace(_NODULE, side=Side.ISTHMUS, level=None, pathology=(malignant,), recommendation=referral),
        replace(_NODULE, level=Level.UPPER, recommendation=nothing),
        replace(_NODULE, described=False, recommendation=nothing),
    )
    return tuple(replace(nodule, id=number, name=str(number)) for number, nodule in enumerate(nodules, 1))


def _draft_nodules() -> tuple[found.NoduleFinding, ...]:
    alternative = Alternative("foci.rim", True, None, "TR5", Advice.FNA)
    risk = Risk("malignancy", 0.2, 0.1)
    doubts = found.Doubts(False, Source.RULES, ("TR3", "TR5"), risk, 0.6, (alternative,), True, True)
    unsized = replace(
        _NODULE,
        side=None,
        level=None,
        size=found.Size(),
        largest_mm=None,
        descriptors={"composition": ("solid",)},
        not_assessed=("margin", "foci.rim"),
        prior=replace(_PRIOR, category=None, significant=None, volume_percent=None),
        recommendation=found.Recommendation(Kind.UNDETERMINED, "table", (), (), None),
        doubts=doubts,
    )
    ungraded = replace(_NODULE, category=None, points=None, points_by_group={}, recommendation=None)
    return unsized, replace(ungraded, id=2, name="2", descriptors={}, doubts=replace(doubts, risk=None))
