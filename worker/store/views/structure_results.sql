-- One row for each lobe, isthmus, lymph node or thyroid bed recorded, after any review. None has a grade.
SELECT
    s.study_uid, s.patient_id, s.patient_issuer, s.patient_name, s.accession, s.study_date,
    s.status, s.complete, s.notes, s.review, s.bundle_id, s.bundle_status, s.synthetic, s.revision,
    s.study_id, s.review_stage,
    t.structure, -- lobe, isthmus, lymph_node, thyroid_bed or other.
    t.side, t.level,
    t.neck_level, -- The level of the neck, such as 3 or 2A.
    t.sonographer_number, t.length_mm, t.width_mm, t.depth_mm, t.dimensions, t.volume_ml, t.origins,
    t.measurement_doubts,
    t.assessment -- A reader's: benign, indeterminate or suspicious.
FROM study_results s
JOIN structures t ON t.revision_id = s.revision_id AND (t.review_state IS NULL OR t.review_state = 'reviewed')
