"""Exports reviewed studies as a de-identified training manifest."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from pipeline.core.descriptors import System
from pipeline.core.errors import RefusalError
from pipeline.core.outcomes import Outcome
from worker.common.chunks import chunks
from worker.feedback.deidentify import Pane, ScanArea, decode_scan_areas
from worker.feedback.export_folder import ExportFolder, open_folder
from worker.feedback.pseudonyms import Pseudonyms
from worker.feedback.training_examples import (
    CORRECTED,
    Cells,
    FrameKey,
    TrainingExample,
    examples_of,
    reference_of,
)
from worker.review.labels import load_labels
from worker.store.audit import audit, audit_each
from worker.store.database import Database
from worker.store.spool import Spool
from worker.store.states import ImageState
from worker.store.tables import bundles, findings, images, revision_images, revisions, studies
from worker.store.tables.review import blinded_reads

STUDIES_PER_BATCH = 100
GONE, UNUSABLE = "no longer in the spool", "without a usable scan area or outline"


@dataclass
class ExportSummary:
    """The manifest rows and the counts of one export."""

    system: System
    rows: list[Cells] = field(default_factory=list)
    studies: int = 0
    changed: int = 0
    """Studies that are new to the folder, or whose labels have changed."""
    removed: int = 0
    synthetic: int = 0
    """Studies left out for being phantoms."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The number of frames left out, by reason."""


@dataclass(frozen=True)
class _Study:
    row: Row[Any]
    examples: dict[FrameKey, TrainingExample]
    digests: dict[str, str]
    """By SOP Instance UID."""


def export_reviews(
    database: Database,
    spool: Spool,
    root: Path,
    *,
    system: System | None,
    actor: str,
    synthetic: bool = False,
    advanced: Callable[[int, int], object] = lambda _done, _total: None,
) -> ExportSummary:
    """Bring the export in `root` up to date. `advanced` is told the studies done and their total.

    Only frames that the folder lacks are decoded. Studies that no longer qualify are removed from it.
    """
    with database.writing() as connection:
        pseudonyms = Pseudonyms.of_site(connection)
    with database.reading() as connection:
        reviewed = _reviewed(connection)
        exported = ExportSummary(system or _default_system(connection))
    wanted = [study for study in reviewed if synthetic or not study.synthetic]
    exported.synthetic = len(reviewed) - len(wanted)
    with open_folder(root, pseudonyms.key_id) as folder:
        writer = _Writer(folder, spool, pseudonyms, exported)
        for chunk in chunks(wanted, STUDIES_PER_BATCH):
            with database.reading() as connection:
                batch = list(_studies(connection, chunk, exported.system))
            # Audit first, so that nothing is exported without a record.
            _audit(database, actor, [study.row.id for study in batch if writer.has_changed(study)], exported)
            for study in batch:
                writer.add(study)
                advanced(exported.studies, len(wanted))
        exported.removed = folder.finish(exported.rows)
    summary = {"folder": str(root.absolute()), "studies": exported.studies, "images": len(exported.rows)}
    with database.writing() as connection:
        audit(connection, actor, "export", summary)
    return exported


def _reviewed(connection: Connection) -> Sequence[Row[Any]]:
    identity = studies.c["id", "study_uid", "patient_id", "patient_issuer", "patient_name", "synthetic"]
    has_labels = (studies.c.review == "signed") | exists().where(blinded_reads.c.study_id == studies.c.id)
    return connection.execute(select(*identity).where(has_labels, ~studies.c.held).order_by("id")).all()


def _default_system(connection: Connection) -> System:
    """Return the TI-RADS system that readers see if the site has set none."""
    labels = connection.scalar(
        select(bundles.c.labels).join(revisions).order_by(revisions.c.id.desc()).limit(1)
    )
    return (labels and labels.system) or System.ACR


def _studies(connection: Connection, rows: Sequence[Row[Any]], system: System) -> Iterator[_Study]:
    labellings = load_labels(connection, [row.id for row in rows])
    chosen = {row.id: labelling for row in rows if (labelling := reference_of(labellings.get(row.id, [])))}
    by_its_bundle = (findings.c.image_id == images.c.id) & (findings.c.bundle_id == revisions.c.bundle_id)
    shown = (
        select(images.c.study_id, images.c.sop_uid, images.c.digest, findings.c.outcome)
        .select_from(revisions.join(revision_images).join(images).outerjoin(findings, by_its_bundle))
        .where(revisions.c.id.in_([labelling.revision_id for labelling in chosen.values()]))
        .where(images.c.state == ImageState.ACCEPTED)
    )
    files: dict[int, list[Row[Any, Any, Any, Any]]] = defaultdict(list)
    for image in connection.execute(shown):
        files[image.study_id].append(image)
    for row in rows:
        if row.id in chosen:
            analysed = [image.sop_uid for image in files[row.id] if image.outcome == Outcome.ANALYSED]
            digests = {image.sop_uid: image.digest for image in files[row.id]}
            yield _Study(row, examples_of(chosen[row.id], analysed, system), digests)


def _audit(database: Database, actor: str, study_ids: Sequence[int], exported: ExportSummary) -> None:
    exported.changed += len(study_ids)
    if study_ids:
        with database.writing() as connection:
            audit_each(connection, actor, "export", {}, study_ids)


@dataclass(frozen=True)
class _Writer:
    folder: ExportFolder
    spool: Spool
    pseudonyms: Pseudonyms
    exported: ExportSummary

    def has_changed(self, study: _Study) -> bool:
        return self._state(study) not in self.folder.before.studies

    def add(self, study: _Study) -> None:
        self.exported.studies += 1
        self.folder.index.studies.add(self._state(study))
        for frame, example in study.examples.items():
            try:
                rows = self._rows(study, frame, example) if frame.sop_uid in study.digests else None
            except RefusalError:
                rows = []
            self.exported.rows += rows or []
            if not rows:
                self.exported.left_out[GONE if rows is None else UNUSABLE] += 1

    def _state(self, study: _Study) -> str:
        labels = [(frame, astuple(example)) for frame, example in sorted(study.examples.items())]
        return self.pseudonyms.of("labels", self.pseudonyms.patient(study.row), labels)

    def _rows(self, study: _Study, frame: FrameKey, example: TrainingExample) -> list[Cells] | None:
        """Write a frame's files and return its rows, or None if neither the folder nor the spool has it."""
        patient, digest = self.pseudonyms.patient(study.row), study.digests[frame.sop_uid]
        name = self.pseudonyms.of("frame", patient, digest, frame.number)
        panes = self.folder.before.frames.get(name, [])
        rows = self._labelled(name, panes, example)
        if not (panes and all(self.folder.has(row["image"]) for row in rows.values())):
            if (scans := self._scans(digest, frame.number)) is None:
                return None
            panes = [scan.pane for scan in scans]
            rows = self._labelled(name, panes, example)
            for index, row in rows.items():
                exam = self.pseudonyms.of("study", study.row.study_uid)
                self.folder.add(row["image"], scans[index].as_dicom(patient, exam, row["image"]))
        self.folder.index.frames[name] = panes
        return [{"patient": patient, **row} for row in rows.values()]

    def _scans(self, digest: str, frame: int) -> list[ScanArea] | None:
        with self.spool.file(digest) as path:
            return decode_scan_areas(path, frame) if path.exists() else None

    def _labelled(self, frame: str, panes: Sequence[Pane], example: TrainingExample) -> dict[int, Cells]:
        rows = {}
        for index, pane in enumerate(panes):
            image = self.pseudonyms.of("image", frame, pane.box)
            if cells := self._cells(image, pane, example):
                rows[index] = {"image": f"images/{image}.dcm", "scanner": pane.scanner, **cells}
        return rows

    def _cells(self, image: str, pane: Pane, example: TrainingExample) -> Cells | None:
        marks = [mark for mark in example.nodules if pane.holds(mark.outline)]
        if not marks:
            source = CORRECTED if any(map(pane.holds, example.false_positives)) else example.negative_source
            return {"nodule": "no", "nodule source": source} if source else None
        cells = dict(marks[0].cells)
        for column, own in (("mask", marks[:1]), ("other mask", marks[1:])):
            if outlines := [mark.outline for mark in own]:
                cells[column] = f"masks/{self.pseudonyms.of('mask', image, outlines)}.png"
                if not self.folder.has(cells[column]):
                    if (mask := pane.mask(outlines)) is None:
                        return None
                    self.folder.add(cells[column], mask)
        return cells
