"""The report as plain text, to copy into a reporting system."""

from collections import Counter
from collections.abc import Iterator

from pipeline.core.descriptors import Margin, System
from pipeline.study.result import Grade, Nodule, Source, StudyResult
from pipeline.study.wording import doubt_in_words, risk_in_words, size_in_words
from pipeline.tirads.advice import EXTENSION_NOTE, Advice
from pipeline.tirads.growth import Growth
from pipeline.tirads.table import Category, load_table
from pipeline.tirads.uncertainty import in_words, likeliest_description
from worker.results.reports import NOT_CERTIFIED, SYNTHETIC_NOTE
from worker.results.rows import NO_FOCI, likeliest_descriptors
from worker.review.priors import axes_of, dimensions_of, growth_since
from worker.review.selection import MAX_REPORTED, ReportSelection, acr_score
from worker.review.state import Nodules, ReviewedNodule, ReviewedStudy, SignedReport, names_of, nodule_list
from worker.store.edits import Decision, Prior
from worker.store.states import ReviewStage

WORDS = {
    "mixed": "mixed cystic and solid",
    "wider": "wider than tall",
    "taller": "taller than wide",
    "ill_defined": "ill-defined",
    "extrathyroidal": "extrathyroidal extension",
    "comet_tail": "large comet-tail artifacts",
    "macro": "macrocalcifications",
    "rim": "rim calcifications",
    NO_FOCI: "none seen",
}


def report_text(study: ReviewedStudy) -> str:
    """Return the report: exactly the signed text if it is signed, or else a draft marked as such."""
    findings = compose_report(study.result, study.nodules, synthetic=study.synthetic).text
    state = "PRELIMINARY: not signed."
    if study.stage is ReviewStage.SIGNED and (signature := study.signature):
        findings = signature.text or findings
        state = f"Signed by {signature.reviewer} on {signature.signed_at:%Y-%m-%d at %H:%M} UTC."
    model = f"Model {study.bundle_id} ({study.bundle_status}). " if study.bundle_id else ""
    return f"THYROID ULTRASOUND\n{state}\n\n{findings}\n\n{model}{NOT_CERTIFIED}\n"


def compose_report(
    result: StudyResult, nodules: Nodules, *, synthetic: bool, signed: bool = False
) -> SignedReport:
    """Write the report. Only a draft includes the model's uncertainty."""
    active = {number: reviewed.nodule for number, reviewed in nodules.items() if reviewed.is_active}
    selection = ReportSelection.of(active)
    paragraphs = [
        [result.summary],
        *(
            list(_nodule(nodules[number], selection.nodules[number], signed=signed))
            for number in selection.reported
        ),
        list(_unreported(selection, nodules, signed=signed)),
        list(_impression(selection, nodules)),
        [*result.notes, *([SYNTHETIC_NOTE] if synthetic else [])],
    ]
    return SignedReport(
        StudyResult(
            result.status, result.complete, result.summary, result.notes, (*selection.nodules.values(),)
        ),
        tuple(selection.nodules),
        {number: side for number in active if (side := nodules[number].side)},
        "\n\n".join("\n".join(lines) for lines in paragraphs if lines),
        names_of(nodules),
    )


def _nodule(reviewed: ReviewedNodule, nodule: Nodule, *, signed: bool) -> Iterator[str]:
    grade = nodule.grade
    yield _heading(reviewed, signed=signed)
    if reviewed.undescribed:
        yield "  Not described yet, so it has no level."
        return
    score = acr_score(nodule) if grade.system is System.ACR and grade.source is not Source.MODEL else None
    for group, values in likeliest_descriptors(nodule).items():
        names = (values or "not_assessed").split(", ")
        words = [WORDS.get(name, name.replace("_", " ")) for name in names]
        partly = values == NO_FOCI and any(name.startswith("foci.") for name in nodule.not_assessed)
        points = f" ({score.points_by_group[group]})" if score else ""
        yield f"  {group.capitalize()}: {', '.join(words)}{' of those assessed' if partly else ''}{points}"
    total = f", {score.points} points" if score and score.category.name == grade.category else ""
    yield f"  {_grade(grade)}{total}{'' if signed else _certainty(grade)}"
    if prior := reviewed.edits.prior:
        yield from (f"  {line}" for line in _comparison(reviewed, prior))
    yield f"  {_advice(grade)}"
    if not signed:
        yield from (f"  {line}" for line in _doubts(nodule) if line)
    elif _has_extension(nodule):
        yield f"  {EXTENSION_NOTE}"


def _doubts(nodule: Nodule) -> Iterator[str]:
    yield doubt_in_words(nodule.grade)
    if unassessed := [in_words(name) for name in nodule.not_assessed if "." in name]:
        yield f"Not assessed: {', '.join(unassessed)}"
    if nodule.risk:
        yield risk_in_words(nodule.risk)
    yield from nodule.notes


def _has_extension(nodule: Nodule) -> bool:
    return likeliest_description(nodule.descriptors).margin is Margin.EXTRATHYROIDAL


def _heading(reviewed: ReviewedNodule, *, signed: bool) -> str:
    side, size = reviewed.side, reviewed.nodule.size
    measured = size_in_words(dimensions_of(reviewed), at_least=bool(size and size.lower_bound))
    unread = ", not yet reviewed" if reviewed.decision is Decision.UNDECIDED and not signed else ""
    return f"Nodule {reviewed.number}, {side.label if side else 'side not stated'}, {measured}{unread}"


def _advice(grade: Grade) -> str:
    if grade.advice is None:
        return grade.advice_reason
    if grade.advice is Advice.NONE and _category(grade).benign and not _category(grade).follow_up:
        return f"Advice: {grade.advice.label}."  # The reason would only repeat it.
    return f"Advice: {grade.advice.label}. {grade.advice_reason}"


def _category(grade: Grade) -> Category:
    return next(
        category for category in load_table(grade.system).categories if category.name == grade.category
    )


def _grade(grade: Grade) -> str:
    return f"{load_table(grade.system).name} ({grade.edition}) {grade.category}, {_category(grade).meaning}"


def _certainty(grade: Grade) -> str:
    by = {Source.MODEL: "the model", Source.RULES: "rules from the model's descriptors"}
    low, high = grade.range
    spread = f"; range {low} to {high}" if low != high else ""
    return f" (by {by.get(grade.source, 'the reader')}{spread})"


def _comparison(reviewed: ReviewedNodule, prior: Prior) -> Iterator[str]:
    before = size_in_words(prior.dimensions_mm, at_least=prior.at_least)
    grade = reviewed.nodule.grade
    level = f", {prior.acr_category}" if grade.system is System.ACR else ""
    unsigned = "" if prior.signed else " (unsigned)"
    yield f"Prior: nodule {prior.number} of {prior.study_date}{unsigned}, {before}{level}"
    growth, paired = growth_since(reviewed, prior), (prior.axes_mm, axes_of(reviewed))
    # Sizes are written largest first, which would hide how they were paired.
    if growth and all(paired) and any(list(axes) != sorted(axes, reverse=True) for axes in paired):
        was, now = (size_in_words(axes, at_least=False) for axes in paired)
        yield f"Length x width x depth: {was}, now {now}."
    yield _growth(growth)
    # ACR's levels sort as their names do.
    if level and grade.advice in {Advice.FOLLOW_UP, Advice.NONE} and grade.category > prior.acr_category:
        yield "The level has risen: ACR advises a rescan in one year."


def _growth(growth: Growth | None) -> str:
    if growth is None:
        return "Growth cannot be judged: a size is not known, or is a lower bound."
    volume = f" (volume {growth.volume_share:+.0%})" if growth.volume_share is not None else ""
    if growth.significant is not None:
        return (
            f"{'Significant' if growth.significant else 'No significant'} growth by ACR's criteria{volume}."
        )
    if volume:
        return f"Growth cannot be ruled out: it is not known which dimension is which{volume}."
    return "Growth cannot be judged: it needs three dimensions in both studies."


def _unreported(selection: ReportSelection, nodules: Nodules, *, signed: bool) -> Iterator[str]:
    """Summarise the nodules beyond ACR's limit. Anything that would change care is still stated."""
    rest = {
        number: nodule for number, nodule in selection.nodules.items() if number not in selection.reported
    }
    if not rest:
        return
    counts = Counter(nodule.grade.category for nodule in rest.values())
    levels = ", ".join(f"{count} {category}" for category, count in counts.items())
    yield f"Further nodules, not described since ACR reports at most {MAX_REPORTED}: {levels}."
    for number, nodule in rest.items():
        if nodule.grade.advice is Advice.UNDETERMINED:
            yield f"{_heading(nodules[number], signed=signed)}: {nodule.grade.category}, advice undetermined."
        prior = nodules[number].edits.prior
        if prior and (growth := growth_since(nodules[number], prior)) and growth.significant:
            yield f"Nodule {number}: {_growth(growth)}"
        if _has_extension(nodule):
            yield f"Nodule {number}: {EXTENSION_NOTE}"


def _impression(selection: ReportSelection, nodules: Nodules) -> Iterator[str]:
    for advice in (Advice.FNA, Advice.FOLLOW_UP, Advice.UNDETERMINED, Advice.NONE):
        # A nodule beyond ACR's limit may still need a biopsy if its advice is undetermined.
        among = selection.nodules if advice is Advice.UNDETERMINED else selection.reported
        described = (number for number in among if not nodules[number].undescribed)
        if numbers := [number for number in described if selection.nodules[number].grade.advice is advice]:
            heading = "Advice undetermined" if advice is Advice.UNDETERMINED else advice.label.capitalize()
            yield f"{heading}: {nodule_list(numbers)}."
