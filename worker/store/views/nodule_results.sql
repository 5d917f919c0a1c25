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
        -- Such as TR4 or 4A. Within one system they sort from least to most suspicious.
    COALESCE(g.range_low, m.range_low) AS range_low, -- The least suspicious category that it may well be.
    COALESCE(g.range_high, m.range_high) AS range_high, -- The most suspicious category that it may well be.
    COALESCE(g.probabilities, m.probabilities) AS probabilities, -- The probability of each category, as JSON.
    CASE WHEN d.id IS NULL THEN m.advice ELSE g.advice END AS advice,
        -- fna, follow_up, none or undetermined. Null for a patient under 18.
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
    CASE WHEN d.id IS NULL THEN n.key_sop_uid ELSE d.key_sop_uid END AS key_sop_uid,
        -- The image that shows it best.
    CASE WHEN d.id IS NULL THEN n.key_frame ELSE d.key_frame END AS key_frame,
        -- The frame of that image, from 1.
    s.study_id,
    n.id AS nodule_id, -- The key of the nodule as the model saw it. Null if a reader added it.
    s.review_stage,
    s.age_years,
    COALESCE(d.decision, 'undecided') AS decision,
        -- undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.
    d.side, -- right, left or isthmus, if a reader has set it.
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
    s.is_prior
FROM study_results s
LEFT JOIN readings d ON d.revision_id = s.revision_id
LEFT JOIN nodules n ON n.revision_id = s.revision_id AND (d.id IS NULL OR n.number = d.number)
LEFT JOIN reading_grades g ON g.reading_id = d.id AND g.is_primary
LEFT JOIN grades m ON m.nodule_id = n.id AND m.is_primary
WHERE d.rank IS NOT NULL OR (d.id IS NULL AND n.id IS NOT NULL)
