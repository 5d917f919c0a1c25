"""A review with no database: the nodules of a fold, and actions on them."""

from collections import Counter
from dataclasses import replace

from pipeline.core.descriptors import DescriptorProbabilities, System
from pipeline.core.outcomes import Outcome
from pipeline.study.aggregate import conclude
from pipeline.study.nodule import GradingContext
from pipeline.study.result import NoduleView
from tests.support.detections import KWAK, detection, fold
from worker.results.numbering import number_nodules
from worker.review.actions import Draw
from worker.review.editing import Editor
from worker.review.matching import carried
from worker.review.report_text import compose
from worker.review.selection import without_limit
from worker.review.state import ReviewedNodule
from worker.review.writing import arranged


class Desk:
    """The images' SOP UIDs are `1.2.0`, `1.2.1` and so on."""

    def __init__(self, *images, labels=KWAK, system=System.ACR, age_years=50):
        self.terms = GradingContext.of(labels, system, age_years)
        self.nodules, self._earlier = {}, {}
        self.refold(*images)

    def __getitem__(self, number):
        return self.nodules[number]

    def refold(self, *images):
        terms = self.terms
        found = fold(*images, labels=terms.labels, system=terms.primary, age_years=terms.age_years).nodules
        numbered = dict(zip(number_nodules(found, self._earlier), found, strict=True))
        self.fresh = {number: ReviewedNodule(number, each, each) for number, each in numbered.items()}
        self._earlier |= numbered
        self._keep(carried(self.nodules, self.fresh, (), terms))

    def do(self, action, prior=None, **measured):
        drawn = None
        if isinstance(action, Draw):
            own = detection(
                frame=action.frame, outline=action.outline, scores={}, descriptors=DescriptorProbabilities()
            )
            drawn = NoduleView(action.sop_uid, replace(own, **measured))
        before = without_limit(self.nodules, self.terms)
        editor = Editor(before, self.terms, max(self._earlier, default=0) + 1)
        changed = editor.edit(action, drawn=drawn, prior=prior)
        self._keep((before | {each.number: each for each in changed}).values())
        return next(iter(changed), None)

    @property
    def report(self):
        standing = [each.nodule for each in self.nodules.values() if each.stands]
        result = conclude(Counter({Outcome.ANALYSED: 1}), standing, self.terms.age_years)
        return compose(result, self.nodules, synthetic=False)

    def _keep(self, nodules):
        self.nodules = arranged(nodules)
        self._earlier = {number: each.nodule for number, each in self.nodules.items()} | self._earlier
