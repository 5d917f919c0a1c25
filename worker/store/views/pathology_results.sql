-- One row for each cytology or histology result of a nodule, beside the grade of that nodule.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, CASE WHEN p.nodule_number > 0 THEN p.nodule_number END AS nodule,
    p.kind, -- cytology or histology.
    p.result, -- benign, malignant, indeterminate or nondiagnostic.
    p.bethesda, -- The Bethesda category of a cytology result.
    p.diagnosis, -- In the words of the report.
    p.sampled_on, -- The day of the biopsy or operation.
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side,
    COALESCE(g.system, m.system) AS system,
    CASE WHEN d.id IS NULL THEN m.category ELSE g.category END AS category,
    CASE WHEN d.id IS NULL THEN m.source ELSE g.source END AS source,
    m.category AS model_category,
    CASE WHEN d.id IS NULL THEN n.risk ELSE d.risk END AS risk,
    CASE WHEN d.id IS NULL THEN n.risk_meaning ELSE d.risk_meaning END AS risk_meaning,
    CASE WHEN d.id IS NULL THEN n.risk_prevalence ELSE d.risk_prevalence END AS risk_prevalence
FROM study_results s
JOIN pathology p ON p.study_id = s.study_id
LEFT JOIN readings d ON d.revision_id = s.revision_id AND d.number = p.nodule_number
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND n.number = p.nodule_number
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
