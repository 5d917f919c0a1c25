"""The parts of a result in words, for the table of studies and for a study's whole report."""

from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from pipeline.core.annotations import Origin
from pipeline.study.result import Dimension, Location, Nodule, Status
from pipeline.study.wording import ORIGINS, dimensions_in_words, measured_dimensions
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words
from worker.results.reports import ReaderDecision, Report
from worker.store.states import ReviewStage

STYLES = {Status.GRADED: "cyan", Status.FAILED: "red", Status.HELD: "red", Status.PENDING: "yellow"}


def name_of(report: Report) -> str:
    return " ".join(report.patient_name.replace("^", " ").split())


def patient_of(report: Report) -> str:
    return " ".join(filter(None, [report.patient_id, report.patient_issuer and f"({report.patient_issuer})"]))


def review_of(report: Report) -> str:
    if report.signed_by:
        # Unlike what comes from an image, a reader's name may hold a terminal's control characters.
        return f"signed by {''.join(filter(str.isprintable, report.signed_by))}"
    return report.review + ("" if report.review_stage == ReviewStage.UNREAD else f" ({report.review_stage})")


def grade_of(nodule: Nodule) -> Text:
    if nodule.undescribed:
        return Text("not described yet", "yellow")
    grade = nodule.grade
    share = f" ({grade.source}, {grade.probabilities[grade.category]:.0%})"
    return Text.assemble(f"{load_table(grade.system).name} ", (grade.category, "bold"), (share, "dim"))


def size_of(nodule: Nodule) -> str:
    size = nodule.size
    if size and (measured := measured_dimensions(nodule)):
        return dimensions_in_words(measured, at_least=size.lower_bound)
    return f"{'at least ' if size.lower_bound else ''}{size.largest_mm:.1f} mm" if size else "no scale"


def origins_of(location: Location, dimensions: Sequence[Dimension]) -> str:
    """Say where the values came from, such as `Side, length by the screen; depth by the reader.`"""
    values: dict[Origin, dict[str, None]] = defaultdict(dict)
    for part, source in location.sources.items():
        values[source.origin][part.replace("_", " ")] = None
    for dimension in dimensions:
        values[dimension.source.origin][dimension.axis or "size"] = None
    phrases = "; ".join(f"{', '.join(names)} by {ORIGINS[origin]}" for origin, names in values.items())
    return phrases and f"{phrases.capitalize()}."


def advice_of(nodule: Nodule) -> str:
    return nodule.grade.advice.label if nodule.grade.advice and not nodule.undescribed else "not given"


def unassessed_in(nodule: Nodule) -> str:
    return f"Not assessed: {', '.join(map(in_words, nodule.not_assessed))}." if nodule.not_assessed else ""


def verdict_of(report: Report, number: int) -> str:
    """Describe the reader's decision, such as `Corrected; the model gave 4B, 14.0 mm.`, or return ""."""
    verdict, seen = report.decision_on(number), report.model_nodules.get(number)
    if verdict.decision == ReaderDecision().decision:
        return ""
    decision = verdict.decision.capitalize() + (
        f" into {report.name_of(verdict.merged_into)}" if verdict.merged_into else ""
    )
    now = report.nodules.get(number)
    if seen is None or seen.undescribed or (now and (seen.grade, seen.size) == (now.grade, now.size)):
        return f"{decision}."
    return f"{decision}; the model gave {seen.grade.category}, {size_of(seen)}."
