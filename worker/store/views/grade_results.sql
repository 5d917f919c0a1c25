-- One row for each nodule that is not rejected or merged, in each of the five systems.
-- The grade of the reading (g) stands before the learned one (m), and that before the one by rules (u).
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage,
    COALESCE(d.number, n.number) AS nodule,
    CASE WHEN d.id IS NULL THEN n.rank ELSE d.rank END AS rank,
    COALESCE(d.decision, 'undecided') AS decision,
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side,
    systems.column1 AS system,
    COALESCE(g.edition, m.edition, u.edition) AS edition, -- The edition of the system, such as 2017.
    COALESCE(g.is_primary, m.is_primary, u.is_primary) AS is_primary, -- True for the grade in nodule_results.
    COALESCE(g.source, m.source, u.source) AS source,
    COALESCE(g.category, m.category, u.category) AS category,
    COALESCE(g.range_low, m.range_low, u.range_low) AS range_low,
    COALESCE(g.range_high, m.range_high, u.range_high) AS range_high,
    COALESCE(g.probabilities, m.probabilities, u.probabilities) AS probabilities,
    CASE WHEN d.id IS NULL THEN COALESCE(m.advice, u.advice) ELSE g.advice END AS advice,
    COALESCE(g.advice_reason, m.advice_reason, u.advice_reason) AS advice_reason,
    CASE WHEN d.id IS NULL THEN n.size_mm ELSE d.size_mm END AS size_mm,
    CASE WHEN d.id IS NULL THEN n.size_is_lower_bound ELSE d.size_is_lower_bound END AS size_is_lower_bound,
    CASE WHEN d.id IS NULL THEN n.not_assessed ELSE d.not_assessed END AS not_assessed,
    COALESCE(m.category, u.category) AS model_category,
    COALESCE(m.advice, u.advice) AS model_advice,
    u.category AS rules_category, -- What the rules make of the descriptors that the model saw.
    s.is_prior
FROM study_results s
LEFT JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND (d.id IS NULL OR n.number = d.number)
CROSS JOIN (VALUES ('acr'), ('ctirads'), ('eu'), ('kwak'), ('ktirads')) AS systems
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.system = systems.column1
LEFT JOIN grades m ON m.nodule_id = n.id AND m.system = systems.column1 AND m.source = 'model'
LEFT JOIN grades u ON u.nodule_id = n.id AND u.system = systems.column1 AND u.source = 'rules'
WHERE d.rank IS NOT NULL OR (d.id IS NULL AND n.id IS NOT NULL)
