-- One row for each nodule that a reader has decided on, rejected ones too, with the model beside the reader.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage, s.scanner, d.number AS nodule, d.decision,
    d.merged_into, -- The nodule that a merged one is now part of.
    d.reviewer, -- Who last changed or accepted it.
    d.reviewed_at, -- When.
    d.side, COALESCE(g.system, m.system) AS system, m.category AS model_category,
    g.category AS reader_category, -- The category as the reader left it. Null if rejected or merged.
    m.advice AS model_advice,
    g.advice AS reader_advice, -- The advice as the reader left it.
    n.size_mm AS model_size_mm,
    CASE WHEN d.rank IS NOT NULL THEN d.size_mm END AS reader_size_mm, -- The size as the reader left it.
    n.composition AS model_composition, -- The composition as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.composition END AS reader_composition, -- As the reader left it.
    n.echogenicity AS model_echogenicity, -- The echogenicity as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.echogenicity END AS reader_echogenicity, -- As the reader left it.
    n.shape AS model_shape, -- The shape as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.shape END AS reader_shape, -- As the reader left it.
    n.margin AS model_margin, -- The margin as the model saw it.
    CASE WHEN d.rank IS NOT NULL THEN d.margin END AS reader_margin, -- As the reader left it.
    n.foci AS model_foci, -- The foci as the model saw them.
    CASE WHEN d.rank IS NOT NULL THEN d.foci END AS reader_foci -- As the reader left it.
FROM study_results s
JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN nodules n ON n.revision_id = d.revision_id AND n.number = d.number
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
WHERE d.decision NOT IN ('undecided', 'possible')
