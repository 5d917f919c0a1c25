SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.blinded_reads_append_only() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
        BEGIN
            IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM revisions r JOIN studies s ON s.id = r.study_id WHERE r.id = OLD.revision_id) THEN
                RAISE integrity_constraint_violation USING MESSAGE = 'blinded_reads is append-only: its rows go only with their study';
            END IF;
            RETURN OLD;
        END $$;
CREATE FUNCTION public.reviews_append_only() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
        BEGIN
            IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM revisions WHERE id = OLD.revision_id) THEN
                RAISE integrity_constraint_violation USING MESSAGE = 'reviews is append-only: its rows go only with their study';
            END IF;
            RETURN OLD;
        END $$;
CREATE FUNCTION public.showings_append_only() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
        BEGIN
            IF TG_OP = 'UPDATE' OR EXISTS (SELECT 1 FROM studies WHERE id = OLD.study_id) THEN
                RAISE integrity_constraint_violation USING MESSAGE = 'showings is append-only: its rows go only with their study';
            END IF;
            RETURN OLD;
        END $$;
CREATE TABLE public.adt_messages (
    digest text NOT NULL,
    received_at timestamp with time zone NOT NULL
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.audit_events (
    id bigint NOT NULL,
    study_id bigint,
    actor text NOT NULL,
    action text NOT NULL,
    content json NOT NULL,
    created_at timestamp with time zone NOT NULL,
    patient_id text,
    patient_issuer text,
    accession text
);
CREATE SEQUENCE public.audit_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.audit_events_id_seq OWNED BY public.audit_events.id;
CREATE TABLE public.blinded_grades (
    read_id bigint NOT NULL,
    place integer NOT NULL,
    system text NOT NULL,
    category text NOT NULL,
    nodule_number integer,
    size_mm double precision
);
CREATE TABLE public.blinded_reads (
    id bigint NOT NULL,
    study_id bigint NOT NULL,
    revision_id bigint NOT NULL,
    reader text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    document json NOT NULL
);
CREATE TABLE public.blinded_sample (
    study_id bigint NOT NULL
);
CREATE TABLE public.bundles (
    id text NOT NULL,
    status text NOT NULL,
    labels json NOT NULL,
    manifest json NOT NULL,
    first_seen_at timestamp with time zone NOT NULL
);
CREATE TABLE public.deliveries (
    id bigint NOT NULL,
    study_id bigint NOT NULL,
    revision_id bigint NOT NULL,
    review_id bigint,
    report_uid text NOT NULL,
    priority integer NOT NULL,
    state text NOT NULL,
    failures integer NOT NULL,
    last_error text,
    next_attempt_at timestamp with time zone NOT NULL,
    lease_token text,
    created_at timestamp with time zone NOT NULL,
    rejection text,
    filed_as json,
    resumable boolean DEFAULT false NOT NULL,
    channel text DEFAULT 'pacs'::text NOT NULL,
    refusal text
);
CREATE SEQUENCE public.deliveries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.deliveries_id_seq OWNED BY public.deliveries.id;
CREATE TABLE public.delivery_objects (
    delivery_id bigint NOT NULL,
    number integer NOT NULL,
    sop_uid text NOT NULL,
    digest text NOT NULL,
    delivered_to text,
    delivered_at timestamp with time zone,
    content text,
    rejected_by bigint,
    unanswered integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.destination (
    id integer NOT NULL,
    address text NOT NULL,
    mode text,
    seen_at timestamp with time zone,
    channel text DEFAULT 'pacs'::text NOT NULL
);
CREATE TABLE public.dismissals (
    study_id bigint NOT NULL,
    kind text NOT NULL,
    up_to timestamp with time zone NOT NULL
);
CREATE TABLE public.export_key (
    id integer NOT NULL,
    secret text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.findings (
    image_id bigint NOT NULL,
    bundle_id text NOT NULL,
    outcome text NOT NULL,
    reason text,
    detail text,
    document json NOT NULL,
    worker_id text NOT NULL,
    backend text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.follow_up_entries (
    study_id bigint NOT NULL,
    nodule integer NOT NULL,
    signature_id bigint NOT NULL,
    kind text NOT NULL,
    reason text NOT NULL,
    name text NOT NULL,
    system text NOT NULL,
    category text NOT NULL,
    referrer text NOT NULL,
    side text,
    size_mm double precision,
    priors json NOT NULL,
    knew_pathology boolean NOT NULL,
    scanned_on date NOT NULL,
    book_from date NOT NULL,
    due_on date NOT NULL,
    closed_reason text,
    closed_reviewer text,
    closed_at timestamp with time zone,
    closed_by text,
    patient_key text,
    later_study_id bigint,
    nondiagnostic boolean DEFAULT false NOT NULL
);
CREATE TABLE public.reviewed_revisions (
    revision_id bigint NOT NULL,
    version bigint NOT NULL,
    signature_id bigint,
    last_signature_id bigint,
    status text NOT NULL,
    summary text NOT NULL,
    notes text NOT NULL,
    nodules integer NOT NULL,
    report_entries json
);
CREATE TABLE public.reviews (
    id bigint NOT NULL,
    revision_id bigint NOT NULL,
    nodule_number integer,
    action text NOT NULL,
    reviewer text NOT NULL,
    content json NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.revisions (
    id bigint NOT NULL,
    study_id bigint NOT NULL,
    number integer NOT NULL,
    bundle_id text NOT NULL,
    fingerprint text NOT NULL,
    status text NOT NULL,
    complete boolean NOT NULL,
    summary text NOT NULL,
    notes text NOT NULL,
    images integer NOT NULL,
    images_analysed integer NOT NULL,
    nodules integer NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.studies (
    id bigint NOT NULL,
    study_uid text NOT NULL,
    patient_id text NOT NULL,
    patient_issuer text NOT NULL,
    patient_name text NOT NULL,
    age_years integer,
    accession text NOT NULL,
    study_date date,
    description text NOT NULL,
    synthetic boolean NOT NULL,
    priority integer NOT NULL,
    deliverable boolean NOT NULL,
    system text,
    bundle_id text,
    held boolean NOT NULL,
    analysing boolean NOT NULL,
    due_at timestamp with time zone,
    revision integer NOT NULL,
    received_at timestamp with time zone NOT NULL,
    scanner text DEFAULT ''::text NOT NULL,
    settled_status text,
    settled_stage text DEFAULT 'unread'::text NOT NULL,
    suspicion integer DEFAULT 1 NOT NULL,
    grade_bits bigint DEFAULT '0'::bigint NOT NULL,
    status text GENERATED ALWAYS AS (
CASE
    WHEN held THEN 'held'::text
    WHEN (due_at IS NOT NULL) THEN 'pending'::text
    ELSE settled_status
END) STORED,
    review text GENERATED ALWAYS AS (
CASE
    WHEN ((settled_stage = 'signed'::text) AND (NOT held) AND (due_at IS NULL)) THEN 'signed'::text
    ELSE 'preliminary'::text
END) STORED,
    review_stage text GENERATED ALWAYS AS (
CASE
    WHEN ((settled_stage = 'signed'::text) AND (held OR (due_at IS NOT NULL))) THEN 'reopened'::text
    ELSE settled_stage
END) STORED,
    birth_date date,
    sex text DEFAULT ''::text NOT NULL,
    source_uid text,
    alert text,
    is_prior boolean DEFAULT false NOT NULL,
    indication text DEFAULT ''::text NOT NULL,
    referrer text DEFAULT ''::text NOT NULL,
    former_identities json
);
CREATE VIEW public.study_results AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    ((NOT s.held) AND (s.due_at IS NULL) AND r.complete) AS complete,
        CASE
            WHEN s.held THEN 'Held: images conflict, and an operator must resolve the study.'::text
            WHEN (s.due_at IS NOT NULL) THEN 'Pending: images are still arriving or being analysed.'::text
            ELSE COALESCE(( SELECT v.summary
               FROM public.reviewed_revisions v
              WHERE (v.revision_id = r.id)), r.summary)
        END AS summary,
    COALESCE(( SELECT v.notes
           FROM public.reviewed_revisions v
          WHERE (v.revision_id = r.id)), r.notes, 'Lymph nodes were not assessed.'::text) AS notes,
    s.review,
    COALESCE(r.bundle_id, s.bundle_id) AS bundle_id,
    ( SELECT b.status
           FROM public.bundles b
          WHERE (b.id = COALESCE(r.bundle_id, s.bundle_id))) AS bundle_status,
    s.synthetic,
    s.revision,
    r.images,
    r.images_analysed,
    COALESCE(( SELECT v.nodules
           FROM public.reviewed_revisions v
          WHERE (v.revision_id = r.id)), r.nodules) AS nodules,
    s.received_at,
    r.created_at AS revised_at,
    s.id AS study_id,
    r.id AS revision_id,
    s.review_stage,
    ( SELECT w.reviewer
           FROM (public.reviewed_revisions v
             JOIN public.reviews w ON ((w.id = v.signature_id)))
          WHERE ((v.revision_id = r.id) AND (s.review = 'signed'::text))) AS signed_by,
    ( SELECT w.created_at
           FROM (public.reviewed_revisions v
             JOIN public.reviews w ON ((w.id = v.signature_id)))
          WHERE ((v.revision_id = r.id) AND (s.review = 'signed'::text))) AS signed_at,
    r.status AS model_status,
    r.nodules AS model_nodules,
    s.age_years,
    s.description,
    s.scanner,
    ((s.priority <= 10) AND s.deliverable) AS urgent,
    s.alert,
    COALESCE(s.source_uid, s.study_uid) AS dicom_study_uid,
    s.is_prior,
    s.sex,
    COALESCE(( SELECT (v.report_entries ->> 'referrer'::text)
           FROM public.reviewed_revisions v
          WHERE (v.revision_id = r.id)), s.referrer) AS referrer
   FROM (public.studies s
     LEFT JOIN public.revisions r ON (((r.study_id = s.id) AND (r.number = s.revision))));
COMMENT ON VIEW public.study_results IS 'One row for each study: its newest revision, as readers have left it.';
COMMENT ON COLUMN public.study_results.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.study_results.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.study_results.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.study_results.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.study_results.accession IS 'The accession number.';
COMMENT ON COLUMN public.study_results.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.study_results.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.study_results.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.study_results.summary IS 'The result in a sentence.';
COMMENT ON COLUMN public.study_results.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.study_results.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.study_results.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.study_results.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.study_results.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.study_results.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.study_results.images IS 'How many images the revision rests on.';
COMMENT ON COLUMN public.study_results.images_analysed IS 'How many of them were analysed.';
COMMENT ON COLUMN public.study_results.nodules IS 'How many nodules stand after review.';
COMMENT ON COLUMN public.study_results.received_at IS 'When the first image arrived.';
COMMENT ON COLUMN public.study_results.revised_at IS 'When the revision was made.';
COMMENT ON COLUMN public.study_results.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.study_results.revision_id IS 'The key of the revision.';
COMMENT ON COLUMN public.study_results.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.study_results.signed_by IS 'Who signed it. Null while it is preliminary.';
COMMENT ON COLUMN public.study_results.signed_at IS 'When it was signed. Null while it is preliminary.';
COMMENT ON COLUMN public.study_results.model_status IS 'The status before any review.';
COMMENT ON COLUMN public.study_results.model_nodules IS 'How many nodules the model found.';
COMMENT ON COLUMN public.study_results.age_years IS 'The age of the patient at the scan.';
COMMENT ON COLUMN public.study_results.description IS 'The Study Description.';
COMMENT ON COLUMN public.study_results.scanner IS 'Manufacturer and model.';
COMMENT ON COLUMN public.study_results.urgent IS 'True if it was sent as urgent.';
COMMENT ON COLUMN public.study_results.alert IS 'A doubt about whose study it is, such as accession_conflict. Null once it has been checked.';
COMMENT ON COLUMN public.study_results.dicom_study_uid IS 'The Study Instance UID in the PACS. Differs from study_uid where two people came under one UID.';
COMMENT ON COLUMN public.study_results.is_prior IS 'True if it was fetched from the PACS only for comparison. Nobody signs it.';
COMMENT ON COLUMN public.study_results.sex IS 'M or F. Empty if the images did not say.';
COMMENT ON COLUMN public.study_results.referrer IS 'The referring physician, from the header or a reader.';
CREATE VIEW public.follow_ups AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    f.study_id,
    s.alert,
    s.sex,
    f.referrer,
    f.nodule,
    f.name AS nodule_name,
    f.side,
    f.size_mm,
    f.system,
    f.category,
    f.kind AS recommendation,
    f.reason AS recommended_for,
    f.due_on,
        CASE
            WHEN (f.closed_by IS NOT NULL) THEN 'closed'::text
            WHEN (f.kind = 'biopsy'::text) THEN 'awaiting_biopsy'::text
            WHEN (f.kind = 'referral'::text) THEN 'awaiting_referral'::text
            WHEN (f.later_study_id IS NOT NULL) THEN 'awaiting_report'::text
            WHEN (f.kind = 'undetermined'::text) THEN 'undetermined'::text
            WHEN (f.due_on < CURRENT_DATE) THEN 'overdue'::text
            WHEN (f.book_from <= CURRENT_DATE) THEN 'due'::text
            ELSE 'scheduled'::text
        END AS state,
    f.nondiagnostic,
    f.later_study_id,
    ( SELECT l.study_date
           FROM public.studies l
          WHERE (l.id = f.later_study_id)) AS later_study_date,
    f.closed_by,
    f.closed_reason,
    f.closed_reviewer,
    f.closed_at
   FROM (public.follow_up_entries f
     JOIN public.study_results s ON ((s.study_id = f.study_id)))
  WHERE (f.kind <> ALL (ARRAY['none'::text, 'not_given'::text]));
COMMENT ON VIEW public.follow_ups IS 'One row for each nodule for which its study''s last signed report recommends something. A lymph node or bed has a negative `nodule`.';
COMMENT ON COLUMN public.follow_ups.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.follow_ups.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.follow_ups.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.follow_ups.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.follow_ups.accession IS 'The accession number.';
COMMENT ON COLUMN public.follow_ups.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.follow_ups.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.follow_ups.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.follow_ups.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.follow_ups.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.follow_ups.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.follow_ups.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.follow_ups.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.follow_ups.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.follow_ups.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.follow_ups.alert IS 'A doubt about whose study it is, such as accession_conflict. Null once it has been checked.';
COMMENT ON COLUMN public.follow_ups.sex IS 'M or F. Empty if the images did not say.';
COMMENT ON COLUMN public.follow_ups.referrer IS 'The referring physician, from the header or a reader.';
COMMENT ON COLUMN public.follow_ups.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.follow_ups.nodule_name IS 'What the page and the report call it, such as 2 or R1.';
COMMENT ON COLUMN public.follow_ups.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.follow_ups.size_mm IS 'The largest diameter. Null without a trustworthy scale.';
COMMENT ON COLUMN public.follow_ups.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.follow_ups.category IS 'Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.';
COMMENT ON COLUMN public.follow_ups.recommendation IS 'rescan, biopsy, referral or undetermined.';
COMMENT ON COLUMN public.follow_ups.recommended_for IS 'What decided it, such as table or growth.';
COMMENT ON COLUMN public.follow_ups.due_on IS 'The date of the rescan, or of the scan that first called for the rest.';
COMMENT ON COLUMN public.follow_ups.state IS 'scheduled, due, overdue, awaiting_report, awaiting_biopsy, awaiting_referral, undetermined or closed.';
COMMENT ON COLUMN public.follow_ups.nondiagnostic IS 'True if its biopsy was nondiagnostic.';
COMMENT ON COLUMN public.follow_ups.later_study_id IS 'The later thyroid study that closed it, or else the newest.';
COMMENT ON COLUMN public.follow_ups.later_study_date IS 'Its date.';
COMMENT ON COLUMN public.follow_ups.closed_by IS 'later_study, carried_forward, pathology or reader. Null while it is open.';
COMMENT ON COLUMN public.follow_ups.closed_reason IS 'The reason that a reader gave.';
COMMENT ON COLUMN public.follow_ups.closed_reviewer IS 'That reader.';
COMMENT ON COLUMN public.follow_ups.closed_at IS 'When.';
CREATE TABLE public.grades (
    id bigint NOT NULL,
    nodule_id bigint NOT NULL,
    is_primary boolean NOT NULL,
    system text NOT NULL,
    edition text NOT NULL,
    source text NOT NULL,
    category text NOT NULL,
    range_low text NOT NULL,
    range_high text NOT NULL,
    probabilities json NOT NULL,
    advice text,
    advice_reason text NOT NULL,
    biopsy_probability double precision,
    advice_turns_on text
);
CREATE TABLE public.nodules (
    id bigint NOT NULL,
    revision_id bigint NOT NULL,
    number integer NOT NULL,
    rank integer NOT NULL,
    size_mm double precision,
    size_is_lower_bound boolean,
    composition text,
    echogenicity text,
    shape text,
    margin text,
    foci text,
    not_assessed text NOT NULL,
    key_sop_uid text NOT NULL,
    key_frame integer NOT NULL,
    disagreement boolean NOT NULL,
    document json NOT NULL,
    risk double precision,
    risk_meaning text,
    risk_prevalence double precision,
    name text,
    side text,
    level text,
    dimensions text,
    measurement_doubts text,
    sonographer_number integer,
    length_mm double precision,
    width_mm double precision,
    depth_mm double precision,
    volume_ml double precision,
    origins json,
    acr_points integer
);
CREATE TABLE public.reading_grades (
    reading_id bigint NOT NULL,
    is_primary boolean NOT NULL,
    system text NOT NULL,
    edition text NOT NULL,
    source text NOT NULL,
    category text NOT NULL,
    range_low text NOT NULL,
    range_high text NOT NULL,
    probabilities json NOT NULL,
    advice text,
    advice_reason text NOT NULL,
    biopsy_probability double precision,
    advice_turns_on text
);
CREATE TABLE public.readings (
    id bigint NOT NULL,
    revision_id bigint NOT NULL,
    number integer NOT NULL,
    key_frame integer NOT NULL,
    rank integer,
    merged_into integer,
    decision text NOT NULL,
    not_assessed text NOT NULL,
    key_sop_uid text NOT NULL,
    look text,
    side text,
    composition text,
    echogenicity text,
    shape text,
    margin text,
    foci text,
    reviewer text,
    size_mm double precision,
    size_is_lower_bound boolean,
    disagreement boolean NOT NULL,
    reviewed_at timestamp with time zone,
    edits json NOT NULL,
    document json NOT NULL,
    risk double precision,
    risk_meaning text,
    risk_prevalence double precision,
    name text,
    level text,
    dimensions text,
    measurement_doubts text,
    sonographer_number integer,
    length_mm double precision,
    width_mm double precision,
    depth_mm double precision,
    volume_ml double precision,
    origins json,
    acr_points integer,
    prior_study_uid text,
    prior_nodule integer,
    prior_study_date date,
    prior_volume_ml double precision,
    growth text,
    volume_change double precision
);
CREATE VIEW public.grade_results AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    COALESCE(d.number, n.number) AS nodule,
        CASE
            WHEN (d.id IS NULL) THEN n.rank
            ELSE d.rank
        END AS rank,
    COALESCE(d.decision, 'undecided'::text) AS decision,
        CASE
            WHEN (d.id IS NULL) THEN n.side
            ELSE d.side
        END AS side,
    systems.column1 AS system,
    COALESCE(g.edition, m.edition, u.edition) AS edition,
    COALESCE(g.is_primary, m.is_primary, u.is_primary) AS is_primary,
    COALESCE(g.source, m.source, u.source) AS source,
    COALESCE(g.category, m.category, u.category) AS category,
    COALESCE(g.range_low, m.range_low, u.range_low) AS range_low,
    COALESCE(g.range_high, m.range_high, u.range_high) AS range_high,
    COALESCE(g.probabilities, m.probabilities, u.probabilities) AS probabilities,
        CASE
            WHEN (d.id IS NULL) THEN COALESCE(m.advice, u.advice)
            ELSE g.advice
        END AS advice,
    COALESCE(g.advice_reason, m.advice_reason, u.advice_reason) AS advice_reason,
        CASE
            WHEN (d.id IS NULL) THEN n.size_mm
            ELSE d.size_mm
        END AS size_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.size_is_lower_bound
            ELSE d.size_is_lower_bound
        END AS size_is_lower_bound,
        CASE
            WHEN (d.id IS NULL) THEN n.not_assessed
            ELSE d.not_assessed
        END AS not_assessed,
    COALESCE(m.category, u.category) AS model_category,
    COALESCE(m.advice, u.advice) AS model_advice,
    u.category AS rules_category,
    s.is_prior
   FROM ((((((public.study_results s
     LEFT JOIN public.readings d ON ((d.revision_id = s.revision_id)))
     LEFT JOIN public.nodules n ON (((n.revision_id = s.revision_id) AND ((d.id IS NULL) OR (n.number = d.number)))))
     CROSS JOIN ( VALUES ('acr'::text), ('ctirads'::text), ('eu'::text), ('kwak'::text), ('ktirads'::text)) systems)
     LEFT JOIN public.reading_grades g ON (((g.reading_id = d.id) AND (g.system = systems.column1))))
     LEFT JOIN public.grades m ON (((m.nodule_id = n.id) AND (m.system = systems.column1) AND (m.source = 'model'::text))))
     LEFT JOIN public.grades u ON (((u.nodule_id = n.id) AND (u.system = systems.column1) AND (u.source = 'rules'::text))))
  WHERE ((d.rank IS NOT NULL) OR ((d.id IS NULL) AND (n.id IS NOT NULL)));
COMMENT ON VIEW public.grade_results IS 'One row for each nodule that is not rejected or merged, in each of the five systems.';
COMMENT ON COLUMN public.grade_results.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.grade_results.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.grade_results.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.grade_results.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.grade_results.accession IS 'The accession number.';
COMMENT ON COLUMN public.grade_results.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.grade_results.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.grade_results.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.grade_results.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.grade_results.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.grade_results.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.grade_results.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.grade_results.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.grade_results.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.grade_results.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.grade_results.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.grade_results.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.grade_results.rank IS 'From 1, most suspicious first.';
COMMENT ON COLUMN public.grade_results.decision IS 'undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.';
COMMENT ON COLUMN public.grade_results.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.grade_results.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.grade_results.edition IS 'The edition of the system, such as 2017.';
COMMENT ON COLUMN public.grade_results.is_primary IS 'True for the grade in nodule_results.';
COMMENT ON COLUMN public.grade_results.source IS 'model (learned), rules (from the descriptors that the model saw) or reader.';
COMMENT ON COLUMN public.grade_results.category IS 'Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.';
COMMENT ON COLUMN public.grade_results.range_low IS 'The least suspicious category that it may well be.';
COMMENT ON COLUMN public.grade_results.range_high IS 'The most suspicious category that it may well be.';
COMMENT ON COLUMN public.grade_results.probabilities IS 'The probability of each category, as JSON.';
COMMENT ON COLUMN public.grade_results.advice IS 'fna, follow_up, none or undetermined. Null for a patient under 18, or without a category.';
COMMENT ON COLUMN public.grade_results.advice_reason IS 'The thresholds that decided the advice, or what leaves it open.';
COMMENT ON COLUMN public.grade_results.size_mm IS 'The largest diameter. Null without a trustworthy scale.';
COMMENT ON COLUMN public.grade_results.size_is_lower_bound IS 'True if the nodule is clipped or was seen in one view.';
COMMENT ON COLUMN public.grade_results.not_assessed IS 'What nobody has judged yet, such as: shape, foci.rim.';
COMMENT ON COLUMN public.grade_results.model_category IS 'The category before any review. Null if a reader added the nodule.';
COMMENT ON COLUMN public.grade_results.model_advice IS 'The advice before any review.';
COMMENT ON COLUMN public.grade_results.rules_category IS 'What the rules make of the descriptors that the model saw.';
COMMENT ON COLUMN public.grade_results.is_prior IS 'True if it was fetched from the PACS only for comparison. Nobody signs it.';
CREATE SEQUENCE public.grades_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.grades_id_seq OWNED BY public.grades.id;
CREATE TABLE public.images (
    id bigint NOT NULL,
    study_id bigint NOT NULL,
    sop_uid text NOT NULL,
    series_uid text NOT NULL,
    sop_class_uid text NOT NULL,
    digest text NOT NULL,
    file text NOT NULL,
    state text NOT NULL,
    objection text,
    patient_id text NOT NULL,
    patient_issuer text NOT NULL,
    patient_name text NOT NULL,
    age_years integer,
    accession text NOT NULL,
    study_date date,
    description text NOT NULL,
    synthetic boolean NOT NULL,
    received_at timestamp with time zone NOT NULL,
    scanner text DEFAULT ''::text NOT NULL,
    frames integer DEFAULT 1 NOT NULL,
    birth_date date,
    sex text DEFAULT ''::text NOT NULL,
    refused boolean DEFAULT false NOT NULL,
    same_pixels boolean,
    indication text DEFAULT ''::text NOT NULL,
    referrer text DEFAULT ''::text NOT NULL
);
CREATE SEQUENCE public.images_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.images_id_seq OWNED BY public.images.id;
CREATE TABLE public.jobs (
    image_id bigint NOT NULL,
    study_id bigint NOT NULL,
    priority integer NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    crashes integer NOT NULL,
    lease_token text,
    lease_expires_at timestamp with time zone,
    worker_id text,
    process_id integer
);
CREATE TABLE public.login_links (
    digest text NOT NULL,
    name text,
    roles text NOT NULL,
    made_by text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE VIEW public.nodule_results AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    COALESCE(d.number, n.number) AS nodule,
        CASE
            WHEN (d.id IS NULL) THEN n.rank
            ELSE d.rank
        END AS rank,
    COALESCE(g.system, m.system) AS system,
    COALESCE(g.source, m.source) AS source,
    COALESCE(g.category, m.category) AS category,
    COALESCE(g.range_low, m.range_low) AS range_low,
    COALESCE(g.range_high, m.range_high) AS range_high,
    COALESCE(g.probabilities, m.probabilities) AS probabilities,
        CASE
            WHEN (d.id IS NULL) THEN m.advice
            ELSE g.advice
        END AS advice,
    COALESCE(g.advice_reason, m.advice_reason) AS advice_reason,
        CASE
            WHEN (d.id IS NULL) THEN n.disagreement
            ELSE d.disagreement
        END AS disagreement,
        CASE
            WHEN (d.id IS NULL) THEN n.size_mm
            ELSE d.size_mm
        END AS size_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.size_is_lower_bound
            ELSE d.size_is_lower_bound
        END AS size_is_lower_bound,
        CASE
            WHEN (d.id IS NULL) THEN n.composition
            ELSE d.composition
        END AS composition,
        CASE
            WHEN (d.id IS NULL) THEN n.echogenicity
            ELSE d.echogenicity
        END AS echogenicity,
        CASE
            WHEN (d.id IS NULL) THEN n.shape
            ELSE d.shape
        END AS shape,
        CASE
            WHEN (d.id IS NULL) THEN n.margin
            ELSE d.margin
        END AS margin,
        CASE
            WHEN (d.id IS NULL) THEN n.foci
            ELSE d.foci
        END AS foci,
        CASE
            WHEN (d.id IS NULL) THEN n.not_assessed
            ELSE d.not_assessed
        END AS not_assessed,
    NULLIF(COALESCE(d.key_sop_uid, n.key_sop_uid), ''::text) AS key_sop_uid,
    NULLIF(COALESCE(d.key_frame, n.key_frame), 0) AS key_frame,
    s.study_id,
    n.id AS nodule_id,
    s.review_stage,
    s.age_years,
    COALESCE(d.decision, 'undecided'::text) AS decision,
        CASE
            WHEN (d.id IS NULL) THEN n.side
            ELSE d.side
        END AS side,
    m.category AS model_category,
    m.advice AS model_advice,
    n.size_mm AS model_size_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.risk
            ELSE d.risk
        END AS risk,
        CASE
            WHEN (d.id IS NULL) THEN n.risk_meaning
            ELSE d.risk_meaning
        END AS risk_meaning,
        CASE
            WHEN (d.id IS NULL) THEN n.risk_prevalence
            ELSE d.risk_prevalence
        END AS risk_prevalence,
        CASE
            WHEN (d.id IS NULL) THEN m.biopsy_probability
            ELSE g.biopsy_probability
        END AS biopsy_probability,
        CASE
            WHEN (d.id IS NULL) THEN m.advice_turns_on
            ELSE g.advice_turns_on
        END AS advice_turns_on,
    s.alert,
    s.is_prior,
    COALESCE(d.name, (d.number)::text, n.name, (n.number)::text) AS nodule_name,
        CASE
            WHEN (d.id IS NULL) THEN n.level
            ELSE d.level
        END AS level,
        CASE
            WHEN (d.id IS NULL) THEN n.sonographer_number
            ELSE d.sonographer_number
        END AS sonographer_number,
        CASE
            WHEN (d.id IS NULL) THEN n.length_mm
            ELSE d.length_mm
        END AS length_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.width_mm
            ELSE d.width_mm
        END AS width_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.depth_mm
            ELSE d.depth_mm
        END AS depth_mm,
        CASE
            WHEN (d.id IS NULL) THEN n.dimensions
            ELSE d.dimensions
        END AS dimensions,
        CASE
            WHEN (d.id IS NULL) THEN n.volume_ml
            ELSE d.volume_ml
        END AS volume_ml,
        CASE
            WHEN (d.id IS NULL) THEN n.origins
            ELSE d.origins
        END AS origins,
        CASE
            WHEN (d.id IS NULL) THEN n.measurement_doubts
            ELSE d.measurement_doubts
        END AS measurement_doubts,
    s.sex,
    s.referrer,
        CASE
            WHEN (d.id IS NULL) THEN n.acr_points
            ELSE d.acr_points
        END AS acr_points,
    d.prior_study_uid,
    d.prior_nodule,
    d.growth,
    d.volume_change
   FROM ((((public.study_results s
     LEFT JOIN public.readings d ON ((d.revision_id = s.revision_id)))
     LEFT JOIN public.nodules n ON (((n.revision_id = s.revision_id) AND ((d.id IS NULL) OR (n.number = d.number)))))
     LEFT JOIN public.reading_grades g ON (((g.reading_id = d.id) AND g.is_primary)))
     LEFT JOIN public.grades m ON (((m.nodule_id = n.id) AND m.is_primary)))
  WHERE ((d.rank IS NOT NULL) OR ((d.id IS NULL) AND (n.id IS NOT NULL)));
COMMENT ON VIEW public.nodule_results IS 'One row for each nodule that is not rejected or merged: as a reader left it, or else as the model saw it.';
COMMENT ON COLUMN public.nodule_results.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.nodule_results.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.nodule_results.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.nodule_results.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.nodule_results.accession IS 'The accession number.';
COMMENT ON COLUMN public.nodule_results.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.nodule_results.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.nodule_results.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.nodule_results.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.nodule_results.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.nodule_results.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.nodule_results.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.nodule_results.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.nodule_results.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.nodule_results.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.nodule_results.rank IS 'From 1, most suspicious first.';
COMMENT ON COLUMN public.nodule_results.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.nodule_results.source IS 'model (learned), rules (from the descriptors that the model saw) or reader.';
COMMENT ON COLUMN public.nodule_results.category IS 'Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.';
COMMENT ON COLUMN public.nodule_results.range_low IS 'The least suspicious category that it may well be.';
COMMENT ON COLUMN public.nodule_results.range_high IS 'The most suspicious category that it may well be.';
COMMENT ON COLUMN public.nodule_results.probabilities IS 'The probability of each category, as JSON.';
COMMENT ON COLUMN public.nodule_results.advice IS 'fna, follow_up, none or undetermined. Null for a patient under 18, or without a category.';
COMMENT ON COLUMN public.nodule_results.advice_reason IS 'The thresholds that decided the advice, or what leaves it open.';
COMMENT ON COLUMN public.nodule_results.disagreement IS 'True if the learned grade and the rule grade are far apart.';
COMMENT ON COLUMN public.nodule_results.size_mm IS 'The largest diameter. Null without a trustworthy scale.';
COMMENT ON COLUMN public.nodule_results.size_is_lower_bound IS 'True if the nodule is clipped or was seen in one view.';
COMMENT ON COLUMN public.nodule_results.composition IS 'cystic, spongiform, mixed or solid. Null if not assessed.';
COMMENT ON COLUMN public.nodule_results.echogenicity IS 'anechoic, hyperechoic, isoechoic, hypoechoic or very_hypoechoic. Null if not assessed.';
COMMENT ON COLUMN public.nodule_results.shape IS 'wider or taller. Null if not assessed.';
COMMENT ON COLUMN public.nodule_results.margin IS 'smooth, ill_defined, lobulated, irregular or extrathyroidal. Null if not assessed.';
COMMENT ON COLUMN public.nodule_results.foci IS 'Any of comet_tail, macro, rim and punctate, or none_seen among those assessed.';
COMMENT ON COLUMN public.nodule_results.not_assessed IS 'What nobody has judged yet, such as: shape, foci.rim.';
COMMENT ON COLUMN public.nodule_results.key_sop_uid IS 'The image that shows it best. Null if it was measured, and no image shows it.';
COMMENT ON COLUMN public.nodule_results.key_frame IS 'The frame of that image, from 1.';
COMMENT ON COLUMN public.nodule_results.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.nodule_results.nodule_id IS 'The key of the nodule as the model saw it. Null if a reader added it or it was only possible.';
COMMENT ON COLUMN public.nodule_results.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.nodule_results.age_years IS 'The age of the patient at the scan.';
COMMENT ON COLUMN public.nodule_results.decision IS 'undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.';
COMMENT ON COLUMN public.nodule_results.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.nodule_results.model_category IS 'The category before any review. Null if a reader added the nodule.';
COMMENT ON COLUMN public.nodule_results.model_advice IS 'The advice before any review.';
COMMENT ON COLUMN public.nodule_results.model_size_mm IS 'The size before any review.';
COMMENT ON COLUMN public.nodule_results.risk IS 'The learned probability, from 0 to 1. Null if the bundle gives none or a reader added the nodule.';
COMMENT ON COLUMN public.nodule_results.risk_meaning IS 'malignancy if it was learned from pathology at a known prevalence, and otherwise suspicion.';
COMMENT ON COLUMN public.nodule_results.risk_prevalence IS 'The share of cancers among nodules that a risk of malignancy assumes.';
COMMENT ON COLUMN public.nodule_results.biopsy_probability IS 'The probability of the categories that call for a biopsy at this size. Null without a size.';
COMMENT ON COLUMN public.nodule_results.advice_turns_on IS 'The descriptors in doubt that would change the advice, likeliest first, such as: foci.punctate.';
COMMENT ON COLUMN public.nodule_results.alert IS 'A doubt about whose study it is, such as accession_conflict. Null once it has been checked.';
COMMENT ON COLUMN public.nodule_results.is_prior IS 'True if it was fetched from the PACS only for comparison. Nobody signs it.';
COMMENT ON COLUMN public.nodule_results.nodule_name IS 'What the page and the report call it, such as 2 or R1.';
COMMENT ON COLUMN public.nodule_results.level IS 'upper, mid or lower. Null if not stated.';
COMMENT ON COLUMN public.nodule_results.sonographer_number IS 'The sonographer''s own number. Each side may count from 1.';
COMMENT ON COLUMN public.nodule_results.length_mm IS 'Craniocaudal. Null if no dimension is known to be this one.';
COMMENT ON COLUMN public.nodule_results.width_mm IS 'Transverse, likewise.';
COMMENT ON COLUMN public.nodule_results.depth_mm IS 'Anteroposterior, likewise.';
COMMENT ON COLUMN public.nodule_results.dimensions IS 'All that are known, in mm, with or without an axis, such as: 14 x 9.5 x 8.';
COMMENT ON COLUMN public.nodule_results.volume_ml IS 'The product of three dimensions and 0.524.';
COMMENT ON COLUMN public.nodule_results.origins IS 'Where each value came from, as JSON: reader, sr, screen, calipers or outline.';
COMMENT ON COLUMN public.nodule_results.measurement_doubts IS 'Records that disagree, and values that nothing confirms. Null if there are none.';
COMMENT ON COLUMN public.nodule_results.sex IS 'M or F. Empty if the images did not say.';
COMMENT ON COLUMN public.nodule_results.referrer IS 'The referring physician, from the header or a reader.';
COMMENT ON COLUMN public.nodule_results.acr_points IS 'ACR''s points for the descriptors shown.';
COMMENT ON COLUMN public.nodule_results.prior_study_uid IS 'The earlier study that a reader linked it to.';
COMMENT ON COLUMN public.nodule_results.prior_nodule IS 'Its id there.';
COMMENT ON COLUMN public.nodule_results.growth IS 'Since the prior, by ACR''s rule: significant, not_significant or unknown.';
COMMENT ON COLUMN public.nodule_results.volume_change IS 'Since the prior: 1 means that it has doubled.';
CREATE TABLE public.pathology (
    study_id bigint NOT NULL,
    review_id bigint NOT NULL,
    nodule_number integer NOT NULL,
    kind text NOT NULL,
    result text NOT NULL,
    diagnosis text NOT NULL,
    bethesda integer,
    sampled_on date
);
CREATE VIEW public.nodule_history AS
 SELECT n.study_uid,
    n.patient_id,
    n.patient_issuer,
    n.patient_name,
    n.accession,
    n.study_date,
    n.status,
    n.complete,
    n.notes,
    n.review,
    n.bundle_id,
    n.bundle_status,
    n.synthetic,
    n.revision,
    n.study_id,
    n.nodule,
    n.nodule_name,
    n.side,
    n.level,
    n.size_mm,
    n.size_is_lower_bound,
    n.dimensions,
    n.volume_ml,
    n.system,
    n.category,
    n.acr_points,
    n.advice,
    n.prior_study_uid,
    n.prior_nodule,
    n.growth,
    n.volume_change,
    COALESCE(f.prior_study_uid, n.study_uid) AS first_study_uid,
    COALESCE(( SELECT m.merged_into
           FROM ((public.studies s
             JOIN public.revisions r ON (((r.study_id = s.id) AND (r.number = s.revision))))
             JOIN public.readings m ON (((m.revision_id = r.id) AND (m.number = f.prior_nodule))))
          WHERE (s.study_uid = f.prior_study_uid)), f.prior_nodule, n.nodule) AS first_nodule,
    COALESCE(f.prior_study_date, n.study_date) AS first_study_date,
        CASE
            WHEN (NOT n.size_is_lower_bound) THEN ((n.volume_ml / NULLIF(f.prior_volume_ml, (0)::double precision)) - (1)::double precision)
            ELSE NULL::double precision
        END AS volume_change_since_first,
    c.result AS cytology,
    c.bethesda,
    h.result AS histology
   FROM (((public.nodule_results n
     LEFT JOIN public.readings f ON ((f.id = ( WITH RECURSIVE links AS (
                 SELECT 0 AS step,
                    NULL::bigint AS id,
                    n.study_uid AS uid,
                    n.nodule AS number,
                    n.study_date AS scanned
                UNION ALL
                 SELECT (l.step + 1),
                    d.id,
                    d.prior_study_uid,
                    d.prior_nodule,
                    s.study_date
                   FROM ((((links l
                     JOIN public.studies s ON (((s.study_uid = l.uid) AND ((l.step = 0) OR (s.study_date < l.scanned)))))
                     JOIN public.revisions r ON (((r.study_id = s.id) AND (r.number = s.revision))))
                     JOIN public.readings m ON (((m.revision_id = r.id) AND (m.number = l.number))))
                     JOIN public.readings d ON (((d.revision_id = r.id) AND (d.number = COALESCE(m.merged_into, m.number)))))
                  WHERE ((d.prior_study_uid IS NOT NULL) AND (d.rank IS NOT NULL) AND (s.patient_id = n.patient_id) AND (s.patient_issuer = n.patient_issuer))
                )
         SELECT links.id
           FROM links
          ORDER BY links.step DESC
         LIMIT 1))))
     LEFT JOIN public.pathology c ON (((c.study_id = n.study_id) AND (c.nodule_number = n.nodule) AND (c.kind = 'cytology'::text))))
     LEFT JOIN public.pathology h ON (((h.study_id = n.study_id) AND (h.nodule_number = n.nodule) AND (h.kind = 'histology'::text))));
COMMENT ON VIEW public.nodule_history IS 'One row for each nodule in each study. The scans of one nodule share first_study_uid and first_nodule.';
COMMENT ON COLUMN public.nodule_history.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.nodule_history.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.nodule_history.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.nodule_history.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.nodule_history.accession IS 'The accession number.';
COMMENT ON COLUMN public.nodule_history.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.nodule_history.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.nodule_history.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.nodule_history.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.nodule_history.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.nodule_history.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.nodule_history.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.nodule_history.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.nodule_history.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.nodule_history.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.nodule_history.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.nodule_history.nodule_name IS 'What the page and the report call it, such as 2 or R1.';
COMMENT ON COLUMN public.nodule_history.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.nodule_history.level IS 'upper, mid or lower. Null if not stated.';
COMMENT ON COLUMN public.nodule_history.size_mm IS 'The largest diameter. Null without a trustworthy scale.';
COMMENT ON COLUMN public.nodule_history.size_is_lower_bound IS 'True if the nodule is clipped or was seen in one view.';
COMMENT ON COLUMN public.nodule_history.dimensions IS 'All that are known, in mm, with or without an axis, such as: 14 x 9.5 x 8.';
COMMENT ON COLUMN public.nodule_history.volume_ml IS 'The product of three dimensions and 0.524.';
COMMENT ON COLUMN public.nodule_history.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.nodule_history.category IS 'Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.';
COMMENT ON COLUMN public.nodule_history.acr_points IS 'ACR''s points for the descriptors shown.';
COMMENT ON COLUMN public.nodule_history.advice IS 'fna, follow_up, none or undetermined. Null for a patient under 18, or without a category.';
COMMENT ON COLUMN public.nodule_history.prior_study_uid IS 'The earlier study that a reader linked it to.';
COMMENT ON COLUMN public.nodule_history.prior_nodule IS 'Its id there.';
COMMENT ON COLUMN public.nodule_history.growth IS 'Since the prior, by ACR''s rule: significant, not_significant or unknown.';
COMMENT ON COLUMN public.nodule_history.volume_change IS 'Since the prior: 1 means that it has doubled.';
COMMENT ON COLUMN public.nodule_history.first_study_uid IS 'The study that first showed it.';
COMMENT ON COLUMN public.nodule_history.first_nodule IS 'Its id there.';
COMMENT ON COLUMN public.nodule_history.first_study_date IS 'The date of that study.';
COMMENT ON COLUMN public.nodule_history.volume_change_since_first IS 'As volume_change, since the first scan.';
COMMENT ON COLUMN public.nodule_history.cytology IS 'The result of the cytology recorded on this study.';
COMMENT ON COLUMN public.nodule_history.bethesda IS 'The Bethesda category of a cytology result.';
COMMENT ON COLUMN public.nodule_history.histology IS 'The same for histology.';
CREATE VIEW public.nodule_reviews AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    s.scanner,
    d.number AS nodule,
    d.decision,
    d.merged_into,
    d.reviewer,
    d.reviewed_at,
    d.side,
    COALESCE(g.system, m.system) AS system,
    m.category AS model_category,
    g.category AS reader_category,
    m.advice AS model_advice,
    g.advice AS reader_advice,
    n.size_mm AS model_size_mm,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.size_mm
            ELSE NULL::double precision
        END AS reader_size_mm,
    n.composition AS model_composition,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.composition
            ELSE NULL::text
        END AS reader_composition,
    n.echogenicity AS model_echogenicity,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.echogenicity
            ELSE NULL::text
        END AS reader_echogenicity,
    n.shape AS model_shape,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.shape
            ELSE NULL::text
        END AS reader_shape,
    n.margin AS model_margin,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.margin
            ELSE NULL::text
        END AS reader_margin,
    n.foci AS model_foci,
        CASE
            WHEN (d.rank IS NOT NULL) THEN d.foci
            ELSE NULL::text
        END AS reader_foci
   FROM ((((public.study_results s
     JOIN public.readings d ON ((d.revision_id = s.revision_id)))
     LEFT JOIN public.reading_grades g ON (((g.reading_id = d.id) AND g.is_primary)))
     LEFT JOIN public.nodules n ON (((n.revision_id = d.revision_id) AND (n.number = d.number))))
     LEFT JOIN public.grades m ON (((m.nodule_id = n.id) AND m.is_primary)))
  WHERE (d.decision <> ALL (ARRAY['undecided'::text, 'possible'::text]));
COMMENT ON VIEW public.nodule_reviews IS 'One row for each nodule that a reader has decided on, rejected ones too, with the model beside the reader.';
COMMENT ON COLUMN public.nodule_reviews.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.nodule_reviews.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.nodule_reviews.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.nodule_reviews.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.nodule_reviews.accession IS 'The accession number.';
COMMENT ON COLUMN public.nodule_reviews.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.nodule_reviews.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.nodule_reviews.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.nodule_reviews.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.nodule_reviews.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.nodule_reviews.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.nodule_reviews.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.nodule_reviews.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.nodule_reviews.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.nodule_reviews.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.nodule_reviews.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.nodule_reviews.scanner IS 'Manufacturer and model.';
COMMENT ON COLUMN public.nodule_reviews.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.nodule_reviews.decision IS 'undecided, accepted, corrected or added; in nodule_reviews also rejected or merged.';
COMMENT ON COLUMN public.nodule_reviews.merged_into IS 'The nodule that a merged one is now part of.';
COMMENT ON COLUMN public.nodule_reviews.reviewer IS 'Who last changed or accepted it.';
COMMENT ON COLUMN public.nodule_reviews.reviewed_at IS 'When.';
COMMENT ON COLUMN public.nodule_reviews.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.nodule_reviews.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.nodule_reviews.model_category IS 'The category before any review. Null if a reader added the nodule.';
COMMENT ON COLUMN public.nodule_reviews.reader_category IS 'The category as the reader left it. Null if rejected or merged.';
COMMENT ON COLUMN public.nodule_reviews.model_advice IS 'The advice before any review.';
COMMENT ON COLUMN public.nodule_reviews.reader_advice IS 'The advice as the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_size_mm IS 'The size before any review.';
COMMENT ON COLUMN public.nodule_reviews.reader_size_mm IS 'The size as the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_composition IS 'The composition as the model saw it.';
COMMENT ON COLUMN public.nodule_reviews.reader_composition IS 'As the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_echogenicity IS 'The echogenicity as the model saw it.';
COMMENT ON COLUMN public.nodule_reviews.reader_echogenicity IS 'As the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_shape IS 'The shape as the model saw it.';
COMMENT ON COLUMN public.nodule_reviews.reader_shape IS 'As the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_margin IS 'The margin as the model saw it.';
COMMENT ON COLUMN public.nodule_reviews.reader_margin IS 'As the reader left it.';
COMMENT ON COLUMN public.nodule_reviews.model_foci IS 'The foci as the model saw them.';
COMMENT ON COLUMN public.nodule_reviews.reader_foci IS 'As the reader left it.';
CREATE SEQUENCE public.nodules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.nodules_id_seq OWNED BY public.nodules.id;
CREATE VIEW public.pathology_results AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
        CASE
            WHEN (p.nodule_number > 0) THEN p.nodule_number
            ELSE NULL::integer
        END AS nodule,
    p.kind,
    p.result,
    p.bethesda,
    p.diagnosis,
    p.sampled_on,
        CASE
            WHEN (d.id IS NULL) THEN n.side
            ELSE d.side
        END AS side,
    COALESCE(g.system, m.system) AS system,
        CASE
            WHEN (d.id IS NULL) THEN m.category
            ELSE g.category
        END AS category,
        CASE
            WHEN (d.id IS NULL) THEN m.source
            ELSE g.source
        END AS source,
    m.category AS model_category,
        CASE
            WHEN (d.id IS NULL) THEN n.risk
            ELSE d.risk
        END AS risk,
        CASE
            WHEN (d.id IS NULL) THEN n.risk_meaning
            ELSE d.risk_meaning
        END AS risk_meaning,
        CASE
            WHEN (d.id IS NULL) THEN n.risk_prevalence
            ELSE d.risk_prevalence
        END AS risk_prevalence
   FROM (((((public.study_results s
     JOIN public.pathology p ON ((p.study_id = s.study_id)))
     LEFT JOIN public.readings d ON (((d.revision_id = s.revision_id) AND (d.number = p.nodule_number))))
     LEFT JOIN public.reading_grades g ON (((g.reading_id = d.id) AND g.is_primary)))
     LEFT JOIN public.nodules n ON (((n.revision_id = s.revision_id) AND (n.number = p.nodule_number))))
     LEFT JOIN public.grades m ON (((m.nodule_id = n.id) AND m.is_primary)));
COMMENT ON VIEW public.pathology_results IS 'One row for each cytology or histology result of a nodule, beside the grade of that nodule.';
COMMENT ON COLUMN public.pathology_results.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.pathology_results.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.pathology_results.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.pathology_results.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.pathology_results.accession IS 'The accession number.';
COMMENT ON COLUMN public.pathology_results.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.pathology_results.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.pathology_results.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.pathology_results.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.pathology_results.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.pathology_results.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.pathology_results.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.pathology_results.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.pathology_results.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.pathology_results.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.pathology_results.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.pathology_results.nodule IS 'The id of the nodule within its study, the same in every revision.';
COMMENT ON COLUMN public.pathology_results.kind IS 'cytology or histology.';
COMMENT ON COLUMN public.pathology_results.result IS 'benign, malignant, indeterminate or nondiagnostic.';
COMMENT ON COLUMN public.pathology_results.bethesda IS 'The Bethesda category of a cytology result.';
COMMENT ON COLUMN public.pathology_results.diagnosis IS 'In the words of the report.';
COMMENT ON COLUMN public.pathology_results.sampled_on IS 'The day of the biopsy or operation.';
COMMENT ON COLUMN public.pathology_results.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.pathology_results.system IS 'acr, ctirads, eu, kwak or ktirads.';
COMMENT ON COLUMN public.pathology_results.category IS 'Such as TR4 or 4A. They sort from least to most suspicious. Null until the nodule is described.';
COMMENT ON COLUMN public.pathology_results.source IS 'model (learned), rules (from the descriptors that the model saw) or reader.';
COMMENT ON COLUMN public.pathology_results.model_category IS 'The category before any review. Null if a reader added the nodule.';
COMMENT ON COLUMN public.pathology_results.risk IS 'The learned probability, from 0 to 1. Null if the bundle gives none or a reader added the nodule.';
COMMENT ON COLUMN public.pathology_results.risk_meaning IS 'malignancy if it was learned from pathology at a known prevalence, and otherwise suspicion.';
COMMENT ON COLUMN public.pathology_results.risk_prevalence IS 'The share of cancers among nodules that a risk of malignancy assumes.';
CREATE TABLE public.patient_merges (
    old_id text NOT NULL,
    old_issuer text NOT NULL,
    into_id text NOT NULL,
    into_issuer text NOT NULL,
    patient_id text NOT NULL,
    patient_issuer text NOT NULL,
    operation text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.possible_findings (
    revision_id bigint NOT NULL,
    number integer NOT NULL,
    name text NOT NULL,
    key_sop_uid text NOT NULL,
    document json NOT NULL
);
CREATE TABLE public.prior_requests (
    id bigint NOT NULL,
    study_id bigint NOT NULL,
    prior_uid text NOT NULL,
    state text NOT NULL,
    attempts integer NOT NULL,
    failures integer NOT NULL,
    last_error text,
    next_attempt_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.prior_requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.prior_requests_id_seq OWNED BY public.prior_requests.id;
CREATE SEQUENCE public.readings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.readings_id_seq OWNED BY public.readings.id;
CREATE TABLE public.rejections (
    sop_uid text NOT NULL,
    study_uid text NOT NULL,
    study_id bigint NOT NULL
);
CREATE TABLE public.removals (
    digest text NOT NULL,
    cause text NOT NULL,
    done boolean NOT NULL,
    ordered_at timestamp with time zone NOT NULL
);
CREATE TABLE public.reprocessings (
    study_id bigint NOT NULL,
    revision integer NOT NULL,
    last_image_id bigint NOT NULL
);
CREATE TABLE public.restore_marks (
    id integer NOT NULL,
    mark text NOT NULL,
    restored_at timestamp with time zone,
    restored_on date
);
CREATE TABLE public.review_requests (
    study_id bigint NOT NULL,
    request_id text NOT NULL
);
CREATE SEQUENCE public.reviews_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.reviews_id_seq OWNED BY public.reviews.id;
CREATE TABLE public.revision_images (
    revision_id bigint NOT NULL,
    image_id bigint NOT NULL
);
CREATE SEQUENCE public.revisions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.revisions_id_seq OWNED BY public.revisions.id;
CREATE TABLE public.search_terms (
    study_id bigint NOT NULL,
    term text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY public.search_terms ALTER COLUMN term SET STATISTICS 1000;
CREATE TABLE public.sessions (
    digest text NOT NULL,
    name text NOT NULL,
    roles text NOT NULL,
    id_token text,
    seen_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.showings (
    study_id bigint NOT NULL,
    reader text NOT NULL,
    shown_at timestamp with time zone NOT NULL
);
CREATE VIEW public.signed_reports AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.notes,
    s.review,
    r.bundle_id,
    b.status AS bundle_status,
    s.synthetic,
    s.study_id,
    r.number AS signed_revision,
    w.reviewer AS signer,
    w.created_at AS report_signed_at,
    (EXISTS ( SELECT 1
           FROM (public.revisions o
             JOIN public.reviews e ON ((e.revision_id = o.id)))
          WHERE ((o.study_id = s.study_id) AND (e.action = 'sign'::text) AND (e.id < w.id)))) AS is_amendment,
    (NOT (EXISTS ( SELECT 1
           FROM (public.revisions o
             JOIN public.reviews e ON ((e.revision_id = o.id)))
          WHERE ((o.study_id = s.study_id) AND (e.action = 'sign'::text) AND (e.id > w.id))))) AS is_latest,
    (w.content ->> 'impression'::text) AS impression,
    (w.content ->> 'text'::text) AS report_text
   FROM (((public.study_results s
     JOIN public.revisions r ON ((r.study_id = s.study_id)))
     JOIN public.reviews w ON (((w.revision_id = r.id) AND (w.action = 'sign'::text))))
     JOIN public.bundles b ON ((b.id = r.bundle_id)));
COMMENT ON VIEW public.signed_reports IS 'One row for each signature, with the report exactly as it was signed. An amendment is a further row.';
COMMENT ON COLUMN public.signed_reports.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.signed_reports.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.signed_reports.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.signed_reports.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.signed_reports.accession IS 'The accession number.';
COMMENT ON COLUMN public.signed_reports.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.signed_reports.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.signed_reports.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.signed_reports.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.signed_reports.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.signed_reports.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.signed_reports.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.signed_reports.signed_revision IS 'The revision that was signed.';
COMMENT ON COLUMN public.signed_reports.signer IS 'Who signed this report.';
COMMENT ON COLUMN public.signed_reports.report_signed_at IS 'When it was signed.';
COMMENT ON COLUMN public.signed_reports.is_amendment IS 'True if it replaces an earlier signed report.';
COMMENT ON COLUMN public.signed_reports.is_latest IS 'True for the last report that was signed, even if the study has changed since.';
COMMENT ON COLUMN public.signed_reports.impression IS 'Null for a report of release 0.1.0.';
COMMENT ON COLUMN public.signed_reports.report_text IS 'The whole report. Release 0.1.0 kept only its findings.';
CREATE TABLE public.site_spool (
    id integer NOT NULL,
    spool_id text NOT NULL
);
CREATE VIEW public.skipped_images AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    s.scanner,
    i.sop_uid,
    i.series_uid,
    f.outcome,
    f.reason,
    f.detail
   FROM ((public.study_results s
     JOIN public.images i ON (((i.study_id = s.study_id) AND (i.state = 'accepted'::text))))
     JOIN public.findings f ON (((f.image_id = i.id) AND (f.bundle_id = s.bundle_id) AND (f.outcome <> 'analysed'::text))))
UNION ALL
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    s.scanner,
    i.sop_uid,
    i.series_uid,
    'held'::text AS outcome,
    i.objection AS reason,
    NULL::text AS detail
   FROM (public.study_results s
     JOIN public.images i ON (((i.study_id = s.study_id) AND (i.state = 'held'::text))))
  WHERE (s.status = 'held'::text)
UNION ALL
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    s.scanner,
    i.sop_uid,
    i.series_uid,
    'skipped'::text AS outcome,
    i.objection AS reason,
    NULL::text AS detail
   FROM (public.study_results s
     JOIN public.images i ON (((i.study_id = s.study_id) AND (i.objection = 'rejected'::text))));
COMMENT ON VIEW public.skipped_images IS 'One row for each image of a study that was skipped, has failed or is held, with the reason.';
COMMENT ON COLUMN public.skipped_images.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.skipped_images.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.skipped_images.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.skipped_images.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.skipped_images.accession IS 'The accession number.';
COMMENT ON COLUMN public.skipped_images.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.skipped_images.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.skipped_images.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.skipped_images.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.skipped_images.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.skipped_images.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.skipped_images.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.skipped_images.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.skipped_images.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.skipped_images.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.skipped_images.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.skipped_images.scanner IS 'Manufacturer and model.';
COMMENT ON COLUMN public.skipped_images.sop_uid IS 'The SOP Instance UID.';
COMMENT ON COLUMN public.skipped_images.series_uid IS 'The Series Instance UID.';
COMMENT ON COLUMN public.skipped_images.outcome IS 'skipped, failed or held.';
COMMENT ON COLUMN public.skipped_images.reason IS 'Why, in a word that does not change, such as truncated.';
COMMENT ON COLUMN public.skipped_images.detail IS 'Why, in full. Null for a held or a rejected image.';
CREATE TABLE public.structures (
    revision_id bigint NOT NULL,
    place integer NOT NULL,
    structure text NOT NULL,
    neck_level text,
    side text,
    level text,
    dimensions text,
    measurement_doubts text,
    sonographer_number integer,
    length_mm double precision,
    width_mm double precision,
    depth_mm double precision,
    volume_ml double precision,
    origins json,
    review_state text,
    assessment text,
    document json NOT NULL
);
CREATE VIEW public.structure_results AS
 SELECT s.study_uid,
    s.patient_id,
    s.patient_issuer,
    s.patient_name,
    s.accession,
    s.study_date,
    s.status,
    s.complete,
    s.notes,
    s.review,
    s.bundle_id,
    s.bundle_status,
    s.synthetic,
    s.revision,
    s.study_id,
    s.review_stage,
    t.structure,
    t.side,
    t.level,
    t.neck_level,
    t.sonographer_number,
    t.length_mm,
    t.width_mm,
    t.depth_mm,
    t.dimensions,
    t.volume_ml,
    t.origins,
    t.measurement_doubts,
    t.assessment
   FROM (public.study_results s
     JOIN public.structures t ON (((t.revision_id = s.revision_id) AND ((t.review_state IS NULL) OR (t.review_state = 'reviewed'::text)))));
COMMENT ON VIEW public.structure_results IS 'One row for each lobe, isthmus, lymph node or thyroid bed recorded, after any review. None has a grade.';
COMMENT ON COLUMN public.structure_results.study_uid IS 'The Study Instance UID.';
COMMENT ON COLUMN public.structure_results.patient_id IS 'A patient is an issuer and an id. Empty if the images had none.';
COMMENT ON COLUMN public.structure_results.patient_issuer IS 'Who issued the id. Empty if the images did not say.';
COMMENT ON COLUMN public.structure_results.patient_name IS 'As DICOM writes it: Family^Given.';
COMMENT ON COLUMN public.structure_results.accession IS 'The accession number.';
COMMENT ON COLUMN public.structure_results.study_date IS 'The day of the scan. Null if the images did not say.';
COMMENT ON COLUMN public.structure_results.status IS 'pending, held, graded, no_nodule, not_gradable or failed.';
COMMENT ON COLUMN public.structure_results.complete IS 'False if an image failed, is held or waits.';
COMMENT ON COLUMN public.structure_results.notes IS 'Its caveats, one a line.';
COMMENT ON COLUMN public.structure_results.review IS 'preliminary until a clinician has signed the result as it stands, then signed.';
COMMENT ON COLUMN public.structure_results.bundle_id IS 'The model that gave the result.';
COMMENT ON COLUMN public.structure_results.bundle_status IS 'How far that model has been validated, such as research.';
COMMENT ON COLUMN public.structure_results.synthetic IS 'True for phantoms, which show no patient.';
COMMENT ON COLUMN public.structure_results.revision IS 'From 1, and 0 before the first result. A late image makes a new one.';
COMMENT ON COLUMN public.structure_results.study_id IS 'Joins the views to each other. Logs name a study by it.';
COMMENT ON COLUMN public.structure_results.review_stage IS 'unread, started, signed, reopened (by new images) or amending (by a reader).';
COMMENT ON COLUMN public.structure_results.structure IS 'lobe, isthmus, lymph_node, thyroid_bed or other.';
COMMENT ON COLUMN public.structure_results.side IS 'right, left or isthmus. Null if not stated.';
COMMENT ON COLUMN public.structure_results.level IS 'upper, mid or lower. Null if not stated.';
COMMENT ON COLUMN public.structure_results.neck_level IS 'The level of the neck, such as 3 or 2A.';
COMMENT ON COLUMN public.structure_results.sonographer_number IS 'The sonographer''s own number. Each side may count from 1.';
COMMENT ON COLUMN public.structure_results.length_mm IS 'Craniocaudal. Null if no dimension is known to be this one.';
COMMENT ON COLUMN public.structure_results.width_mm IS 'Transverse, likewise.';
COMMENT ON COLUMN public.structure_results.depth_mm IS 'Anteroposterior, likewise.';
COMMENT ON COLUMN public.structure_results.dimensions IS 'All that are known, in mm, with or without an axis, such as: 14 x 9.5 x 8.';
COMMENT ON COLUMN public.structure_results.volume_ml IS 'The product of three dimensions and 0.524.';
COMMENT ON COLUMN public.structure_results.origins IS 'Where each value came from, as JSON: reader, sr, screen, calipers or outline.';
COMMENT ON COLUMN public.structure_results.measurement_doubts IS 'Records that disagree, and values that nothing confirms. Null if there are none.';
COMMENT ON COLUMN public.structure_results.assessment IS 'A reader''s: benign, indeterminate or suspicious.';
CREATE SEQUENCE public.studies_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.studies_id_seq OWNED BY public.studies.id;
CREATE TABLE public.thinnings (
    study_id bigint NOT NULL,
    revision integer,
    changed_at timestamp with time zone NOT NULL
);
CREATE TABLE public.transfers (
    study_uid text NOT NULL,
    token text NOT NULL,
    receiving boolean NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.undo_steps (
    review_id bigint NOT NULL,
    study_id bigint NOT NULL,
    stage text NOT NULL,
    undone boolean NOT NULL,
    touched json NOT NULL,
    before json NOT NULL,
    after json NOT NULL
);
CREATE TABLE public.workers (
    id text NOT NULL,
    bundle_id text NOT NULL,
    backend text NOT NULL,
    processes integer NOT NULL,
    started_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY public.audit_events ALTER COLUMN id SET DEFAULT nextval('public.audit_events_id_seq'::regclass);
ALTER TABLE ONLY public.deliveries ALTER COLUMN id SET DEFAULT nextval('public.deliveries_id_seq'::regclass);
ALTER TABLE ONLY public.grades ALTER COLUMN id SET DEFAULT nextval('public.grades_id_seq'::regclass);
ALTER TABLE ONLY public.images ALTER COLUMN id SET DEFAULT nextval('public.images_id_seq'::regclass);
ALTER TABLE ONLY public.nodules ALTER COLUMN id SET DEFAULT nextval('public.nodules_id_seq'::regclass);
ALTER TABLE ONLY public.prior_requests ALTER COLUMN id SET DEFAULT nextval('public.prior_requests_id_seq'::regclass);
ALTER TABLE ONLY public.readings ALTER COLUMN id SET DEFAULT nextval('public.readings_id_seq'::regclass);
ALTER TABLE ONLY public.reviews ALTER COLUMN id SET DEFAULT nextval('public.reviews_id_seq'::regclass);
ALTER TABLE ONLY public.revisions ALTER COLUMN id SET DEFAULT nextval('public.revisions_id_seq'::regclass);
ALTER TABLE ONLY public.studies ALTER COLUMN id SET DEFAULT nextval('public.studies_id_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0008');
INSERT INTO public.audit_events VALUES (1, 1, 'Roe^Ann', 'sign', '{"review":1,"revision":1,"nodule":null}', '2027-01-04 21:35:54.868673+00', 'PHANTOM-delivered', 'THYRAD', 'delivered');
INSERT INTO public.audit_events VALUES (2, 3, 'Poe^Bo', 'blind_read', '{"review":2,"revision":2,"nodule":null}', '2027-01-04 21:35:54.985102+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (3, 3, 'Roe^Ann', 'draw', '{"review":3,"revision":2,"nodule":2}', '2027-01-04 21:35:55.00936+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (4, 3, 'Roe^Ann', 'correct', '{"review":4,"revision":2,"nodule":2}', '2027-01-04 21:35:55.031387+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (5, 3, 'Roe^Ann', 'record_pathology', '{"review":5,"revision":2,"nodule":2}', '2027-01-04 21:35:55.050577+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (6, 3, 'Roe^Ann', 'set_gland', '{"review":6,"revision":2,"nodule":null}', '2027-01-04 21:35:55.067088+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (7, 3, 'Roe^Ann', 'set_report_text', '{"review":7,"revision":2,"nodule":null}', '2027-01-04 21:35:55.086465+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (8, 3, 'Roe^Ann', 'accept', '{"review":8,"revision":2,"nodule":1}', '2027-01-04 21:35:55.107892+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (9, 3, 'Roe^Ann', 'sign', '{"review":9,"revision":2,"nodule":null}', '2027-01-04 21:35:55.111194+00', 'PHANTOM-signed', 'THYRAD', 'signed');
INSERT INTO public.audit_events VALUES (10, 1, 'fixture', 'merge_patient', '{"retired_id":true}', '2027-01-04 21:35:55.510123+00', 'PHANTOM-delivered', 'THYRAD', 'delivered');
INSERT INTO public.audit_events VALUES (11, NULL, 'fixture', 'merge_patient', '{"surviving_id":true,"studies":1}', '2027-01-04 21:35:55.51373+00', 'PHANTOM-merged', 'THYRAD', NULL);
INSERT INTO public.blinded_reads VALUES (2, 3, 4, 'Poe^Bo', '2027-01-04 21:35:54.984712+00', '[]');
INSERT INTO public.bundles VALUES ('tiny-62b0da36dbf9', 'research', '{"system":"kwak","classes":["2","3","4A","4B","4C","5"],"meaning":"suspicion"}', '{"format_version":1,"name":"tiny","status":"research","labels":{"system":"kwak","classes":["2","3","4A","4B","4C","5"],"meaning":"suspicion"},"find":{"view":{"rows":64,"columns":64,"denoise":true,"clahe_clip":1.5},"outline_threshold":0.5,"detection_threshold":0.5,"neck_threshold":0.0,"shape_spread":0.1},"grade":{"crop":{"rows":32,"columns":32,"denoise":true,"clahe_clip":1.5},"crop_margin":0.25,"features":["sono.height_over_width"],"descriptors":["composition.mixed","composition.solid"]},"files":{"find.onnx":"922bf86be6c616a88bc5d2a0887a00a59353b6d6c73e5a3dd797805a03de5e72","golden/1.dcm":"7edbf414a2210795e7ed7005b40d97e0ad36c6a271617a9042be7f435cbb228a","golden/findings.json":"7988d84c9a3ff4c879aeea80832d6d579db9b18f2a353539b87a6379f597d4f7","grade.onnx":"c064b542e1342c06ce6415dbb873027d5120609131ff91e401cb1eee2036874d"},"training":{},"validation":{}}', '2027-01-04 21:35:53.389596+00');
INSERT INTO public.deliveries VALUES (2, 1, 1, 1, '2.25.5917928426392427503521296315382329422', 50, 'waiting', 0, NULL, '2027-01-04 21:35:54.88184+00', NULL, '2027-01-04 21:35:54.88184+00', NULL, NULL, false, 'ris', NULL);
INSERT INTO public.deliveries VALUES (1, 1, 1, 1, '2.25.196991295086687329644588390993129812495', 50, 'delivered', 0, NULL, '2027-01-04 21:36:44.943671+00', NULL, '2027-01-04 21:35:54.878399+00', NULL, NULL, false, 'pacs', NULL);
INSERT INTO public.deliveries VALUES (3, 3, 4, 9, '2.25.327321769840820807161982695597955894704', 50, 'waiting', 0, NULL, '2027-01-04 21:35:55.121352+00', NULL, '2027-01-04 21:35:55.121352+00', NULL, NULL, false, 'pacs', NULL);
INSERT INTO public.deliveries VALUES (4, 3, 4, 9, '2.25.250126405163963697872200133052792567571', 50, 'waiting', 0, NULL, '2027-01-04 21:35:55.125389+00', NULL, '2027-01-04 21:35:55.125389+00', NULL, NULL, false, 'ris', NULL);
INSERT INTO public.delivery_objects VALUES (1, 0, '2.25.196991295086687329644588390993129812495', 'f5e29c13f3de2b4b2eb27d245dc1fd277b29a3343d5f8d957134533f2c0b1228', 'dicom://PACS@127.0.0.1:45531', '2027-01-04 21:35:54.953303+00', NULL, NULL, 0);
INSERT INTO public.destination VALUES (1, 'dicom://PACS@127.0.0.1:45531', 'signed_only', '2027-01-04 21:35:53.391988+00', 'pacs');
INSERT INTO public.destination VALUES (2, 'mllp://127.0.0.1:44619', 'signed_only', '2027-01-04 21:35:53.394823+00', 'ris');
INSERT INTO public.findings VALUES (1, 'tiny-62b0da36dbf9', 'analysed', NULL, NULL, '{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}', 'fixture', 'cpu', '2027-01-04 21:35:53.438167+00');
INSERT INTO public.findings VALUES (2, 'tiny-62b0da36dbf9', 'analysed', NULL, NULL, '{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"measurements":[]}', 'fixture', 'cpu', '2027-01-04 21:35:53.438438+00');
INSERT INTO public.findings VALUES (3, 'tiny-62b0da36dbf9', 'analysed', NULL, NULL, '{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}', 'fixture', 'cpu', '2027-01-04 21:35:53.438482+00');
INSERT INTO public.findings VALUES (6, 'tiny-62b0da36dbf9', 'analysed', NULL, NULL, '{"outcome":"analysed","reason":null,"detail":null,"frames_analysed":1,"detections":[],"measurements":[]}', 'fixture', 'cpu', '2027-01-04 21:35:54.821729+00');
INSERT INTO public.follow_up_entries VALUES (3, 1, 9, 'biopsy', 'table', '1', 'kwak', '4A', '', NULL, 14.7, '[]', true, '2026-01-15', '2026-01-15', '2026-01-15', NULL, NULL, NULL, NULL, 'PHANTOM-signed', NULL, false);
INSERT INTO public.follow_up_entries VALUES (3, 2, 9, 'rescan', 'benign', '2', 'kwak', '4C', '', NULL, 9, '[]', true, '2026-01-15', '2026-12-16', '2027-01-15', NULL, NULL, NULL, NULL, 'PHANTOM-signed', NULL, false);
INSERT INTO public.grades VALUES (1, 1, true, 'kwak', '2011', 'model', '4A', '2', '4B', '{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}', 'fna', '4A: biopsy from 10 mm, else follow-up at any size.', 0.5459, NULL);
INSERT INTO public.grades VALUES (2, 1, false, 'acr', '2017', 'rules', 'TR3', 'TR3', 'TR5', '{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}', 'undetermined', 'The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.', 0.1824, 'composition.mixed');
INSERT INTO public.grades VALUES (3, 1, false, 'ctirads', '2020', 'rules', '4A', '3', '4B', '{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}', 'undetermined', 'The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.', 0.3832, 'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.grades VALUES (4, 1, false, 'eu', '2017, advice of 2023', 'rules', '3', '3', '5', '{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.', 0.4157, 'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.grades VALUES (5, 1, false, 'kwak', '2011', 'rules', '4A', '4A', '4C', '{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027}', 'fna', '4A: biopsy from 10 mm, else follow-up at any size.', 0.9269, 'composition.mixed');
INSERT INTO public.grades VALUES (6, 1, false, 'ktirads', '2021', 'rules', '3', '3', '4', '{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.', 0.0468, NULL);
INSERT INTO public.grades VALUES (7, 2, true, 'kwak', '2011', 'model', '4A', '2', '4B', '{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}', 'fna', '4A: biopsy from 10 mm, else follow-up at any size.', 0.5459, NULL);
INSERT INTO public.grades VALUES (8, 2, false, 'acr', '2017', 'rules', 'TR3', 'TR3', 'TR5', '{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}', 'undetermined', 'The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.', 0.1824, 'composition.mixed');
INSERT INTO public.grades VALUES (9, 2, false, 'ctirads', '2020', 'rules', '4A', '3', '4B', '{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}', 'undetermined', 'The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.', 0.3832, 'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.grades VALUES (10, 2, false, 'eu', '2017, advice of 2023', 'rules', '3', '3', '5', '{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.', 0.4157, 'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.grades VALUES (11, 2, false, 'kwak', '2011', 'rules', '4A', '4A', '4C', '{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027}', 'fna', '4A: biopsy from 10 mm, else follow-up at any size.', 0.9269, 'composition.mixed');
INSERT INTO public.grades VALUES (12, 2, false, 'ktirads', '2021', 'rules', '3', '3', '4', '{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.', 0.0468, NULL);
INSERT INTO public.images VALUES (1, 1, '1.2.826.0.1.3680043.8.498.81552261882426729244440199682058450615', '1.2.826.0.1.3680043.8.498.77849373736869516585534891389060986364', '1.2.840.10008.5.1.4.1.1.6.1', '2d4e2c742cb37fa29f66417c4335d3d0b57c146c42913336da38fe9dbc704b4e', 'postgresql/sent/0.dcm', 'accepted', NULL, 'PHANTOM-delivered', 'THYRAD', 'SYNTHETIC^DELIVERED', 50, 'delivered', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:53.41782+00', 'thyrad phantom', 1, NULL, '', false, NULL, '', '');
INSERT INTO public.images VALUES (2, 3, '1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319', '1.2.826.0.1.3680043.8.498.71184787556099896359117769707920019063', '1.2.840.10008.5.1.4.1.1.6.1', '994b6f2f2ad3498d7aeb90254a783f1c4a5a9440f7996e6e81ba81ac2f0d2343', 'postgresql/sent/1.dcm', 'accepted', NULL, 'PHANTOM-signed', 'THYRAD', 'SYNTHETIC^SIGNED', 50, 'signed', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:53.41782+00', 'thyrad phantom', 1, NULL, '', false, NULL, '', '');
INSERT INTO public.images VALUES (3, 2, '1.2.826.0.1.3680043.8.498.58416358836485170615002940247621654908', '1.2.826.0.1.3680043.8.498.37873846558947883275679820321879958449', '1.2.840.10008.5.1.4.1.1.6.1', '6f896656dfde8338e8ab46730a8eef98c31de795d2bd1afc8554c679cf2eb824', 'postgresql/sent/2.dcm', 'accepted', NULL, 'PHANTOM-held', 'THYRAD', 'SYNTHETIC^HELD', 50, 'held', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:53.41782+00', 'thyrad phantom', 1, NULL, '', false, NULL, '', '');
INSERT INTO public.images VALUES (6, 3, '1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949', '1.2.826.0.1.3680043.8.498.71184787556099896359117769707920019063', '1.2.840.10008.5.1.4.1.1.6.1', '4c8a4769f208bf116c651e0a19f83b255a07afc041fd73266de24394be63be00', 'postgresql/sent/3.dcm', 'accepted', NULL, 'PHANTOM-signed', 'THYRAD', 'SYNTHETIC^SIGNED', 50, 'signed', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:54.520598+00', 'thyrad phantom', 1, NULL, '', false, NULL, '', '');
INSERT INTO public.images VALUES (7, 2, '1.2.826.0.1.3680043.8.498.58416358836485170615002940247621654908', '1.2.826.0.1.3680043.8.498.37873846558947883275679820321879958449', '1.2.840.10008.5.1.4.1.1.6.1', '2ed7536fcb7ad3cb6345dcf9bd61924b1690474dad8a4cfacbf895ed5bdb8ee1', 'postgresql/sent/4.dcm', 'held', 'other_pixels', 'PHANTOM-held', 'THYRAD', 'SYNTHETIC^HELD', 50, 'held', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:54.520598+00', 'thyrad phantom', 1, NULL, '', false, false, '', '');
INSERT INTO public.images VALUES (8, 8, '1.2.826.0.1.3680043.8.498.12219406884384351536434559402637848046', '1.2.826.0.1.3680043.8.498.47936976415652486502388455870607778306', '1.2.840.10008.5.1.4.1.1.6.1', 'd5ca943362072b661938d7b70160655382643403fdd29ab277c1821d66231ced', 'postgresql/sent/5.dcm', 'accepted', NULL, 'PHANTOM-queued', 'THYRAD', 'SYNTHETIC^QUEUED', 50, 'queued', '2026-01-15', 'US THYROID', true, '2027-01-04 21:35:55.522755+00', 'thyrad phantom', 1, NULL, '', false, NULL, '', '');
INSERT INTO public.jobs VALUES (8, 8, 50, '2027-01-04 21:35:55.523152+00', 0, NULL, NULL, NULL, NULL);
INSERT INTO public.nodules VALUES (1, 3, 1, 1, 14.7, true, 'solid', NULL, 'wider', NULL, NULL, 'composition.cystic, composition.spongiform, echogenicity, margin, foci', '1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319', 1, false, '{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}', NULL, NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"size":"outline"}', 3);
INSERT INTO public.nodules VALUES (2, 4, 1, 1, 14.7, true, 'solid', NULL, 'wider', NULL, NULL, 'composition.cystic, composition.spongiform, echogenicity, margin, foci', '1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319', 1, false, '{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}', NULL, NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"size":"outline"}', 3);
INSERT INTO public.pathology VALUES (3, 5, 2, 'cytology', 'benign', '', 2, NULL);
INSERT INTO public.patient_merges VALUES ('PHANTOM-delivered', 'THYRAD', 'PHANTOM-merged', 'THYRAD', 'PHANTOM-merged', 'THYRAD', 'e4841cd6ca4da0d722cc448384a5ff50', '2027-01-04 21:35:55.506696+00');
INSERT INTO public.prior_requests VALUES (1, 8, '', 'waiting', 0, 0, NULL, '2027-01-04 21:35:55.52416+00', '2027-01-04 21:35:55.52416+00');
INSERT INTO public.reading_grades VALUES (9, false, 'acr', '2017', 'reader', 'TR5', 'TR5', 'TR5', '{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0}', 'undetermined', 'The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.', 0, NULL);
INSERT INTO public.reading_grades VALUES (9, false, 'ctirads', '2020', 'reader', '4B', '4B', '4B', '{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0}', 'undetermined', 'The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.', 0, NULL);
INSERT INTO public.reading_grades VALUES (9, false, 'eu', '2017, advice of 2023', 'reader', '5', '5', '5', '{"2":0.0,"3":0.0,"4":0.0,"5":1.0}', 'undetermined', 'The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.', 0, NULL);
INSERT INTO public.reading_grades VALUES (9, true, 'kwak', '2011', 'reader', '4C', '4C', '4C', '{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0}', 'undetermined', 'The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.', 0, NULL);
INSERT INTO public.reading_grades VALUES (9, false, 'ktirads', '2021', 'reader', '5', '5', '5', '{"2":0.0,"3":0.0,"4":0.0,"5":1.0}', 'undetermined', 'The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.', 0, NULL);
INSERT INTO public.reading_grades VALUES (10, false, 'acr', '2017', 'rules', 'TR3', 'TR3', 'TR5', '{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889}', 'undetermined', 'The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.', 0.1824, 'composition.mixed');
INSERT INTO public.reading_grades VALUES (10, false, 'ctirads', '2020', 'rules', '4A', '3', '4B', '{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958}', 'undetermined', 'The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.', 0.3832, 'composition.mixed, echogenicity.anechoic, echogenicity.very_hypoechoic, margin.ill_defined, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.reading_grades VALUES (10, false, 'eu', '2017, advice of 2023', 'rules', '3', '3', '5', '{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.', 0.4157, 'echogenicity.anechoic, echogenicity.very_hypoechoic, margin.lobulated, margin.irregular, margin.extrathyroidal, foci.punctate');
INSERT INTO public.reading_grades VALUES (10, true, 'kwak', '2011', 'model', '4A', '2', '4B', '{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445}', 'fna', '4A: biopsy from 10 mm, else follow-up at any size.', 0.5459, NULL);
INSERT INTO public.reading_grades VALUES (10, false, 'ktirads', '2021', 'rules', '3', '3', '4', '{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391}', 'undetermined', 'The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.', 0.0468, NULL);
INSERT INTO public.readings VALUES (9, 4, 2, 1, 1, NULL, 'added', '', '1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949', NULL, NULL, 'solid', 'hypoechoic', 'taller', 'smooth', 'none_seen', 'Roe^Ann', 9, true, false, '2027-01-04 21:35:55.031042+00', '{"descriptors":{"composition":"solid","echogenicity":"hypoechoic","shape":"taller","margin":"smooth","foci":[]},"settled":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"side":null,"dimensions_mm":[],"axes_mm":[],"at_least":false,"prior":null,"level":null,"corrected_mm":{},"drawn":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"replaced":[],"inherited":[],"unmerged":null,"first_merged_into":null,"left_behind":[],"lent":[]}', '{"views":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"key_view":["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}],"size":{"largest_mm":9.0,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"not_assessed":[],"grade":{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"acr","edition":"2017","source":"reader","category":"TR5","range":["TR5","TR5"],"probabilities":{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"reader","category":"4B","range":["4B","4B"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}', NULL, NULL, NULL, '2', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"size":"outline"}', 7, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.readings VALUES (10, 4, 1, 1, 2, NULL, 'accepted', 'composition.cystic, composition.spongiform, echogenicity, margin, foci', '1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319', NULL, NULL, 'solid', NULL, 'wider', NULL, NULL, 'Roe^Ann', 14.7, true, false, '2027-01-04 21:35:55.107622+00', '{"descriptors":{"composition":null,"echogenicity":null,"shape":null,"margin":null,"foci":null},"settled":null,"side":null,"dimensions_mm":[],"axes_mm":[],"at_least":false,"prior":null,"level":null,"corrected_mm":{},"drawn":[],"replaced":[],"inherited":[],"unmerged":null,"first_merged_into":null,"left_behind":[],"lent":[]}', '{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}', NULL, NULL, NULL, '1', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"size":"outline"}', 3, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.restore_marks VALUES (1, '7727069429146136878 16921', NULL, NULL);
INSERT INTO public.reviewed_revisions VALUES (1, 1, 1, 1, 'no_nodule', 'Nodules: none detected in 1 of 1 images.', 'Lymph nodes were not assessed.', 0, NULL);
INSERT INTO public.reviewed_revisions VALUES (4, 9, 9, 9, 'graded', 'Nodules: 2 detected; 2 of 2 images analysed.', 'Lymph nodes were not assessed.', 2, '{"indication":null,"referrer":null,"comparison":null,"surgery":null,"echotexture":"heterogeneous","vascularity":null,"nodes_surveyed":null,"other_findings":"A thyroglossal cyst.","impression":null,"images_discarded":null,"structures":{}}');
INSERT INTO public.reviews VALUES (1, 1, NULL, 'sign', 'Roe^Ann', '{"result":{"status":"no_nodule","complete":true,"summary":"Nodules: none detected in 1 of 1 images.","notes":["Lymph nodes were not assessed."],"nodules":[],"possible_findings":[],"structures":[]},"numbers":[],"sides":{},"text":"THYROID ULTRASOUND, 15 January 2026\n\nINDICATION\nNot provided.\n\nCOMPARISON\nNone available.\n\nFINDINGS\nRight lobe: not measured.\nLeft lobe: not measured.\n\nNodules: none detected in 1 of 1 images.\n\nLymph nodes were not assessed.\n\nIMPRESSION\nNo thyroid nodule detected.\n\nSynthetic: these images are phantoms, and show no patient.\nPrepared with thyrad, model tiny-62b0da36dbf9 (research). thyrad is not a certified medical device.\nSigned by Ann Roe on 4 January 2027 at 21:35 UTC.","names":{},"impression":"No thyroid nodule detected.","fields":{"indication":"","referrer":"","comparison":"None available","surgery":"","right_lobe":"not measured","left_lobe":"not measured","isthmus_mm":"","thyroid_volume_ml":"","echotexture":"","vascularity":"","nodule_count":"0","lymph_nodes":"Lymph nodes were not assessed.","other_findings":"","impression":"No thyroid nodule detected.","nodule_1_name":"","nodule_1_location":"","nodule_1_size":"","nodule_1_volume_ml":"","nodule_1_features":"","nodule_1_points":"","nodule_1_category":"","nodule_1_growth":"","nodule_1_recommendation":"","nodule_2_name":"","nodule_2_location":"","nodule_2_size":"","nodule_2_volume_ml":"","nodule_2_features":"","nodule_2_points":"","nodule_2_category":"","nodule_2_growth":"","nodule_2_recommendation":"","nodule_3_name":"","nodule_3_location":"","nodule_3_size":"","nodule_3_volume_ml":"","nodule_3_features":"","nodule_3_points":"","nodule_3_category":"","nodule_3_growth":"","nodule_3_recommendation":"","nodule_4_name":"","nodule_4_location":"","nodule_4_size":"","nodule_4_volume_ml":"","nodule_4_features":"","nodule_4_points":"","nodule_4_category":"","nodule_4_growth":"","nodule_4_recommendation":""},"is_amendment":false,"findings":{"gland":{"surgery":null,"right":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"left":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"isthmus_mm":null,"volume_ml":null,"volume_factor":0.524,"echotexture":null,"vascularity":null},"nodules":[],"lymph_nodes":[],"nodes_surveyed":false,"beds":[],"other_structures":[],"other_findings":"","impression_replaced":false}}', '2027-01-04 21:35:54.86579+00');
INSERT INTO public.reviews VALUES (2, 4, NULL, 'blind_read', 'Poe^Bo', '{"nodules":[]}', '2027-01-04 21:35:54.984712+00');
INSERT INTO public.reviews VALUES (3, 4, 2, 'draw', 'Roe^Ann', '{"sop_uid":"1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949","frame":1,"outline":[[20,40],[50,40],[50,60],[20,60]]}', '2027-01-04 21:35:55.008966+00');
INSERT INTO public.reviews VALUES (4, 4, 2, 'correct', 'Roe^Ann', '{"composition":"solid","echogenicity":"hypoechoic","shape":"taller","margin":"smooth","foci":[]}', '2027-01-04 21:35:55.031042+00');
INSERT INTO public.reviews VALUES (5, 4, 2, 'record_pathology', 'Roe^Ann', '{"kind":"cytology","result":null,"bethesda":2,"diagnosis":"","sampled_on":null}', '2027-01-04 21:35:55.05023+00');
INSERT INTO public.reviews VALUES (6, 4, NULL, 'set_gland', 'Roe^Ann', '{"echotexture":"heterogeneous"}', '2027-01-04 21:35:55.066668+00');
INSERT INTO public.reviews VALUES (7, 4, NULL, 'set_report_text', 'Roe^Ann', '{"item":"other_findings","text":"A thyroglossal cyst."}', '2027-01-04 21:35:55.086187+00');
INSERT INTO public.reviews VALUES (8, 4, 1, 'accept', 'Roe^Ann', '{"on_signing":true}', '2027-01-04 21:35:55.107622+00');
INSERT INTO public.reviews VALUES (9, 4, NULL, 'sign', 'Roe^Ann', '{"result":{"status":"graded","complete":true,"summary":"Nodules: 2 detected; 2 of 2 images analysed.","notes":["Lymph nodes were not assessed."],"nodules":[{"views":[["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}]],"key_view":["1.2.826.0.1.3680043.8.498.40134905145249399862039277234256725949",{"frame":1,"pane":0,"track":-1,"outline":[[20,40],[50,40],[50,60],[20,60]],"view_box":[6,0,153,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":9.0,"width_mm":7.8,"height_mm":5.2,"depth_mm":12.6,"source":"region"},"scores":{},"descriptors":{"composition":{},"echogenicity":{},"shape":{"wider":1.0,"taller":0.0},"margin":{},"foci":{}},"appearance":[],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[]}],"size":{"largest_mm":9.0,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"cystic":0.0,"spongiform":0.0,"mixed":0.0,"solid":1.0},"echogenicity":{"anechoic":0.0,"hyperechoic":0.0,"isoechoic":0.0,"hypoechoic":1.0,"very_hypoechoic":0.0},"shape":{"wider":0.0,"taller":1.0},"margin":{"smooth":1.0,"ill_defined":0.0,"lobulated":0.0,"irregular":0.0,"extrathyroidal":0.0},"foci":{"comet_tail":0.0,"macro":0.0,"rim":0.0,"punctate":0.0}},"not_assessed":[],"grade":{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"acr","edition":"2017","source":"reader","category":"TR5","range":["TR5","TR5"],"probabilities":{"TR1":0.0,"TR2":0.0,"TR3":0.0,"TR4":0.0,"TR5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR5: biopsy from 10 mm, else follow-up from 5 mm.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"reader","category":"4B","range":["4B","4B"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":1.0,"4C":0.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4B: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"reader","category":"4C","range":["4C","4C"],"probabilities":{"2":0.0,"3":0.0,"4A":0.0,"4B":0.0,"4C":1.0,"5":0.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4C: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"reader","category":"5","range":["5","5"],"probabilities":{"2":0.0,"3":0.0,"4":0.0,"5":1.0},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 5: biopsy over 10 mm, else follow-up at any size.","biopsy_probability":0.0,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false},{"views":[["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}]],"key_view":["1.2.826.0.1.3680043.8.498.52109229023882886518751408101354414319",{"frame":1,"pane":0,"track":0,"outline":[[52,56],[52,70],[55,73],[55,75],[62,81],[65,81],[71,85],[88,85],[90,83],[95,83],[109,71],[109,59],[104,54],[104,52],[92,44],[87,44],[86,42],[75,42],[73,44],[67,44],[62,48],[60,48],[57,50]],"view_box":[6,0,154,128],"confidence":1.0,"clipped":false,"plane":"unknown","size":{"largest_mm":14.7,"width_mm":14.5,"height_mm":11.0,"depth_mm":16.0,"source":"region"},"scores":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"appearance":[39.2,4.1,126.7,130.4,128.0,150.0,155.0,134.0,116.0,132.0,159.0,144.0,96.0,91.0,148.0,159.0,125.0,86.0,39.0,39.0,100.0,126.0,130.0,99.0,40.0,39.0,80.0,133.0,156.0,139.0,82.0,87.0,146.0,154.0,129.0,118.0,139.0,159.0,148.0,127.0],"label":{"side":null,"level":null,"plane":null,"structure":null,"number":null,"neck_level":null},"calipers":[],"distances":[],"from_calipers":false,"order":[1,1]}],"size":{"largest_mm":14.7,"lower_bound":true,"source":"region"},"descriptors":{"composition":{"mixed":0.1343744546175003,"solid":0.8656256198883057},"echogenicity":{},"shape":{"wider":0.9406173191353602,"taller":0.05938268086463977},"margin":{},"foci":{}},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"grade":{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},"grades":[{"system":"kwak","edition":"2011","source":"model","category":"4A","range":["2","4B"],"probabilities":{"2":0.1699942946434021,"3":0.2840864360332489,"4A":0.2879514992237091,"4B":0.17702758312225342,"4C":0.06601084768772125,"5":0.014929404482245445},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.5459,"alternatives":[],"biopsy_limited":false},{"system":"acr","edition":"2017","source":"rules","category":"TR3","range":["TR3","TR5"],"probabilities":{"TR1":0.0,"TR2":0.04675601244842265,"TR3":0.3156365030316722,"TR4":0.4551772312442169,"TR5":0.1824302532756889},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. TR3: biopsy from 25 mm, else follow-up from 15 mm.","biopsy_probability":0.1824,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"TR2","advice":"none"}],"biopsy_limited":false},{"system":"ctirads","edition":"2020","source":"rules","category":"4A","range":["3","4B"],"probabilities":{"2":0.009318845387644098,"3":0.1274690747973521,"4A":0.48003388438484224,"4B":0.3047315635848107,"4C":0.07824101918093473,"5":0.0002056126644169958},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 4A: biopsy over 15 mm, else follow-up at any size.","biopsy_probability":0.3832,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"},{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.ill_defined","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"4B","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"4B","advice":"fna"}],"biopsy_limited":false},{"system":"eu","edition":"2017, advice of 2023","source":"rules","category":"3","range":["3","5"],"probabilities":{"2":0.0,"3":0.5436768104602383,"4":0.040575844080091704,"5":0.41574734545967007},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up over 10 mm.","biopsy_probability":0.4157,"alternatives":[{"descriptor":"echogenicity.anechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"echogenicity.very_hypoechoic","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.lobulated","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.irregular","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"margin.extrathyroidal","present":true,"probability":null,"category":"5","advice":"fna"},{"descriptor":"foci.punctate","present":true,"probability":null,"category":"5","advice":"fna"}],"biopsy_limited":false},{"system":"kwak","edition":"2011","source":"rules","category":"4A","range":["4A","4C"],"probabilities":{"2":0.0,"3":0.07305626945066038,"4A":0.5192813335922173,"4B":0.3249696437291268,"4C":0.08246143898052673,"5":0.00023131424746912027},"advice":"fna","advice_reason":"4A: biopsy from 10 mm, else follow-up at any size.","biopsy_probability":0.9269,"alternatives":[{"descriptor":"composition.mixed","present":true,"probability":0.1344,"category":"3","advice":"none"}],"biopsy_limited":false},{"system":"ktirads","edition":"2021","source":"rules","category":"3","range":["3","4"],"probabilities":{"2":0.026874888921164693,"3":0.5393793828454936,"4":0.386952578631788,"5":0.04679314960155391},"advice":"undetermined","advice_reason":"The advice depends on the size, which is a lower bound. 3: biopsy over 20 mm, else follow-up at any size.","biopsy_probability":0.0468,"alternatives":[],"biopsy_limited":false}],"disagreement":false,"risk":null,"notes":["The size is a lower bound: the nodule was not measured in both planes."],"location":{"side":null,"level":null,"number":null,"neck_level":null,"sources":{}},"dimensions":[],"measurements":[],"undescribed":false}],"possible_findings":[],"structures":[]},"numbers":[2,1],"sides":{},"text":"THYROID ULTRASOUND, 15 January 2026\n\nINDICATION\nNot provided.\n\nCOMPARISON\nNone available.\n\nFINDINGS\nRight lobe: not measured.\nLeft lobe: not measured.\nEchotexture: heterogeneous.\n\nNodules: 2.\n\nNodule 1: side not stated, at least 14.7 mm.\n  Solid, echogenicity not assessed, wider than tall, margin not assessed, echogenic foci not assessed.\n  Kwak TI-RADS 4A, low suspicion.\n\nNodule 2: side not stated, at least 9 mm.\n  Solid, hypoechoic, taller than wide, smooth margin, no echogenic foci.\n  Kwak TI-RADS 4C, moderate suspicion.\n  Benign cytology (Bethesda II).\n\nLymph nodes were not assessed.\n\nOther findings: A thyroglossal cyst.\n\nIMPRESSION\n1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.\n\nSynthetic: these images are phantoms, and show no patient.\nPrepared with thyrad, model tiny-62b0da36dbf9 (research). thyrad is not a certified medical device.\nSigned by Ann Roe on 4 January 2027 at 21:35 UTC.","names":{"1":"1","2":"2"},"impression":"1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.","fields":{"indication":"","referrer":"","comparison":"None available","surgery":"","right_lobe":"not measured","left_lobe":"not measured","isthmus_mm":"","thyroid_volume_ml":"","echotexture":"heterogeneous","vascularity":"","nodule_count":"2","lymph_nodes":"Lymph nodes were not assessed.","other_findings":"A thyroglossal cyst.","impression":"1. Heterogeneous thyroid.\n2. Nodule 1 (side not stated): at least 14.7 mm, Kwak TI-RADS 4A. Fine-needle aspiration is recommended.\n3. Nodule 2 (side not stated): at least 9 mm, Kwak TI-RADS 4C. In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.\n4. See the other findings above.","nodule_1_name":"1","nodule_1_location":"side not stated","nodule_1_size":"at least 14.7 mm","nodule_1_volume_ml":"","nodule_1_features":"solid, echogenicity not assessed, wider than tall, margin not assessed, echogenic foci not assessed","nodule_1_points":"","nodule_1_category":"Kwak TI-RADS 4A","nodule_1_growth":"","nodule_1_recommendation":"Fine-needle aspiration is recommended.","nodule_2_name":"2","nodule_2_location":"side not stated","nodule_2_size":"at least 9 mm","nodule_2_volume_ml":"","nodule_2_features":"solid, hypoechoic, taller than wide, smooth margin, no echogenic foci","nodule_2_points":"","nodule_2_category":"Kwak TI-RADS 4C","nodule_2_growth":"","nodule_2_recommendation":"In view of the benign cytology (Bethesda II), follow-up ultrasound is recommended in 1 year (January 2027), and again in 2028, 2029, 2030 and 2031.","nodule_3_name":"","nodule_3_location":"","nodule_3_size":"","nodule_3_volume_ml":"","nodule_3_features":"","nodule_3_points":"","nodule_3_category":"","nodule_3_growth":"","nodule_3_recommendation":"","nodule_4_name":"","nodule_4_location":"","nodule_4_size":"","nodule_4_volume_ml":"","nodule_4_features":"","nodule_4_points":"","nodule_4_category":"","nodule_4_growth":"","nodule_4_recommendation":""},"is_amendment":false,"findings":{"gland":{"surgery":null,"right":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"left":{"absent":false,"size":{"mm":[],"axes":[],"volume_ml":null,"at_least":false}},"isthmus_mm":null,"volume_ml":null,"volume_factor":0.524,"echotexture":"heterogeneous","vascularity":null},"nodules":[{"id":1,"name":"1","tracking_uid":"2.25.79792740734585477573033961399687158483","described":true,"side":null,"level":null,"size":{"mm":[14.7],"axes":[null],"volume_ml":null,"at_least":true},"largest_mm":14.7,"descriptors":{"composition":["solid"],"shape":["wider"]},"not_assessed":["composition.cystic","composition.spongiform","echogenicity","margin","foci"],"system":"kwak","system_name":"Kwak TI-RADS","category":"4A","points":null,"points_by_group":{},"prior":null,"first":null,"pathology":[],"recommendation":{"kind":"biopsy","reason":"table","months":[],"dates":[],"pathology":null},"doubts":null},{"id":2,"name":"2","tracking_uid":"2.25.189509352988405105000778390602073977311","described":true,"side":null,"level":null,"size":{"mm":[9.0],"axes":[null],"volume_ml":null,"at_least":true},"largest_mm":9.0,"descriptors":{"composition":["solid"],"echogenicity":["hypoechoic"],"shape":["taller"],"margin":["smooth"],"foci":[]},"not_assessed":[],"system":"kwak","system_name":"Kwak TI-RADS","category":"4C","points":null,"points_by_group":{},"prior":null,"first":null,"pathology":[{"kind":"cytology","result":"benign","bethesda":2,"diagnosis":"","sampled_on":null}],"recommendation":{"kind":"rescan","reason":"benign","months":[12,24,36,48,60],"dates":["2027-01-15","2028-01-15","2029-01-15","2030-01-15","2031-01-15"],"pathology":{"kind":"cytology","result":"benign","bethesda":2,"diagnosis":"","sampled_on":null}},"doubts":null}],"lymph_nodes":[],"nodes_surveyed":false,"beds":[],"other_structures":[],"other_findings":"A thyroglossal cyst.","impression_replaced":false}}', '2027-01-04 21:35:55.108164+00');
INSERT INTO public.revision_images VALUES (1, 1);
INSERT INTO public.revision_images VALUES (2, 3);
INSERT INTO public.revision_images VALUES (3, 2);
INSERT INTO public.revision_images VALUES (4, 6);
INSERT INTO public.revision_images VALUES (4, 2);
INSERT INTO public.revisions VALUES (1, 1, 1, 'tiny-62b0da36dbf9', 'd5dbf0e25b558bde3b2eff41934737c2465ce4d3d04c3b3e5cbe7678e765890d', 'no_nodule', true, 'Nodules: none detected in 1 of 1 images.', 'Lymph nodes were not assessed.', 1, 1, 0, '2027-01-04 21:35:53.444423+00');
INSERT INTO public.revisions VALUES (2, 2, 1, 'tiny-62b0da36dbf9', '93775a8f9fd52117dea1c121015a17a3a04c6f2650f6e30ec5932fbbc006ccb0', 'no_nodule', true, 'Nodules: none detected in 1 of 1 images.', 'Lymph nodes were not assessed.', 1, 1, 0, '2027-01-04 21:35:53.444423+00');
INSERT INTO public.revisions VALUES (3, 3, 1, 'tiny-62b0da36dbf9', '40e10d70e8bbaa2abad8abc10456b8ea54fa711722f489a3ec3699875669fb1f', 'graded', true, 'Nodules: 1 detected; 1 of 1 images analysed.', 'Lymph nodes were not assessed.', 1, 1, 1, '2027-01-04 21:35:53.444423+00');
INSERT INTO public.revisions VALUES (4, 3, 2, 'tiny-62b0da36dbf9', 'cb84309c6e68aae2936c714b9962c61f9a994e3b58a50c6097a2442c4e46160a', 'graded', true, 'Nodules: 1 detected; 2 of 2 images analysed.', 'Lymph nodes were not assessed.', 2, 2, 1, '2027-01-04 21:35:54.8291+00');
INSERT INTO public.search_terms VALUES (2, 'held');
INSERT INTO public.search_terms VALUES (2, 'phantomheld');
INSERT INTO public.search_terms VALUES (2, 'syntheticheld');
INSERT INTO public.search_terms VALUES (3, 'phantomsigned');
INSERT INTO public.search_terms VALUES (3, 'signed');
INSERT INTO public.search_terms VALUES (3, 'syntheticsigned');
INSERT INTO public.search_terms VALUES (1, 'delivered');
INSERT INTO public.search_terms VALUES (1, 'merged');
INSERT INTO public.search_terms VALUES (1, 'phantomdelivered');
INSERT INTO public.search_terms VALUES (1, 'phantommerged');
INSERT INTO public.search_terms VALUES (1, 'syntheticdelivered');
INSERT INTO public.search_terms VALUES (8, 'phantomqueued');
INSERT INTO public.search_terms VALUES (8, 'queued');
INSERT INTO public.search_terms VALUES (8, 'syntheticqueued');
INSERT INTO public.showings VALUES (1, 'roe^ann', '2027-01-04 21:35:54.887215+00');
INSERT INTO public.showings VALUES (3, 'poe^bo', '2027-01-04 21:35:54.985577+00');
INSERT INTO public.showings VALUES (3, 'roe^ann', '2027-01-04 21:35:55.021483+00');
INSERT INTO public.site_spool VALUES (1, 'f00486f6f13892a89d7f01613f1d9261');
INSERT INTO public.studies VALUES (2, '1.2.826.0.1.3680043.8.498.12929582937390698119638095397141063929', 'PHANTOM-held', 'THYRAD', 'SYNTHETIC^HELD', 50, 'held', '2026-01-15', 'US THYROID', true, 50, true, NULL, 'tiny-62b0da36dbf9', true, false, NULL, 1, '2027-01-04 21:35:53.411709+00', 'thyrad phantom', 'no_nodule', 'unread', 0, 0, DEFAULT, DEFAULT, DEFAULT, NULL, '', NULL, NULL, false, '', '', NULL);
INSERT INTO public.studies VALUES (3, '1.2.826.0.1.3680043.8.498.73825143047607263387709138059461732046', 'PHANTOM-signed', 'THYRAD', 'SYNTHETIC^SIGNED', 50, 'signed', '2026-01-15', 'US THYROID', true, 50, true, NULL, 'tiny-62b0da36dbf9', false, false, NULL, 2, '2027-01-04 21:35:53.411709+00', 'thyrad phantom', 'graded', 'signed', 250072009, 5541827656, DEFAULT, DEFAULT, DEFAULT, NULL, '', NULL, NULL, false, '', '', NULL);
INSERT INTO public.studies VALUES (1, '1.2.826.0.1.3680043.8.498.10367961598649870401668258712443423597', 'PHANTOM-merged', 'THYRAD', 'SYNTHETIC^DELIVERED', 50, 'delivered', '2026-01-15', 'US THYROID', true, 50, true, NULL, 'tiny-62b0da36dbf9', false, false, NULL, 1, '2027-01-04 21:35:53.411709+00', 'thyrad phantom', 'no_nodule', 'signed', 0, 0, DEFAULT, DEFAULT, DEFAULT, NULL, '', NULL, NULL, false, '', '', '[{"patient_id":"PHANTOM-delivered","patient_issuer":"THYRAD","patient_name":"SYNTHETIC^DELIVERED","birth_date":null,"sex":"","age_years":50}]');
INSERT INTO public.studies VALUES (8, '1.2.826.0.1.3680043.8.498.12592996712333606400133290820804764234', 'PHANTOM-queued', 'THYRAD', 'SYNTHETIC^QUEUED', 50, 'queued', '2026-01-15', 'US THYROID', true, 50, true, NULL, NULL, false, true, '2027-01-04 21:35:55.526281+00', 0, '2027-01-04 21:35:55.520392+00', 'thyrad phantom', NULL, 'unread', 1, 0, DEFAULT, DEFAULT, DEFAULT, NULL, '', NULL, NULL, false, '', '', NULL);
INSERT INTO public.workers VALUES ('fixture', 'tiny-62b0da36dbf9', 'cpu', 1, '2027-01-04 21:35:53.389944+00', '2027-01-04 21:35:53.389944+00');
SELECT pg_catalog.setval('public.audit_events_id_seq', 11, true);
SELECT pg_catalog.setval('public.deliveries_id_seq', 4, true);
SELECT pg_catalog.setval('public.grades_id_seq', 12, true);
SELECT pg_catalog.setval('public.images_id_seq', 8, true);
SELECT pg_catalog.setval('public.nodules_id_seq', 2, true);
SELECT pg_catalog.setval('public.prior_requests_id_seq', 1, true);
SELECT pg_catalog.setval('public.readings_id_seq', 10, true);
SELECT pg_catalog.setval('public.reviews_id_seq', 9, true);
SELECT pg_catalog.setval('public.revisions_id_seq', 4, true);
SELECT pg_catalog.setval('public.studies_id_seq', 8, true);
ALTER TABLE ONLY public.adt_messages
    ADD CONSTRAINT adt_messages_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.audit_events
    ADD CONSTRAINT audit_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.blinded_grades
    ADD CONSTRAINT blinded_grades_pkey PRIMARY KEY (read_id, place, system);
ALTER TABLE ONLY public.blinded_reads
    ADD CONSTRAINT blinded_reads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.blinded_reads
    ADD CONSTRAINT blinded_reads_study_id_reader_key UNIQUE (study_id, reader);
ALTER TABLE ONLY public.blinded_sample
    ADD CONSTRAINT blinded_sample_pkey PRIMARY KEY (study_id);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT bundles_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_report_uid_key UNIQUE (report_uid);
ALTER TABLE ONLY public.delivery_objects
    ADD CONSTRAINT delivery_objects_pkey PRIMARY KEY (delivery_id, number);
ALTER TABLE ONLY public.delivery_objects
    ADD CONSTRAINT delivery_objects_sop_uid_key UNIQUE (sop_uid);
ALTER TABLE ONLY public.destination
    ADD CONSTRAINT destination_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.dismissals
    ADD CONSTRAINT dismissals_pkey PRIMARY KEY (study_id, kind);
ALTER TABLE ONLY public.export_key
    ADD CONSTRAINT export_key_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (image_id, bundle_id);
ALTER TABLE ONLY public.follow_up_entries
    ADD CONSTRAINT follow_up_entries_pkey PRIMARY KEY (study_id, nodule);
ALTER TABLE ONLY public.grades
    ADD CONSTRAINT grades_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_study_id_digest_key UNIQUE (study_id, digest);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (image_id);
ALTER TABLE ONLY public.login_links
    ADD CONSTRAINT login_links_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.nodules
    ADD CONSTRAINT nodules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.nodules
    ADD CONSTRAINT nodules_revision_id_number_key UNIQUE (revision_id, number);
ALTER TABLE ONLY public.pathology
    ADD CONSTRAINT pathology_pkey PRIMARY KEY (study_id, nodule_number, kind);
ALTER TABLE ONLY public.patient_merges
    ADD CONSTRAINT patient_merges_pkey PRIMARY KEY (old_id, old_issuer);
ALTER TABLE ONLY public.possible_findings
    ADD CONSTRAINT possible_findings_pkey PRIMARY KEY (revision_id, number);
ALTER TABLE ONLY public.prior_requests
    ADD CONSTRAINT prior_requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.prior_requests
    ADD CONSTRAINT prior_requests_study_id_prior_uid_key UNIQUE (study_id, prior_uid);
ALTER TABLE ONLY public.reading_grades
    ADD CONSTRAINT reading_grades_pkey PRIMARY KEY (reading_id, system);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT readings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT readings_revision_id_number_key UNIQUE (revision_id, number);
ALTER TABLE ONLY public.rejections
    ADD CONSTRAINT rejections_pkey PRIMARY KEY (sop_uid, study_uid);
ALTER TABLE ONLY public.removals
    ADD CONSTRAINT removals_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.reprocessings
    ADD CONSTRAINT reprocessings_pkey PRIMARY KEY (study_id);
ALTER TABLE ONLY public.restore_marks
    ADD CONSTRAINT restore_marks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.review_requests
    ADD CONSTRAINT review_requests_pkey PRIMARY KEY (study_id, request_id);
ALTER TABLE ONLY public.reviewed_revisions
    ADD CONSTRAINT reviewed_revisions_pkey PRIMARY KEY (revision_id);
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.revision_images
    ADD CONSTRAINT revision_images_pkey PRIMARY KEY (revision_id, image_id);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_study_id_number_key UNIQUE (study_id, number);
ALTER TABLE ONLY public.search_terms
    ADD CONSTRAINT search_terms_pkey PRIMARY KEY (study_id, term);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.showings
    ADD CONSTRAINT showings_pkey PRIMARY KEY (study_id, reader);
ALTER TABLE ONLY public.site_spool
    ADD CONSTRAINT site_spool_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.structures
    ADD CONSTRAINT structures_pkey PRIMARY KEY (revision_id, place);
ALTER TABLE ONLY public.studies
    ADD CONSTRAINT studies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.studies
    ADD CONSTRAINT studies_study_uid_key UNIQUE (study_uid);
ALTER TABLE ONLY public.thinnings
    ADD CONSTRAINT thinnings_pkey PRIMARY KEY (study_id);
ALTER TABLE ONLY public.transfers
    ADD CONSTRAINT transfers_pkey PRIMARY KEY (study_uid, token);
ALTER TABLE ONLY public.undo_steps
    ADD CONSTRAINT undo_steps_pkey PRIMARY KEY (review_id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX adt_messages_received_at_index ON public.adt_messages USING btree (received_at);
CREATE INDEX audit_events_accession_index ON public.audit_events USING btree (accession);
CREATE INDEX audit_events_actor_id_index ON public.audit_events USING btree (actor, id);
CREATE INDEX audit_events_patient_id_index ON public.audit_events USING btree (patient_id);
CREATE INDEX audit_events_study_id_index ON public.audit_events USING btree (study_id);
CREATE INDEX blinded_reads_revision_id_index ON public.blinded_reads USING btree (revision_id);
CREATE INDEX deliveries_failed ON public.deliveries USING btree (id) WHERE (state = 'failed'::text);
CREATE UNIQUE INDEX deliveries_preliminary_once ON public.deliveries USING btree (revision_id, channel) WHERE ((review_id IS NULL) AND (rejection IS NULL));
CREATE INDEX deliveries_resumable ON public.deliveries USING btree (id) WHERE resumable;
CREATE INDEX deliveries_review_id_index ON public.deliveries USING btree (review_id);
CREATE INDEX deliveries_revision_id_index ON public.deliveries USING btree (revision_id);
CREATE UNIQUE INDEX deliveries_signed_once ON public.deliveries USING btree (review_id, channel) WHERE (review_id IS NOT NULL);
CREATE INDEX deliveries_study_id_index ON public.deliveries USING btree (study_id);
CREATE INDEX deliveries_waiting ON public.deliveries USING btree (channel, priority, id) WHERE (state = 'waiting'::text);
CREATE INDEX delivery_objects_digest_index ON public.delivery_objects USING btree (digest);
CREATE INDEX findings_failed ON public.findings USING btree (reason) WHERE (outcome = 'failed'::text);
CREATE INDEX follow_up_entries_later_study_id_index ON public.follow_up_entries USING btree (later_study_id);
CREATE INDEX follow_up_entries_patient_key_index ON public.follow_up_entries USING btree (patient_key);
CREATE INDEX follow_up_entries_signature_id_index ON public.follow_up_entries USING btree (signature_id);
CREATE INDEX follow_ups_by_date ON public.follow_up_entries USING btree (due_on, study_id, nodule);
CREATE INDEX follow_ups_closed_by_reader ON public.follow_up_entries USING btree (due_on, study_id, nodule) WHERE (closed_by = 'reader'::text);
CREATE INDEX follow_ups_open ON public.follow_up_entries USING btree (due_on, study_id, nodule) WHERE (closed_by IS NULL);
CREATE INDEX follow_ups_open_by_kind ON public.follow_up_entries USING btree (kind, due_on, study_id, nodule) WHERE (closed_by IS NULL);
CREATE INDEX follow_ups_scanned ON public.follow_up_entries USING btree (due_on, study_id, nodule) WHERE ((closed_by IS NULL) AND (later_study_id IS NOT NULL));
CREATE INDEX grades_nodule_id_index ON public.grades USING btree (nodule_id);
CREATE UNIQUE INDEX images_accepted_once ON public.images USING btree (study_id, sop_uid) WHERE (state = 'accepted'::text);
CREATE INDEX images_digest_index ON public.images USING btree (digest);
CREATE INDEX images_sop_uid_index ON public.images USING btree (sop_uid);
CREATE INDEX jobs_leased ON public.jobs USING btree (lease_token) WHERE (lease_token IS NOT NULL);
CREATE INDEX jobs_study_id_index ON public.jobs USING btree (study_id);
CREATE INDEX jobs_waiting ON public.jobs USING btree (priority, image_id) WHERE (lease_token IS NULL);
CREATE INDEX pathology_review_id_index ON public.pathology USING btree (review_id);
CREATE INDEX patient_merges_operation_index ON public.patient_merges USING btree (operation);
CREATE INDEX patient_merges_patient_id_index ON public.patient_merges USING btree (patient_id);
CREATE INDEX prior_requests_open ON public.prior_requests USING btree (id) WHERE (state <> 'done'::text);
CREATE INDEX prior_requests_prior_uid_index ON public.prior_requests USING btree (prior_uid);
CREATE INDEX rejections_study_id_index ON public.rejections USING btree (study_id);
CREATE INDEX removals_pending ON public.removals USING btree (ordered_at) WHERE (NOT done);
CREATE INDEX reviewed_revisions_last_signature_id_index ON public.reviewed_revisions USING btree (last_signature_id);
CREATE INDEX reviewed_revisions_signature_id_index ON public.reviewed_revisions USING btree (signature_id);
CREATE INDEX reviews_revision_id_action_index ON public.reviews USING btree (revision_id, action);
CREATE INDEX revision_images_image_id_index ON public.revision_images USING btree (image_id);
CREATE INDEX revisions_shown ON public.revisions USING btree (study_id, number, id, bundle_id);
CREATE INDEX search_terms_term_study_id_index ON public.search_terms USING btree (term, study_id);
CREATE INDEX studies_accession_index ON public.studies USING btree (accession);
CREATE INDEX studies_alerted ON public.studies USING btree (alert) WHERE (alert IS NOT NULL);
CREATE INDEX studies_by_arrival ON public.studies USING btree (id, grade_bits, study_date, status, review_stage);
CREATE INDEX studies_by_stage ON public.studies USING btree (review_stage) WHERE (review_stage <> 'signed'::text);
CREATE INDEX studies_by_status ON public.studies USING btree (status) WHERE (status <> 'graded'::text);
CREATE INDEX studies_by_suspicion ON public.studies USING btree (suspicion, id, grade_bits, study_date, status, review_stage);
CREATE INDEX studies_due ON public.studies USING btree (priority, due_at) WHERE ((due_at IS NOT NULL) AND (NOT analysing));
CREATE INDEX studies_patient_id_index ON public.studies USING btree (patient_id);
CREATE INDEX studies_preliminary ON public.studies USING btree (study_date) WHERE (review = 'preliminary'::text);
CREATE INDEX studies_split ON public.studies USING btree (source_uid) WHERE (source_uid IS NOT NULL);
CREATE INDEX studies_study_date_index ON public.studies USING btree (study_date);
CREATE INDEX studies_to_sign ON public.studies USING btree (suspicion, id) WHERE ((review_stage <> 'signed'::text) AND (NOT is_prior));
CREATE INDEX studies_unfinished ON public.studies USING btree (bundle_id) WHERE ((due_at IS NOT NULL) AND (bundle_id IS NOT NULL));
CREATE INDEX undo_steps_study_id_index ON public.undo_steps USING btree (study_id);
CREATE TRIGGER blinded_reads_append_only BEFORE DELETE OR UPDATE ON public.blinded_reads FOR EACH ROW EXECUTE FUNCTION public.blinded_reads_append_only();
CREATE TRIGGER reviews_append_only BEFORE DELETE OR UPDATE ON public.reviews FOR EACH ROW EXECUTE FUNCTION public.reviews_append_only();
CREATE TRIGGER showings_append_only BEFORE DELETE OR UPDATE ON public.showings FOR EACH ROW EXECUTE FUNCTION public.showings_append_only();
ALTER TABLE ONLY public.audit_events
    ADD CONSTRAINT audit_events_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.blinded_grades
    ADD CONSTRAINT blinded_grades_read_id_fkey FOREIGN KEY (read_id) REFERENCES public.blinded_reads(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.blinded_reads
    ADD CONSTRAINT blinded_reads_id_fkey FOREIGN KEY (id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.blinded_reads
    ADD CONSTRAINT blinded_reads_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.blinded_reads
    ADD CONSTRAINT blinded_reads_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.blinded_sample
    ADD CONSTRAINT blinded_sample_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_review_id_fkey FOREIGN KEY (review_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.delivery_objects
    ADD CONSTRAINT delivery_objects_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES public.deliveries(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dismissals
    ADD CONSTRAINT dismissals_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_bundle_id_fkey FOREIGN KEY (bundle_id) REFERENCES public.bundles(id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_image_id_fkey FOREIGN KEY (image_id) REFERENCES public.images(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.follow_up_entries
    ADD CONSTRAINT follow_up_entries_signature_id_fkey FOREIGN KEY (signature_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.follow_up_entries
    ADD CONSTRAINT follow_up_entries_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grades
    ADD CONSTRAINT grades_nodule_id_fkey FOREIGN KEY (nodule_id) REFERENCES public.nodules(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.images
    ADD CONSTRAINT images_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_image_id_fkey FOREIGN KEY (image_id) REFERENCES public.images(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.nodules
    ADD CONSTRAINT nodules_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.pathology
    ADD CONSTRAINT pathology_review_id_fkey FOREIGN KEY (review_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.pathology
    ADD CONSTRAINT pathology_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.possible_findings
    ADD CONSTRAINT possible_findings_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.prior_requests
    ADD CONSTRAINT prior_requests_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reading_grades
    ADD CONSTRAINT reading_grades_reading_id_fkey FOREIGN KEY (reading_id) REFERENCES public.readings(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.readings
    ADD CONSTRAINT readings_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.rejections
    ADD CONSTRAINT rejections_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reprocessings
    ADD CONSTRAINT reprocessings_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.review_requests
    ADD CONSTRAINT review_requests_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reviewed_revisions
    ADD CONSTRAINT reviewed_revisions_last_signature_id_fkey FOREIGN KEY (last_signature_id) REFERENCES public.reviews(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.reviewed_revisions
    ADD CONSTRAINT reviewed_revisions_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reviewed_revisions
    ADD CONSTRAINT reviewed_revisions_signature_id_fkey FOREIGN KEY (signature_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.revision_images
    ADD CONSTRAINT revision_images_image_id_fkey FOREIGN KEY (image_id) REFERENCES public.images(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.revision_images
    ADD CONSTRAINT revision_images_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_bundle_id_fkey FOREIGN KEY (bundle_id) REFERENCES public.bundles(id);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.search_terms
    ADD CONSTRAINT search_terms_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.showings
    ADD CONSTRAINT showings_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.structures
    ADD CONSTRAINT structures_revision_id_fkey FOREIGN KEY (revision_id) REFERENCES public.revisions(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.studies
    ADD CONSTRAINT studies_bundle_id_fkey FOREIGN KEY (bundle_id) REFERENCES public.bundles(id);
ALTER TABLE ONLY public.thinnings
    ADD CONSTRAINT thinnings_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.undo_steps
    ADD CONSTRAINT undo_steps_review_id_fkey FOREIGN KEY (review_id) REFERENCES public.reviews(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.undo_steps
    ADD CONSTRAINT undo_steps_study_id_fkey FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_bundle_id_fkey FOREIGN KEY (bundle_id) REFERENCES public.bundles(id);
