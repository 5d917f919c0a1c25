-- One row for each nodule that is not rejected or merged: as a reader left it, or else as the model saw it.
-- A revision has a reading (d, graded in g) for all its nodules (n, graded in m) or for none.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    COALESCE(d.number, n.number) AS nodule,
        -- The id of the nodule within its study, the same in every revision.
    CASE WHEN d.id IS NULL THEN n.rank ELSE d.rank END AS rank, -- From 1, most suspicious first.
    COALESCE(g.system, m.system) AS system, -- acr, ctirads, eu, kwak or ktirads.
    COALESCE(g.source, m.source) AS source,
        -- model (learned), rules (from the descriptors that the model saw) or reader.
    COALESCE(g.category, m.category) AS category,
        -- Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.
    COALESCE(g.range_low, m.range_low) AS range_low, -- The least suspicious category that it may well be.
    COALESCE(g.range_high, m.range_high) AS range_high, -- The most suspicious category that it may well be.
    COALESCE(g.probabilities, m.probabilities) AS probabilities, -- The probability of each category, as JSON.
    CASE WHEN d.id IS NULL THEN m.advice ELSE g.advice END AS advice,
        -- fna, follow_up, none or undetermined. Null for a patient under 18, or without a category.
    COALESCE(g.advice_reason, m.advice_reason) AS advice_reason,
        -- The thresholds that decided the advice, or what leaves it open.
    CASE WHEN d.id IS NULL THEN n.disagreement ELSE d.disagreement END AS disagreement,
        -- True if the learned grade and the rule grade are far apart.
    CASE WHEN d.id IS NULL THEN n.size_mm ELSE d.size_mm END AS size_mm,
        -- The largest diameter. Null without a trustworthy scale.
    CASE WHEN d.id IS NULL THEN n.size_is_lower_bound ELSE d.size_is_lower_bound END AS size_is_lower_bound,
        -- True if the nodule is clipped or was seen in one view.
    CASE WHEN d.id IS NULL THEN n.composition ELSE d.composition END AS composition,
        -- cystic, spongiform, mixed or solid. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.echogenicity ELSE d.echogenicity END AS echogenicity,
        -- anechoic, hyperechoic, isoechoic, hypoechoic or very_hypoechoic. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.shape ELSE d.shape END AS shape, -- wider or taller. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.margin ELSE d.margin END AS margin,
        -- smooth, ill_defined, lobulated, irregular or extrathyroidal. Null if not assessed.
    CASE WHEN d.id IS NULL THEN n.foci ELSE d.foci END AS foci,
        -- Any of comet_tail, macro, rim and punctate, or none_seen among those assessed.
    CASE WHEN d.id IS NULL THEN n.not_assessed ELSE d.not_assessed END AS not_assessed,
        -- What nobody has judged yet, such as: shape, foci.rim.
    NULLIF(COALESCE(d.key_sop_uid, n.key_sop_uid), '') AS key_sop_uid,
        -- The image that shows it best. Null if it was measured, and no image shows it.
    NULLIF(COALESCE(d.key_frame, n.key_frame), 0) AS key_frame,
        -- The frame of that image, from 1.
    s.study_id,
    n.id AS nodule_id, -- The key of the nodule as the model saw it. Null if a reader added it or it was only possible.
    s.review_stage,
    s.age_years,
    COALESCE(d.decision, 'undecided') AS decision,
        -- undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.
    CASE WHEN d.id IS NULL THEN n.side ELSE d.side END AS side, -- right, left or isthmus. Null if not stated.
    m.category AS model_category, -- The category before any review. Null if a reader added the nodule.
    m.advice AS model_advice, -- The advice before any review.
    n.size_mm AS model_size_mm, -- The size before any review.
    CASE WHEN d.id IS NULL THEN n.risk ELSE d.risk END AS risk,
        -- The learned probability, from 0 to 1. Null if the bundle gives none or a reader added the nodule.
    CASE WHEN d.id IS NULL THEN n.risk_meaning ELSE d.risk_meaning END AS risk_meaning,
        -- malignancy if it was learned from pathology at a known prevalence, and otherwise suspicion.
    CASE WHEN d.id IS NULL THEN n.risk_prevalence ELSE d.risk_prevalence END AS risk_prevalence,
        -- The share of cancers among nodules that a risk of malignancy assumes.
    CASE WHEN d.id IS NULL THEN m.biopsy_probability ELSE g.biopsy_probability END AS biopsy_probability,
        -- The probability of the categories that call for a biopsy at this size. Null without a size.
    CASE WHEN d.id IS NULL THEN m.advice_turns_on ELSE g.advice_turns_on END AS advice_turns_on,
        -- The descriptors in doubt that would change the advice, likeliest first, such as: foci.punctate.
    s.alert,
    s.is_prior,
    COALESCE(d.name, CAST(d.number AS text), n.name, CAST(n.number AS text)) AS nodule_name,
        -- What the page and the report call it, such as 2 or R1.
    CASE WHEN d.id IS NULL THEN n.level ELSE d.level END AS level,
        -- upper, mid or lower. Null if not stated.
    CASE WHEN d.id IS NULL THEN n.sonographer_number ELSE d.sonographer_number END AS sonographer_number,
        -- The sonographer's own number. Each side may count from 1.
    CASE WHEN d.id IS NULL THEN n.length_mm ELSE d.length_mm END AS length_mm,
        -- Craniocaudal. Null if no dimension is known to be this one.
    CASE WHEN d.id IS NULL THEN n.width_mm ELSE d.width_mm END AS width_mm,
        -- Transverse, likewise.
    CASE WHEN d.id IS NULL THEN n.depth_mm ELSE d.depth_mm END AS depth_mm,
        -- Anteroposterior, likewise.
    CASE WHEN d.id IS NULL THEN n.dimensions ELSE d.dimensions END AS dimensions,
        -- All that are known, in mm, with or without an axis, such as: 14 x 9.5 x 8.
    CASE WHEN d.id IS NULL THEN n.volume_ml ELSE d.volume_ml END AS volume_ml,
        -- The product of three dimensions and 0.524.
    CASE WHEN d.id IS NULL THEN n.origins ELSE d.origins END AS origins,
        -- Where each value came from, as JSON: reader, sr, screen, calipers or outline.
    CASE WHEN d.id IS NULL THEN n.measurement_doubts ELSE d.measurement_doubts END AS measurement_doubts,
        -- Records that disagree, and values that nothing confirms. Null if there are none.
    s.sex, s.referrer,
    CASE WHEN d.id IS NULL THEN n.acr_points ELSE d.acr_points END AS acr_points,
        -- ACR's points for the descriptors shown.
    d.prior_study_uid, -- The earlier study that a reader linked it to.
    d.prior_nodule, -- Its id there.
    d.growth, -- Since the prior, by ACR's rule: significant, not_significant or unknown.
    d.volume_change -- Since the prior: 1 means that it has doubled.
FROM study_results s
LEFT JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND (d.id IS NULL OR n.number = d.number)
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
WHERE d.rank IS NOT NULL OR (d.id IS NULL AND n.id IS NOT NULL)
