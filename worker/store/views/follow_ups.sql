-- One row for each nodule for which its study's last signed report recommends something. A lymph node or bed has a negative `nodule`.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    f.study_id, s.alert, s.sex, f.referrer, f.nodule, f.name AS nodule_name, f.side, f.size_mm, f.system, f.category,
    f.kind AS recommendation, -- rescan, biopsy, referral or undetermined.
    f.reason AS recommended_for, -- What decided it, such as table or growth.
    f.due_on, -- The date of the rescan, or of the scan that first called for the rest.
    CASE
        WHEN f.closed_by IS NOT NULL THEN 'closed'
        WHEN f.kind = 'biopsy' THEN 'awaiting_biopsy'
        WHEN f.kind = 'referral' THEN 'awaiting_referral'
        WHEN f.later_study_id IS NOT NULL THEN 'awaiting_report'
        WHEN f.kind = 'undetermined' THEN 'undetermined'
        WHEN f.due_on < CURRENT_DATE THEN 'overdue'
        WHEN f.book_from <= CURRENT_DATE THEN 'due'
        ELSE 'scheduled'
    END AS state,
        -- scheduled, due, overdue, awaiting_report, awaiting_biopsy, awaiting_referral, undetermined or closed.
    f.nondiagnostic, -- True if its biopsy was nondiagnostic.
    f.later_study_id, -- The later thyroid study that closed it, or else the newest.
    (SELECT l.study_date FROM studies l WHERE l.id = f.later_study_id) AS later_study_date, -- Its date.
    f.closed_by, -- later_study, carried_forward, pathology or reader. Null while it is open.
    f.closed_reason, -- The reason that a reader gave.
    f.closed_reviewer, -- That reader.
    f.closed_at -- When.
FROM follow_up_entries f
JOIN study_results s ON s.study_id = f.study_id
WHERE f.kind NOT IN ('none', 'not_given')
