-- One row for each study: its newest revision, as readers have left it.
-- Subqueries stand in for joins, since PostgreSQL orders at most eight tables of a query at a time.
SELECT
    s.study_uid, -- The Study Instance UID.
    s.patient_id, -- A patient is an issuer and an id. Empty if the images had none.
    s.patient_issuer, -- Who issued the id. Empty if the images did not say.
    s.patient_name, -- As DICOM writes it: Family^Given.
    s.accession, -- The accession number.
    s.study_date, -- The day of the scan. Null if the images did not say.
    s.status, -- pending, held, graded, no_nodule, not_gradable or failed.
    (NOT s.held AND s.due_at IS NULL AND r.complete) AS complete,
        -- False if an image failed, is held or waits.
    CASE
        WHEN s.held THEN 'Held: images conflict, and an operator must resolve the study.'
        WHEN s.due_at IS NOT NULL THEN 'Pending: images are still arriving or being analysed.'
        ELSE COALESCE((SELECT v.summary FROM reviewed_revisions v WHERE v.revision_id = r.id), r.summary)
    END AS summary, -- The result in a sentence.
    COALESCE(
        (SELECT v.notes FROM reviewed_revisions v WHERE v.revision_id = r.id), r.notes, 'Lymph nodes were not assessed.'
    ) AS notes, -- Its caveats, one a line.
    s.review, -- preliminary until a clinician has signed the result as it stands, then signed.
    COALESCE(r.bundle_id, s.bundle_id) AS bundle_id, -- The model that gave the result.
    (
        SELECT b.status FROM bundles b WHERE b.id = COALESCE(r.bundle_id, s.bundle_id)
    ) AS bundle_status, -- How far that model has been validated, such as research.
    s.synthetic, -- True for phantoms, which show no patient.
    s.revision, -- From 1, and 0 before the first result. A late image makes a new one.
    r.images, -- How many images the revision rests on.
    r.images_analysed, -- How many of them were analysed.
    COALESCE(
        (SELECT v.nodules FROM reviewed_revisions v WHERE v.revision_id = r.id), r.nodules
    ) AS nodules, -- How many nodules stand after review.
    s.received_at, -- When the first image arrived.
    r.created_at AS revised_at, -- When the revision was made.
    s.id AS study_id, -- Joins the views to each other. Logs name a study by it.
    r.id AS revision_id, -- The key of the revision.
    s.review_stage, -- unread, started, signed, reopened (by new images) or amending (by a reader).
    (
        SELECT w.reviewer FROM reviewed_revisions v JOIN reviews w ON w.id = v.signature_id
        WHERE v.revision_id = r.id AND s.review = 'signed'
    ) AS signed_by, -- Who signed it. Null while it is preliminary.
    (
        SELECT w.created_at FROM reviewed_revisions v JOIN reviews w ON w.id = v.signature_id
        WHERE v.revision_id = r.id AND s.review = 'signed'
    ) AS signed_at, -- When it was signed. Null while it is preliminary.
    r.status AS model_status, -- The status before any review.
    r.nodules AS model_nodules, -- How many nodules the model found.
    s.age_years, -- The age of the patient at the scan.
    s.description, -- The Study Description.
    s.scanner, -- Manufacturer and model.
    (s.priority <= 10 AND s.deliverable) AS urgent, -- True if it was sent as urgent.
    s.alert, -- A doubt about whose study it is, such as accession_conflict. Null once it has been checked.
    COALESCE(s.source_uid, s.study_uid) AS dicom_study_uid,
        -- The Study Instance UID in the PACS. Differs from study_uid where two people came under one UID.
    s.is_prior, -- True if it was fetched from the PACS only for comparison. Nobody signs it.
    s.sex, -- M or F. Empty if the images did not say.
    COALESCE(
        (SELECT v.report_entries ->> 'referrer' FROM reviewed_revisions v WHERE v.revision_id = r.id), s.referrer
    ) AS referrer -- The referring physician, from the header or a reader.
FROM studies s
LEFT JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
