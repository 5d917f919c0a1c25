"""A review with no database: the nodules of a fold, and actions on them."""

from collections import Counter
from dataclasses import replace
from datetime import date

from pipeline.bundle.manifest import BundleStatus
from pipeline.core.descriptors import DescriptorProbabilities, System
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import summarise_study
from pipeline.study.nodule import GradingContext
from pipeline.study.result import NoduleView, Status
from tests.support.detections import KWAK, aggregated, detection
from worker.results.numbering import number_nodules
from worker.review.actions import Draw
from worker.review.editing import Editor
from worker.review.loading import NO_RESULT
from worker.review.matching import carry_nodules
from worker.review.report.compose import compose_report
from worker.review.report.variables import Examination
from worker.review.selection import remove_biopsy_limit
from worker.review.state import ReviewedNodule, ReviewedStudy, ShownVersion
from worker.review.writing import rank_nodules
from worker.settings.report import ReportSettings
from worker.store.edits import Decision
from worker.store.states import ReviewStage

STUDY = ReviewedStudy(
    *(
        1,
        "1.1",
        date(2024, 5, 1),
        50,
        False,
        False,
        False,
        ShownVersion(1, 0),
        1,
        "test",
        BundleStatus.RESEARCH,
    ),
    *(ReviewStage.STARTED, None, None, NO_RESULT, NO_RESULT, {}),
)
EXAMINATION = Examination(
    *(
        STUDY.study_date,
        "",
        "",
        "",
        None,
        (),
        "",
        50,
        Status.GRADED,
        True,
        1,
        1,
        0,
        False,
        "test",
        BundleStatus.RESEARCH,
    )
)


class Desk:
    """The images' SOP UIDs are `1.2.0`, `1.2.1` and so on."""

    def __init__(self, *images, labels=KWAK, system=System.ACR, age_years=50):
        self.grading = GradingContext.of(labels, system, age_years)
        self.nodules, self._earlier = {}, {}
        self.refold(*images)

    def __getitem__(self, number):
        return self.nodules[number]

    def refold(self, *images):
        grading = self.grading
        result = aggregated(
            *images, labels=grading.labels, system=grading.primary, age_years=grading.age_years
        )
        found = (*result.nodules, *result.possible_findings)
        numbered = dict(zip(number_nodules(found, self._earlier), found, strict=True))
        self.fresh = {
            number: ReviewedNodule(
                number, nodule, nodule, Decision.UNDECIDED if nodule in result.nodules else Decision.POSSIBLE
            )
            for number, nodule in numbered.items()
        }
        self._earlier |= numbered
        self._keep(carry_nodules(self.nodules, self.fresh, (), grading))

    def do(self, action, prior=None, **measured):
        drawn = None
        if isinstance(action, Draw):
            own = detection(
                frame=action.frame, outline=action.outline, scores={}, descriptors=DescriptorProbabilities()
            )
            drawn = NoduleView(action.sop_uid, replace(own, **measured))
        before = remove_biopsy_limit(self.nodules, self.grading)
        editor = Editor(before, self.grading, max(self._earlier, default=0) + 1)
        changed = editor.edit(action, drawn=drawn, prior=prior)
        self._keep((before | {reviewed.number: reviewed for reviewed in changed}).values())
        return next(iter(changed), None)

    @property
    def report(self):
        active = [reviewed.nodule for reviewed in self.nodules.values() if reviewed.is_active]
        result = summarise_study(Counter({Outcome.ANALYSED: 1}), active, self.grading.age_years)
        study = replace(STUDY, result=result, nodules=self.nodules)
        examination = replace(EXAMINATION, status=result.status, age_years=self.grading.age_years)
        return compose_report(study, examination, ReportSettings(), preliminary=True).report

    def _keep(self, nodules):
        self.nodules = rank_nodules(nodules)
        self._earlier = {number: reviewed.nodule for number, reviewed in self.nodules.items()} | self._earlier
