-- One row for each signature, with the report exactly as it was signed. An amendment is a further row.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.notes, s.review, r.bundle_id, b.status AS bundle_status, s.synthetic, s.study_id,
    r.number AS signed_revision, -- The revision that was signed.
    w.reviewer AS signer, -- Who signed this report.
    w.created_at AS report_signed_at, -- When it was signed.
    EXISTS (
        SELECT 1 FROM revisions o JOIN reviews e ON e.revision_id = o.id
        WHERE o.study_id = s.study_id AND e.action = 'sign' AND e.id < w.id
    ) AS is_amendment, -- True if it replaces an earlier signed report.
    NOT EXISTS (
        SELECT 1 FROM revisions o JOIN reviews e ON e.revision_id = o.id
        WHERE o.study_id = s.study_id AND e.action = 'sign' AND e.id > w.id
    ) AS is_latest, -- True for the last report that was signed, even if the study has changed since.
    w.content ->> 'impression' AS impression, -- Null for a report of release 0.1.0.
    w.content ->> 'text' AS report_text -- The whole report. Release 0.1.0 kept only its findings.
FROM study_results s
JOIN revisions r ON r.study_id = s.study_id
JOIN reviews w ON w.revision_id = r.id AND w.action = 'sign'
JOIN bundles b ON b.id = r.bundle_id
