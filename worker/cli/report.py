"""A study's report, for people."""

import shlex
from collections import Counter

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pipeline.core.outcomes import Outcome
from pipeline.study.result import Location, Nodule, Status, volume_ml
from pipeline.study.wording import (
    dimensions_in_words,
    doubt_in_words,
    doubts_about,
    percent,
    place_in_words,
    risk_in_words,
    structure_in_words,
)
from pipeline.tirads.uncertainty import in_words
from worker.cli.terminal import table
from worker.cli.wording import (
    STYLES,
    advice_of,
    grade_of,
    name_of,
    origins_of,
    patient_of,
    review_of,
    size_of,
    unassessed_in,
    verdict_of,
)
from worker.common.plurals import counted
from worker.results.reports import Report
from worker.results.rows import NO_FOCI, likeliest_descriptors
from worker.store.states import Alert, ConflictReason


def render_report(report: Report) -> Group:
    parts: list[RenderableType] = [*_heading(report)]
    if report.nodules:
        parts += ["", _nodules(report)]
    if report.nodules or report.dismissed:
        parts += _nodule_notes(report)
    if report.possible_findings:
        parts += ["", _possible_findings(report)]
    if report.structures:
        parts += ["", _structures(report)]
    if others := [
        image for image in report.images if image.outcome not in {Outcome.ANALYSED, Outcome.PENDING}
    ]:
        listing = table("Not analysed", "Outcome", "Reason")
        files = Counter(image.file for image in report.images)  # From a router, they all bear its name.
        for image in others:
            name = image.file if files[image.file] == 1 else image.sop_uid
            listing.add_row(name, image.outcome, f"{image.reason}: {image.detail}")
        parts += ["", listing]
    if report.status == Status.HELD:
        parts += ["", _sides(report)]
        parts.append(f"Settle it with: thyrad resolve {shlex.quote(report.study_uid)} --keep first|last|both")
    if text := report.signed_report.get("text"):
        parts += ["", Text(text), ""]
    return Group(*parts, Text(" ".join(report.sentences), "dim"), "")


def _heading(report: Report) -> list[Text]:
    accession = report.accession and f"accession {report.accession}"
    facts = [name_of(report), patient_of(report), accession, str(report.study_date or "")]
    if not any(facts) and report.images:
        facts = [report.images[0].file]
    bundle = f"{report.bundle_status} bundle {report.bundle_id}" if report.bundle_id else "no bundle yet"
    labels = [
        review_of(report),
        bundle,
        f"revision {report.revision}",
        "synthetic" if report.synthetic else "",
        Alert(report.alert).label.upper() if report.alert else "",
    ]
    status = (report.status, f"bold {STYLES.get(Status(report.status), '')}")
    return [
        Text(f"Study {report.study_uid}", "bold"),
        Text(", ".join(filter(None, facts))),
        Text(", ".join(filter(None, labels)), "yellow"),
        Text.assemble(status, "  ", report.summary),
    ]


def _sides(report: Report) -> Table:
    """List the conflicting identities that an operator must choose between, with the newest last."""
    in_use = [image for image in report.images if image.reason != ConflictReason.REJECTED]
    newest_first = Counter((image.outcome is Outcome.HELD, image.identity) for image in reversed(in_use))
    listing = table("Came as", "Name", "Id", "Issuer", "Born", "Sex", "Age", "Accession")
    for (held, identity), count in reversed(newest_first.items()):
        values = ("" if value is None else str(value) for value in identity)
        listing.add_row(counted(count, "held image" if held else "accepted image"), *values)
    return listing


def _nodules(report: Report) -> Table:
    listing = table("Nodule", "Grade", "Range", "Size", "Advice", "Views")
    for number, nodule in report.nodules.items():
        listing.add_row(
            " ".join(filter(None, [report.name_of(number), place_in_words(nodule.location)])),
            grade_of(nodule),
            "" if nodule.undescribed else " to ".join(dict.fromkeys(nodule.grade.range)),
            size_of(nodule),
            advice_of(nodule),
            str(len(nodule.views)),
        )
    return listing


def _possible_findings(report: Report) -> Table:
    listing = table("Possible finding, not counted", "Size", "Confidence")
    for number, nodule in report.possible_findings.items():
        confidence = max(view.detection.confidence for view in nodule.views)
        name = " ".join(filter(None, [report.name_of(number), place_in_words(nodule.location)]))
        listing.add_row(name, size_of(nodule), percent(confidence))
    return listing


def _structures(report: Report) -> Table:
    listing = table("Also recorded, not graded", "Size", "Volume", "Source")
    for structure in report.structures:
        dimensions, volume = structure.dimensions, volume_ml(structure.dimensions)
        listing.add_row(
            structure_in_words(structure),
            dimensions_in_words(dimensions) if dimensions else "not measured",
            f"{volume:.1f} mL" if volume else "",
            " ".join([origins_of(Location(), dimensions), *doubts_about(dimensions)]),
        )
    return listing


def _descriptors(nodule: Nodule) -> str:
    values = likeliest_descriptors(nodule)
    words = [values["composition"], values["echogenicity"]]
    for group in ("shape", "margin", "foci"):
        seen = (values[group] or "").split(", ")
        words += [in_words(f"{group}.{value}") for value in seen if value not in {"", NO_FOCI}]
    phrase = ", ".join(filter(None, words)).replace("_", " ")
    return phrase and f"{phrase.capitalize()}."


def _nodule_notes(report: Report) -> list[RenderableType]:
    notes = Table.grid(padding=(0, 2))
    notes.add_column(style="bold")
    notes.add_column(overflow="fold")
    for number, nodule in report.nodules.items():
        sentences = [verdict_of(report, number), _descriptors(nodule)]
        if not nodule.undescribed:
            sentences += [nodule.grade.advice_reason, doubt_in_words(nodule.grade)]
        if volume := volume_ml(nodule.dimensions):
            sentences.append(f"Volume {volume:.2f} mL.")
        sentences += [origins_of(nodule.location, nodule.dimensions), *nodule.notes, unassessed_in(nodule)]
        if nodule.risk:
            sentences.append(risk_in_words(nodule.risk))
        notes.add_row(report.name_of(number), " ".join(filter(None, sentences)))
        if number in report.overlays:
            notes.add_row("", str(report.overlays[number]))
    for number in report.dismissed:
        notes.add_row(report.name_of(number), verdict_of(report, number))
    return ["", notes]
