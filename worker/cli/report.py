"""A study's report, for people."""

import shlex
from collections import Counter

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pipeline.outcomes import Outcome
from pipeline.study.result import Nodule, Status
from pipeline.tirads.table import load_table
from pipeline.tirads.uncertainty import in_words
from worker.cli.terminal import counted, table
from worker.results.reports import Report
from worker.results.rows import NO_FOCI, likeliest_descriptors

STYLES = {Status.GRADED: "cyan", Status.FAILED: "red", Status.HELD: "red", Status.PENDING: "yellow"}


def render_report(report: Report) -> Group:
    parts: list[RenderableType] = [*_heading(report)]
    if report.nodules:
        parts += ["", _nodules(report), *_nodule_notes(report)]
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
        parts.append(f"Settle it with: thyrad resolve {shlex.quote(report.study_uid)} --keep first|last")
    return Group(*parts, Text(" ".join(report.sentences), "dim"), "")


def _heading(report: Report) -> list[Text]:
    patient = " ".join(
        filter(None, [report.patient_id, report.patient_issuer and f"({report.patient_issuer})"])
    )
    name = " ".join(report.patient_name.replace("^", " ").split())
    accession = report.accession and f"accession {report.accession}"
    facts = [name, patient, accession, str(report.study_date or "")]
    if not any(facts) and report.images:
        facts = [report.images[0].file]
    bundle = f"{report.bundle_status} bundle {report.bundle_id}" if report.bundle_id else "no bundle yet"
    labels = [report.review, bundle, f"revision {report.revision}", "synthetic" if report.synthetic else ""]
    status = (report.status, f"bold {STYLES.get(Status(report.status), '')}")
    return [
        Text(f"Study {report.study_uid}", "bold"),
        Text(", ".join(filter(None, facts))),
        Text(", ".join(filter(None, labels)), "yellow"),
        Text.assemble(status, "  ", report.summary),
    ]


def _sides(report: Report) -> Table:
    """What an operator has to choose between, with the newest arrival last."""
    newest_first = Counter(
        (image.outcome is Outcome.HELD, image.identity) for image in reversed(report.images)
    )
    listing = table("Came as", "Name", "Id", "Issuer", "Age", "Accession")
    for (held, identity), count in reversed(newest_first.items()):
        values = ("" if value is None else str(value) for value in identity)
        listing.add_row(counted(count, "held image" if held else "accepted image"), *values)
    return listing


def _nodules(report: Report) -> Table:
    listing = table("Nodule", "Grade", "Range", "Size", "Advice", "Views")
    for number, nodule in report.nodules.items():
        grade = nodule.grade
        system = load_table(grade.system).name
        share = f"{grade.probabilities[grade.category]:.0%}"
        listing.add_row(
            str(number),
            Text.assemble(f"{system} ", (grade.category, "bold"), (f" ({grade.source}, {share})", "dim")),
            " to ".join(dict.fromkeys(grade.range)),
            _size(nodule),
            grade.advice.label if grade.advice else "not given",
            str(len(nodule.views)),
        )
    return listing


def _size(nodule: Nodule) -> str:
    size = nodule.size
    return f"{'at least ' if size.lower_bound else ''}{size.largest_mm:.1f} mm" if size else "no scale"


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
        sentences = [_descriptors(nodule), nodule.grade.advice_reason, *nodule.notes]
        if nodule.not_assessed:
            sentences.append(f"Not assessed: {', '.join(map(in_words, nodule.not_assessed))}.")
        if nodule.risk:
            sentences.append(f"Probability of {nodule.risk.meaning}: {nodule.risk.probability:.0%}.")
        notes.add_row(str(number), " ".join(filter(None, sentences)))
        if number in report.overlays:
            notes.add_row("", str(report.overlays[number]))
    return ["", notes]
