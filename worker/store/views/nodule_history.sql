-- One row for each nodule in each study. The scans of one nodule share first_study_uid and first_nodule.
-- The subquery follows the links back, through merges, to the reading (f) whose prior is the first scan.
SELECT
    n.study_uid, n.patient_id, n.patient_issuer, n.patient_name, n.accession, n.study_date,
    n.status, n.complete, n.notes, n.review, n.bundle_id, n.bundle_status, n.synthetic, n.revision,
    n.study_id, n.nodule, n.nodule_name, n.side, n.level, n.size_mm, n.size_is_lower_bound, n.dimensions,
    n.volume_ml, n.system, n.category, n.acr_points, n.advice,
    n.prior_study_uid, n.prior_nodule, n.growth, n.volume_change,
    COALESCE(f.prior_study_uid, n.study_uid) AS first_study_uid, -- The study that first showed it.
    COALESCE((
        SELECT m.merged_into FROM studies s
        JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
        JOIN readings m ON m.revision_id = r.id AND m.number = f.prior_nodule
        WHERE s.study_uid = f.prior_study_uid
    ), f.prior_nodule, n.nodule) AS first_nodule, -- Its id there.
    COALESCE(f.prior_study_date, n.study_date) AS first_study_date, -- The date of that study.
    CASE WHEN NOT n.size_is_lower_bound THEN n.volume_ml / NULLIF(f.prior_volume_ml, 0) - 1 END
        AS volume_change_since_first, -- As volume_change, since the first scan.
    c.result AS cytology, -- The result of the cytology recorded on this study.
    c.bethesda,
    h.result AS histology -- The same for histology.
FROM nodule_results n
LEFT JOIN readings f ON f.id = (
    WITH RECURSIVE links AS (
        SELECT 0 AS step, CAST(NULL AS bigint) AS id, n.study_uid AS uid, n.nodule AS number, n.study_date AS scanned
        UNION ALL
        SELECT l.step + 1, d.id, d.prior_study_uid, d.prior_nodule, s.study_date
        FROM links l
        JOIN studies s ON s.study_uid = l.uid AND (l.step = 0 OR s.study_date < l.scanned)
        JOIN revisions r ON r.study_id = s.id AND r.number = s.revision
        JOIN readings m ON m.revision_id = r.id AND m.number = l.number
        JOIN readings d ON d.revision_id = r.id AND d.number = COALESCE(m.merged_into, m.number)
        WHERE d.prior_study_uid IS NOT NULL AND d.rank IS NOT NULL
            AND s.patient_id = n.patient_id AND s.patient_issuer = n.patient_issuer
    )
    SELECT id FROM links ORDER BY step DESC LIMIT 1
)
LEFT JOIN pathology c ON c.study_id = n.study_id AND c.nodule_number = n.nodule AND c.kind = 'cytology'
LEFT JOIN pathology h ON h.study_id = n.study_id AND h.nodule_number = n.nodule AND h.kind = 'histology'
